"""Plans that serve a statement for any values of its parameters, and for any rows of its tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from pelton.io.folders.table import FilesTable
from pelton.io.table import BaseTable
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

_MOST_SIGNATURES = 16


class Template(NamedTuple):
    """A statement and its plan, with placeholders. Created tables have no rows there, to keep none alive.

    It holds while none of its `files` is stale, and no variable has one of their `foreign_names`.
    """

    statement: Query | Change
    plan: PhysicalPlan
    files: Sequence[BaseTable] = ()
    foreign_names: Sequence[str] = ()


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
    """Note a text that may be given a template if it comes again: one that reads a created table or files."""
    # With no parameters, a query of files keeps its whole plan.
    if (catalog.tables and not parsed.parameter_names) or not _is_lasting(catalog):
        return
    if clock.running().was_read or not may_be_generic(parsed, statement):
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
    if (known := templates.by_types.get(types)) and any(table.is_stale() for table in known.files):
        templates.by_types.pop(types, None)
    if types not in templates.by_types and len(templates.by_types) < _MOST_SIGNATURES:
        templates.by_types[types] = _made(session, parsed, templates, dict(zip(values, types, strict=True)))
    if (template := templates.by_types.get(types)) is None:
        return None
    if not catalog.adopt(template.files, template.foreign_names):
        return None

    def current(table: Table) -> Table:
        if not isinstance(table, CreatedTable):
            return table
        found = catalog.relation(table.name)
        assert isinstance(found, CreatedTable)
        return found.with_row_ids() if table.fields[-1] is ROW_ID else found

    statement, plan, *_ = _with_tables(template, current, values)
    memo = PlanMemo(catalog.settings)
    memo.plan = replace(plan, stages=given_values(plan.stages, values, catalog.functions))
    return statement, memo


def _is_lasting(catalog: StatementCatalog) -> bool:
    """Tell whether what was bound holds for other values. They can decide which of unlike files count."""
    return catalog.is_reusable and not catalog.has_read_settings and not catalog.provisional_tables()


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
        if not memo.plan or not _is_lasting(catalog):
            return None
        tables = [*memo.plan.tables, *filter(None, [query.changing])]
        if not all(isinstance(table, CreatedTable) or _is_of(table, catalog.tables) for table in tables):
            return None
        if memo.plan.definitions or not can_be_given_values(memo.plan.stages):
            return None
        return _with_tables(
            Template(statement, memo.plan, catalog.tables, catalog.foreign_names), _emptied, {}
        )

    try:
        return session.planning(compiles, made)
    except (ProgrammingError, NotSupportedError, DataError):
        return None  # With its values, the statement may yet have a meaning.


def _is_of(table: Table, files: Sequence[BaseTable]) -> bool:
    """Tell whether a table is one of these, or was made from one to read its structs' fields."""
    return isinstance(table, FilesTable) and any(
        isinstance(each, FilesTable) and each.files is table.files for each in files
    )


def _emptied(table: Table) -> Table:
    if not isinstance(table, CreatedTable):
        return table
    from pelton.tables.rows import TableRows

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

    statement, plan = template.statement, template.plan
    query = statement.query if isinstance(statement, Change) else statement
    query = Query(query.plan.rewrite(changed), query.names, query.changing and change(query.changing))
    statement = replace(statement, query=query) if isinstance(statement, Change) else query
    return template._replace(statement=statement, plan=replace(plan, tables=tuple(map(change, plan.tables))))
