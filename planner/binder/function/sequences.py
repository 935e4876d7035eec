"""Calls of `nextval` and `currval`.

In a column's default, a call is *pinned* to the sequence that it named when the default was set. So neither
the search path nor a later sequence changes its meaning, and the table is known to depend on that sequence.
"""

from pelton.planner.binder.scope.schemas import found_name
from pelton.planner.binder.scope.scopes import Scope
from pelton.planner.binder.syntax.names_in_text import parse_names
from pelton.planner.errors import CatalogException
from pelton.planner.logical.catalog import Constraints
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.tree import Node
from pelton.planner.types import BIGINT, NULL, VARCHAR

SEQUENCE_FUNCTIONS = ("nextval", "currval")


def sequence_value(node: syntax.Call, scope: Scope) -> Expr:
    name = node.sequence or _sequence_name(node, scope)
    return scope.context.catalog.sequence_call(node.name.lower(), name) if name else Literal(None, BIGINT)


def pinned(default: Node, scope: Scope) -> Node:
    catalog, result = scope.context.catalog, default.copy()
    for call in result.find_all(syntax.Call):
        name = call.name.lower()
        is_hidden = catalog.user_function(name) or catalog.macro(name, is_table=False)
        if name in SEQUENCE_FUNCTIONS and not is_hidden:
            call.sequence = _sequence_name(call, scope)
    return result


def drawn_sequence(default: object) -> str:
    """Return the sequence whose next value is the whole of a default, or else nothing."""
    return default.sequence if type(default) is syntax.Call and default.name.lower() == "nextval" else ""


def needed_sequences(constraints: Constraints) -> set[str]:
    """Return the lower-case full names of the sequences that a table's defaults call."""
    defaults = [default for _, default in constraints.defaults if isinstance(default, Node)]
    return {
        call.sequence.lower() for each in defaults for call in each.find_all(syntax.Call) if call.sequence
    }


def _sequence_name(node: Node, scope: Scope) -> str:
    catalog = scope.context.catalog
    values = [scope.context.bind_expression(argument, scope) for argument in node.expressions]
    if (
        len(values) != 1
        or values[0].references
        or values[0].is_volatile
        or values[0].type not in (VARCHAR, NULL)
    ):
        raise error_at(node, f"{node.name.lower()} takes the name of a sequence, which must be constant text")
    if (text := catalog.functions.evaluate(values[0]).value) is None:
        return ""
    (*qualifiers, own), *others = parse_names(str(text))
    if others or not catalog.holds(name := found_name(qualifiers, own, catalog, "sequence"), "sequence"):
        raise error_at(node, f'The sequence "{text!s}" was not found', CatalogException)
    return name
