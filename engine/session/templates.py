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
    """A text's templates, by the types of its parameters, for catalogs like one that it was bound in."""

    def __init__(self, catalog: StatementCatalog) -> None:
        self._circumstances, self._needs_shared = _circumstances(catalog), catalog.has_read_shared
        self._shared_shape = catalog.shape(is_shared=True) if self._needs_shared else None
        self.by_types: dict[tuple[SqlType, ...], Template | None] = {}

    def hold_in(self, catalog: StatementCatalog) -> bool:
        if self._circumstances != _circumstances(catalog):
            return False
        # A look at what is shared takes the snapshot, which a statement of a temporary table must not.
        if not self._needs_shared:
            return not catalog.has_read_shared
        return self._shared_shape is catalog.shape(is_shared=True)


def consider_template(
    session: Session, text: str, parsed: Parsed, statement: Statement, catalog: StatementCatalog
) -> None:
    """Note a text that may be given a template if it comes again: one that read only a created table."""
    is_passing = catalog.has_read_settings or catalog.foreign_names or clock.running().was_read
    if is_passing or catalog.tables or not catalog.is_reusable or not may_be_generic(parsed, statement):
        return
    settings, known = catalog.settings, session.database.templates.get(text)
    if not settings.client and settings.preserve_order and not (known and known.hold_in(catalog)):
        session.database.templates.put(text, _Templates(catalog))


def from_template(
    session: Session, text: str, parsed: Parsed, parameters: Parameters, catalog: StatementCatalog
) -> tuple[Statement, PlanMemo] | None:
    """Bind and plan by a template, if the text has one or can be given one."""
    templates: _Templates | None = session.database.templates.get(text)
    if templates is None or not templates.hold_in(catalog):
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
    local = catalog.shape(is_shared=False)
    return local, catalog.search_path, catalog.settings, catalog.declared, clock.zone_variable()


def _made(
    session: Session, parsed: Parsed, among: _Templates, types: Mapping[str, SqlType]
) -> Template | None:
    catalog, compiles = StatementCatalog(session, {}), CompileTally()

    def made() -> Template | None:
        if not among.hold_in(catalog):  # Another thread has changed a name.
            return None
        if (statement := bind_generic(parsed, catalog, types)) is None or not among.hold_in(catalog):
            return None
        query = statement.query if isinstance(statement, Change) else statement
        memo = PlanMemo(catalog.settings)
        plan_query(session, query, catalog.settings, compiles, None, memo, None, False, None)
        tables = [*(memo.plan.tables if memo.plan else ()), *filter(None, [query.changing])]
        if not memo.plan or not all(isinstance(table, CreatedTable) for table in tables):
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
