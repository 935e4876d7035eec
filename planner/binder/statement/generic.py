"""Binds a statement for any values of its parameters, where only their types can matter.

That is so for the operands of comparisons and arithmetic in a WHERE, a SET or a row of VALUES. Elsewhere a
value may decide a type, as a scale does for `round`, or be needed at once, as a path is.
"""

from collections.abc import Mapping

from pelton.planner.binder.scope.predicates import COMPARISONS
from pelton.planner.binder.statement.statements import bind
from pelton.planner.logical.catalog import Catalog
from pelton.planner.logical.expressions import Column, Compare, Literal, Placeholder
from pelton.planner.logical.plan import Joining, Plan, Scan
from pelton.planner.logical.statements import Change, Query, Statement
from pelton.planner.parser import Parsed, syntax
from pelton.planner.parser.tree import Node
from pelton.planner.types import NULL, VARCHAR, SqlType

_OPERATORS = frozenset([*COMPARISONS, "+", "-", "*", "AND", "OR", "NOT"])


def may_be_generic(parsed: Parsed, statement: Statement) -> bool:
    """Judge by a statement as it was bound to some values. A join's order should follow values and rows."""
    query = statement.query if isinstance(statement, Change) else statement
    if not isinstance(query, Query) or type(parsed.node) not in (syntax.Select, syntax.Changing):
        return False
    nodes = list(query.plan.walk())
    has_table = query.changing or any(isinstance(node, Scan) for node in nodes)
    if not has_table or any(isinstance(node, Joining) for node in nodes):
        return False
    parameters = parsed.node.find_all(syntax.Parameter) if parsed.parameter_names else ()
    return all(_is_plain(each, parsed.node) for each in parameters)


def bind_generic(parsed: Parsed, catalog: Catalog, types: Mapping[str, SqlType]) -> Query | Change | None:
    """Bind a statement that `may_be_generic`, or return None if a value could change its plan after all."""
    for each in parsed.node.find_all(syntax.Parameter):
        is_computed_with = type(each.parent) is syntax.Operation and each.parent.this not in COMPARISONS
        if is_computed_with and types[each.name.lower()] is VARCHAR:
            return None
    given = {
        name: Literal(None, NULL) if type is NULL else Placeholder(name, type) for name, type in types.items()
    }
    statement = bind(parsed, catalog, given)
    assert isinstance(statement, Query | Change)
    if isinstance(statement, Change) and statement.draws:
        from pelton.planner.binder.statement.draws import drawn_placeholder

        cells = tuple(map(drawn_placeholder, statement.draws))
        statement = statement.with_drawn(lambda count: [cells] * count)
    return (
        None
        if _adapts_text((statement.query if isinstance(statement, Change) else statement).plan)
        else statement
    )


def _is_plain(parameter: Node, root: Node) -> bool:
    value, parent = parameter, parameter.parent
    while type(parent) is syntax.Operation and parent.this in _OPERATORS:
        value, parent = parent, parent.parent
    if type(root) is syntax.Changing and type(parent) is syntax.Tuple:
        from pelton.planner.binder.statement.insertions import has_bare_values

        return has_bare_values(root) and root.args["query"].expressions == [parent]
    is_assigned = value.arg_key == "expressions" and type(root) is syntax.Changing
    return parent is root and (is_assigned or value.arg_key == "where")


def _adapts_text(plan: Plan) -> bool:
    """Tell whether a text is compared with other than a column of texts. Written out, it would adapt."""
    parts = (part for node in plan.walk() for value in node.expressions for part in value.walk())
    for test in (part for part in parts if isinstance(part, Compare)):
        has_text = any(type(part) is Placeholder and part.type is VARCHAR for part in test.walk())
        if has_text and {type(test.left), type(test.right)} != {Column, Placeholder}:
            return True
    return False
