"""Schemas. What one holds is named `schema.name`, and what the default one holds is named without it."""

from collections.abc import Sequence
from itertools import dropwhile

from pelton.planner.binder.syntax import Node, error_at
from pelton.planner.catalog import Catalog

DEFAULT_SCHEMAS = frozenset(["main", "memory", "temp"])


def schema_of(qualifiers: Sequence[str]) -> str:
    """What is left of them without the database and the default schema."""
    return ".".join(dropwhile(lambda part: part.lower() in DEFAULT_SCHEMAS, qualifiers))


def qualified(schema: str, name: str) -> str:
    return f"{schema}.{name}" if schema else name


def written_name(node: Node, qualifiers: Sequence[Node | None]) -> str:
    """Its schema need not exist, since it may be an unquoted path such as `trips.parquet`."""
    return qualified(schema_of([part.name for part in qualifiers if part]), node.name)


def object_name(node: Node, catalog: Catalog) -> str:
    """Of something that is created, changed or dropped."""
    schema = schema_of([part.name for part in (node.args.get("catalog"), node.args.get("db")) if part])
    if schema and not catalog.stored(schema, "schema"):
        raise error_at(node, f'Schema "{schema}" not found')
    return qualified(schema, node.name)


def split_name(name: str, catalog: Catalog) -> tuple[str, str]:
    """The schema, or nothing for the default one, and the name within it. Either may hold dots."""
    for at in (at for at, character in enumerate(name) if character == "."):
        if catalog.stored(name[:at], "schema"):
            return name[:at], name[at + 1 :]
    return "", name
