"""What the step of a recursive CTE reads, and what the CTE gives, with USING KEY and without."""

from collections.abc import Sequence
from dataclasses import replace

from pelton.planner.binder.function.aggregates import bind_aggregate, is_aggregate
from pelton.planner.binder.function.grouping import Grouping, group
from pelton.planner.binder.scope.overloads import called
from pelton.planner.binder.scope.scopes import Names, Scope, position_of
from pelton.planner.logical.building import (
    built_in_aggregate,
    keeping,
    new_let_name,
    numbered,
    projected,
    ref_to,
    same_values,
)
from pelton.planner.logical.expressions import AggregateCall, Column, Compare, Comparison, Expr, conjunction
from pelton.planner.logical.plan import Aggregate, Join, JoinKind, Plan, Recursion, UnionAll
from pelton.planner.logical.statements import Query
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.shapes import call_node, unaliased
from pelton.planner.parser.tree import Node
from pelton.planner.types import BIGINT


class Rounds:
    """A recursive CTE's rounds. The base gives the `columns`, to whose types the step's rows are cast."""

    def __init__(self, names: tuple[str, ...], columns: tuple[Column, ...], is_distinct: bool) -> None:
        self.name, self.history = new_let_name(), new_let_name()
        self._names, self._columns, self._is_distinct = names, columns, is_distinct

    def latest(self) -> Query:
        return Query(self._ref(self.name), self._names)

    def so_far(self) -> Query:
        return Query(self._ref(self.history), self._names)

    def result(self, base: Plan, step: Plan) -> Query:
        return Query(
            Recursion(self.name, self.history, base, step, self._columns, self._is_distinct), self._names
        )

    def _ref(self, name: int) -> Plan:
        return ref_to(name, map(Column.copy, self._columns))


class Keyed(Rounds):
    """The rounds under USING KEY, which hold every candidate row, with its turn in a further column.

    The CTE's rows are the candidates, grouped by the key. A column that USING KEY doesn't mention takes its
    last value. The step reads the last candidates under UNION ALL, and else the rows that they changed.
    """

    def __init__(
        self,
        items: Sequence[Node],
        names: tuple[str, ...],
        columns: tuple[Column, ...],
        is_distinct: bool,
        scope: Scope,
    ) -> None:
        super().__init__(names, (*columns, Column.new("turn", BIGINT)), is_distinct)
        self._scope, self._items = scope, dict(_placed(item, names) for item in items)
        for item in items:
            kept = self._items[_placed(item, names)[0]]
            if kept is not item and not type(kept) is type(item) is syntax.Column:
                raise error_at(item, "USING KEY can't give a column more than one meaning")
        if not any(type(item) is syntax.Column for item in items):
            raise error_at(items[0], "USING KEY needs a column as its key")

    def latest(self) -> Query:
        if not self._is_distinct:
            rows = self._ref(self.name)
            return Query(keeping(rows, rows.columns[:-1]), self._names)
        history, (start, first) = self._ref(self.history), self._turn("min")
        earlier = Join(history, start, JoinKind.SEMI, Compare(Comparison.LESS, history.columns[-1], first))
        now, before = self.so_far().plan, self._grouped(earlier).plan
        same = conjunction(same_values(now.columns, before.columns))
        return Query(Join(now, before, JoinKind.ANTI, same), self._names)

    def so_far(self) -> Query:
        return self._grouped(self._ref(self.history))

    def result(self, base: Plan, step: Plan) -> Query:
        if self._is_distinct:  # Candidates that changed nothing end it, even if the step would find more.
            step = Join(step, self.latest().plan, JoinKind.SEMI)
        (rows, number), (end, last) = numbered(step), self._turn("max")
        turn = called(syntax.Null(), "+", [last, number], self._scope)
        step = projected(Join(rows, end), [*step.columns, turn])
        return self._grouped(Recursion(self.name, self.history, numbered(base)[0], step, self._columns))

    def of_both(self, base: Plan, step: Plan) -> Query:
        """The result where the step doesn't read the CTE, and so runs once."""
        return self._grouped(numbered(UnionAll((base, step), self._columns[:-1]))[0])

    def _turn(self, extreme: str) -> tuple[Plan, Column]:
        """One row, with the first or last turn of the last round."""
        rows, turn = self._ref(self.name), Column.new("turn", BIGINT)
        call = built_in_aggregate(self._scope.context.catalog.functions, extreme, rows.columns[-1])
        return Aggregate(rows, (), ((turn, call),)), turn

    def _grouped(self, candidates: Plan) -> Query:
        *columns, turn = candidates.columns
        calls: dict[AggregateCall, Column] = {}
        scope = replace(
            self._scope.nested(Names.of_table("", self._names, columns), "USING KEY"), aggregates=calls
        )
        keys, values = [], []
        for at, column in enumerate(columns):
            item = self._items.get(at) or call_node("last", syntax.Known(this=column.name, value=column))
            if type(item) is syntax.Column:
                keys.append(column)
            values.append(column if column in keys else _in_turn(unaliased(item), turn, scope))
        plan, lift = group(next(iter(self._items.values())), candidates, Grouping(keys), calls, scope.context)
        return Query(projected(plan, list(map(lift, values))), self._names)


def _placed(item: Node, names: Sequence[str]) -> tuple[int, Node]:
    """Find the column that an item gives. An aggregate's is its alias, or else its first argument."""
    call = item.this if type(item) is syntax.Modified else item
    named = next(iter(call.expressions), call) if type(call) is syntax.Call else call
    if type(named) not in (syntax.Column, syntax.Alias):
        raise error_at(
            item, "USING KEY takes columns, and aggregates that have a column as alias or first argument"
        )
    return position_of(item, names, named.alias or named.name), item


def _in_turn(call: Node, turn: Column, scope: Scope) -> Expr:
    if type(call) is syntax.Modified:
        raise not_supported(call, "DISTINCT, ORDER BY, FILTER or OVER in USING KEY")
    if type(call) is not syntax.Call or not is_aggregate(call.name, scope):
        raise error_at(call, "USING KEY takes only columns and aggregates")
    order = syntax.Order(
        expressions=[syntax.Ordered(this=syntax.Known(this=turn.name, value=turn), desc=False)]
    )
    ordered = syntax.Modified(this=call.copy(), order=order)
    ordered.parent = call.parent
    return bind_aggregate(ordered, scope)
