"""Schemas. What one holds is named `schema.name`, and what the default one holds is named without it.

What is temporary is in a schema of its own, where a name without a schema is looked for first.
"""

from collections.abc import Sequence
from itertools import dropwhile

from pelton.planner.logical.catalog import TEMPORARY, Catalog
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.tree import Node

DATABASE, MAIN = "memory", "main"
DEFAULT_SCHEMAS = frozenset([MAIN, DATABASE, TEMPORARY])


def schema_of(qualifiers: Sequence[str]) -> str:
    """Return the schema that qualifiers name, without the database and the default schema."""
    if [part.lower() for part in qualifiers] in ([TEMPORARY], [TEMPORARY, MAIN]):
        return TEMPORARY
    return ".".join(dropwhile(lambda part: part.lower() in (DATABASE, MAIN), qualifiers))


def qualified(schema: str, name: str) -> str:
    return f"{schema}.{name}" if schema else name


def names_of(qualifiers: Sequence[Node | None]) -> list[str]:
    return [part.name for part in qualifiers if part]


def found_name(qualifiers: Sequence[str], name: str, catalog: Catalog, kind: str = "table") -> str:
    """The full name of what is meant. Its schema need not exist, as in the unquoted path `trips.parquet`."""
    if _is_searched_for(qualifiers) and catalog.is_temporary(name, kind):
        return qualified(TEMPORARY, name)
    return qualified(schema_of(qualifiers), name)


def changed_name(node: Node, catalog: Catalog) -> str:
    """The full name of a table that is changed, indexed or analyzed."""
    return found_name(_qualifiers(node, catalog), node.name, catalog)


def created_name(node: Node, catalog: Catalog, *, is_temporary: bool) -> str:
    qualifiers = _qualifiers(node, catalog)
    if is_temporary and not _is_searched_for(qualifiers) and schema_of(qualifiers) != TEMPORARY:
        raise error_at(node, f'What is temporary can be created only in "{TEMPORARY}"')
    return qualified(TEMPORARY if is_temporary else schema_of(qualifiers), node.name)


def split_name(name: str, catalog: Catalog) -> tuple[str, str]:
    """The schema, or nothing for the default one, and the name within it. Either may hold dots."""
    for at in (at for at, character in enumerate(name) if character == "."):
        if catalog.stored(name[:at], "schema"):
            return name[:at], name[at + 1 :]
    return "", name


def full_path(schema: str, name: str) -> tuple[str, str, str]:
    """The database, the schema and the name, as DuckDB shows them."""
    return (TEMPORARY, MAIN, name) if schema == TEMPORARY else (DATABASE, schema or MAIN, name)


def _is_searched_for(qualifiers: Sequence[str]) -> bool:
    return not qualifiers or (len(qualifiers) == 1 and qualifiers[0].lower() == MAIN)


def _qualifiers(node: Node, catalog: Catalog) -> list[str]:
    qualifiers = names_of([node.args.get("catalog"), node.args.get("db")])
    if (schema := schema_of(qualifiers)) and not catalog.stored(schema, "schema"):
        raise error_at(node, f'Schema "{schema}" not found')
    return qualifiers
