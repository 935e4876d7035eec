"""The calls whose meaning depends on the query around them, rather than on their arguments alone."""

from pelton.planner.binder.function.aggregates import bind_aggregate, is_aggregate
from pelton.planner.binder.function.arguments import takes_labels
from pelton.planner.binder.function.connection_values import (
    CONNECTION_FUNCTIONS,
    SESSION_FUNCTIONS,
    connection_value,
    session_value,
)
from pelton.planner.binder.function.macros import expansion
from pelton.planner.binder.function.named_arguments import names_arguments, with_placed_arguments
from pelton.planner.binder.function.postgres_macros import POSTGRES_MACROS, postgres_macro
from pelton.planner.binder.function.sequences import SEQUENCE_FUNCTIONS, sequence_value
from pelton.planner.binder.function.unnests import bind_unnest, is_unnest
from pelton.planner.binder.function.windows import bind_window, is_users_window_function, is_window_function
from pelton.planner.binder.scope.columns import usable
from pelton.planner.binder.scope.schemas import names_of
from pelton.planner.binder.scope.scopes import Scope
from pelton.planner.logical.expressions import Expr
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.shapes import call_node
from pelton.planner.parser.tree import Node


def bind_query_call(node: Node, scope: Scope) -> Expr | None:
    """The value of `node`, or None if it is an ordinary expression."""
    if type(node) is syntax.Known:
        return usable(node, node.this, node.args["value"])
    if type(node) is syntax.Star:
        raise error_at(node, "* can stand only by itself in a select list. Elsewhere, write COLUMNS(*)")
    call = node.this if type(node) is syntax.Modified else node
    if type(call) is not syntax.Call:
        return None
    name = call.name.lower()
    schema = _leading_names(call) if call is node else []
    if schema and (macro := scope.context.catalog.macro(name, schema, is_table=False)):
        plain = call_node(name, *(argument.copy() for argument in call.expressions[1:]))
        plain.parent = node.parent
        return scope.context.bind_expression(*expansion(plain, macro, scope))
    macro = scope.context.catalog.macro(name, call.qualifiers, is_table=False) if call.qualifiers else None
    if macro := macro or scope.context.catalog.macro(name, is_table=False):
        return scope.context.bind_expression(*expansion(node, macro, scope))
    if _has_built_in_parameters(call, scope):
        return scope.context.bind_expression(with_placed_arguments(node, call), scope)
    if node.args.get("over"):
        return bind_window(node, scope)
    if is_aggregate(name, scope):
        return bind_aggregate(node, scope)
    if call is node and is_unnest(node, scope):
        return bind_unnest(node, scope)
    is_own = scope.context.catalog.user_function(name)
    if is_users_window_function(name, scope) if is_own else is_window_function(call):
        raise error_at(node, f"The window function {name} needs OVER")
    if not is_own:
        if name in CONNECTION_FUNCTIONS and call is node:
            return connection_value(node, scope)
        if name in SESSION_FUNCTIONS and call is node:
            return session_value(node, scope)
        if name in POSTGRES_MACROS:
            return scope.context.bind_expression(*expansion(node, postgres_macro(name), scope))
        if name in SEQUENCE_FUNCTIONS and call is node:
            return sequence_value(call, scope)
        if name in ("columns", "unpack"):
            raise error_at(node, f"{name.upper()} can't stand here")
    if call is node:
        return None
    scope.context.bind_expression(call, scope)
    raise error_at(node, f"DISTINCT, ORDER BY and FILTER apply only to aggregates, and {name} is not one")


def _leading_names(call: syntax.Call) -> list[str]:
    """Return the names before a call's dot, which may be a macro's schema and not its first argument."""
    is_named = call.is_chained and type(call.expressions[0]) is syntax.Column
    return names_of(call.expressions[0].parts) if is_named else []


def _has_built_in_parameters(call: Node, scope: Scope) -> bool:
    """Whether a call names some arguments, and those are the parameters of a built-in function."""
    name, catalog = call.name.lower(), scope.context.catalog
    if not names_arguments(call) or takes_labels(name) or catalog.user_function(name):
        return False
    is_special = is_window_function(call) or name in CONNECTION_FUNCTIONS
    return is_special or is_aggregate(name, scope) or name in catalog.functions.scalars
