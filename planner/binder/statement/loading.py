"""COPY ... FROM, as an INSERT of what one of the readers gives for the table's types."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath

from pelton.planner.binder.scope.scopes import Entry, Scope
from pelton.planner.binder.statement.insertions import insertion
from pelton.planner.binder.statement.targets import Target
from pelton.planner.logical.building import scan
from pelton.planner.logical.catalog import Catalog
from pelton.planner.logical.statements import Change
from pelton.planner.logical.tables import Field
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node
from pelton.planner.types import Family

_FORMATS = {"csv": "csv", "parquet": "parquet", **dict.fromkeys(["json", "jsonl", "ndjson"], "json")}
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
    if format == "csv" and "header" not in options and options.get("auto_detect", True):
        options |= _header(node, path, fields, options, catalog)
    if format != "parquet":
        options = {"hive_partitioning": False, "columns": {f.name: f.type.name for f in fields}} | options
    rows = scan(catalog.table_function(f"read_{format}", [path], options))
    if len(rows.columns) != len(fields):
        raise error_at(node, f"The file has {len(rows.columns)} columns, but COPY needs {len(fields)}")
    values = target.copied(node, [Entry(column.name, column) for column in rows.columns])
    return insertion(node, target, rows, values, scope)


def _format_of(path: str) -> str:
    name = (path.partition("?")[0] if path.startswith("http") else path).lower()
    return _FORMATS.get(name.removesuffix(".gz").removesuffix(".zst").rpartition(".")[2], "csv")


def _header(
    node: Node, path: object, fields: Sequence[Field], options: Mapping[str, object], catalog: Catalog
) -> dict[str, object]:
    """Settle whether there is a header, where no column's type can tell a name from a value."""
    if any(field.type.is_numeric or field.type.family in _MOMENTS for field in fields):
        return {}
    layout = {name: value for name, value in options.items() if name in _LAYOUT}
    asked = layout | {"header": True, "all_varchar": True, "hive_partitioning": False}
    names = [field.name.strip().lower() for field in catalog.table_function("read_csv", [path], asked).fields]
    if names != [field.name.lower() for field in fields]:
        raise error_at(
            node,
            "The file's first line doesn't have the columns' names, and their types don't tell whether it "
            "is a row. Add (HEADER true) or (HEADER false)",
        )
    return {"header": True}
