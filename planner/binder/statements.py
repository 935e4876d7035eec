"""Binding whole statements."""

from dataclasses import replace

from pelton.planner.binder.changes import bind_change
from pelton.planner.binder.columns import bare_name
from pelton.planner.binder.constants import python_constant
from pelton.planner.binder.creations import bind_creation, object_name
from pelton.planner.binder.expressions import bind_expression
from pelton.planner.binder.literals import Parameters, name_parameters
from pelton.planner.binder.parsing import Parsed
from pelton.planner.binder.queries import bind_query, bind_whole_query
from pelton.planner.binder.scopes import Context, Scope
from pelton.planner.binder.syntax import Changing, Creating, Dropping, Explaining, Setting, take
from pelton.planner.catalog import Catalog
from pelton.planner.nesting import allowing_deep_nesting
from pelton.planner.statements import Drop, Explain, Reset, Set, Statement


@allowing_deep_nesting
def bind(parsed: Parsed, catalog: Catalog, parameters: Parameters = None) -> Statement:
    """Resolve every name of a statement, and type every expression."""
    scope = Scope(
        Context(catalog, name_parameters(parsed.parameter_names, parameters), bind_query, bind_expression)
    )
    match node := parsed.node:
        case Explaining():
            query, analyze = take(node, "this", "analyze")
            if type(query) is not Changing:
                return Explain(bind_whole_query(query, scope), analyze)
            change = bind_change(query, scope)
            return replace(change, is_analyzed=True) if analyze else Explain(change.query, analyze=False)
        case Setting():
            name, value = take(node, "this", "value")
            if value is None:
                return Reset(name)
            return Set(name, value.name if bare_name(value) else python_constant(value, scope, "SET"))
        case Creating():
            return bind_creation(node, scope)
        case Changing():
            return bind_change(node, scope)
        case Dropping():
            target, kind, if_exists = take(node, "this", "kind", "if_exists")
            return Drop(object_name(target), kind.lower(), bool(if_exists))
        case _:
            return bind_whole_query(node, scope)
