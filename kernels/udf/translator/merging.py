"""Copies the interpreter's state where paths part, and finds the block for it where they meet.

Paths share a block only if every live value is of the same kind. Otherwise each gets a version of its own.
So a variable that is an int on one path and a float or None on another is exactly that, where a common type
would change answers.
"""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pelton.kernels.compiler import routine as r
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.bytecode import Program
from pelton.kernels.udf.translator.semantics import rules
from pelton.kernels.udf.translator.values import (
    Abstract,
    Callers,
    Frame,
    Known,
    Namespace,
    UnsupportedError,
    Value,
)

# A place with more versions than this is in a loop that builds a text, and not one over constants.
_MOST_VERSIONS_WITH_CONSTANTS = 40
# Most members of a frame are of these classes, and hold nothing to copy.
_PLAIN = frozenset({type(None), bool, int, Program, Namespace, Callers})


class Versions:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._blocks: dict[tuple[object, ...], tuple[int, list[str]]] = {}
        self._counts: Counter[object] = Counter()

    def join(self, frame: Frame) -> tuple[int, Frame] | None:
        """Jump to the block for this state. If that is new, return it with the state that it starts in."""
        builder, fresh, moved = self._builder, list[str](), list[r.Operand]()
        place = builder.site, frame.position
        keeps_texts = builder.survey.keeps_constants and self._counts[place] < _MOST_VERSIONS_WITH_CONSTANTS

        def renew(value: Abstract) -> Abstract:
            if isinstance(value, Known) and (
                value.type not in rules.LIFTERS or (keeps_texts and value.type is str)
            ):
                return value
            with suppress(UnsupportedError):
                held = rules.lifted(builder, value)
                registers = [builder.register(r.kind_of(operand)) for operand in held.operands]
                fresh.extend(registers)
                moved.extend(held.operands)
                return held.holding(*registers)
            return value

        copy = _Copier(renew, frame)
        state, shape = copy(frame), tuple(copy.shape)
        if is_new := shape not in self._blocks:
            self._blocks[shape] = builder.new_block(), fresh
            self._counts[place] += 1
        block, registers = self._blocks[shape]
        builder.add("move", None, registers, moved)
        builder.add("jump", block)
        return (block, state) if is_new else None


def copied(frame: Frame) -> Frame:
    copy: Frame = _Copier(lambda value: value, None)(frame)
    return copy


class _Copier:
    """Copies all that a frame reaches, and records its `shape`: everything about it but the registers.

    `renew` gives the copy of each Value, and of each Known that could differ from one arrival to the next.
    Where paths meet, `running` is the innermost frame.
    """

    def __init__(self, renew: Callable[[Abstract], Abstract], running: Frame | None) -> None:
        self.shape: list[object] = []
        self._renew, self._running = renew, running
        self._copies: dict[int, tuple[int, Abstract]] = {}

    def __call__(self, thing: Any, *, is_fixed: bool = False) -> Any:
        shape = self.shape
        if isinstance(thing, (Known, Value)):
            thing = thing if is_fixed and isinstance(thing, Known) else self._renew(thing)
            shape.append(thing.same if isinstance(thing, Known) else thing.kind)
            return thing
        if isinstance(thing, list):
            shape.append(len(thing))
            return [self(item) for item in thing]
        if isinstance(thing, dict):
            shape.append(names := tuple(sorted(thing)))
            return {name: self(thing[name]) for name in names}
        if not isinstance(thing, Abstract):
            shape.append(thing)
            return thing
        if id(thing) in self._copies:
            number, copy = self._copies[id(thing)]
            shape.append(("again", number))
            return copy
        copy = object.__new__(type(thing))
        self._copies[id(thing)] = len(self._copies), copy
        shape.append(type(thing))
        own = self._of_frame(thing) if isinstance(thing, Frame) and self._running else {}
        copied_members = vars(copy)
        for name, member in vars(thing).items():
            if name in own:
                copied_members[name] = own[name]
            elif type(member) in _PLAIN:
                shape.append(member)
                copied_members[name] = member
            else:
                copied_members[name] = self(member)
        return copy

    def _of_frame(self, frame: Frame) -> dict[str, Any]:
        """Copy a frame's stack and live variables. Dead ones' types would tell apart paths that are alike."""
        program, is_running = frame.program, frame is self._running
        names = tuple(sorted(program.live_after(frame.position).intersection(frame.variables)))
        self.shape += names, len(frame.stack)
        # A function that waits for a call is as it was, on every path through that.
        changing = program.assigned if is_running or program.is_generator else ()
        top = len(frame.stack) - is_running
        return {
            "callers": frame.callers,
            "has_branched": frame.has_branched,
            "variables": {name: self(frame.variables[name], is_fixed=name not in changing) for name in names},
            "stack": [self(each, is_fixed=at < top) for at, each in enumerate(frame.stack)],
        }
