"""CSV and JSON Lines. The query itself spells each row as a line, so the workers do that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pelton.catalog import library
from pelton.files.formats import COMPRESSIONS, suffixes
from pelton.kernels.functions.times.printing import strftime
from pelton.kernels.text_files.cells import Cell, CsvStyle, csv_line, json_line
from pelton.planner.errors import NotSupportedError, ProgrammingError, suggestion
from pelton.planner.expressions import Column, Expr, Literal
from pelton.planner.types import DATE, VARCHAR, Family
from pelton.writing.files import Encoding
from pelton.writing.options import CsvOptions, LineOptions

_TABBED = (".tsv", ".tab")
_NEVER_A_FORMULA = (Family.INTEGER, Family.DECIMAL, Family.FLOAT, Family.BOOLEAN)


@dataclass
class LineEncoding(Encoding):
    """Pieces are compressed one by one, since gzip and zstd both allow that."""

    header: bytes
    compression: str
    extension: str

    def encode(self, table: pa.Table, *, is_first: bool) -> Sequence[Any]:
        buffers = [self.header] * is_first + [
            _bytes_of(lines) for lines in table.column(0).chunks if len(lines)
        ]
        if not self.compression:
            return buffers
        level = 6 if self.compression == "gzip" else None  # pyarrow's own is the slowest.
        return [pa.Codec(self.compression, level).compress(b"".join(buffers))]


def _bytes_of(lines: pa.Array) -> pa.Buffer:
    _, offsets, content = lines.buffers()
    ends = memoryview(offsets).cast("B")[: 4 * (lines.offset + len(lines) + 1)].cast("i")
    return content[ends[lines.offset] : ends[-1]]


def as_lines(
    names: Sequence[str], columns: Sequence[Column], options: LineOptions, path: str
) -> tuple[Expr, LineEncoding]:
    """The line of a row, with its end."""
    extension, implied = suffixes(path)
    compression = {"auto": implied, "none": ""}.get(options.compression, options.compression)
    if compression not in ("", "gzip", "zstd"):
        raise NotSupportedError(f"Writing with the compression {compression} is not supported")
    last = next((suffix for suffix, name in COMPRESSIONS.items() if name == compression), "")
    values = [_formatted(column, options) for column in columns]
    if not isinstance(options, CsvOptions):
        return json_line(names, values), LineEncoding(b"", compression, ".json" + last)
    delimiter = options.delim or ("\t" if extension in _TABBED else ",")
    style = CsvStyle(
        delimiter, options.quote, options.escape or options.quote, options.nullstr, options.new_line
    )
    forced, guards = set(map(str.lower, options.force_quote)), options.escape_formulas
    for name in forced - {"*", *map(str.lower, names)}:
        raise ProgrammingError(f'force_quote names "{name}", which is no column.{suggestion(name, names)}')
    cells = [
        Cell(
            value,
            "*" in forced or name.lower() in forced,
            guards and value.type.family not in _NEVER_A_FORMULA,
        )
        for name, value in zip(names, values, strict=True)
    ]
    titles = [Cell(Literal(n, VARCHAR), cell.is_quoted, guards) for n, cell in zip(names, cells, strict=True)]
    header = str(library().evaluate(csv_line(titles, style)).value) if options.header else ""
    return csv_line(cells, style), LineEncoding(header.encode(), compression, ".csv" + last)


def _formatted(column: Column, options: LineOptions) -> Expr:
    is_timestamp = column.type.family in (Family.TIMESTAMP, Family.TIMESTAMPTZ)
    format = options.dateformat if column.type is DATE else options.timestampformat if is_timestamp else ""
    return strftime(column, Literal(format, VARCHAR)) if format else column
