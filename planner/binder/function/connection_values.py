"""The functions that read the connection's settings and variables, which are constants to a statement."""

from pelton.planner.binder.scope.scopes import Scope
from pelton.planner.logical import values
from pelton.planner.logical.coercion import settled
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.tree import Node
from pelton.planner.types import BIGINT, INTEGER, NULL, VARCHAR

CONNECTION_FUNCTIONS = ("current_setting", "getvariable")


def connection_value(node: Node, scope: Scope) -> Expr:
    function, catalog = node.name.lower(), scope.context.catalog
    names = [scope.context.bind_expression(argument, scope) for argument in node.expressions]
    if len(names) != 1 or names[0].references or names[0].type not in (VARCHAR, NULL):
        raise error_at(node, f"{function} takes one name, which must be constant text")
    name = catalog.functions.evaluate(names[0]).value
    if function == "current_setting":
        constant = values.literal(catalog.setting(str(name)))
        return settled(Literal(constant.value, BIGINT) if constant.type is INTEGER else constant)
    stored = catalog.stored(name, "variable") if isinstance(name, str) else None
    return settled(stored.value) if stored and isinstance(stored.value, Literal) else Literal(None, NULL)
