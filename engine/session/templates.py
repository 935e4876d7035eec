"""Plans that serve a statement for any values of its parameters, and for any rows of its tables."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from pelton.kernels.compiler.store import CompileTally
from pelton.kernels.functions import clock
from pelton.planner.binder import bind_generic, bind_parameter, may_be_generic, name_parameters
from pelton.planner.errors import DataError, NotSupportedError, ProgrammingError
from pelton.planner.logical.expressions import Expr, with_values
from pelton.planner.logical.plan import Plan, Scan
from pelton.planner.logical.statements import Change, Query, Statement
from pelton.planner.logical.tables import ROW_ID, Table
from pelton.planner.parser import Parsed
from pelton.planner.physical.cut import PhysicalPlan
from pelton.planner.physical.generic import can_be_given_values, given_values
from pelton.planner.types import SqlType
from pelton.session.catalog import StatementCatalog
from pelton.session.planning import PlanMemo, plan_query
from pelton.session.session import Parameters, Session
from pelton.tables.created import CreatedTable
from pelton.tables.rows import TableRows

_MOST_SIGNATURES = 16


class Template(NamedTuple):
    """A statement and its plan, with placeholders. Their tables have no rows, so as to keep none alive."""

    statement: Query | Change
    plan: PhysicalPlan


class _Templates:
    """A text's templates under some `circumstances`, by the types of its parameters."""

    def __init__(self, circumstances: tuple[object, ...]) -> None:
        self.circumstances = circumstances
        self.by_types: dict[tuple[SqlType, ...], Template | None] = {}


def consider_template(
    session: Session, text: str, parsed: Parsed, statement: Statement, catalog: StatementCatalog
) -> None:
    """Note a text that may be given a template if it comes again: one that read only a created table."""
    is_passing = catalog.has_read_settings or catalog.foreign_names or clock.running().was_read
    if is_passing or catalog.tables or not catalog.is_reusable or not may_be_generic(parsed, statement):
        return
    settings, known = catalog.settings, session.database.templates.get(text)
    if not settings.client and settings.preserve_order:
        circumstances = _circumstances(catalog)
        if known is None or known.circumstances != circumstances:
            session.database.templates.put(text, _Templates(circumstances))


def from_template(
    session: Session, text: str, parsed: Parsed, parameters: Parameters, catalog: StatementCatalog
) -> tuple[Statement, PlanMemo] | None:
    """Bind and plan by a template, if the text has one or can be given one."""
    templates: _Templates | None = session.database.templates.get(text)
    if templates is None or templates.circumstances != _circumstances(catalog):
        return None
    named = name_parameters(parsed.parameter_names, parameters)
    values = {name: bind_parameter(named[name]) for name in sorted(named)}
    types = tuple([value.type for value in values.values()])
    if types not in templates.by_types and len(templates.by_types) < _MOST_SIGNATURES:
        templates.by_types[types] = _made(session, parsed, templates, dict(zip(values, types, strict=True)))
    if (template := templates.by_types.get(types)) is None:
        return None

    def current(table: Table) -> Table:
        found = catalog.relation(table.name)
        assert isinstance(found, CreatedTable)
        return found.with_row_ids() if table.fields[-1] is ROW_ID else found

    statement, plan = _with_tables(template, current, values)
    memo = PlanMemo(catalog.settings)
    memo.plan = replace(plan, stages=given_values(plan.stages, values, catalog.functions))
    return statement, memo


def _circumstances(catalog: StatementCatalog) -> tuple[object, ...]:
    return *catalog.shapes, catalog.search_path, catalog.settings, catalog.declared, clock.zone_variable()


def _made(
    session: Session, parsed: Parsed, among: _Templates, types: Mapping[str, SqlType]
) -> Template | None:
    catalog, compiles = StatementCatalog(session, {}), CompileTally()

    def made() -> Template | None:
        if _circumstances(catalog) != among.circumstances:  # Another thread has changed a name.
            return None
        if (statement := bind_generic(parsed, catalog, types)) is None:
            return None
        query = statement.query if isinstance(statement, Change) else statement
        memo = PlanMemo(catalog.settings)
        plan_query(session, query, catalog.settings, compiles, None, memo, None, False, None)
        if not memo.plan or not all(isinstance(table, CreatedTable) for table in memo.plan.tables):
            return None
        if memo.plan.definitions or not can_be_given_values(memo.plan.stages):
            return None
        return _with_tables(Template(statement, memo.plan), _emptied, {})

    try:
        return session.planning(compiles, made)
    except (ProgrammingError, NotSupportedError, DataError):
        return None  # With its values, the statement may yet have a meaning.


def _emptied(table: Table) -> Table:
    assert isinstance(table, CreatedTable)
    return CreatedTable(table.name, table.fields, TableRows(table.rows.types))


def _with_tables(
    template: Template, change: Callable[[Table], Table], values: Mapping[str, Expr]
) -> Template:
    """Change the tables throughout, and give any `values` to the statement's placeholders."""

    def changed(node: Plan) -> Plan:
        if isinstance(node, Scan):
            return Scan(change(node.table), node.columns, node.positions)
        has_any = values and any(value.has_placeholder for value in node.expressions)
        return node.map_expressions(lambda value: with_values(value, values)) if has_any else node

    statement, plan = template
    query = statement.query if isinstance(statement, Change) else statement
    query = Query(query.plan.rewrite(changed), query.names, query.changing and change(query.changing))
    statement = replace(statement, query=query) if isinstance(statement, Change) else query
    return Template(statement, replace(plan, tables=tuple(map(change, plan.tables))))
