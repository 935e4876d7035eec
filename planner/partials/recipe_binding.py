"""Binds a partial result's recipe. It may come from a file, so it can reach no table and no statement."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NoReturn

from pelton.planner.binder.expression.expressions import bind_condition, bind_expression
from pelton.planner.binder.function.windows import windowed
from pelton.planner.binder.scope.scopes import Context, Names, Scope, Windows
from pelton.planner.binder.syntax.parts import take
from pelton.planner.common.nesting import allowing_deep_nesting
from pelton.planner.errors import DataError, UnregisteredError
from pelton.planner.logical.building import column_for
from pelton.planner.logical.catalog import Catalog, Conventions, Place, UserFunction
from pelton.planner.logical.expressions import AggregateCall, Column, Expr, references
from pelton.planner.logical.plan import Aggregate, Filter, Limit, Plan, Project, Sort, Values
from pelton.planner.logical.statements import Query
from pelton.planner.logical.tables import Field
from pelton.planner.logical.values import printable
from pelton.planner.parser import parse, syntax
from pelton.planner.parser.tree import Node
from pelton.planner.partials.recipe import Recipe, Step
from pelton.planner.partials.states import Aggregation
from pelton.planner.types import BIGINT_MAX

FieldsOf = Callable[[AggregateCall], Sequence[Field]]


def column_name(position: int) -> str:
    return f"#{position + 1}"


def window_name(position: int) -> str:
    return f"#w{position + 1}"


class BoundRecipe:
    """A recipe as plans. Finishing steps are bound on demand, so a merge needs none of their functions."""

    @allowing_deep_nesting
    def __init__(self, recipe: Recipe, catalog: Catalog, fields_of: FieldsOf) -> None:
        self.recipe = recipe
        functions = _OnlyFunctions(catalog, recipe.functions)
        self._scope = Scope(Context(functions, {}, _refuse, bind_expression, is_partial=True))
        keys, operands = (
            tuple(Column.new(each.name, each.sql_type) for each in inputs)
            for inputs in (recipe.keys, recipe.operands)
        )
        totals: dict[AggregateCall, Column] = {}
        names = Names.of_table("", [operand.name for operand in operands], operands)
        scope = replace(self._scope, names=names, aggregates=totals)
        self._results = [bind_expression(_parsed(text), scope) for text in recipe.aggregates]
        if any(not result.references.isdisjoint(operands) for result in self._results):
            _refuse()
        pairs = tuple((column, call) for call, column in totals.items())
        self.aggregation = Aggregation(keys, operands, pairs, catalog.functions, fields_of)

    @cached_property
    @allowing_deep_nesting
    def finishing(self) -> list[Plan]:
        """The finishing steps, each the input of the next. The first reads a stand-in for the aggregation."""
        aggregation = self.aggregation
        plan: Plan = Values((*aggregation.keys, *(column for column, _ in aggregation.totals)), ())
        values: Sequence[Expr] = [*aggregation.keys, *self._results]
        windows: Sequence[Expr] = []
        for step in self.recipe.steps:
            labels = [*map(column_name, range(len(values))), *map(window_name, range(len(windows)))]
            scope = replace(self._scope, names=Names.of_table("", labels, [*values, *windows]))
            if step.kind == "window":
                plan, windows = _windowed(step, plan, scope)
            elif step.kind == "aggregate":
                (plan, values), windows = _aggregated(step, plan, scope), []
            elif isinstance(plan := _bound(step, plan, scope), Project | Aggregate):
                values, windows = plan.columns, []
        if tuple(values) != plan.columns or len(values) != len(self.recipe.names):
            _refuse()
        return list(plan.walk())[-2::-1]

    def finished(self, aggregated: Plan) -> Query:
        plan = aggregated
        for node in self.finishing:
            plan = replace(node, source=plan)  # type: ignore[type-var]
        return Query(plan, self.recipe.names)


def _windowed(step: Step, source: Plan, scope: Scope) -> tuple[Plan, list[Expr]]:
    calls: Windows = {}
    values = [bind_expression(_parsed(text), replace(scope, windows=calls)) for text in step.expressions]
    return windowed(source, calls, lambda value: value), values


def _aggregated(step: Step, source: Plan, scope: Scope) -> tuple[Plan, list[Expr]]:
    nodes, count, totals = (
        list(map(_parsed, step.expressions)),
        step.count or 0,
        dict[AggregateCall, Column](),
    )
    keys = [bind_expression(node, scope) for node in nodes[:count]]
    results = [bind_expression(node, replace(scope, aggregates=totals)) for node in nodes[count:]]
    if not totals or not references(results) <= set(totals.values()):
        _refuse()
    named = tuple((column_for(key), key) for key in keys)
    plan = Aggregate(source, named, tuple((column, call) for call, column in totals.items()))
    return plan, [*plan.columns[: len(keys)], *results]


def _bound(step: Step, source: Plan, scope: Scope) -> Plan:
    nodes = list(map(_parsed, step.expressions))
    if step.kind == "filter" and len(nodes) == 1:
        return Filter(source, bind_condition(nodes[0], scope))
    values = [bind_expression(node, scope) for node in nodes]
    named = tuple((column_for(value), value) for value in values)
    match step.kind:
        case "project" if named:
            return Project(source, named)
        case "distinct" if named:
            return Aggregate(source, named, ())
        case "sort" if values and len(values) == len(step.directions):
            return Sort(source, tuple(zip(values, step.directions, strict=True)))
        case "limit" if all(0 <= number <= BIGINT_MAX for number in (step.count or 0, step.offset)):
            return Limit(source, step.count, step.offset)
    return _refuse()


@lru_cache(maxsize=1024)
def _parsed(text: str) -> Node:
    statement, *others = parse(f"SELECT {text}")
    items: list[Node] = (
        take(statement.node, "expressions")[0] if type(statement.node) is syntax.Select else []
    )
    return items[0] if items and len(items) == 1 and not others else _refuse()


def _refuse(*_: object) -> NoReturn:
    raise DataError("it describes a query that Pelton can't have written")


class _OnlyFunctions:
    """A catalog of only the user's functions that the recipe names, since another may hide a built-in."""

    relation = relation_names = graph_function = table_function = staticmethod(_refuse)
    constraints = texts_of = own_names = has_row_ids = with_row_ids = holds = setting = staticmethod(_refuse)
    provisional_tables = external_names = has_table_function = staticmethod(_refuse)
    sequence_call = outside_relation = held_relation = within = captured = staticmethod(_refuse)
    conventions = Conventions()
    homes: tuple[Place, ...] = ()

    def __init__(self, catalog: Catalog, names: Sequence[str]) -> None:
        self.functions, self._catalog, self._names = catalog.functions, catalog, names
        self.search_path, self.version = catalog.search_path, catalog.version

    def user_function(self, name: str) -> UserFunction | None:
        if name not in self._names:
            return None
        if own := self._catalog.user_function(name):
            return own
        raise UnregisteredError(
            f'The partial result needs the Python function or aggregate "{printable(name)}", '
            "which is not registered on this connection"
        )

    def stored(self, name: str, kind: str) -> None:
        return None

    def named_type(self, name: str, qualifiers: Sequence[str] = ()) -> None:
        return None

    def macro(self, name: str, qualifiers: Sequence[str] = (), *, is_table: bool) -> None:
        return None

    def user_function_names(self) -> Iterable[str]:
        return self._names
