"""Runs one code object's operations on abstract values, along every path, until none of them grows."""

import builtins
import importlib.util
import operator
import sys
import types
from collections.abc import Hashable
from typing import Any, Protocol

from pelton.kernels.udf.python.state import library
from pelton.kernels.udf.python.state.heap import Heap
from pelton.kernels.udf.python.state.operations import DELEGATE_IS_DROPPED, operations_of
from pelton.kernels.udf.python.state.values import (
    NOTHING,
    NULL,
    SCALARS,
    SLICE,
    Arguments,
    Made,
    StateError,
    Super,
    Value,
    Variables,
    joined,
    only,
)
from pelton.kernels.udf.translator.bytecode import COMPARISONS

_NULLS = only(NULL)
_TESTS = (bool, operator.not_)
_GIVE_SCALARS = (format, operator.contains)
_CLOSURE_FLAG, _ANNOTATIONS_FLAGS = 8, (4, 16)


class Semantics(Protocol):
    """What the operations do to objects. A `site` names the instruction, and so the objects that it makes."""

    heap: Heap
    raised: Made

    def attribute(self, owners: Value, name: str, site: Hashable) -> Value: ...
    def set_attribute(self, owners: Value, name: str, value: Value, site: Hashable) -> None: ...
    def call(self, callees: Value, arguments: Arguments, site: Hashable) -> Value: ...
    def special_methods(self, subjects: Value, others: Value) -> Value: ...
    def item(self, owners: Value, index: Value, site: Hashable, key: str | None) -> Value: ...
    def combined(self, operands: Value, site: Hashable) -> Value: ...
    def updated(self, target: Value, operand: Value, site: Hashable) -> Value: ...


class Frame:
    def __init__(self, semantics: Semantics, code: types.CodeType, namespace: dict[str, Any]) -> None:
        self._semantics, self._heap, self._code, self._namespace = semantics, semantics.heap, code, namespace
        self._operations, self._targets = operations_of(code)
        self._states: dict[int, tuple[list[Value], dict[str, Value]]] = {}
        self._pending: set[int] = set()
        self._stack: list[Value] = []
        self._variables: dict[str, Value] = {}
        self._site = id(code), 0
        self._returned = self._owner = NOTHING
        self._keywords: tuple[str, ...] = ()
        self._latest_constant: Any = None

    def run(self, variables: Variables) -> Value:
        """Run the code from these variables, and return all that it may return."""
        first = self._code.co_varnames[: min(self._code.co_argcount, 1)]
        self._owner = joined(variables[name] for name in first)
        self._flow(0, [], variables)
        while self._pending:
            self._pending.remove(at := min(self._pending))
            self._stack, self._variables = list(self._states[at][0]), dict(self._states[at][1])
            self._heap.spend(self._run_block(at) - at + 1)
        return self._returned

    def _run_block(self, at: int) -> int:
        while True:
            name, argument, _, handler = self._operations[at]
            self._site = id(self._code), at
            if handler:
                caught = self._heap.parts([self._semantics.raised])
                self._flow(handler.target, self._stack[: handler.depth] + [caught] * (1 + handler.padding))
            if getattr(self, f"_{name}")(argument):
                return at
            at += 1
            if at in self._targets:
                self._flow(at, self._stack)
                return at

    def _flow(self, target: int, stack: list[Value], variables: Variables | None = None) -> None:
        variables = self._variables if variables is None else variables
        merged = list(stack), dict(variables)
        if before := self._states.get(target):
            merged = (
                [old | new for old, new in zip(before[0], stack, strict=True)],
                before[1] | {name: value | before[1].get(name, NOTHING) for name, value in variables.items()},
            )
        if merged != before:
            self._states[target] = merged
            self._pending.add(target)

    def _take(self, count: int) -> list[Value]:
        taken = self._stack[len(self._stack) - count :]
        del self._stack[len(self._stack) - count :]
        return taken

    def _push_made(self, kind: type | None, held: Value, label: str = "") -> Made:
        made = self._heap.made(self._site, kind, held, label)
        self._stack.append(only(made))
        return made

    def _elements(self, value: Value) -> Value:
        given = self._semantics.special_methods(value, SCALARS)
        return self._heap.parts(value | given) | given

    # One method for each operation. Those that end a path return True.

    def _unsupported(self, what: str) -> None:
        raise StateError(f"{what} in {self._code.co_name} can't be checked for state")

    def _pop(self, _: None) -> None:
        self._stack.pop()

    def _null(self, _: None) -> None:
        self._stack.append(_NULLS)

    def _copy(self, depth: int) -> None:
        self._stack.append(self._stack[-depth])

    def _swap(self, depth: int) -> None:
        self._stack[-1], self._stack[-depth] = self._stack[-depth], self._stack[-1]

    def _constant(self, value: Any) -> None:
        self._latest_constant = value
        if isinstance(value, types.CodeType):
            made = self._heap.made((id(value), id(self._namespace)), types.FunctionType, (), value.co_name)
            made.code, made.namespace = value, self._namespace
            self._stack.append(only(made))
        elif any(each is ... or type(each) is slice for each in (value if type(value) is tuple else [value])):
            self._stack.append(only(SLICE))
        elif type(value) is tuple and value and all(type(each) is int for each in value):
            self._push_made(tuple, SCALARS).length = len(value)
        else:
            self._stack.append(self._heap.atoms([value], "a built-in") if callable(value) else SCALARS)

    def _load(self, name: str) -> None:
        self._stack.append(self._variables.get(name, NOTHING))

    def _store(self, name: str) -> None:
        self._variables[name] = self._stack.pop()

    def _make_cell(self, name: str) -> None:
        cell = self._heap.made(self._site, types.CellType, self._variables.get(name, NOTHING), name)
        self._variables[name] = only(cell)

    def _load_cell(self, name: str) -> None:
        self._stack.append(self._heap.parts(self._variables[name]))

    def _store_cell(self, name: str) -> None:
        self._heap.change(self._variables[name], self._stack.pop())

    def _load_global(self, name: str) -> None:
        self._heap.names.add(name)
        namespace = self._namespace if name in self._namespace else vars(builtins)
        if name not in namespace:
            self._stack.append(NOTHING)
        elif namespace[name] is hash and self._code.co_name != "__hash__":
            raise StateError("it calls hash, whose results differ from process to process")
        elif namespace is not self._namespace and getattr(namespace[name], "__module__", "") != "builtins":
            if name not in ("NotImplemented", "Ellipsis"):  # A worker would lack what was put among them.
                raise StateError(f"it uses {name}, which may have state")
            self._constant(namespace[name])
        else:
            self._stack.append(self._heap.atoms([namespace[name]], name))

    def _store_global(self, name: str) -> None:
        raise StateError(f"it changes {name}")

    def _import_module(self, name: str) -> None:
        self._take(2)
        before = [each.argument for each in self._operations[: self._site[1]] if each.name == "constant"]
        level, names = before[-2:]
        name = importlib.util.resolve_name("." * level + name, self._namespace.get("__package__"))
        if name not in sys.modules and library.is_listed(name):
            importlib.import_module(name)
        if name not in sys.modules:
            raise StateError(f"it imports {name}, which may have state")
        name = name if names else name.partition(".")[0]
        self._stack.append(self._heap.atoms([sys.modules[name]], name))

    def _attribute(self, name: str) -> None:
        self._stack.append(self._semantics.attribute(self._stack.pop(), name, self._site))

    def _store_attribute(self, name: str) -> None:
        value, owners = self._take(2)
        self._semantics.set_attribute(owners, name, value, self._site)

    def _store_item(self, _: None) -> None:
        value, owners, index = self._take(3)
        self._heap.change(owners, value | index | (self._elements(value) if SLICE in index else NOTHING))
        self._semantics.special_methods(owners | self._heap.reach(index), value | index)

    def _super(self, _: None) -> None:
        self._stack.append(frozenset(map(Super, self._take(3)[2])))

    def _apply(self, argument: tuple[Any, int]) -> None:
        function, count = argument
        operands = self._take(count)
        everything, semantics = joined(operands), self._semantics
        if function is operator.is_ or everything == SCALARS:
            result = SCALARS
        elif function is operator.getitem:
            name, key, *_ = self._operations[self._site[1] - 1]
            is_written = name == "constant" and type(key) is str and self._site[1] not in self._targets
            result = semantics.item(operands[0], operands[1], self._site, key if is_written else None)
        elif function is iter or function is tuple:
            result = only(self._heap.made(self._site, tuple, self._elements(everything)))
        elif function in _TESTS:
            semantics.special_methods(everything, SCALARS)
            result = SCALARS
        else:
            result = semantics.combined(everything, self._site)
            if function in _GIVE_SCALARS:
                result = SCALARS
            elif function in COMPARISONS.values():
                result |= SCALARS
        self._stack.append(result)

    def _update(self, _: None) -> None:
        target, operand = self._take(2)
        is_plain = target | operand == SCALARS
        self._stack.append(SCALARS if is_plain else self._semantics.updated(target, operand, self._site))

    def _build(self, argument: tuple[type, int]) -> None:
        kind, count = argument
        held = joined(self._take(count))
        if kind is slice:
            self._semantics.special_methods(held, SCALARS)
            self._stack.append(only(SLICE))
            return
        if kind is set:
            self._semantics.combined(held, self._site)
        self._push_made(kind, held).length = count

    def _dictionary(self, _: None) -> None:
        held = self._heap.parts(self._stack.pop())
        self._semantics.combined(held, self._site)
        self._push_made(dict, held)

    def _add(self, depth: int) -> None:
        value = self._stack.pop()
        if any(each.kind is not list for each in self._stack[-depth]):
            self._semantics.combined(value, self._site)
        self._heap.change(self._stack[-depth], value)

    def _extend(self, _: None) -> None:
        elements = self._elements(self._stack.pop())
        self._heap.change(self._stack[-1], elements)

    def _unpack(self, count: int) -> None:
        self._stack += [self._elements(self._stack.pop())] * count

    def _unpack_starred(self, counts: tuple[int, int]) -> None:
        items = self._elements(self._stack.pop())
        self._stack += [items] * counts[1]
        self._push_made(list, items)
        self._stack += [items] * counts[0]

    def _select(self, _: None) -> None:
        """Push what a pattern gives: a new sequence of its subject's parts."""
        subject = self._stack.pop()
        held = self._elements(subject) | self._semantics.attribute(subject, "", self._site)
        self._push_made(list, held | subject)

    def _enter(self, _: None) -> None:
        manager = self._stack.pop()
        self._stack.append(self._elements(manager) | manager)

    def _function(self, _: None) -> None:
        """Do nothing, since the code's constant stands for the function already."""

    def _equip(self, flag: int) -> None:
        given, function = self._take(2)
        if flag not in _ANNOTATIONS_FLAGS:
            for made in function:
                assert isinstance(made, Made)
                self._heap.store(
                    made, self._heap.parts(given), "cells" if flag == _CLOSURE_FLAG else "defaults"
                )
        self._stack.append(function)

    def _name_keywords(self, _: None) -> None:
        self._stack.pop()
        self._keywords = self._latest_constant

    def _call(self, count: int) -> None:
        keywords, self._keywords = self._keywords, ()
        callees, *values = [value for value in self._take(count + 2) if value != _NULLS]
        split = len(values) - len(keywords)
        arguments = Arguments(tuple(values[:split]), tuple(zip(keywords, values[split:], strict=True)))
        if any(getattr(callee, "first", None) is super for callee in callees):
            self._stack.append(frozenset(map(Super, values[1] if values[1:] else self._owner)))
        else:
            self._stack.append(self._semantics.call(callees, arguments, self._site))

    def _call_spreading(self, _: None) -> None:
        *callees, positional, named = self._take(4)
        spread = self._elements((positional | named) - _NULLS)
        self._stack.append(
            self._semantics.call(joined(callees) - _NULLS, Arguments(spread=spread), self._site)
        )

    def _yield(self, _: None) -> None:
        generator = self._heap.made(id(self._code), None, self._stack.pop())
        self._stack.append(self._heap.parts([generator]))

    def _delegate(self, target: int) -> None:
        sent = self._stack.pop()
        self._heap.change(self._stack[-1], sent)
        self._stack.append(self._elements(self._stack[-1]))
        self._flow(target, [*self._stack[:-2], self._stack[-1]] if DELEGATE_IS_DROPPED else self._stack)

    def _iterate(self, target: int) -> None:
        self._flow(target, self._stack[:-1])
        self._stack.append(self._elements(self._stack[-1]))

    def _jump(self, target: int) -> bool:
        self._flow(target, self._stack)
        return True

    def _jump_if_true(self, target: int) -> None:
        self._semantics.special_methods(self._stack.pop(), SCALARS)
        self._flow(target, self._stack)

    _jump_if_false = _jump_if_true

    def _return(self, _: None) -> bool:
        self._returned |= self._stack.pop()
        return True

    def _raise(self, count: int) -> bool:
        errors = joined(self._take(count))
        classes = frozenset(atom for atom in errors if atom.kind and issubclass(atom.kind, type))
        made = self._semantics.call(classes, Arguments(), self._site)
        self._heap.store(self._semantics.raised, errors - classes | made)
        return True
