"""The calls whose meaning depends on the query around them, rather than on their arguments alone."""

from sqlglot import exp

from pelton.planner.binder.aggregates import bind_aggregate, is_aggregate
from pelton.planner.binder.scopes import Scope
from pelton.planner.binder.syntax import Modified, Node, error_at, not_supported
from pelton.planner.expressions import Expr


def bind_query_call(node: Node, scope: Scope) -> Expr | None:
    """The value of `node`, or None if it is an ordinary expression."""
    if type(node) is exp.Anonymous:
        return bind_aggregate(node, scope) if is_aggregate(node.name, scope) else None
    if type(node) is not Modified:
        return None
    if node.args.get("over"):
        raise not_supported(node, "A window function")
    if is_aggregate(node.this.name, scope):
        return bind_aggregate(node, scope)
    scope.context.bind_expression(node.this, scope)
    raise error_at(
        node, f"DISTINCT, ORDER BY and FILTER apply only to aggregates, and {node.this.name} is not one"
    )
