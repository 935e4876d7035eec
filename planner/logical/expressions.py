"""Bound expressions: frozen, typed, and free of implicit casts."""

import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from enum import Enum
from typing import TYPE_CHECKING, Any, Protocol

from pelton.planner.common import tree
from pelton.planner.common.frozen import frozen
from pelton.planner.common.lazy import cached_property
from pelton.planner.common.nesting import SHALLOW
from pelton.planner.logical.aggregate_properties import AggregateProperties
from pelton.planner.types import BOOLEAN, IN_MICROSECONDS, Raw, SqlType, cast_can_fail


class Definition(Protocol):
    """A user's Python function or aggregate, as one run of a query has it. The planner never calls it."""

    @property
    def name(self) -> str: ...

    @property
    def is_remote(self) -> bool: ...

    @property
    def is_serial(self) -> bool:
        """Whether it has state, so that it is called in the calling process, once for each row, in order."""

    def meet(self, other: "Definition") -> None:
        """Become serial if `other`, which the same query calls, may change what this one reads."""

    @property
    def is_portable(self) -> bool:
        """Whether another machine can run it."""

    @property
    def is_compiled(self) -> bool: ...

    @property
    def nanoseconds(self) -> float:
        """A guess at the time of one call."""

    @property
    def is_unbounded(self) -> bool:
        """Whether a call could take any time at all, for all that can be seen of it."""

    @property
    def description(self) -> str:
        """A description of how the function runs, and why."""


class Expr:
    """A scalar expression. Every field that holds an Expr, even inside tuples, is an operand."""

    _twin: object = None

    if TYPE_CHECKING:

        @property
        def type(self) -> SqlType: ...

    def __init_subclass__(cls) -> None:
        # The hash that a dataclass would get visits the whole tree on every look-up.
        if "__hash__" not in vars(cls):
            cls.__hash__ = Expr._cached_hash  # type: ignore[method-assign, assignment]
        if "__eq__" not in vars(cls):
            cls.__eq__ = Expr._equals  # type: ignore[method-assign, assignment]

    @property
    def collation(self) -> str:
        """How its texts compare, if that was declared. Only the binder heeds it, and plans compare bytes."""
        return ""

    def _equals(self, other: "Expr") -> bool:
        """Compare the fields. It remembers an equal, or an operand used twice would be compared twice."""
        if self is other or self._twin is other is not None:
            return True
        if type(other) is not type(self) or self._fields() != other._fields():
            return False
        vars(self)["_twin"] = other
        return True

    def _fields(self) -> tuple[object, ...]:
        return tuple([getattr(self, name) for name in self.__match_args__])  # type: ignore[attr-defined]

    def _cached_hash(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(self._fields())

    @cached_property
    def operands(self) -> list["Expr"]:
        return tree.children(self, Expr)

    @cached_property
    def references(self) -> frozenset["Column"]:
        """The columns that the expression reads."""
        return references(self.operands)

    @cached_property
    def can_fail(self) -> bool:
        """Whether some row could raise, so that the expression must not see rows that it wouldn't have."""
        return self.fails_itself or any(operand.can_fail for operand in self.operands)

    @cached_property
    def is_volatile(self) -> bool:
        """Whether two evaluations could differ, so that it must be neither copied nor folded."""
        itself = isinstance(self, Call) and self.function.volatile
        return itself or any(operand.is_volatile for operand in self.operands)

    @cached_property
    def has_placeholder(self) -> bool:
        return type(self) is Placeholder or any(operand.has_placeholder for operand in self.operands)

    @cached_property
    def definitions(self) -> tuple[Definition, ...]:
        """The users' functions that it calls."""
        itself = self.function.definition if isinstance(self, Call) else getattr(self, "definition", None)
        closure = self.function.closure if isinstance(self, Call) else None
        return definitions([*self.operands, closure.body] if closure else self.operands, itself)

    @property
    def is_remote(self) -> bool:
        return any(definition.is_remote for definition in self.definitions)

    @property
    def is_serial(self) -> bool:
        """Whether it calls a function that has state, and so must see just the rows that it was given."""
        return any(definition.is_serial for definition in self.definitions)

    @property
    def is_costly(self) -> bool:
        """Whether it calls a user's function that could take any time, and so should run for few rows."""
        return any(definition.is_unbounded for definition in self.definitions)

    @cached_property
    def size(self) -> int:
        """The number of its nodes, with a shared one counted as often as it is used."""
        return 1 + sum([operand.size for operand in self.operands])

    @cached_property
    def depth(self) -> int:
        depth, level = 0, [self]
        while level:
            depth += 1
            level = list({id(operand): operand for node in level for operand in node.operands}.values())
        return depth

    @property
    def fails_itself(self) -> bool:
        return False

    def map_operands(self, change: Callable[["Expr"], "Expr"]) -> "Expr":
        old = self.operands
        return tree.with_children(self, Expr, old, [change(each) for each in old]) if old else self

    def rewrite(self, rule: Callable[["Expr"], "Expr"]) -> "Expr":
        """Apply `rule` once to each node, leaves first."""
        return rule(self.map_operands(lambda operand: operand.rewrite(rule)))

    def substitute(self, replacements: Mapping["Column", "Expr"]) -> "Expr":
        if isinstance(self, Column):
            return replacements.get(self, self)
        if replacements.keys().isdisjoint(self.references):
            return self
        return self.map_operands(lambda operand: operand.substitute(replacements))

    def walk(self) -> Iterator["Expr"]:
        """Yield each node before its operands."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.operands)

    def __reduce__(self) -> tuple[object, tuple[object, ...]]:
        if self.depth > SHALLOW:  # Pickle would recurse.
            return _assembled, ([node.map_operands(lambda _: TRUE) for node in self.walk()],)
        # Only the fields travel: cached properties would double a pickled plan.
        return type(self), self._fields()


def _assembled(nodes: list[Expr]) -> Expr:
    """The expression whose `walk` gave `nodes`, each with placeholders for its operands."""
    built: list[Expr] = []
    for node in reversed(nodes):
        whole = node.map_operands(lambda _: built.pop())
        # Cached from the leaves up, these never recurse.
        _ = whole.references, whole.can_fail, whole.is_volatile, whole.definitions
        built.append(whole)
    return built.pop()


class _Leaf(Expr):
    """An expression with no operands. Most are, so what follows from that isn't worked out for each."""

    if not TYPE_CHECKING:
        operands, definitions, size, depth = [], (), 1, 1
        can_fail = is_volatile = has_placeholder = False


_column_ids = itertools.count(1)


def number_columns_apart() -> None:
    """Start this process's column ids at random, so that none has the id of another process's column."""
    global _column_ids
    _column_ids = itertools.count(random.SystemRandom().randrange(1 << 48, 1 << 60))


@frozen
class Column(_Leaf):
    """One operator's output, known by its id. The name is only for people."""

    id: int
    type: SqlType
    name: str
    collation: str = ""

    @staticmethod
    def new(name: str, type: SqlType, collation: str = "") -> "Column":
        return Column(next(_column_ids), type, name, collation)

    def copy(self) -> "Column":
        """A new column of the same name, type and collation."""
        return Column.new(self.name, self.type, self.collation)

    @cached_property
    def references(self) -> frozenset["Column"]:
        return frozenset((self,))

    def __eq__(self, other: object) -> bool:
        return type(other) is Column and other.id == self.id

    def __hash__(self) -> int:
        return self.id


@frozen
class Literal(_Leaf):
    """A constant in its raw form (see `pelton.planner.types`); None is NULL."""

    value: Raw
    type: SqlType

    def _identity(self) -> tuple[object, SqlType]:
        # By text, so that -0.0 differs from 0.0 and NaN equals itself.
        return repr(self.value) if isinstance(self.value, float) else self.value, self.type

    def __eq__(self, other: object) -> bool:
        return type(other) is Literal and other._identity() == self._identity()

    def __hash__(self) -> int:
        return hash(self._identity())


@frozen
class Placeholder(Expr):
    """A parameter whose value is given only after planning. No kernel ever sees one."""

    name: str
    type: SqlType


@frozen
class Closure:
    """A function that a call applies many times for one row. Its `body` reads only its `parameters`.

    It is no operand, so no rule moves anything into it or out of it. Parameters are numbered from 0, which
    makes equal lambdas equal. The last of them take the values of the call's last arguments.
    """

    parameters: tuple[Column, ...]
    body: Expr


@frozen
class Function:
    """What the planner knows of a scalar function. `key` finds a built-in's body among the kernels.

    A `strict` function gives NULL whenever an argument is NULL. A `partial` one may give NULL even
    when none is. `written` is what EXPLAIN shows in place of the call's own arguments, which a macro may
    have changed or added to: the positions of some, and constants.
    """

    name: str = field(compare=False)
    key: str
    strict: bool = True
    partial: bool = False
    can_fail: bool = False
    volatile: bool = False
    written: tuple[int | Literal, ...] | None = field(default=None, compare=False)
    definition: Definition | None = None
    closure: Closure | None = None
    # The position, from 0, of the field that it takes of its one argument, if that is all that it does.
    taken_field: int | None = None
    # Whether it tells if its first argument, a list, holds its second.
    finds_member: bool = False
    # Whether it gives its first argument as an item, or that item in the form that orders as the value does.
    encodes: bool = False


@frozen
class Call(Expr):
    """A call of a scalar function. Once lowered, volatile ones are equal only if of one `occurrence`."""

    function: Function
    arguments: tuple[Expr, ...]
    type: SqlType
    occurrence: int = 0

    @property
    def fails_itself(self) -> bool:
        return self.function.can_fail


@frozen
class Cast(Expr):
    """CAST, or TRY_CAST when `lenient`.

    One that `clamps` is of a time, to or from nanoseconds, and keeps it in order with other times: it rounds
    down, and stops at the ends of the range. One that `is_verbatim` is of a column to text, and gives the
    text that the column was parsed from, if it was. One with a `collation` changes nothing else.
    """

    operand: Expr
    type: SqlType
    lenient: bool = False
    clamps: bool = False
    is_verbatim: bool = False
    collation: str = ""

    @property
    def fails_itself(self) -> bool:
        if self.clamps and {self.operand.type, self.type} in map(set, IN_MICROSECONDS.items()):
            return False
        return not self.lenient and cast_can_fail(self.operand.type, self.type)


@frozen
class Lambda(Expr):
    """An argument as it is bound, which the function that takes it turns into a Closure."""

    parameters: tuple[Column, ...]
    body: Expr

    @property
    def type(self) -> SqlType:
        return self.body.type

    @property
    def collation(self) -> str:
        return self.body.collation


@frozen
class Labelled(Expr):
    """An argument `label := value` as it is bound, for a function that makes a struct's field of it."""

    label: str
    value: Expr

    @property
    def type(self) -> SqlType:
        return self.value.type

    @property
    def collation(self) -> str:
        return self.value.collation


class Predicate(Expr):
    """An expression whose type is always BOOLEAN."""

    @property
    def type(self) -> SqlType:
        return BOOLEAN


class Comparison(Enum):
    EQUAL = "="
    NOT_EQUAL = "<>"
    LESS = "<"
    LESS_OR_EQUAL = "<="
    GREATER = ">"
    GREATER_OR_EQUAL = ">="
    NOT_DISTINCT = "IS NOT DISTINCT FROM"
    DISTINCT = "IS DISTINCT FROM"

    @property
    def is_strict(self) -> bool:
        return self not in (Comparison.NOT_DISTINCT, Comparison.DISTINCT)

    @property
    def mirrored(self) -> "Comparison":
        """The comparison that holds with the operands swapped."""
        swapped = self.value.translate(str.maketrans("<>", "><"))
        return self if self is Comparison.NOT_EQUAL else Comparison(swapped)


@frozen
class Compare(Predicate):
    """A comparison of two operands, which have the same type."""

    comparison: Comparison
    left: Expr
    right: Expr


@frozen
class And(Predicate):
    terms: tuple[Expr, ...]


@frozen
class Or(Predicate):
    terms: tuple[Expr, ...]


@frozen
class Not(Predicate):
    operand: Expr


@frozen
class IsNull(Predicate):
    operand: Expr


@frozen
class InList(Predicate):
    """Whether `operand` is among `values`: raw constants of its type, at least one, and no NULL."""

    operand: Expr
    values: frozenset[Raw]


@frozen
class Case(Expr):
    """The result of the first true condition. No later condition and no other result is evaluated."""

    branches: tuple[tuple[Expr, Expr], ...]
    otherwise: Expr

    @property
    def type(self) -> SqlType:
        return self.otherwise.type

    @property
    def collation(self) -> str:
        return self.otherwise.collation


@frozen
class Coalesce(Expr):
    """The first choice that isn't NULL. Later ones are not evaluated."""

    choices: tuple[Expr, ...]

    @property
    def type(self) -> SqlType:
        return self.choices[0].type

    @property
    def collation(self) -> str:
        return self.choices[0].collation


@frozen
class AggregateCall(Expr):
    """An aggregate over the rows that pass `filter`. It stands only in an Aggregate's own list.

    `key` finds its state among the kernels, and is empty where that is a user's fields. With no rows it gives
    `empty`, a raw value. `options` are floats and booleans that only finalizing needs, such as a fraction.

    For partial results, a call with a `field` gives that stored field of its state, in place of its result.
    With `stored`, each row holds the fields of a whole state to be merged, and `arguments` only give types.
    """

    name: str
    key: str
    arguments: tuple[Expr, ...]
    type: SqlType
    empty: Raw = None
    properties: AggregateProperties = AggregateProperties()
    distinct: bool = False
    filter: Expr | None = None
    definition: Definition | None = None
    field: int | None = None
    stored: tuple[Expr, ...] = ()
    options: tuple[Any, ...] = ()

    @property
    def state(self) -> "AggregateCall":
        """What the calls that can share this one's state have in common."""
        return replace(self, name="", options=()) if self.options else self

    @property
    def is_order_dependent(self) -> bool:
        """Whether the order of rows can change more than a float's rounding. A user's aggregate may."""
        return bool(self.definition or self.properties.depends_on_order)

    def is_built_in(self, *names: str) -> bool:
        """Tell whether this calls a built-in of one of these names, which a user's aggregate may share."""
        return self.name in names and not self.definition


TRUE = Literal(True, BOOLEAN)
FALSE = Literal(False, BOOLEAN)


def references(expressions: Iterable[Expr]) -> frozenset[Column]:
    return frozenset().union(*[expression.references for expression in expressions])


def definitions(expressions: Iterable[Expr], also: Definition | None = None) -> tuple[Definition, ...]:
    found = [each for expression in expressions for each in expression.definitions]
    return tuple(dict.fromkeys([*found, also] if also else found))


def map_aggregates(value: Expr, change: Callable[[AggregateCall], Expr]) -> Expr:
    if isinstance(value, AggregateCall):
        return change(value)
    return value.map_operands(lambda operand: map_aggregates(operand, change))


def serial_calls(expressions: Iterable[Expr]) -> list[Expr]:
    """The calls that have state. One in a lambda is listed twice, since a row may reach it many times."""
    found: list[Expr] = []
    for part in (part for value in expressions if value.is_serial for part in value.walk()):
        holder = part.function if isinstance(part, Call) else part
        if (definition := getattr(holder, "definition", None)) and definition.is_serial:
            found.append(part)
        elif isinstance(holder, Function) and holder.closure:
            found += 2 * serial_calls([holder.closure.body])
    return found


def written_as(built: Expr, name: str, arguments: Sequence[Expr]) -> Expr:
    """Mark `built` to show as a call of `name`, if it is one call from which `arguments` can be read back."""
    if not isinstance(built, Call):
        return built
    if built.function.closure:
        return replace(built, function=replace(built.function, name=name))
    positions = {id(own.operand): at for at, own in enumerate(built.arguments) if isinstance(own, Cast)}
    positions |= {id(own): at for at, own in enumerate(built.arguments)}
    written = [value if isinstance(value, Literal) else positions.get(id(value)) for value in arguments]
    known = tuple([part for part in written if part is not None])
    if len(known) < len(arguments):
        return built
    return Call(replace(built.function, name=name, written=known), built.arguments, built.type)


def with_values(value: Expr, values: Mapping[str, Expr]) -> Expr:
    """Return `value` with the given placeholders' values in their places."""
    if type(value) is Placeholder:
        return values.get(value.name, value)
    return (
        value.map_operands(lambda operand: with_values(operand, values)) if value.has_placeholder else value
    )


def only_where(condition: Expr, value: Expr) -> Expr:
    """Return `value` for the rows where `condition` is true, and NULL for the rest."""
    return Case(((condition, value),), Literal(None, value.type))


def conjuncts(predicate: Expr) -> list[Expr]:
    """The terms that must all be true, in order."""
    if isinstance(predicate, And):
        return [part for term in predicate.terms for part in conjuncts(term)]
    return [] if predicate == TRUE else [predicate]


def conjunction(terms: Iterable[Expr]) -> Expr:
    parts = tuple(part for term in terms for part in conjuncts(term))
    return And(parts) if len(parts) > 1 else parts[0] if parts else TRUE
