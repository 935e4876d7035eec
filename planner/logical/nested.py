"""Expressions over nested values, for the binder and the rules to build."""

from collections.abc import Callable, Iterable, Sequence

from pelton.planner.logical.catalog import Functions, Wildcard
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import (
    AggregateCall,
    Call,
    Case,
    Cast,
    Closure,
    Coalesce,
    Column,
    Expr,
    Lambda,
    Literal,
    Predicate,
)
from pelton.planner.logical.plan import SortKey
from pelton.planner.types import BOOLEAN, INTEGER, VARCHAR
from pelton.planner.types.nested_types import element_of, struct_of

# The names of functions that SQL doesn't offer.
SORT_KEY, VALUES_BY_KEY, JSON_NODES = "sort key", "values by key", "json nodes"


def built(functions: Functions, name: str, *arguments: Expr) -> Expr:
    """A call of a nested function's first overload, whose arguments already have its types."""
    overloads = functions.scalars[name]
    return next((s for s in overloads if Wildcard.LIST in s.parameters), overloads[0]).build(*arguments)


def packed(functions: Functions, values: Sequence[Expr], labels: Iterable[str] | None = None) -> Expr:
    """A STRUCT of `values`, or a TUPLE without `labels`."""
    return cast(built(functions, "row", *values), struct_of(labels, [value.type for value in values]))


def field(functions: Functions, struct: Expr, position: int) -> Expr:
    """Extract a struct's field by its position, counted from 0."""
    return built(functions, "struct_extract_at", struct, Literal(position + 1, INTEGER))


def field_path(value: Expr) -> tuple[Expr, tuple[int, ...]]:
    """The struct of which `value` is a field at any depth, and the positions that lead there, if any."""
    if not isinstance(value, Call) or value.function.taken_field is None:
        return value, ()
    struct, path = field_path(value.arguments[0])
    return struct, (*path, value.function.taken_field)


def transformed(functions: Functions, elements: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """A list with `change` applied to each element."""
    element = Column.new("element", element_of(elements.type))
    return built(functions, "list_transform", elements, Lambda((element,), change(element)))


def aggregated(functions: Functions, elements: Expr, name: str, *constants: Expr) -> Expr:
    """The built-in aggregate `name` of a list's elements, in order."""
    return built(functions, "list_aggregate", elements, Literal(name, VARCHAR), *constants)


def sort_key(functions: Functions, keys: Iterable[SortKey]) -> Expr:
    """A BLOB that is never NULL, and that orders and equals as `keys` do."""
    parts = [
        part
        for key, direction in keys
        for part in (key, Literal(direction.descending, BOOLEAN), Literal(direction.nulls_first, BOOLEAN))
    ]
    return built(functions, SORT_KEY, *parts)


def values_by_key(functions: Functions, pairs: Expr) -> Expr:
    """Sort a list of tuples, each of a `sort_key` and a value, and give the values. Ties keep order."""
    return built(functions, VALUES_BY_KEY, pairs)


def closed(parameters: Sequence[Column], body: Expr, *, is_lazy: bool = False) -> tuple[Closure, list[Expr]]:
    """Return `body` as a closure, and the values of the row that it takes after its own `parameters`.

    A part that reads no parameter is computed once for the row. But in a body that `is_lazy`, as one that a
    user wrote is, a part that could fail or change runs only where it is reached.
    """
    places: dict[Expr, Column] = {own: Column(at, own.type, "") for at, own in enumerate(parameters)}

    def enclosed(part: Expr) -> Expr:
        is_computed = isinstance(part, Call | Case | Cast | Coalesce | Predicate)
        stays = is_lazy and is_computed and (part.can_fail or part.is_volatile)
        is_of_row = part.references.isdisjoint(parameters) and (
            part.references or part.is_volatile or type(part) is AggregateCall
        )
        if part not in places and is_of_row and not stays:
            places[part] = Column(len(places), part.type, part.name if isinstance(part, Column) else "")
        return places.get(part) or part.map_operands(enclosed)

    inner = enclosed(body)
    return Closure(tuple(places.values()), inner), list(places)[len(parameters) :]
