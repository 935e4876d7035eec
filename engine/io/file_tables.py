"""Chooses the table for some files."""

from collections.abc import Mapping, Sequence

from pelton.io.filesystem.choosing import different_formats
from pelton.io.filesystem.formats import CSV, JSON, PARQUET, SIGNATURES, XLSX, format_of
from pelton.io.filesystem.listing import Files, Listed
from pelton.io.filesystem.opening import open_file
from pelton.io.folders.table import FilesTable
from pelton.planner.errors import NotImplementedException


def table_type(format: str) -> type[FilesTable]:
    """Import the format's table only now, since most scripts read only one format."""
    if format == PARQUET:
        from pelton.io.parquet.table import ParquetTable

        return ParquetTable
    if format == CSV:
        from pelton.io.csv.table import CsvTable

        return CsvTable
    if format == JSON:
        from pelton.io.json.table import JsonTable

        return JsonTable
    if format == XLSX:
        from pelton.io.excel.table import ExcelTable

        return ExcelTable
    from pelton.io.arrow.files import ArrowFilesTable

    return ArrowFilesTable


def read_as(format: str, function: str, patterns: Sequence[str], given: Mapping[str, object]) -> FilesTable:
    table = table_type(format)
    options = table.options_type.of(f"{function}()", given)
    source = Files(patterns, options.filesystem)
    return table(function, source, source.listed(format), options)


def read_by_name(name: str, source: Files) -> FilesTable:
    """Return the files' table, in the format that their names tell, or else their first bytes."""
    if location := source.delta_table():
        from pelton.io.lakes.delta_scan import delta_table

        return delta_table(name, location)
    files = source.listed()
    table = table_type(_format_of(files))
    return table(name, source, files, table.options_type())


def _format_of(files: Sequence[Listed]) -> str:
    examples = {format: listed.name for listed in reversed(files) if (format := format_of(listed.name))}
    if len(examples) > 1:
        one, other, *_ = reversed(examples.values())
        raise different_formats(one, other)
    if examples:
        return next(iter(examples))
    name, file = files[0]
    if format := SIGNATURES.get(open_file(file).bytes_at(0, min(file.size, 4))):
        return format
    raise NotImplementedException(
        f'The name of "{name}" tells no format that is supported. '
        "Read it with read_csv, read_json, read_parquet, read_xlsx or read_arrow"
    )
