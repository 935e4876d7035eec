"""The values in the rows with the least or the greatest keys, as a list. The state keeps every row."""

from collections.abc import Callable
from functools import partial

from pelton.kernels.functions.aggregate.declare import AGGREGATES, aggregate_call
from pelton.kernels.functions.aggregate.lists.items import Items
from pelton.kernels.functions.scalar.nested.common import number
from pelton.kernels.functions.scalar.nested.ordering import sorted_by
from pelton.kernels.functions.scalar.nested.parts import list_slice
from pelton.kernels.values.nested.building import field, field_of_each, joined, unless_null
from pelton.kernels.values.nested.encoding import encoded
from pelton.planner.errors import ProgrammingError
from pelton.planner.logical.catalog import Parameter, Wildcard
from pelton.planner.logical.expressions import FALSE, TRUE, Expr, Literal
from pelton.planner.logical.plan import Direction
from pelton.planner.types import BIGINT
from pelton.planner.types.nested_types import list_of, struct_of

_ROWS = "FROM (VALUES ('b', 2), ('c', 3), ('a', 1), (NULL, NULL)) t(x, key)"
_MOST = 999_999


def _leaders(value: Expr, key: Expr, count: Literal, descending: Expr, *, takes_nulls: bool = False) -> Expr:
    pair = struct_of(None, [value.type, key.type])
    item = encoded(joined([encoded(value), encoded(key)], pair))
    wanted = item if takes_nulls else unless_null(value, unless_null(key, item))
    return first_by_key(aggregate_call("pairs", Items, [wanted], list_of(pair)), count, descending)


def first_by_key(pairs: Expr, count: Literal, descending: Expr) -> Expr:
    """From a list of tuples, each of a value and a key: the first `count` values, by their keys."""
    if not isinstance(count.value, int) or not 1 <= count.value <= _MOST:
        raise ProgrammingError(f"The number of values must be from 1 to {_MOST}")
    ordered = sorted_by(pairs, lambda each: field(each.value, 1), Direction(descending == TRUE))
    return field_of_each(list_slice(ordered, number(1), count), 0)


def _declare(end: str, word: str, descending: Expr, example: list[str]) -> None:
    by_key = partial(_leaders, descending=descending)
    best = f"The first argument in that many rows where the second is {word}"
    forms: list[tuple[str, Callable[..., Expr], list[str], str]] = [
        (end, lambda x, count: by_key(x, x, count), ["x"], f"That many of the {word} values, in order."),
        (f"arg_{end} arg{end} {end}_by", by_key, ["x", "key"], f"{best}, of those with no NULL."),
        (f"arg_{end}_nulls_last", partial(by_key, takes_nulls=True), ["x", "key"], f"{best}, or else NULL."),
    ]
    for names, build, arguments, description in forms:
        parameters: tuple[Parameter, ...] = (*[Wildcard.ANY] * len(arguments), BIGINT)
        examples = {f"{names.split()[0]}({', '.join(arguments)}, 2) {_ROWS}": example}
        AGGREGATES.add(names, [(parameters, build)], description, examples, constants=(len(arguments),))


_declare("min", "least", FALSE, ["a", "b"])
_declare("max", "greatest", TRUE, ["c", "b"])
