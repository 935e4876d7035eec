"""The functions that read the connection's settings, variables and search path: constants to a statement."""

from pelton.planner.binder.scope.schemas import current_place
from pelton.planner.binder.scope.scopes import Scope
from pelton.planner.common.keywords import quoted
from pelton.planner.logical import nested, values
from pelton.planner.logical.catalog import MAIN
from pelton.planner.logical.coercion import cast, settled
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.tree import Node
from pelton.planner.types import BIGINT, BOOLEAN, INTEGER, NULL, VARCHAR
from pelton.planner.types.nested_types import list_of

CONNECTION_FUNCTIONS = ("current_setting", "getvariable")
# There are no users. DuckDB's one name for them all owns everything in the catalog's views.
_USERS = dict.fromkeys(("current_role", "current_user", "session_user", "user"), "duckdb")
SESSION_FUNCTIONS = (
    "current_catalog",
    "current_database",
    "current_schema",
    "current_schemas",
    "version",
    *_USERS,
)


def connection_value(node: Node, scope: Scope) -> Expr:
    function, catalog = node.name.lower(), scope.context.catalog
    names = [scope.context.bind_expression(argument, scope) for argument in node.expressions]
    if len(names) != 1 or names[0].references or names[0].type not in (VARCHAR, NULL):
        raise error_at(node, f"{function} takes one name, which must be constant text")
    name = catalog.functions.evaluate(names[0]).value
    if function == "current_setting" and str(name).lower() == "schema":
        return Literal(current_place(catalog).schema, VARCHAR)
    if function == "current_setting" and str(name).lower() == "search_path":
        return Literal(",".join(".".join(map(quoted, place)) for place in catalog.search_path), VARCHAR)
    if function == "current_setting":
        constant = values.literal(catalog.setting(str(name)))
        return settled(Literal(constant.value, BIGINT) if constant.type is INTEGER else constant)
    stored = catalog.stored(name, "variable") if isinstance(name, str) else None
    return settled(stored.value) if stored and isinstance(stored.value, Literal) else Literal(None, NULL)


def session_value(node: Node, scope: Scope) -> Expr:
    function, catalog = node.name.lower(), scope.context.catalog
    given = [scope.context.bind_expression(argument, scope) for argument in node.expressions]
    if function != "current_schemas":
        if given:
            raise error_at(node, f"{function} takes no arguments")
        database, schema = current_place(catalog)
        known = {"current_schema": schema, "version": catalog.version, **_USERS}
        return Literal(known.get(function, database), VARCHAR)
    if len(given) != 1 or given[0].references:
        raise error_at(node, "current_schemas takes one constant: whether to list the implicit schemas too")
    has_implicit = catalog.functions.evaluate(cast(given[0], BOOLEAN)).value
    if has_implicit is None:
        return Literal(None, list_of(VARCHAR))
    schemas = [place.schema for place in catalog.search_path]
    schemas = [MAIN, *schemas, MAIN, MAIN, "pg_catalog"] if has_implicit else schemas
    listed = nested.built(catalog.functions, "list_value", *(Literal(each, VARCHAR) for each in schemas))
    return cast(listed, list_of(VARCHAR))
