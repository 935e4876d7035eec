"""Binding the statements that are no plain queries."""

from dataclasses import replace

from pelton.planner.binder.expression.constants import python_constant
from pelton.planner.binder.expression.expressions import bind_constant, bind_expression
from pelton.planner.binder.expression.literals import name_parameters
from pelton.planner.binder.query.queries import bind_query, bind_whole_query
from pelton.planner.binder.scope.columns import bare_name
from pelton.planner.binder.scope.schemas import (
    changed_name,
    database_named,
    found_name,
    names_of,
    unmistakable,
)
from pelton.planner.binder.scope.scopes import Context, Names, Scope, position_of
from pelton.planner.binder.scope.subqueries import evaluable
from pelton.planner.binder.statement.alterations import bind_alteration
from pelton.planner.binder.statement.changes import bind_change
from pelton.planner.binder.statement.comments import bind_comment
from pelton.planner.binder.statement.creations import bind_creation, bind_index
from pelton.planner.binder.statement.databases import (
    PATH_SETTINGS,
    bind_attach,
    bind_detach,
    bind_path_setting,
    bind_use,
    dropped_schema,
)
from pelton.planner.binder.statement.loading import bind_loading
from pelton.planner.binder.statement.sequences import bind_ownership
from pelton.planner.binder.statement.targets import created_table
from pelton.planner.binder.syntax.parts import take
from pelton.planner.binder.table.common_tables import define_common_tables
from pelton.planner.errors import CatalogException, suggestion
from pelton.planner.logical.building import ONE_ROW, projected
from pelton.planner.logical.catalog import Catalog, Stored, View
from pelton.planner.logical.coercion import cast, settled
from pelton.planner.logical.expressions import Literal
from pelton.planner.logical.statements import (
    Copy,
    Drop,
    Explain,
    Nothing,
    Refresh,
    Reset,
    Set,
    Statement,
    Store,
    Transaction,
    Upkeep,
    explain_format,
)
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.tree import Node
from pelton.planner.types import VARCHAR


def bind_command(node: Node, scope: Scope) -> Statement:
    match node:
        case syntax.Explaining():
            query, analyze, written = take(node, "this", "analyze", "format")
            format = explain_format(written or "")
            if type(query) is not syntax.Changing:
                return Explain(bind_whole_query(query, scope), analyze, format)
            change = bind_change(query, scope)
            return replace(change, analyzed_as=format) if analyze else Explain(change.query, False, format)
        case syntax.Setting():
            name, value = take(node, "this", "value")
            given = value and (value.name if bare_name(value) else python_constant(value, scope, "SET"))
            if name.lower() in PATH_SETTINGS:
                return bind_path_setting(name.lower(), given, scope.context.catalog)
            return Reset(name) if value is None else Set(name, given)
        case syntax.Assigning():
            return Store(node.name, Stored("variable", _assigned(node.args["value"], scope)))
        case syntax.Preparing():
            if not node.args["parameters"]:  # With any, faults may depend on their types.
                bind_command(node.args["statement"], scope)
            return Store(node.name, Stored("prepared statement", node))
        case syntax.Executing():
            return _executed(node, scope)
        case syntax.Transacting():
            return Transaction(node.this)
        case syntax.Idling():
            upkeep, subject = node.args.get("upkeep"), node.args.get("database") or ""
            if subject and not database_named(subject, scope.context.catalog):
                raise error_at(node, f'The database "{subject}" was not found')
            if node.this:
                _, table = created_table(node.this, scope, "analyzed")
                for column in node.args.get("columns") or ():
                    position_of(column, [field.name for field in table.fields])
                subject = table.name
            return Upkeep(upkeep, subject) if upkeep else Nothing()
        case syntax.Creating():
            return bind_creation(node, scope)
        case syntax.Altering():
            return bind_alteration(node, scope)
        case syntax.Indexing():
            return bind_index(node, scope)
        case syntax.Changing():
            return bind_change(node, scope)
        case syntax.Copying():
            path, options = _file_of(node, scope)
            return Copy(bind_whole_query(node.this, scope), path, options)
        case syntax.Loading():
            return bind_loading(node, *_file_of(node, scope), scope)
        case syntax.Sequencing():
            return bind_ownership(node, scope.context.catalog)
        case syntax.Commenting():
            return bind_comment(node, scope)
        case syntax.Attaching():
            return bind_attach(node, _options_of(node, scope, "ATTACH"), scope.context.catalog)
        case syntax.Using():
            return bind_use(node, scope.context.catalog)
        case syntax.Refreshing():
            return Refresh(_materialized(node.this, scope.context.catalog))
        case syntax.Dropping():
            return _drop(node, scope.context.catalog)
        case _:
            return bind_whole_query(node, scope)


def _drop(node: Node, catalog: Catalog) -> Drop:
    target, written, if_exists, cascade, is_materialized = take(
        node, "this", "kind", "if_exists", "cascade", "is_materialized"
    )
    if (kind := written.lower()) == "database":
        return bind_detach(node, catalog)
    if kind == "schema":
        name = dropped_schema(target, catalog)
    elif kind in ("variable", "prepared statement"):
        name = target.name
    else:
        qualifiers = names_of(target.parts[:-1])
        name = unmistakable(found_name(qualifiers, target.name, catalog, kind), target, catalog)
        if kind == "macro" and not catalog.holds(name, kind):
            name = found_name(qualifiers, target.name, catalog, "macro table")
        if is_materialized and catalog.holds(name, kind):
            _materialized(target, catalog)
    return Drop(name, kind, bool(if_exists), bool(cascade))


def _materialized(target: Node, catalog: Catalog) -> View:
    name = changed_name(target, catalog)
    if not catalog.holds(name, "table"):
        message = f'The materialized view "{name}" was not found.{suggestion(name, catalog.own_names())}'
        raise error_at(target, message, CatalogException)
    if not (isinstance(view := catalog.relation(name), View) and view.materialization):
        raise error_at(target, f'"{name}" is not a materialized view', CatalogException)
    return view


def _file_of(node: Node, scope: Scope) -> tuple[object, dict[str, object]]:
    """The path and the options of a COPY."""
    options = _options_of(node, scope, "COPY")
    return _option_value(node.args["path"], scope, "COPY"), options


def _options_of(node: Node, scope: Scope, clause: str) -> dict[str, object]:
    options: dict[str, object] = {}
    for option in node.args.get("options") or ():
        if option.name.lower() in options:
            raise error_at(option, f"The option {option.name} is given twice")
        options[option.name.lower()] = (
            _option_value(option.expression, scope, clause) if option.expression else True
        )
    return options


def _option_value(value: Node, scope: Scope, clause: str) -> object:
    if type(value) is syntax.Tuple:
        parts = [_option_value(part, scope, clause) for part in value.expressions]
        return parts if parts[1:] else parts[0]
    return value.name if bare_name(value) else python_constant(value, scope, clause)


def _assigned(node: Node, scope: Scope) -> Literal:
    """A variable's value. That of a subquery comes back as text, which a cast reads exactly."""
    if bare_name(node):
        return Literal(node.name, VARCHAR)
    if not node.find(syntax.Query):
        return bind_constant(node, scope, "SET VARIABLE")
    catalog, value = scope.context.catalog, bind_expression(node, scope.nested(Names(), "SET VARIABLE"))
    plan = projected(*evaluable(ONE_ROW, [cast(value, VARCHAR)]))
    (text,) = catalog.texts_of(define_common_tables(plan, scope.context))
    if text is None:
        return Literal(None, value.type)
    return catalog.functions.evaluate(cast(Literal(text, VARCHAR), value.type))


def _executed(node: Node, scope: Scope) -> Statement:
    catalog = scope.context.catalog
    stored = catalog.stored(node.name, "prepared statement")
    if stored is None or not isinstance(prepared := stored.value, syntax.Preparing):
        raise error_at(node, f'The prepared statement "{node.name}" was not found')
    given = {}
    for position, argument in enumerate(node.expressions, 1):
        is_named = type(argument) is syntax.NamedArgument
        written = argument.expression if is_named else argument
        value = bind_constant(written, scope, "EXECUTE")
        given[argument.name if is_named else str(position)] = (
            value if type(written) is syntax.Literal else settled(value)
        )
    parameters = name_parameters(prepared.args["parameters"], given)
    return bind_command(
        prepared.args["statement"], Scope(Context(catalog, parameters, bind_query, bind_expression))
    )
