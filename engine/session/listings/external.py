"""Lists what is in the external databases, which are asked each time."""

from collections.abc import Callable, Iterable, Iterator

from pelton.io.databases.inspection import Inspection
from pelton.io.databases.table import DatabaseTable
from pelton.planner.errors import CatalogException
from pelton.planner.logical.catalog import Place
from pelton.planner.logical.external import part_name
from pelton.session.external.names import databases_in
from pelton.session.listings.survey import Found, Row, Survey, oid, place_facts
from pelton.session.listings.types import column_type_facts
from pelton.session.transactions.entries import Entry


def _inspections(survey: Survey) -> Iterable[Inspection]:
    found = (
        survey.external.inspection(survey.entries, part_name(each)) for each in databases_in(survey.entries)
    )
    return filter(None, found)


def _found(survey: Survey, *kinds: str) -> Iterator[tuple[Found, DatabaseTable | None]]:
    """Yield the tables or the views. A view that reads what has been dropped has no columns."""
    for inspection in _inspections(survey):
        for relation in sorted(inspection.relations):
            if ("view" if relation.is_view else "table") in kinds and inspection.connector.is_listed(
                relation.schema
            ):
                try:
                    table = inspection.table(relation)
                except CatalogException:
                    table = None
                entry = Entry(inspection.name_of(relation), table)
                yield Found(entry, Place(inspection.database, relation.schema), relation.name, {}), table


def schemas(survey: Survey) -> Iterator[Row]:
    for inspection in _inspections(survey):
        for schema in sorted(filter(inspection.connector.is_listed, inspection.contents)):
            place = Place(inspection.database, schema)
            yield place_facts(place) | {"oid": oid(*place), "internal": False}


def tables(survey: Survey) -> Iterator[Row]:
    for found, table in _found(survey, "table"):
        yield found.facts("table") | {
            "has_primary_key": table and bool(table.constraints.primary_key),
            "column_count": table and len(table.fields),
        }


def views(survey: Survey) -> Iterator[Row]:
    for found, table in _found(survey, "view"):
        yield found.facts("view") | {"column_count": table and len(table.fields), "is_bound": bool(table)}


def columns(survey: Survey) -> Iterator[Row]:
    for found, table in _found(survey, "table", "view"):
        for at, (field, column) in enumerate(zip(table.fields, table.columns, strict=True) if table else ()):
            yield {
                **found.facts("table"),
                **column_type_facts(field.type),
                "column_name": field.name,
                "column_index": at + 1,
                "is_nullable": not column.is_required,
                "is_generated": column.is_generated,
            }


ROWS: dict[str, Callable[[Survey], Iterable[Row]]] = {
    "duckdb_columns": columns,
    "duckdb_schemas": schemas,
    "duckdb_tables": tables,
    "duckdb_views": views,
    "pelton_columns": columns,
}
