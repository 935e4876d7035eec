"""Binds a query for a partial result: cuts it at its aggregation, and writes the rest down as a recipe."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from pelton.planner.binder.expression.expressions import bind_expression
from pelton.planner.binder.expression.literals import Parameters, name_parameters
from pelton.planner.binder.query.queries import bind_query, bind_whole_query
from pelton.planner.binder.scope.provenance import Provenance
from pelton.planner.binder.scope.scopes import Context, Scope
from pelton.planner.binder.scope.subqueries import resolved
from pelton.planner.binder.statement.settling import settled_binding
from pelton.planner.binder.syntax.output_names import render, text_literal
from pelton.planner.common.keywords import quoted
from pelton.planner.common.naming import unique_names
from pelton.planner.common.nesting import allowing_deep_nesting
from pelton.planner.errors import NoPartialError
from pelton.planner.explain.expressions import Printer
from pelton.planner.logical.catalog import Catalog
from pelton.planner.logical.expressions import Cast, Column, Expr, Literal
from pelton.planner.logical.plan import Aggregate, Filter, Limit, Plan, Project, Sort, Window
from pelton.planner.logical.statements import Query
from pelton.planner.optimizer.rules.simplify import simplified
from pelton.planner.parser import Parsed, syntax
from pelton.planner.parser.tree import Node
from pelton.planner.partials.cut import Cut, cut_at_aggregation
from pelton.planner.partials.recipe import Input, Recipe, Step
from pelton.planner.partials.recipe_binding import BoundRecipe, FieldsOf, column_name, window_name
from pelton.planner.types import NULL, VARCHAR
from pelton.planner.urls import redacted


class PartialQuery(NamedTuple):
    """A query for a partial result. `inputs` are the recipe's keys and operands, over the cut's source."""

    cut: Cut
    recipe: BoundRecipe
    inputs: Mapping[Column, Expr]


@allowing_deep_nesting
def bind_partial(
    parsed: Parsed, catalog: Catalog, parameters: Parameters, fields_of: FieldsOf
) -> PartialQuery:
    def traced() -> tuple[Query, Provenance]:
        named, provenance = name_parameters(parsed.parameter_names, parameters), Provenance()
        context = Context(catalog, named, bind_query, bind_expression, provenance, is_partial=True)
        return bind_whole_query(parsed.node, Scope(context)), provenance

    query, provenance = settled_binding(traced, lambda bound: bound[0].plan, catalog)
    cut = cut_at_aggregation(query.plan)
    writer = _Writer(provenance, catalog)
    recipe = BoundRecipe(writer.recipe(cut, query.names), catalog, fields_of)
    values = [value for _, value in cut.aggregate.keys] + list(map(resolved, writer.operands))
    aggregation = recipe.aggregation
    made = PartialQuery(cut, recipe, dict(zip(aggregation.keys + aggregation.operands, values, strict=True)))
    _check_meaning(made, catalog)
    return made


class _Writer:
    def __init__(self, provenance: Provenance, catalog: Catalog) -> None:
        self._provenance, self._catalog = provenance, catalog
        self.operands: dict[Expr, Input] = {}
        self._aggregates: dict[str, int] = {}
        self._functions: set[str] = set()
        self._columns: dict[Expr, int] = {}
        self._windows: dict[Expr, int] = {}
        self._key_count = 0

    def recipe(self, cut: Cut, names: Sequence[str]) -> Recipe:
        keys = [self._provenance.unlifted.get(column, value) for column, value in cut.aggregate.keys]
        self._columns = {column: at for at, (column, _) in enumerate(cut.aggregate.keys)}
        self._key_count = len(keys)
        steps: list[Step] = []
        for is_window, run in groupby(cut.finishing, lambda node: isinstance(node, Window)):
            nodes = list(run)
            steps += [self._window_step(nodes)] if is_window else map(self._step, nodes)
        titles = unique_names([self._title(key) for key in keys])
        return Recipe(
            tuple(
                Input(title, self._sql(key), key.type.name) for title, key in zip(titles, keys, strict=True)
            ),
            tuple(self.operands.values()),
            tuple(self._aggregates),
            tuple(steps),
            tuple(names),
            tuple(sorted(self._functions)),
        )

    def _step(self, node: Plan) -> Step:
        match node:
            case Filter(_, predicate):
                return Step("filter", (self._written(predicate),))
            case Sort(_, keys):
                return Step("sort", tuple(self._written(key) for key, _ in keys), tuple(d for _, d in keys))
            case Limit(_, count, offset):
                return Step("limit", count=count, offset=offset)
            case Project(_, outputs):
                step = Step("project", tuple(self._written(value) for _, value in outputs))
            case Aggregate(_, outputs, aggregates) if aggregates:
                written = [self._written(value) for _, value in outputs]
                calls = self._calls([column for column, _ in aggregates], is_window=False)
                values = [*node.columns[: len(outputs)], *calls]
                self._columns, self._windows = {value: at for at, value in enumerate(values)}, {}
                return Step("aggregate", (*written, *calls.values()), count=len(outputs))
            case Aggregate(_, outputs):
                step = Step("distinct", tuple(self._written(value) for _, value in outputs))
        self._columns, self._windows = {column: at for at, column in enumerate(node.columns)}, {}
        return step

    def _window_step(self, nodes: Sequence[Plan]) -> Step:
        """One SELECT's windows are a step, of which the binder makes the same nodes again."""
        calls = self._calls(set(nodes[-1].columns).difference(nodes[0].inputs[0].columns), is_window=True)
        self._windows = {value: at for at, value in enumerate(calls)}
        return Step("window", tuple(calls.values()))

    def _calls(self, columns: Collection[Column], *, is_window: bool) -> dict[Expr, str]:
        """Write the calls that these columns come from. One such as `avg` has several."""
        return {
            value: render(node, partial(self._within_call, node))
            for value, node in self._provenance.nodes.items()
            if bool(type(node) is syntax.Modified and node.args.get("over")) == is_window
            and (is_window or id(_call_of(node)) in self._provenance.aggregates)
            and not value.references.isdisjoint(columns)
        }

    def _within_call(self, whole: Node, node: Node) -> str | None:
        if node is not whole and node is not _call_of(whole):
            return self._in_step(node)
        self._note_function(_call_of(whole))
        return None

    def _note_function(self, call: Node) -> None:
        if type(call) is syntax.Call and self._catalog.user_function(call.name.lower()):
            self._functions.add(call.name.lower())

    def _written(self, value: Expr) -> str:
        """Write a value as SQL over the current step's columns."""
        original = value
        while original not in self._provenance.nodes and original in self._provenance.unlifted:
            original = self._provenance.unlifted[original]
        if column := self._column(value):
            return column
        if original in self._provenance.nodes:
            return render(self._provenance.nodes[original], self._in_step)
        if original in self._provenance.members:
            whole, name = self._provenance.members[original]
            return f"({self._written(whole)}).{quoted(name)}"
        if isinstance(value, Literal):
            return self._constant(value)
        if isinstance(value, Cast):
            return f"CAST({self._written(value.operand)} AS {value.type})"
        if any(part.collation for part in value.walk()):
            raise NoPartialError("partial() can't keep an ORDER BY of collated texts")
        raise NoPartialError(
            "partial() keeps only keys and aggregates, but what follows this aggregation reads another "
            "value, as when a DISTINCT is ordered by one that it doesn't select"
        )

    def _column(self, value: Expr) -> str | None:
        while value not in self._columns and value not in self._windows and value in self._provenance.lifted:
            value = self._provenance.lifted[value]
        if value in self._windows:
            return quoted(window_name(self._windows[value]))
        return quoted(column_name(self._columns[value])) if value in self._columns else None

    def _in_step(self, node: Node) -> str | None:
        if (value := self._provenance.values.get(id(node))) is None or _is_parameter(node):
            return None
        if column := self._column(value):
            return column
        self._note_function(call := _call_of(node))
        if id(call) in self._provenance.aggregates:
            return self._aggregate(node, call)
        if type(node) is syntax.Parameter:
            return self._constant(value)
        return self._written(value) if type(node) is syntax.Column else None

    def _aggregate(self, node: Node, call: Node) -> str:
        arguments, condition = self._provenance.aggregates[id(call)]
        names = {}
        for part in filter(None, [*arguments, condition]):
            value = self._provenance.values[id(part)]
            # A later constant may set the aggregate up, as a quantile does, and so must be there to bind.
            is_setting = not (value.references or value.is_volatile or value.definitions)
            if part is condition or part is arguments[0] or not is_setting:
                names[id(part)] = quoted(self._operand(value).name)

        def stand_in(part: Node) -> str | None:
            return None if part is node or part is call else names.get(id(part)) or self._in_step(part)

        number = self._aggregates.setdefault(render(node, stand_in), len(self._aggregates))
        return quoted(column_name(self._key_count + number))

    def _operand(self, value: Expr) -> Input:
        if value not in self.operands:
            sql = self._sql(value)
            name = self._title(value).lower() if self._is_column(value) else sql
            name = unique_names([*(operand.name for operand in self.operands.values()), name])[-1]
            self.operands[value] = Input(name, sql, value.type.name)
        return self.operands[value]

    def _is_column(self, value: Expr) -> bool:
        return value in self._provenance.column_names or value not in self._provenance.nodes

    def _title(self, value: Expr) -> str:
        if value in self._provenance.members:
            return self._provenance.members[value][1]
        if self._is_column(value):
            return self._provenance.column_names.get(value) or getattr(value, "name", "value")
        return self._provenance.output_names.get(value) or self._sql(value)

    def _sql(self, value: Expr) -> str:
        """Write a value as SQL over the source's columns, whatever the tables are called."""
        if value in self._provenance.members:
            whole, name = self._provenance.members[value]
            return f"{self._sql(whole)}.{quoted(name.lower())}"
        if self._is_column(value):
            repeats = self._provenance.repeats.get(value)
            return quoted(self._title(value).lower()) + (f"#{repeats + 1}" if repeats else "")
        node = self._provenance.nodes[value]
        text = render(node, self._in_source)
        return redacted(text) if node.find(syntax.Select) else text  # A subquery may read from a URL.

    def _in_source(self, node: Node) -> str | None:
        if type(node) is syntax.Parameter:
            return self._constant(self._provenance.values[id(node)])
        is_column = type(node) is syntax.Column and not _is_parameter(node)
        return self._sql(self._provenance.values[id(node)]) if is_column else None

    def _constant(self, value: Expr) -> str:
        text = self._catalog.functions.evaluate(Cast(value, VARCHAR)).value
        written = "NULL" if text is None else text_literal(str(text))
        return written if value.type in (NULL, VARCHAR) else f"CAST({written} AS {value.type})"


def _call_of(node: Node) -> Node:
    call: Node = node.this if type(node) is syntax.Modified else node
    return call


def _is_parameter(node: Node) -> bool:
    """Tell whether a node names a parameter of a lambda around it, or a part of one."""
    name = node.parts[0].name.lower() if type(node) is syntax.Column else None
    while name and (around := node.find_ancestor(syntax.Lambda)):
        if any(label.name.lower() == name for label in around.expressions):
            return True
        node = around
    return False


def _check_meaning(made: PartialQuery, catalog: Catalog) -> None:
    """Raise unless the recipe, bound again, means what the query does, or `finalize` would be wrong."""
    cut, aggregation = made.cut, made.recipe.aggregation

    def simple(value: Expr) -> Expr:
        # An implicit cast of one key may happen to be another.
        return simplified(value.substitute(dict(cut.aggregate.keys)), catalog.functions)

    def is_same(ours: Expr, theirs: Expr) -> bool:
        return ours == theirs or simple(ours) == simple(theirs)

    same: dict[Column, Expr] = dict(zip(aggregation.keys, cut.aggregate.columns, strict=False))
    for column, call in aggregation.totals:
        call_on_rows = call.substitute(made.inputs)
        found = [c for c, own in cut.aggregate.aggregates if own == call_on_rows]
        found = found or [c for c, own in cut.aggregate.aggregates if is_same(own, call_on_rows)]
        same[column] = found[0] if found else column
    if list(map(_shape, made.recipe.finishing)) != list(map(_shape, cut.finishing)):
        raise NoPartialError(
            "partial() can't keep the windows or the aggregates that follow this aggregation"
        )
    for ours, theirs in zip(made.recipe.finishing, cut.finishing, strict=True):
        same.update(zip(_defined_by(ours), _defined_by(theirs), strict=True))
        for our, their in zip(ours.expressions, theirs.expressions, strict=True):
            if not is_same(our.substitute(same), their):
                raise NoPartialError(f"partial() can't keep the expression {Printer()(their)}")


def _defined_by(node: Plan) -> Sequence[Column]:
    if isinstance(node, Window):
        return [column for column, _ in node.added]
    return node.columns if isinstance(node, Project | Aggregate) else ()


def _shape(node: Plan) -> object:
    """What two equal steps share, other than their expressions."""
    directions = [direction for _, direction in node.keys] if isinstance(node, Window) else ()
    return type(node), len(_defined_by(node)), len(node.expressions), directions
