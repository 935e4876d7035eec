"""Aggregates that give one row's value, even a NULL: the first, the last, or that with the best key."""

from typing import Any, Self

from pelton.kernels.compiler.declare import helper
from pelton.kernels.declarations.naming import named
from pelton.kernels.functions.aggregate.declare import (
    AGGREGATES,
    FirstArgument,
    SecondArgument,
    aggregate,
    aggregate_call,
    aggregate_macro,
)
from pelton.kernels.functions.scalar.ordering import ASCENDING, DESCENDING, Order, kind_of
from pelton.kernels.values.nested.encoding import orderable
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.expressions import Expr

_ROWS = "FROM (VALUES (NULL, 1), ('b', 2), ('c', 3), (NULL, 4), ('e', NULL)) t(x, key)"


@aggregate(optional=(0,), depends_on_order=True, ordered_form="arg_min_null")
class FirstRow:
    value: FirstArgument  # type: ignore[valid-type]
    present: bool
    seen: bool

    def update(self, value: Any, present: bool) -> None:
        if not self.seen:
            _keep(self, value, present)

    def merge(self, other: Self) -> None:
        if other.seen and not self.seen:
            _keep(self, other.value, other.present)

    def finalize(self) -> tuple[Any, bool]:
        return self.value, self.present


@aggregate(optional=(0,), depends_on_order=True, ordered_form="arg_max_null")
class LastRow(FirstRow):
    def update(self, value: Any, present: bool) -> None:
        _keep(self, value, present)

    def merge(self, other: Self) -> None:
        if other.seen:
            _keep(self, other.value, other.present)


@helper
def _keep(state: Any, value: Any, present: bool) -> None:
    """Keep a row's value. What lies under a NULL is left out, so that it is never saved."""
    if present:
        state.value = value
    state.present, state.seen = present, True


@aggregate_macro("first arbitrary", (Wildcard.ANY,), examples={f"first(x) {_ROWS}": None})
def first(value: Expr) -> Expr:
    """The value in the first row, even if it is NULL."""
    return aggregate_call("first", FirstRow, [value], value.type)


@aggregate_macro("last", (Wildcard.ANY,), examples={f"last(x) {_ROWS}": "e"})
def last(value: Expr) -> Expr:
    """The value in the last row, even if it is NULL."""
    return aggregate_call("last", LastRow, [value], value.type)


def _best_row(name: str, beats: Order, optional: tuple[int, ...]) -> type:
    """A state that keeps its row until another's key `beats` it. Any key beats a NULL one."""

    @helper
    def offer(state: Any, value: Any, key: Any, present: bool, has_key: bool) -> None:
        if has_key and (not state.has_key or beats(key, state.key)):
            _keep(state, value, present)
            state.key, state.has_key = key, True
        elif not state.seen:
            _keep(state, value, present)

    class BestRow(FirstRow):
        key: SecondArgument  # type: ignore[valid-type]
        has_key: bool

        def update(self, value: Any, key: Any, present: bool = True, has_key: bool = True) -> None:  # type: ignore[override]
            offer(self, value, key, present, has_key)

        def merge(self, other: Self) -> None:
            if other.seen:
                offer(self, other.value, other.key, other.present, other.has_key)

    declare = aggregate(
        optional=optional,
        depends_on_order=True,
        ordered_form={(): "arg_min", (0,): "arg_min_null"}.get(optional, ""),
        prefers_greatest=beats in DESCENDING.values(),
    )
    return declare(named(name, BestRow))


def _declare(
    names: str, orders: dict[str, Order], optional: tuple[int, ...], doc: str, example: object
) -> None:
    name = names.split()[0]
    states = {kind: _best_row(f"{name}_by_{kind}", order, optional) for kind, order in orders.items()}

    def build(value: Expr, key: Expr) -> Expr:
        return aggregate_call(name, states[kind_of(key.type)], [value, orderable(key)], value.type)

    AGGREGATES.add(names, [((Wildcard.ANY, Wildcard.ANY), build)], doc, {f"{name}(x, key) {_ROWS}": example})


for _end, _word, _orders, _example in (
    ("min", "least", ASCENDING, "b"),
    ("max", "greatest", DESCENDING, "c"),
):
    _doc = f"The first argument in the earliest row where the second is {_word}"
    _declare(f"arg_{_end} arg{_end} {_end}_by", _orders, (), f"{_doc}, of those with no NULL.", _example)
    _declare(f"arg_{_end}_null", _orders, (0,), f"{_doc}, even if it is NULL.", None)
    _declare(
        f"arg_{_end}_nulls_last", _orders, (0, 1), f"{_doc}, or in the first if that is always NULL.", None
    )
