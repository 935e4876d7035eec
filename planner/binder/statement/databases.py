"""ATTACH, DETACH, USE, and the settings that choose the search path."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath

from pelton.planner.binder.scope.schemas import (
    DEFAULT_SCHEMAS,
    current_place,
    database_named,
    default_place,
    names_of,
    place_of,
    schema_name,
)
from pelton.planner.binder.statement.external import bind_external_attach
from pelton.planner.binder.syntax.names_in_text import parse_names
from pelton.planner.common.allowed import SWITCH
from pelton.planner.errors import BinderException, CatalogException
from pelton.planner.logical.catalog import DATABASE, MAIN, TEMPORARY, Catalog, Place, Stored
from pelton.planner.logical.external import CONNECTOR, part_name
from pelton.planner.logical.statements import Attach, AttachStored, Drop, Nothing, Statement, Store, Use
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node

PATH_SETTINGS = ("schema", "search_path")


def bind_attach(node: Node, options: Mapping[str, object], catalog: Catalog) -> Statement:
    if "type" in options:
        name = node.name or PurePath(node.args["path"]).stem
        statement = bind_external_attach(node, name, options)
        _check_name(node, name, catalog)
        return statement
    path, name = node.args["path"], node.name or DATABASE
    if path and not path.startswith(":memory:"):
        return _bind_stored(node, options, catalog)
    if options:
        raise not_supported(node, "An option of ATTACH for a database in memory")
    if path not in ("", ":memory:"):
        raise not_supported(node, "Attaching a named database in memory")
    # DuckDB takes a database in memory for the one that `:memory:` names, so OR REPLACE keeps its tables.
    is_same = path == ":memory:" and not catalog.stored(part_name(name), CONNECTOR)
    keeps = node.args["if_not_exists"] or (node.args["replace"] and is_same)
    if name.lower() == DATABASE and keeps:
        return Nothing()
    _check_name(node, name, catalog)
    return Attach(name, node.args["replace"] and not keeps, keeps)


def _bind_stored(node: Node, options: Mapping[str, object], catalog: Catalog) -> AttachStored:
    for option in sorted(options.keys() - {"read_only"}):
        raise not_supported(node, f"The option {option} of ATTACH")
    try:
        is_read_only = bool(SWITCH.parse(options.get("read_only", False)))
    except ValueError:
        raise error_at(node, f"READ_ONLY must be {SWITCH}") from None
    path, if_not_exists = node.args["path"], bool(node.args["if_not_exists"])
    _check_name(node, name := node.name or database_name(path), catalog)
    return AttachStored(name, path, is_read_only, node.args["replace"] and not if_not_exists, if_not_exists)


def database_name(path: str) -> str:
    """Name a database after its folder.

    >>> database_name("data/sales.2026.db/"), database_name("main"), database_name(".")
    ('sales', 'main_db', 'warehouse')
    """
    name = PurePath(path).name.lstrip(".").partition(".")[0] or "warehouse"
    return f"{name}_db" if name.lower() in (*DEFAULT_SCHEMAS, "system") else name


def _check_name(node: Node, name: str, catalog: Catalog) -> None:
    if name.lower() in (MAIN, TEMPORARY, "system"):
        raise error_at(node, f'The name "{name}" is reserved, so a database can\'t have it')
    if name.lower() == DATABASE:
        raise error_at(node, f'A database named "{DATABASE}" already exists', CatalogException)
    if "." in name or catalog.stored(name, "schema"):
        raise not_supported(node, "A database with a dot in its name, or with the name of a schema,")


def bind_detach(node: Node, catalog: Catalog) -> Drop:
    name = node.this.name
    if name.lower() == current_place(catalog).database.lower():
        raise error_at(node.this, f'"{name}" is the default database: USE another before you detach it')
    if name.lower() == DATABASE:
        raise not_supported(node.this, f'Detaching "{DATABASE}"')
    return Drop(name, "database", node.args["if_exists"], cascade=True)


def bind_schema(target: Node, catalog: Catalog, *, replace: bool, if_not_exists: bool) -> Statement:
    name = schema_name(target, catalog)
    if name.lower() in DEFAULT_SCHEMAS or target.name.lower() == MAIN:
        if not if_not_exists:
            raise error_at(target, f'A schema named "{target.name}" already exists', CatalogException)
        return Nothing()
    if catalog.stored(name, "database") or (
        "." in target.name and catalog.stored(name.partition(".")[0], "database")
    ):
        raise not_supported(target, "A schema with the name of a database")
    return Store(name, Stored("schema", name), replace, if_not_exists)


def dropped_schema(target: Node, catalog: Catalog) -> str:
    if target.name.lower() == MAIN:
        raise error_at(target, f'The schema "{MAIN}" can\'t be dropped')
    return schema_name(target, catalog)


def bind_use(node: Node, catalog: Catalog) -> Use:
    return Use((_place(names_of(node.this.parts), catalog),))


def bind_path_setting(setting: str, value: object, catalog: Catalog) -> Use:
    """Bind SET of one of the PATH_SETTINGS, or RESET for a value of None."""
    names = parse_names(str(value)) if value else []
    if setting == "schema" and (names[1:] or value == ""):
        raise BinderException("The setting schema takes one schema. For several, set search_path")
    return Use(tuple(_place(parts, catalog) for parts in names))


def _place(parts: Sequence[str], catalog: Catalog) -> Place:
    named = database_named(parts[0], catalog)
    database = named if parts[1:] else current_place(catalog).database
    if database and len(parts) <= 2:
        if parts[-1].lower() == MAIN and default_place(database, catalog).schema == MAIN:
            return Place(database)
        prefix = Place(database, parts[-1]).prefix
        if prefix.lower() != TEMPORARY and catalog.stored(prefix, "schema"):
            return place_of(prefix, catalog)
    if named and not parts[1:]:
        return default_place(named, catalog)
    raise CatalogException(f'The database or schema "{".".join(parts)}" was not found')
