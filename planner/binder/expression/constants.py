"""Constants that the engine needs as Python values."""

from pelton.planner import types
from pelton.planner.binder.expression.expressions import bind_constant, parameter_value
from pelton.planner.binder.scope.scopes import Scope
from pelton.planner.logical import values
from pelton.planner.logical.expressions import Expr
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import not_supported
from pelton.planner.parser.tree import Node


def python_constant(node: Node, scope: Scope, clause: str = "a table function's arguments") -> object:
    """A constant, or a list of them, as a Python value."""
    if type(node) is syntax.Parameter and not isinstance(given := parameter_value(node, scope), Expr):
        return given
    if type(node) is syntax.Array or (type(node) is syntax.Call and node.name == "list_value"):
        return [python_constant(item, scope, clause) for item in node.expressions]
    constant = bind_constant(node, scope, clause)
    raw = constant.value
    if constant.type is types.INTERVAL and isinstance(raw, int) and types.unpack_interval(raw)[0]:
        raise not_supported(node, f"An interval of months in {clause}")
    try:
        return values.python_value(raw, constant.type)
    except OverflowError:
        raise not_supported(node, f"A date outside the years 1 to 9999 in {clause}") from None
