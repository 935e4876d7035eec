"""A graph function in FROM: `name(edges, source column, target column, option := value, ...)`."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePath

from pelton.planner import types
from pelton.planner.binder.expression.constants import python_constant
from pelton.planner.binder.scope.columns import bare_name, usable
from pelton.planner.binder.scope.scopes import Names, Scope
from pelton.planner.common.allowed import Allowed
from pelton.planner.errors import suggestion
from pelton.planner.logical import coercion
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.logical.graphs import GraphFunction, Option, Role
from pelton.planner.logical.plan import Graph
from pelton.planner.logical.statements import Query
from pelton.planner.logical.values import printable, without_numpy
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node
from pelton.planner.types import Family, Raw, SqlType


def bind_graph(
    node: Node,
    function: GraphFunction,
    arguments: Sequence[Node],
    options: Mapping[str, Node],
    scope: Scope,
    read_table: Callable[[Node, str], Query],
) -> Query:
    if len(arguments) != 3:
        raise error_at(
            node,
            f"{function.name}() takes a table of edges and two of its columns, as in "
            f"{function.name}('edges', 'src', 'dst'), and any other argument by name",
        )
    for name, value in options.items():
        if name not in function.options:
            hint = suggestion(name, function.options) or f" It has {', '.join(function.options)}."
            raise error_at(value, f'{function.name}() has no option "{printable(name)}".{hint}')
    call = _Call(node, function.name, _edges(arguments[0], scope, read_table), scope)
    ends = call.ends(arguments[1], arguments[2])
    values = tuple(
        (name, call.option(name, each, options.get(name))) for name, each in function.options.items()
    )
    roles = {Role.VERTEX: ends[0].type, Role.WEIGHT: call.weight.type if call.weight else types.BIGINT}
    result = roles[function.type] if isinstance(function.type, Role) else function.type
    columns = Column.new("vertex", ends[0].type), Column.new(function.column, result)
    graph = Graph(call.edges.plan, function.name, values, ends, call.weight, columns)
    return Query(graph, tuple(column.name for column in columns))


def _edges(node: Node, scope: Scope, read_table: Callable[[Node, str], Query]) -> Query:
    if type(node) is syntax.Subquery:
        edges = scope.context.bind_query(node, scope)
    else:
        edges = read_table(node, _name(node, "a table", scope))
    if edges.plan.free_columns:
        raise not_supported(node, "A graph whose edges depend on an outer query's row")
    return edges


def _name(node: Node, what: str, scope: Scope) -> str:
    """Read the name of a table or a column, which may be written as text or as an identifier."""
    name = node.name if bare_name(node) else python_constant(node, scope)
    if not isinstance(name, str | PurePath):
        raise error_at(node, f"The name of {what} is needed here, not {name!r}")
    return str(name)


class _Call:
    def __init__(self, node: Node, function: str, edges: Query, scope: Scope) -> None:
        self._node, self._function, self.edges, self._scope = node, function, edges, scope
        self._vertex_type = types.NULL
        self.weight: Expr | None = None

    def ends(self, source: Node, target: Node) -> tuple[Expr, Expr]:
        (first_name, first), (second_name, second) = self._end(source), self._end(target)
        if {first.type.family, second.type.family} == {Family.INTEGER, Family.TEXT}:
            raise error_at(
                target,
                f'The two ends of an edge must both be integers or both be text, but "{first_name}" is '
                f'{first.type} and "{second_name}" is {second.type}',
            )
        common = coercion.combined(coercion.Typing(first.type), coercion.Typing(second.type))
        assert common
        self._vertex_type = common = types.INTEGER if common is types.NULL else common
        return coercion.cast(first, common), coercion.cast(second, common)

    def option(self, name: str, option: Option, node: Node | None) -> Raw:
        if option.allowed is Role.VERTEX:
            return self._vertex(name, node)
        if node is None:
            return option.default
        value = node.name if bare_name(node) and option.allowed is Role.WEIGHT else self._constant(node)
        if value is None and option.default is None:
            return None
        if option.allowed is Role.WEIGHT:
            return self._weigh(node)
        return self._checked(node, name, option.allowed, value)

    def _constant(self, node: Node) -> object:
        return without_numpy(python_constant(node, self._scope))

    def _checked(self, node: Node, name: str, allowed: Allowed, value: object) -> Raw:
        try:
            parsed = allowed.parse(value)
        except (ValueError, OverflowError):
            shown = "NULL" if value is None else repr(value) if isinstance(value, str) else value
            raise error_at(node, f"{name} of {self._function}() must be {allowed}, not {shown}") from None
        assert isinstance(parsed, Raw)
        return parsed

    def _vertex(self, name: str, node: Node | None) -> Raw:
        if node is None or (value := self._constant(node)) is None:
            raise error_at(node or self._node, f"{self._function}() needs a vertex for {name}: {name} := 1")
        kind = str if self._vertex_type.is_text else int
        if isinstance(value, bool) or not isinstance(value, kind):
            raise error_at(node, f"The vertices are {self._vertex_type}, but {name} is {value!r}")
        assert isinstance(value, int | str)
        return str.__str__(value) if isinstance(value, str) else int(value)

    def _end(self, node: Node) -> tuple[str, Expr]:
        name, value = self._column(node)
        if value.type.family not in (Family.INTEGER, Family.TEXT, Family.NULL):
            raise error_at(node, f'Vertices must be integers or text, but "{name}" is {value.type}. Cast it')
        return name, value

    def _weigh(self, node: Node) -> str:
        name, value = self._column(node)
        if not value.type.is_numeric and value.type is not types.NULL:
            raise error_at(node, f'Weights must be numbers, but "{name}" is {value.type}')
        exact: SqlType = types.BIGINT if value.type.family is Family.INTEGER else types.DOUBLE
        self.weight = coercion.cast(value, exact)
        return name

    def _column(self, node: Node) -> tuple[str, Expr]:
        name = _name(node, "a column", self._scope)
        entry = Names.of_table("", self.edges.names, self.edges.plan.columns).find(node, name)
        if entry is None:
            hint = suggestion(name, self.edges.names)
            raise error_at(node, f'Column "{printable(name)}" not found among those of the edges.{hint}')
        return printable(entry.name), usable(node, *entry)
