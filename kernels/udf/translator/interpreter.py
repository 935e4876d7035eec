"""Runs bytecode on abstract values, and writes a routine's body as it goes.

Where paths meet, they share a block only if every live value has the same type. Otherwise each gets a version
of its own. So a variable that is an int on one path and a float or None on another is exactly that, where a
common type would change answers.

A version that meets something unsupported gives up there, since it may be one that no row takes, or one in
which Python raises. The function is refused only for a step that no version could take.
"""

import inspect
import sys
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pelton.kernels.compiler import routine as r
from pelton.kernels.udf.origins import is_installed
from pelton.kernels.udf.translator import calling
from pelton.kernels.udf.translator.builder import STOP, Builder
from pelton.kernels.udf.translator.bytecode import program_of
from pelton.kernels.udf.translator.semantics import prelude, rules
from pelton.kernels.udf.translator.values import (
    Abstract,
    Cell,
    Closure,
    Copier,
    Delegation,
    Frame,
    Known,
    Method,
    RaisesError,
    RefusedError,
    UnsupportedError,
    Value,
    gathered,
    items_of,
)
from pelton.kernels.udf.wording import with_article

_MOST_STEPS = 60_000
_MOST_BLOCKS = 1_500
_MOST_FRAMES = 40
_DEFAULTS, _KEYWORD_DEFAULTS, _CELLS = 1, 2, 8

Place = tuple[tuple[types.CodeType, int], ...]


class Interpreter:
    """Translates a function. `finish` writes a return, and `recurse` a call of a function that is running.

    Each operation is the method of that name. One that ends the block leaves no frame.
    """

    def __init__(
        self,
        builder: Builder,
        finish: Callable[[Abstract], None],
        recurse: Callable[[Builder, Any, Sequence[Abstract]], Abstract],
    ) -> None:
        self._builder, self._finish, self._recurse = builder, finish, recurse
        self._pending: list[tuple[int, Frame]] = []
        self._versions: dict[tuple[object, ...], tuple[int, list[str]]] = {}
        self._taken: set[Place] = set()
        self._missed: dict[Place, str] = {}
        self._keywords: Sequence[str] = ()
        self._frame: Any = None
        self._must_merge = False
        self._steps = 0

    def run(self, function: types.FunctionType, arguments: Sequence[Abstract]) -> None:
        """Write a call of `function`, starting in the builder's current block."""
        if function.__code__.co_flags & inspect.CO_GENERATOR:
            raise RefusedError("it is a generator")
        frame = calling.new_frame(calling.closure_of(function), arguments, {})
        self._pending.append((self._builder.block, frame))
        while self._pending:
            self._builder.block, self._frame = self._pending.pop()
            self._must_merge = False
            while self._frame:
                self._step()

    def check(self) -> None:
        for place, reason in self._missed.items():
            if place not in self._taken:
                raise RefusedError(reason)

    def _step(self) -> None:
        self._steps += 1
        if self._steps > _MOST_STEPS or len(self._builder.blocks) > _MOST_BLOCKS:
            raise RefusedError("it is too large, or its variables have too many types")
        frames = list(self._frames())
        frame, place = frames[0], tuple([(each.program.code, each.position) for each in frames])
        name, argument, _ = frame.program.operations[frame.position]
        frame.position += 1
        try:
            getattr(self, f"_{name}")(argument)
            self._taken.add(place)
        except (UnsupportedError, RaisesError) as error:
            is_fruitful = all(each.program.fruitful[each.position - 1] for each in frames)
            if isinstance(error, UnsupportedError) and is_fruitful:
                self._missed.setdefault(place, _reason(error, frames))
            self._raise(None)
        if self._frame and (self._must_merge or self._frame.position in self._frame.program.merges):
            self._merge()

    def _frames(self) -> Iterator[Frame]:
        frame = self._frame
        while frame:
            yield frame
            frame = frame.caller

    def _merge(self) -> None:
        builder, fresh, moved = self._builder, list[str](), list[r.Operand]()

        def renew(value: Abstract) -> Abstract:
            with suppress(UnsupportedError):
                operands = rules.lifted(builder, value).operands
                registers = [builder.register(r.kind_of(operand)) for operand in operands]
                fresh.extend(registers)
                moved.extend(operands)
                return Value(value.type, *registers)
            return value

        copy = Copier(renew)
        frame, shape = copy(self._frame), tuple(copy.shape)
        if shape not in self._versions:
            self._versions[shape] = builder.new_block(), fresh
            self._pending.append((self._versions[shape][0], frame))
        block, registers = self._versions[shape]
        builder.add("move", None, registers, moved)
        builder.add("jump", block)
        self._frame = None

    def _pop_many(self, count: int) -> list[Any]:
        stack = self._frame.stack
        taken: list[Any] = stack[len(stack) - count :]
        del stack[len(stack) - count :]
        return taken

    def _push(self, result: Abstract | Delegation) -> None:
        if isinstance(result, Delegation):
            self._invoke(*result)
        else:
            self._frame.stack.append(result)

    # The stack and variables

    def _constant(self, value: object) -> None:
        self._push(Known(value))

    def _null(self, _: None) -> None:
        self._frame.stack.append(None)

    def _pop(self, _: None = None) -> Any:
        return self._frame.stack.pop()

    def _copy(self, depth: int) -> None:
        self._push(self._frame.stack[-depth])

    def _swap(self, depth: int) -> None:
        stack = self._frame.stack
        stack[-1], stack[-depth] = stack[-depth], stack[-1]

    def _load(self, name: str) -> None:
        if name not in self._frame.variables:
            raise RaisesError
        self._push(self._frame.variables[name])

    def _store(self, name: str) -> None:
        self._frame.variables[name] = self._pop()

    def _load_global(self, name: str) -> None:
        self._push(calling.global_named(self._frame.namespace.value, name))

    def _make_cell(self, name: str) -> None:
        self._frame.variables[name] = Cell(self._frame.variables.get(name))

    def _load_cell(self, name: str) -> None:
        cell = self._frame.variables[name]
        try:
            content = cell.content if isinstance(cell, Cell) else Known(cell.value.cell_contents)
        except ValueError:
            content = None
        if content is None:
            raise RaisesError
        self._push(content)

    def _store_cell(self, name: str) -> None:
        if not isinstance(cell := self._frame.variables[name], Cell):
            raise UnsupportedError(f"assigning to {name}, which outlives the call")
        cell.content = self._pop()

    def _attribute(self, name: str) -> None:
        self._push(calling.attribute(self._pop(), name))

    def _store_attribute(self, name: str) -> None:
        calling.assign_attribute(self._pop(), name, self._pop())

    def _import_module(self, name: str) -> None:
        level, names = self._pop_many(2)
        if level.type is not int or not isinstance(level, Known) or level.value or name not in sys.modules:
            raise UnsupportedError(f"importing {name}")
        self._constant(sys.modules[name if names.value else name.partition(".")[0]])

    # Containers and functions

    def _build(self, what: tuple[type, int]) -> None:
        self._push(gathered(what[0], self._pop_many(what[1])))

    def _extend(self, _: None) -> None:
        target, added = self._pop_many(2)
        if isinstance(added, Known) and added.type is dict and not added.value:
            self._push(target)
        elif target.type is set and isinstance(target, Known) and added.type is frozenset:
            self._constant(target.value | added.value)
        elif target.type is list and (items := items_of(added)) is not None:
            self._push(gathered(list, [*(items_of(target) or ()), *items]))
        else:
            raise UnsupportedError(f"unpacking {with_article(added.type)} with *")

    def _dictionary(self, count: int | None) -> None:
        """Build a dict from alternating keys and values, or from `count` values and a tuple of keys."""
        if not isinstance(parts := self._pop(), Known):
            raise UnsupportedError("a dict that isn't constant")
        keys, values = (parts.value[-1], parts.value[:-1]) if count else (parts.value[::2], parts.value[1::2])
        self._constant(dict(zip(keys, values, strict=True)))

    def _unpack(self, count: int) -> None:
        packed = self._pop()
        if isinstance(packed, Frame):  # This operation then runs again, on a tuple.
            self._frame.position -= 1
            self._invoke(Known(prelude.exactly), [packed, Known(count)], {})
            return
        if (items := items_of(packed)) is None:
            items = rules.unpacked(self._builder, packed, count)
        if len(items) != count:
            raise RaisesError
        self._frame.stack += reversed(items)

    def _function(self, _: None) -> None:
        self._push(Closure(program_of(self._pop().value), self._frame.namespace))

    def _equip(self, flag: int) -> None:
        part, function = self._pop_many(2)
        if flag == _DEFAULTS:
            function.defaults = items_of(part)
        elif flag == _CELLS:
            function.cells = items_of(part)
        elif flag == _KEYWORD_DEFAULTS:
            function.keyword_defaults = {name: Known(value) for name, value in part.value.items()}
        self._push(function)

    # Calls

    def _apply(self, what: tuple[object, int]) -> None:
        self._invoke(Known(what[0]), self._pop_many(what[1]), {})

    def _name_keywords(self, _: None) -> None:
        self._keywords = self._pop().value

    def _call(self, count: int) -> None:
        names, self._keywords = self._keywords, ()
        function, *arguments = [each for each in self._pop_many(count + 2) if each is not None]
        positional = len(arguments) - len(names)
        self._invoke(function, arguments[:positional], dict(zip(names, arguments[positional:], strict=True)))

    def _call_spreading(self, _: None) -> None:
        *callee, arguments, keywords = self._pop_many(4)
        items = items_of(arguments)
        if items is None or (keywords and not (isinstance(keywords, Known) and keywords.value == {})):
            raise UnsupportedError("a call with ** that isn't empty, or with * of other than a tuple")
        self._invoke(next(each for each in callee if each is not None), items, {})

    def _invoke(
        self, function: Abstract, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]
    ) -> None:
        if isinstance(function, Method):
            self._invoke(function.function, [function.receiver, *arguments], keywords)
        elif isinstance(function, Closure):
            self._enter(calling.new_frame(function, arguments, keywords))
        elif not isinstance(function, Known):
            raise UnsupportedError(f"calling {with_article(function.type)}")
        elif rules.has_rules(target := function.value):
            self._push(rules.outcome(self._builder, target, arguments, keywords))
        elif function.type is not types.FunctionType:
            self._push(calling.unwrapped(target, arguments, keywords))
        elif not keywords and self._is_running(target) and not rules.is_stand_in(target.__globals__):
            self._push(self._recurse(self._builder, target, arguments))
        else:
            self._invoke(calling.closure_of(target), arguments, keywords)

    def _is_running(self, function: types.FunctionType) -> bool:
        return any(frame.program.code is function.__code__ for frame in self._frames())

    def _enter(self, frame: Frame) -> None:
        if frame.program.code.co_flags & inspect.CO_GENERATOR:
            self._push(frame)
        elif len(list(self._frames())) == _MOST_FRAMES:
            raise UnsupportedError("calls that are nested so deeply")
        else:
            frame.caller, self._frame = self._frame, frame

    def _leave(self) -> Frame:
        frame: Frame = self._frame
        self._frame, frame.caller = frame.caller, None
        return frame

    def _return(self, _: None) -> None:
        result = self._pop()
        if self._frame.caller is None:
            self._finish(result)
            self._frame = None
        elif (left := self._leave()).program.code.co_flags & inspect.CO_GENERATOR:
            left.is_finished, left.variables, left.stack, left.position = True, {}, [], 0
            self._frame.position -= 1
        else:
            self._push(result)
            self._must_merge = left.program.has_many_exits

    def _iterate(self, end: int) -> None:
        """Resume a generator for its next item. One that returns comes back to this operation, finished."""
        generator = self._frame.stack[-1]
        if not isinstance(generator, Frame) or generator in self._frames():
            raise UnsupportedError(f"iterating over {with_article(generator.type)}")
        if generator.is_finished:
            self._pop()
            self._jump(end)
        else:
            generator.caller, self._frame = self._frame, generator

    def _yield(self, _: None) -> None:
        item = self._pop()
        self._leave()
        self._push(item)

    # Control

    def _jump(self, target: int) -> None:
        frame = self._frame
        # The stand-ins' generators yield in each round, to a loop that polls for them.
        is_exempt = (
            rules.is_stand_in(frame.namespace.value) and frame.program.code.co_flags & inspect.CO_GENERATOR
        )
        if target < frame.position and not is_exempt:
            self._builder.add("poll", operands=[STOP])
        frame.position = target

    def _jump_if_true(self, target: int) -> None:
        self._branch(target, when=True)

    def _jump_if_false(self, target: int) -> None:
        self._branch(target, when=False)

    def _branch(self, target: int, *, when: bool) -> None:
        builder, truth = self._builder, rules.applied(self._builder, bool, self._pop())
        if isinstance(truth, Known):
            if truth.value == when:
                self._jump(target)
            return
        jumping, staying = builder.new_block(), builder.new_block()
        blocks = (jumping, staying) if when else (staying, jumping)
        builder.add("branch", blocks, operands=[rules.operand(builder, truth)])
        frame = self._frame
        # The variables that are dropped in copying depend on the position.
        position, builder.block = frame.position, jumping
        self._jump(target)
        self._frame = Copier(lambda value: value)(frame)
        if target in frame.program.merges:
            self._merge()
        else:
            self._pending.append((jumping, self._frame))
        self._frame, frame.position, builder.block = frame, position, staying

    def _raise(self, _: None) -> None:
        self._builder.add("return", r.GAVE_UP)
        self._frame = None

    def _unsupported(self, what: str) -> None:
        raise UnsupportedError(what)


def _reason(error: UnsupportedError, frames: Sequence[Frame]) -> str:
    """Word a refusal by the user's own line, and within a library, by the call that they wrote."""
    what, callee = str(error), ""
    for frame in frames:
        module, code = frame.namespace.value.get("__name__", ""), frame.program.code
        if module.startswith("pelton."):
            continue
        if not is_installed(module):
            line = frame.program.operations[frame.position - 1].line
            return f"{callee or what}, in line {line} of {code.co_name}"
        callee = f"calling {module}.{code.co_qualname}"
    return callee or what
