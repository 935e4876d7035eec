"""Runs bytecode on abstract values, and writes a routine's body as it goes.

A path that meets something unsupported gives up there, since it may be one that no row takes, or one in
which Python raises. A step that no path could take is reported as `missed`.
"""

import sys
import types
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any

from pelton.kernels.compiler import routine as r
from pelton.kernels.udf.translator import calling, observations, stacks
from pelton.kernels.udf.translator.builder import STOP, Builder
from pelton.kernels.udf.translator.bytecode import program_of
from pelton.kernels.udf.translator.merging import Versions, copied
from pelton.kernels.udf.translator.semantics import literals, rules, unpacking
from pelton.kernels.udf.translator.values import (
    Abstract,
    Cell,
    Closure,
    Delegation,
    Entries,
    Fork,
    Frame,
    Instance,
    Known,
    Method,
    NeedsConstantError,
    RaisesError,
    RefusedError,
    UnsupportedError,
    gathered,
    items_of,
)
from pelton.kernels.udf.wording import with_article

_MOST_STEPS, _MOST_STEPS_IN_A_LIBRARY = 100_000, 10_000
_MOST_BLOCKS = 4_000
_MOST_FRAMES = 60
_DEFAULTS, _KEYWORD_DEFAULTS, _CELLS = 1, 2, 8
# An empty container that is followed by one of these is a variable's or a comprehension's.
_KEEPING = ("store", "store_cell", "store_attribute", "swap")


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
        self._versions = Versions(builder)
        self._taken: set[Hashable] = set()
        self._missed: dict[Hashable, str] = {}
        self._keywords: Sequence[str] = ()
        self._frame: Any = None
        self._must_merge = self.has_handlers = False
        self._steps: Counter[Hashable] = Counter()

    def run(self, function: types.FunctionType, arguments: Sequence[Abstract]) -> None:
        """Write a call of `function`, starting in the builder's current block."""
        frame = calling.new_frame(calling.closure_of(function), arguments, {})
        if frame.program.is_generator:
            raise RefusedError("it is a generator")
        self._pending.append((self._builder.block, frame))
        while self._pending:
            self._builder.block, self._frame = self._pending.pop()
            self._must_merge = False
            while self._frame:
                self._step()

    @property
    def missed(self) -> str:
        """The first step that no path could take, or nothing."""
        return next((reason for place, reason in self._missed.items() if place not in self._taken), "")

    def _step(self) -> None:
        builder, frame = self._builder, self._frame
        name, argument, *_ = frame.program.operations[frame.position]
        frame.position += 1
        builder.site = place = frame.callers.place, frame.program, frame.position
        is_caught = frame.callers.catches or frame.program.catches(frame.position)
        builder.catch = self._catch_in_a_copy if is_caught else None
        self.has_handlers |= is_caught
        try:
            if not is_caught and not frame.program.fruitful[frame.position - 1]:
                raise RaisesError
            self._count(frame.callers.library_call)
            getattr(self, f"_{name}")(argument)
            self._taken.add(place)
        except RaisesError as error:
            self._throw(error.args[0] if error.args and is_caught else None)
        except UnsupportedError as error:
            frames = stacks.frames(frame)
            if all(each.program.fruitful[each.position - 1] for each in frames):
                self._missed.setdefault(place, stacks.reason(error, frames))
                builder.survey.needs_constants |= isinstance(error, NeedsConstantError)
            self._throw(None)
        if self._frame and (self._must_merge or self._is_at_a_merge()):
            self._merge()

    def _count(self, call: Hashable) -> None:
        """Refuse a function that is too large. A call of a library that is gets left to Python instead."""
        self._steps[None] += 1
        if self._steps[None] > _MOST_STEPS or len(self._builder.blocks) > _MOST_BLOCKS:
            raise RefusedError("it is too large, or its variables have too many types")
        if call:
            self._steps[call] += 1
            if self._steps[call] == _MOST_STEPS_IN_A_LIBRARY:
                self._builder.survey.avoid(call)
            if call in self._builder.survey.opaque:
                raise UnsupportedError("a call that is too large")

    def _is_at_a_merge(self) -> bool:
        frame = self._frame
        return frame.position in (frame.program.merges if frame.has_branched else frame.program.loops)

    def _merge(self) -> None:
        stacks.note_branch(self._frame)
        if version := self._versions.join(self._frame):
            self._pending.append(version)
        self._frame = None

    def _in_a_copy(self, block: int, action: Callable[[], None]) -> None:
        """Take one step in another block, with a copy of the state, and leave the rest of that for later."""
        builder = self._builder
        frame, own = self._frame, builder.block
        stacks.note_branch(frame)
        self._frame, builder.block = copied(frame), block
        action()
        if self._frame and self._is_at_a_merge():
            self._merge()
        elif self._frame:
            self._pending.append((block, self._frame))
        self._frame, builder.block = frame, own

    def _pop_many(self, count: int) -> list[Any]:
        stack = self._frame.stack
        taken: list[Any] = stack[len(stack) - count :]
        del stack[len(stack) - count :]
        return taken

    def _push(self, result: Abstract | Delegation | Fork) -> None:
        if isinstance(result, Delegation):
            self._invoke(*result)
        elif isinstance(result, Fork):
            for block, value in result.arms[1:]:
                self._in_a_copy(block, partial(self._push, value))
            self._builder.block = result.arms[0][0]
            self._push(result.arms[0][1])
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
        if self._frame.variables[name] is None:
            del self._frame.variables[name]

    def _set_aside(self, name: str) -> None:
        self._frame.stack.append(self._frame.variables.pop(name, None))

    def _delete(self, name: str) -> None:
        if self._frame.variables.pop(name, None) is None:
            raise RaisesError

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
        if (
            level.type is not int
            or not isinstance(level, Known)
            or level.value
            or not observations.current.get().look_up(sys.modules, name)
        ):
            raise UnsupportedError(f"importing {name}")
        self._constant(sys.modules[name if names.value else name.partition(".")[0]])

    # Containers and functions

    def _build(self, what: tuple[type, int]) -> None:
        kind, items = what[0], self._pop_many(what[1])
        if kind in (tuple, slice):
            self._push(gathered(kind, items))
        else:
            self._push(literals.displayed(self._builder, kind, items, will_change=self._is_kept(items)))

    def _dictionary(self, count: int) -> None:
        parts = self._pop_many(2 * count)
        self._push(literals.keyed(self._builder, parts[::2], parts[1::2], will_change=self._is_kept(parts)))

    def _keyed_dictionary(self, count: int) -> None:
        *values, keys = self._pop_many(count + 1)
        self._push(literals.keyed(self._builder, list(map(Known, keys.value)), values))

    def _is_kept(self, items: Sequence[Abstract]) -> bool:
        """Guess whether a new container will be changed. A wrong guess only costs another pass."""
        following = self._frame.program.operations[self._frame.position]
        return not items and (following.name in _KEEPING or following.argument == ".0")

    def _fill(self, what: tuple[str, int, int]) -> None:
        """Add to a container that is being built. On top of the stack it is a display, and has no alias."""
        method, count, depth = what
        added, stack = self._pop_many(count), self._frame.stack
        if depth == 1 and (longer := literals.lengthened(self._builder, stack[-1], method, added)):
            stack[-1:] = longer, Known(None)
        else:
            self._invoke(Known(getattr(stack[-depth].type, method)), [stack[-depth], *added], {})

    def _merge_keywords(self, _: None) -> None:
        given, added = (literals.entries_of(each) for each in self._pop_many(2))
        if given is None or added is None or given.keys() & added.keys():
            raise UnsupportedError("a call with ** of a dict whose keys aren't constant")
        self._push(Entries((*given, *added), [*given.values(), *added.values()], None))

    def _unpack(self, count: int) -> None:
        packed = self._pop()
        if (items := items_of(packed)) is None:  # This operation then runs again, on a tuple.
            self._frame.position -= 1
            self._invoke(Known(unpacking.unpacked), [packed, Known(count)], {})
        elif len(items) != count:
            raise RaisesError(ValueError)
        else:
            self._frame.stack += reversed(items)

    def _unpack_around(self, counts: tuple[int, int]) -> None:
        self._invoke(Known(unpacking.around_a_star), [self._pop(), *map(Known, counts)], {})

    def _function(self, _: None) -> None:
        self._push(Closure(program_of(self._pop().value), self._frame.namespace))

    def _equip(self, flag: int) -> None:
        part, function = self._pop_many(2)
        if flag == _DEFAULTS:
            function.defaults = items_of(part)
        elif flag == _CELLS:
            function.cells = items_of(part)
        elif flag == _KEYWORD_DEFAULTS:
            function.keyword_defaults = literals.entries_of(part)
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
        named = literals.entries_of(keywords) if keywords else {}
        if named is None:
            raise UnsupportedError("a call with ** of a dict whose keys aren't constant")
        function = next(each for each in callee if each is not None)
        if (items := items_of(arguments)) is None:
            self._invoke(
                Known(unpacking.call_spreading),
                [function, arguments, Entries(tuple(named), list(named.values()), None)],
                {},
            )
        else:
            self._invoke(function, items, named)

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
        return any(frame.program.code is function.__code__ for frame in stacks.frames(self._frame))

    def _enter(self, frame: Frame) -> None:
        if frame.program.is_generator:
            self._push(frame)
        elif len(stacks.frames(self._frame)) == _MOST_FRAMES:
            raise UnsupportedError("calls that are nested so deeply")
        else:
            stacks.enter(frame, self._frame)
            self._frame = frame

    def _leave(self) -> Frame:
        frame: Frame = self._frame
        self._frame = stacks.leave(frame)
        return frame

    def _return(self, _: None) -> None:
        result = self._pop()
        if self._frame.caller is None:
            self._finish(result)
            self._frame = None
        elif (left := self._leave()).program.is_generator:
            stacks.finish(left)
            self._frame.position -= 1
        else:
            self._push(result)
            self._must_merge = left.program.has_many_exits and left.has_branched

    def _iterate(self, end: int) -> None:
        """Resume a generator for its next item. One that returns comes back to this operation, finished."""
        generator = self._frame.stack[-1]
        if not isinstance(generator, Frame) or generator in stacks.frames(self._frame):
            raise UnsupportedError(f"iterating over {with_article(generator.type)}")
        if generator.is_lost:
            raise RaisesError
        if generator.is_finished:
            self._pop()
            self._jump(end)
        else:
            stacks.enter(generator, self._frame)
            self._frame = generator

    def _yield(self, _: None) -> None:
        item = self._pop()
        self._leave()
        self._push(item)

    # Control

    def _jump(self, target: int) -> None:
        frame = self._frame
        # The stand-ins' generators yield in each round, to a loop that polls for them.
        is_exempt = frame.program.is_generator and rules.is_stand_in(frame.namespace.value)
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
        self._in_a_copy(jumping, partial(self._jump, target))
        builder.block = staying

    def _raise(self, _: None) -> None:
        raised = self._pop()
        kind = raised.value if isinstance(raised, Known) else raised.type
        is_plain = isinstance(raised, Instance) or calling.is_plain_exception(kind)
        raise RaisesError(kind) if is_plain and issubclass(kind, Exception) else RaisesError

    def _catch_in_a_copy(self, error: type[Exception]) -> None:
        self._in_a_copy(self._builder.block, partial(self._throw, error))

    def _throw(self, error: type[Exception] | None) -> None:
        """Go to the handler of an exception. If its class isn't known or nothing handles it, give up."""
        self._frame = error and stacks.unwound(self._frame, error)
        if self._frame:
            self._merge()
        else:
            self._builder.add("return", r.GAVE_UP)

    def _unsupported(self, what: str) -> None:
        raise UnsupportedError(what)
