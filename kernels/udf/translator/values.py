"""What the interpreter computes with: objects that are known now, and the shapes of those that aren't yet."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from types import GeneratorType
from typing import Any, NamedTuple, cast

from pelton.kernels.compiler.routine import Operand
from pelton.kernels.udf.translator import observations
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

    @property
    def form(self) -> Any:
        """What the patterns of rules match."""
        return self.type


class Known(Abstract):
    def __init__(self, value: Any) -> None:
        self.value, self.type = value, type(value)
        if observed := observations.current.get(None):
            observed.note(value)

    @cached_property
    def same(self) -> "Same":
        return Same(self.value)


class Namespace(NamedTuple):
    """A function's globals, which are compared by identity."""

    value: dict[str, Any]

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Namespace) and other.value is self.value


class Value(Abstract):
    """A number, text, time or range in registers. The module that knows its type says what they hold."""

    def __init__(self, type: Any, *operands: Operand) -> None:
        self.type, self.operands = type, operands

    @property
    def kind(self) -> Hashable:
        """All that is known of it before it runs."""
        return cast(Hashable, self.type)

    def holding(self, *operands: Operand) -> "Value":
        """Another value of the same kind."""
        return Value(self.type, *operands)


class Form:
    """A way of holding containers of a `type`. Rules for constants of that type don't match it."""

    def __init__(self, type: Any) -> None:
        self.type = type


@cache
def made(type: Any) -> Form:
    """The form of a container in scratch memory."""
    return Form(type)


@cache
def viewed(type: Any) -> Form:
    """The form of a parameter, or of a part of one, that is read in place."""
    return Form(type)


class Container(Value):
    """A value in memory, whose `detail` says how to read it."""

    def __init__(self, form: Form, detail: Any, *operands: Operand) -> None:
        super().__init__(form.type, *operands)
        self._form, self.detail = form, detail

    @property
    def form(self) -> Form:
        return self._form

    @property
    def kind(self) -> Hashable:
        return self._form, self.detail

    def holding(self, *operands: Operand) -> "Container":
        return Container(self._form, self.detail, *operands)


@dataclass(eq=False)
class Items(Abstract):
    """A tuple, a slice, or a list or set that is only read, and was made at `site`."""

    type: Any = field()
    items: list[Abstract]
    site: Hashable = None


@dataclass(eq=False)
class Entries(Abstract):
    """A dict with constant `keys` that is only read, and was made at `site`."""

    keys: tuple[Hashable, ...]
    items: list[Abstract]
    site: Hashable
    type = dict

    @property
    def form(self) -> Any:
        return Entries


@dataclass(eq=False)
class Rows(Abstract):
    """A known `array`, indexed along its first `depth` axes, which has moved it by `offset` elements."""

    type: Any = field()
    array: Abstract
    depth: int
    offset: Abstract


@dataclass(eq=False)
class Instance(Abstract):
    """An object of a user's class, or an exception. Only one that `is_open` may get more fields."""

    type: Any = field()
    fields: dict[str, Abstract]
    is_open: bool = False


@dataclass(eq=False)
class Cell(Abstract):
    content: Abstract | None


@dataclass(eq=False)
class Method(Abstract):
    function: Abstract
    receiver: Abstract


@dataclass(eq=False)
class Closure(Abstract):
    """A Python function."""

    program: Program
    namespace: Namespace
    cells: list[Abstract] = field(default_factory=list)
    defaults: list[Abstract] = field(default_factory=list)
    keyword_defaults: dict[str, Abstract] = field(default_factory=dict)


class Callers(NamedTuple):
    """What the frames around one have in common: their `place`, and whether any `catches` exceptions.

    `library_call` is the place of the outermost call of a library's function, if this frame is within one.
    """

    place: Hashable = None
    catches: bool = False
    library_call: Hashable = None


@dataclass(eq=False)
class Frame(Abstract):
    """A call in progress, or a generator. None on the stack is CPython's NULL.

    Until it `has_branched`, no other path through this call exists, and so there is none to meet. A stand-in
    for an iterator `is_lost` once it has raised, since a real one such as `map` would go on.
    """

    program: Program
    namespace: Namespace
    variables: dict[str, Abstract]
    stack: list[Any] = field(default_factory=list)
    position: int = 0
    caller: "Frame | None" = None
    callers: Callers = Callers()  # noqa: RUF009  It is immutable.
    is_finished: bool = False
    is_lost: bool = False
    has_branched: bool = False
    type = GeneratorType


class Delegation(NamedTuple):
    """What a rule gives when the work is a call: of a Python function, usually, which may branch and loop."""

    function: Abstract
    arguments: Sequence[Abstract]
    keywords: Mapping[str, Abstract] = {}


class Fork(NamedTuple):
    """What a rule gives when its result may be of several kinds: for each, a block in which it is so."""

    arms: Sequence[tuple[int, Abstract]]


def items_of(value: Abstract) -> list[Abstract] | None:
    """The members of a tuple or a list, if it is known now how many there are."""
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


class Same:
    """A key that is equal for one object, or for simple ones spelled alike. It keeps the object alive."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self._key: object = id(value)
        if type(value) in (int, float, str, bytes) and value.__sizeof__() < 256:
            self._key = repr(value)
        elif isinstance(value, tuple) and len(value) < 256:
            self._key = type(value), *(Same(member)._key for member in value)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Same) and other._key == self._key
