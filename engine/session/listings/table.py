"""Makes a listing's table, when a query is bound."""

from collections.abc import Callable, Iterable, Iterator

from pelton.io.inspection.facts import FactsTable
from pelton.planner.binder import named_type
from pelton.planner.urls import redacted
from pelton.session.external.names import databases_in
from pelton.session.listings import language, objects, relations, types
from pelton.session.listings.names import LISTINGS
from pelton.session.listings.survey import Row, Survey

_ROWS: dict[str, Callable[[Survey], Iterable[Row]]] = {
    "duckdb_columns": relations.columns,
    "duckdb_constraints": relations.constraints,
    "duckdb_databases": objects.databases,
    "duckdb_functions": language.functions,
    "duckdb_indexes": relations.indexes,
    "duckdb_keywords": language.keywords,
    "duckdb_schemas": objects.schemas,
    "duckdb_sequences": objects.sequences,
    "duckdb_settings": language.settings,
    "duckdb_tables": relations.tables,
    "duckdb_types": types.types,
    "duckdb_views": relations.views,
    "pelton_columns": relations.columns,
    "pelton_constraints": relations.constraints,
    "pelton_memory": language.memory,
    "pelton_types": types.types,
    "pragma_version": language.version,
}
# These change while the catalog's entries stay the same.
_PASSING = ("duckdb_sequences", "duckdb_settings", "pelton_memory")


def listing(name: str, survey: Survey | None, is_stale: Callable[[], bool]) -> FactsTable:
    """Make the table, which is empty without a `survey`."""
    declared = (column.partition(":") for column in LISTINGS[name].split())
    columns = {title: named_type(type or "text") for title, _, type in declared}
    rows = list(map(_without_credentials, _rows(name, survey))) if survey else []
    table = FactsTable(name, columns, rows, lambda: name in _PASSING or is_stale(), False)
    table.is_reusable = False
    return table


def _rows(name: str, survey: Survey) -> Iterator[Row]:
    yield from _ROWS[name](survey)
    if databases_in(survey.entries):
        from pelton.session.listings import external

        yield from external.ROWS[name](survey) if name in external.ROWS else ()


def _without_credentials(row: Row) -> Row:
    return {title: redacted(value) if isinstance(value, str) else value for title, value in row.items()}
