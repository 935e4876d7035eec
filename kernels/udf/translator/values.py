"""What the interpreter computes with: objects that are known now, and the shapes of those that aren't yet."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import GeneratorType
from typing import Any, NamedTuple

from pelton.kernels.compiler.routine import Operand
from pelton.kernels.udf.translator.bytecode import Program


class UnsupportedError(Exception):
    """Names something that a routine can't do."""


class NeedsConstantError(UnsupportedError):
    """Names something that compiles only if it is a constant."""


class RaisesError(Exception):
    """Python would raise here, whatever the row. With a class for its argument, that can be caught."""


class RefusedError(Exception):
    """Says why a function can't be compiled."""


class Abstract:
    """An abstract value, which has the `type` of the Python objects that it stands for."""

    type: Any = object


class Known(Abstract):
    def __init__(self, value: Any) -> None:
        self.value, self.type = value, type(value)


class Value(Abstract):
    """A number, text, time or range in registers. The module that knows its type says what they hold."""

    def __init__(self, type: Any, *operands: Operand) -> None:
        self.type, self.operands = type, operands


@dataclass(eq=False)
class Items(Abstract):
    """A tuple, a slice, or a list or set that is only read."""

    type: Any = field()
    items: list[Abstract]


@dataclass(eq=False)
class Rows(Abstract):
    """A known `array`, indexed along its first `depth` axes, which has moved it by `offset` elements."""

    type: Any = field()
    array: Abstract
    depth: int
    offset: Abstract


@dataclass(eq=False)
class Instance(Abstract):
    type: Any = field()
    fields: dict[str, Abstract]


@dataclass(eq=False)
class Cell(Abstract):
    content: Abstract | None


@dataclass(eq=False)
class Method(Abstract):
    function: Abstract
    receiver: Abstract


@dataclass(eq=False)
class Closure(Abstract):
    """A Python function. `namespace` is its globals."""

    program: Program
    namespace: Known
    cells: list[Abstract] = field(default_factory=list)
    defaults: list[Abstract] = field(default_factory=list)
    keyword_defaults: dict[str, Abstract] = field(default_factory=dict)


@dataclass(eq=False)
class Frame(Abstract):
    """A call in progress, or a generator. None on the stack is CPython's NULL."""

    program: Program
    namespace: Known
    variables: dict[str, Abstract]
    stack: list[Any] = field(default_factory=list)
    position: int = 0
    caller: "Frame | None" = None
    is_finished: bool = False
    type = GeneratorType


class Delegation(NamedTuple):
    """What a rule gives when the work is a call: of a Python function, usually, which may branch and loop."""

    function: Abstract
    arguments: Sequence[Abstract]
    keywords: Mapping[str, Abstract] = {}


def items_of(value: Abstract) -> list[Abstract] | None:
    """The members of a tuple or a list."""
    if isinstance(value, Items) and issubclass(value.type, tuple | list):
        return value.items
    if isinstance(value, Known) and (value.type is list or isinstance(value.value, tuple)):
        return [Known(item) for item in value.value]
    return None


def gathered(kind: Any, items: Sequence[Abstract]) -> Abstract:
    known = [item.value for item in items if isinstance(item, Known)]
    if len(known) < len(items):
        return Items(kind, list(items))
    return Known(slice(*known) if kind is slice else kind(known))


class Copier:
    """Copies all that a frame reaches, and records its `shape`: everything about it but the registers.

    `renew` gives the copy of each Value, and of each Known that could differ from one arrival to the next.
    """

    def __init__(self, renew: Callable[[Abstract], Abstract]) -> None:
        self.shape: list[object] = []
        self._renew = renew
        self._copies: dict[int, tuple[int, Abstract]] = {}

    def __call__(self, thing: Any, *, is_fixed: bool = False) -> Any:
        shape = self.shape
        if isinstance(thing, Known | Value):
            thing = thing if is_fixed and isinstance(thing, Known) else self._renew(thing)
            shape.append(_Same(thing.value) if isinstance(thing, Known) else thing.type)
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
        for name, member in vars(thing).items():
            is_variables = isinstance(thing, Frame) and name == "variables"
            setattr(copy, name, self._variables(thing) if is_variables else self(member))
        return copy

    def _variables(self, frame: Any) -> dict[str, Abstract]:
        """Copy a frame's live variables. Dead ones' types would tell apart paths that are alike."""
        program = frame.program
        # A frame that waits on a generator may yet take the loop's exit.
        at = frame.position - (program.operations[frame.position - 1].name == "iterate")
        names = tuple(sorted(program.live[at].intersection(frame.variables)))
        self.shape.append(names)
        return {name: self(frame.variables[name], is_fixed=name not in program.assigned) for name in names}


class _Same:
    """A key that is equal for one object, or for simple ones spelled alike. It keeps the object alive."""

    def __init__(self, value: object) -> None:
        self._value = value
        self._key = repr(value) if type(value) in (int, float, str, bytes) and _is_short(value) else id(value)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other._key == self._key


def _is_short(value: Any) -> bool:
    return bool(value.__sizeof__() < 256)
