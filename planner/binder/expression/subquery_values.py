"""A subquery as a value: its one row, whether it has any, a comparison with its rows, or a list of them."""

from collections.abc import Sequence

from pelton.planner import types
from pelton.planner.binder.scope import predicates
from pelton.planner.binder.scope.collations import collated
from pelton.planner.binder.scope.columns import usable
from pelton.planner.binder.scope.scopes import Scope
from pelton.planner.binder.scope.subqueries import Subquery
from pelton.planner.binder.syntax.parts import take
from pelton.planner.logical.building import built_in_aggregate
from pelton.planner.logical.expressions import Coalesce, Column, Comparison, Expr, Literal, Or, conjunction
from pelton.planner.logical.nested import built, field, packed, sort_key, transformed
from pelton.planner.logical.plan import Aggregate, JoinKind, Limit, Plan, Project, Sort
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.shapes import is_row
from pelton.planner.parser.tree import Node


def _subquery_plan(node: Node, scope: Scope, width: int) -> Plan:
    """Bind a subquery, which must have `width` columns, or else one."""
    query = scope.context.bind_query(node, scope)
    if len(query.names) not in (width, 1):
        raise error_at(node, f"The subquery returns {len(query.names)} columns, but {width} expected")
    for name, column in zip(query.names, query.plan.columns, strict=True):
        usable(node, name, column)
    return query.plan


def bind_scalar_subquery(node: Node, scope: Scope) -> Expr:
    plan = _subquery_plan(node, scope, 1)
    if scope.context.catalog.conventions.allows_many_rows:
        plan = Limit(plan, 1)
    return Subquery(plan, JoinKind.SINGLE, plan.columns[0])


def bind_exists(node: Node, scope: Scope) -> Expr:
    (query,) = take(node, "this")
    plan = scope.context.bind_query(query, scope).plan
    while isinstance(plan, Project | Sort):
        plan = plan.source
    return Subquery(plan, JoinKind.MARK, Column.new("exists", types.BOOLEAN))


def bind_quantified(node: Node, scope: Scope) -> Expr:
    """Bind ANY of a subquery. A row meets several columns one by one, so a NULL leaves it in doubt."""
    left, symbol, query = take(node, "this", "comparison", "query")
    operands = left.expressions if is_row(left) else [left]
    values = [scope.context.bind_expression(operand, scope) for operand in operands]
    if any(value.is_volatile for value in values):
        raise not_supported(node, "A volatile value compared with a subquery's rows")
    functions = scope.context.catalog.functions
    plan, comparison = _subquery_plan(query, scope, len(values)), predicates.COMPARISONS[symbol]
    if len(plan.columns) == 1 and is_row(left) and (len(values) != 1 or plan.columns[0].type.is_nested):
        if not plan.columns[0].type.is_nested:
            raise error_at(query, f"The subquery returns 1 columns, but {len(values)} expected")
        values = [packed(functions, values)]
    others: Sequence[Expr] = plan.columns
    if len(values) != 1 and comparison not in (Comparison.EQUAL, Comparison.NOT_EQUAL):
        values, others = ([packed(functions, row)] for row in (values, others))
    pairs = zip(values, others, strict=True)
    tests = [predicates.compare(node, comparison, pair, functions, parse_text=False) for pair in pairs]
    test = Or(tuple(tests)) if len(tests) > 1 and comparison is Comparison.NOT_EQUAL else conjunction(tests)
    return Subquery(plan, JoinKind.MARK, Column.new("any", types.BOOLEAN), test)


def bind_array_subquery(node: Node, scope: Scope) -> Expr:
    """Bind `ARRAY(query)`. Its order rides in the list as keys: a correlated subquery can't keep a Sort."""
    functions, plan = scope.context.catalog.functions, _subquery_plan(node, scope, 1)
    value: Expr = plan.columns[0]
    collation = value.collation
    match plan:
        case Project(Sort(source, keys), outputs):
            plan, value = source, packed(functions, [sort_key(functions, keys), outputs[0][1]])
        case Sort(source, keys):
            plan, value = source, packed(functions, [sort_key(functions, keys), value])
        case Project(Limit(Sort(_, keys)) as source, outputs):
            plan, value = source, packed(functions, [sort_key(functions, keys), outputs[0][1]])
        case Limit(Sort(_, keys)):
            value = packed(functions, [sort_key(functions, keys), value])
        case _ if plan.free_columns and _has_sort(plan):
            raise not_supported(node, "ARRAY of a correlated subquery with ORDER BY beneath its last step")
    call = built_in_aggregate(functions, "list", value)
    gathered = Column.new("list", call.type)
    result: Expr = Subquery(Aggregate(plan, (), ((gathered, call),)), JoinKind.SINGLE, gathered)
    if not isinstance(value, Column):
        pairs = built(functions, "list_sort", result)
        result = transformed(functions, pairs, lambda pair: field(functions, pair, 1))
    return collated(Coalesce((result, Literal(b"", result.type))), collation)


def _has_sort(plan: Plan) -> bool:
    return isinstance(plan, Sort) or any(map(_has_sort, plan.inputs))
