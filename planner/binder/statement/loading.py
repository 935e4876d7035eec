"""COPY ... FROM, as an INSERT of what one of the readers gives for the table's types."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath

from pelton.planner.binder.scope.scopes import Entry, Scope
from pelton.planner.binder.statement.insertions import insertion
from pelton.planner.binder.statement.targets import Target
from pelton.planner.errors import DataError, InvalidDataError
from pelton.planner.logical.building import scan
from pelton.planner.logical.catalog import Catalog
from pelton.planner.logical.statements import Change
from pelton.planner.logical.tables import Field
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node
from pelton.planner.types import Family

_FORMATS = {"csv": "csv", "parquet": "parquet", **dict.fromkeys(["json", "jsonl", "ndjson"], "json")}
_FORMATS |= dict.fromkeys(["xlsx", "xlsm", "xlsb", "xls", "ods"], "xlsx")
_MOMENTS = (Family.DATE, Family.TIME, Family.TIMESTAMP, Family.TIMESTAMPTZ)
# The options that change what a CSV file's first line is.
_LAYOUT = ("delim", "delimiter", "sep", "quote", "escape", "skip", "encoding", "comment", "new_line")


def bind_loading(node: Node, path: object, given: Mapping[str, object], scope: Scope) -> Change:
    target, options, catalog = Target(node, scope), dict(given), scope.context.catalog
    if not isinstance(path, str | PurePath):
        raise error_at(node, "COPY ... FROM takes one path or glob")
    written = str(options.pop("format", None) or _format_of(str(path))).lower()
    if (format := _FORMATS.get(written)) is None:
        raise not_supported(node, f"COPY ... FROM in the format {written}")
    if "columns" in options:
        raise error_at(node, "COPY ... FROM takes its columns from the table, and not from an option")
    positions = target.positions(node, node.args["columns"]) or target.writable
    fields = [target.table.fields[at] for at in positions]
    if format == "json" and "array" in options:
        options["format"] = "array" if options.pop("array") else "newline_delimited"
    if format == "csv" and options.get("header", options.get("auto_detect", True)):
        options |= _header(node, _first_line(path, options, catalog), fields, options)
    if format == "parquet":
        # A script may repeat the options that it wrote with, but the file says how it is compressed.
        options = {name: value for name, value in options.items() if name not in ("codec", "compression")}
    elif format != "xlsx":
        options["columns"] = {field.name: field.type.name for field in fields}
    # Columns go by position, so a folder's name must not add or move one.
    options.setdefault("hive_partitioning", False)
    rows = scan(catalog.table_function(f"read_{format}", [path], options))
    if len(rows.columns) != len(fields):
        raise InvalidDataError(f"The file has {len(rows.columns)} columns, but COPY needs {len(fields)}")
    if format == "xlsx":
        _header(node, [column.name.lower() for column in rows.columns], fields, options)
    values = target.copied(node, [Entry(column.name, column) for column in rows.columns])
    return insertion(node, target, rows, values, scope)


def _format_of(path: str) -> str:
    name = (path.partition("?")[0] if path.startswith("http") else path).lower()
    return _FORMATS.get(name.removesuffix(".gz").removesuffix(".zst").rpartition(".")[2], "csv")


def _first_line(path: object, options: Mapping[str, object], catalog: Catalog) -> list[str]:
    """Return the lower-case names that a CSV file's header would give, or none if that is in doubt."""
    layout = {name: value for name, value in options.items() if name in _LAYOUT}
    asked = layout | {"header": True, "all_varchar": True, "hive_partitioning": False}
    try:
        table = catalog.table_function("read_csv", [path], asked)
    except DataError:  # The table's types may settle it. If they don't, the reader says so.
        return []
    return [field.name.strip().lower() for field in table.fields]


def _header(
    node: Node, names: Sequence[str], fields: Sequence[Field], options: Mapping[str, object]
) -> dict[str, object]:
    """Check the first line, so that the reader drops no column, and takes no row for a header."""
    wanted = [field.name.lower() for field in fields]
    if len(names) > len(wanted) and options.get("strict_mode", True):
        raise InvalidDataError(f"The file has {len(names)} columns, but COPY needs {len(wanted)}")
    if "header" in options or names == ["column0"]:  # That is what an empty file gives.
        return {}
    if list(names) == wanted:
        return {"header": True}
    is_typed = any(field.type.is_numeric or field.type.family in _MOMENTS for field in fields)
    # A first cell that is empty may be a NULL, or the name that pandas gives its index.
    may_be_null = "column0" in names[:1] and set(names).isdisjoint(wanted)
    if may_be_null or not is_typed:
        raise error_at(
            node,
            "The file's first line doesn't have the columns' names, and their types don't tell whether it "
            "is a row. Add (HEADER true) or (HEADER false)",
        )
    return {}
