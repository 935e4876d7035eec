"""Databases, schemas and the search path.

Full names are flat: `name` in the default schema, `schema.name` in another of the first database, and
`database.schema.name` in an attached one. What is temporary is in a schema of its own, which is searched
first.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import dropwhile

from pelton.planner.errors import CatalogException
from pelton.planner.logical.catalog import DATABASE, MAIN, TEMPORARY, Catalog, Place
from pelton.planner.logical.external import DEFAULT_SCHEMA, part_name
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node

DEFAULT_SCHEMAS = frozenset([MAIN, DATABASE, TEMPORARY])


def schema_of(qualifiers: Sequence[str]) -> str:
    """Return the schema that qualifiers name in full, without the first database and its default schema."""
    if [part.lower() for part in qualifiers] in ([TEMPORARY], [TEMPORARY, MAIN]):
        return TEMPORARY
    return ".".join(dropwhile(lambda part: part.lower() in (DATABASE, MAIN), qualifiers))


def qualified(schema: str, name: str) -> str:
    return f"{schema}.{name}" if schema else name


def names_of(qualifiers: Sequence[Node | None]) -> list[str]:
    return [part.name for part in qualifiers if part]


def current_place(catalog: Catalog) -> Place:
    return catalog.search_path[0] if catalog.search_path else Place()


def database_named(name: str, catalog: Catalog) -> str | None:
    """Return a database's name as it was attached."""
    if name.lower() == DATABASE:
        return DATABASE
    stored = catalog.stored(name, "database")
    return str(stored.value) if stored else None


def default_place(database: str, catalog: Catalog) -> Place:
    """Return the schema that a database's name alone stands for. An external one may have no `main`."""
    stored = catalog.stored(part_name(database), DEFAULT_SCHEMA) if database != DATABASE else None
    return Place(database, str(stored.value) if stored else MAIN)


def searched_schemas(qualifiers: Sequence[str], catalog: Catalog) -> list[str]:
    """List in order the schemas that a name after these qualifiers may be in. They need not exist."""
    if len(qualifiers) > 1:
        return [schema_of(qualifiers)]
    path = (*catalog.homes, *catalog.search_path, default_place(current_place(catalog).database, catalog))
    if not qualifiers:
        return [TEMPORARY, *(place.prefix for place in path)]
    (written,), word = qualifiers, qualifiers[0].lower()
    if word == TEMPORARY:
        return [TEMPORARY]
    if database := database_named(word, catalog):
        places = (*path, default_place(database, catalog))
        return [place.prefix for place in places if place.database == database]
    if listed := [place.prefix for place in path if place.schema.lower() == word]:
        return [TEMPORARY] * (word == MAIN) + listed
    own = [Place(place.database, written).prefix for place in (path[0], path[-1])]
    found = [schema for schema in own if catalog.stored(schema, "schema")]
    # A word that is no schema may start an unquoted path, such as `trips.parquet`.
    return found or (own if catalog.stored(word, "schema") else [written])


def found_name(
    qualifiers: Sequence[str], name: str, catalog: Catalog, kind: str = "table", passed_over: str = ""
) -> str:
    """The full name of what is meant, or else the name that it would be created under."""
    if not (qualifiers or catalog.search_path or catalog.homes):
        return hiding if catalog.holds(hiding := f"{TEMPORARY}.{name}", kind) else name
    schemas = searched_schemas(qualifiers, catalog)
    for schema in schemas:
        if catalog.holds(full := qualified(schema, name), kind) and full.lower() != passed_over:
            return full
    return qualified(_first_lasting(schemas), name)


def changed_name(node: Node, catalog: Catalog, kind: str = "table") -> str:
    """The full name of a table that is changed, indexed or analyzed, or of another `kind` of object."""
    if qualifiers := _qualifiers(node):
        _checked_schema(node, qualifiers, catalog)
    return unmistakable(found_name(qualifiers, node.name, catalog, kind), node, catalog)


def created_name(node: Node, catalog: Catalog, *, is_temporary: bool) -> str:
    qualifiers = _qualifiers(node)
    if not is_temporary:
        return unmistakable(qualified(_checked_schema(node, qualifiers, catalog), node.name), node, catalog)
    if TEMPORARY not in searched_schemas(qualifiers, catalog):
        raise error_at(node, f'What is temporary can be created only in "{TEMPORARY}"')
    return qualified(TEMPORARY, node.name)


def unmistakable(name: str, node: Node, catalog: Catalog) -> str:
    """Refuse the full name of `"s.t"` where it would be taken for that of `t` in the schema `s`."""
    if "." in node.name and split_name(name, catalog)[1].lower() != node.name.lower():
        raise not_supported(node, "A name that starts with a schema's name and a dot")
    return name


def schema_name(node: Node, catalog: Catalog) -> str:
    """The full name of a schema that is created or dropped."""
    qualifiers = _qualifiers(node)
    database = database_named(qualifiers[0], catalog) if qualifiers else current_place(catalog).database
    if database is None or qualifiers[1:]:
        return qualified(_checked_schema(node, qualifiers, catalog), node.name)
    return node.name if database == DATABASE else f"{database}.{node.name}"


def split_name(name: str, catalog: Catalog) -> tuple[str, str]:
    """The schema, or nothing for the default one, and the name within it. Either may hold dots."""
    for at in (at for at, character in enumerate(name) if character == "."):
        if catalog.stored(name[:at], "schema"):
            return name[:at], name[at + 1 :]
    return "", name


def place_of(schema: str, catalog: Catalog) -> Place:
    """Return the place that has this prefix, spelt as it was created."""
    if schema.lower() == TEMPORARY:
        return Place(TEMPORARY)
    stored = catalog.stored(schema, "schema") if schema else None
    first, _, rest = (spelt := str(stored.value) if stored else schema).partition(".")
    database = database_named(first, catalog) if rest else None
    return Place(database, rest) if database else Place(DATABASE, spelt or MAIN)


def full_path(schema: str, name: str) -> tuple[str, str, str]:
    """The database, the schema and the name, as they can stand before a column's."""
    database, _, own = schema.rpartition(".")
    return (TEMPORARY, MAIN, name) if schema == TEMPORARY else (database or DATABASE, own or MAIN, name)


@contextmanager
def beside(name: str, catalog: Catalog) -> Iterator[None]:
    """Look for names first in the schema and the database of the object that has this full name."""
    outer, place = catalog.homes, place_of(split_name(name, catalog)[0], catalog)
    catalog.homes = () if place.database == TEMPORARY or not name else (place, Place(place.database))
    try:
        yield
    finally:
        catalog.homes = outer


def _first_lasting(schemas: Sequence[str]) -> str:
    return next((schema for schema in schemas if schema != TEMPORARY), TEMPORARY)


def _qualifiers(node: Node) -> list[str]:
    return names_of([node.args.get("catalog"), node.args.get("db")])


def _checked_schema(node: Node, qualifiers: Sequence[str], catalog: Catalog) -> str:
    schema = _first_lasting(searched_schemas(qualifiers, catalog))
    if schema and not catalog.stored(schema, "schema"):
        raise error_at(node, f'Schema "{schema}" not found', CatalogException)
    return schema
