"""CSV and JSON Lines. The query spells each value, so the workers do that, and a kernel joins them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pyarrow as pa

from pelton.io.csv.syntax import Syntax
from pelton.io.filesystem.formats import COMPRESSIONS, suffixes
from pelton.io.output.files import Assembly, Encoding
from pelton.io.output.options import CsvOptions, LineOptions
from pelton.kernels.formats.text.lines import MOST_ADDED_BYTES, join_lines
from pelton.kernels.functions.scalar.json.making import to_json
from pelton.kernels.functions.scalar.times.printing import strftime
from pelton.kernels.vectors.arrow import to_arrow
from pelton.kernels.vectors.buffers import PADDING, HeapBuffer
from pelton.kernels.vectors.raw import vector_of
from pelton.planner.common.errors import NotSupportedError, ProgrammingError, suggestion
from pelton.planner.common.frozen import frozen
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Column, Expr, Literal
from pelton.planner.types import BOOLEAN, DATE, VARCHAR, Family

_TABBED = (".tsv", ".tab")
_GZIP_LEVEL = 6  # pyarrow's own is the slowest.


@frozen
class _Style:
    """`around` has what goes before each column, and after the last."""

    syntax: Syntax
    around: Sequence[str]
    null: str
    are_quoted: Sequence[bool]
    are_guarded: Sequence[bool]

    def lines(self, batch: pa.RecordBatch) -> pa.Buffer:
        texts, words = vector_of([*self.around, self.null], VARCHAR), list[int]()
        for column, *switches in zip(batch.columns, self.are_quoted, self.are_guarded, strict=True):
            buffers = column.buffers()
            places = (buffer.address if buffer else 0 for buffer in buffers)
            words += [*places, buffers[2].size if buffers[2] else 0, column.offset, *switches]
        per_cell = MOST_ADDED_BYTES + len(self.null.encode())
        per_row = len("".join(self.around).encode()) + batch.num_columns * per_cell
        target = pa.allocate_buffer(2 * batch.nbytes + len(batch) * per_row + PADDING)
        columns, syntax = HeapBuffer.of_words(words), self.syntax.record()
        return target[
            : join_lines(columns, batch.num_columns, len(batch), syntax, texts.data, target.address)
        ]


class _Piece(NamedTuple):
    """If its last row is all NULL, that is not among the `buffers`, but in `null_row` in both its forms."""

    buffers: Sequence[Any]
    null_row: tuple[Any, Any] | None


class _LineAssembly(Assembly):
    """Bare delimiters at a file's end read as a spreadsheet's empty row. So NULLs are marked there."""

    _null_row: tuple[Any, Any] | None = None

    def added(self, piece: Sequence[Any]) -> Sequence[Any]:
        buffers, null_row = piece
        if not buffers and not null_row:
            return ()
        earlier, self._null_row = self._null_row, null_row
        return [earlier[0], *buffers] if earlier else [*buffers]

    def ending(self) -> Sequence[Any]:
        return self._null_row[1:] if self._null_row else ()


@dataclass
class LineEncoding(Encoding):
    """Pieces are compressed one by one, since gzip and zstd both allow that.

    `last_null_row` is how a row of nothing but NULLs is written at the end, if otherwise than elsewhere.
    """

    style: _Style
    header: Sequence[pa.Buffer]
    compression: str
    extension: str
    last_null_row: bytes = b""

    def encode(self, table: pa.Table, *, is_first: bool) -> Sequence[Any]:
        last, null_row = table.slice(max(len(table) - 1, 0)), None
        if self.last_null_row and all(column.null_count for column in last.columns):
            table, usual = table.slice(0, len(table) - 1), "".join(self.style.around).encode()
            null_row = self._packed([usual])[0], self._packed([self.last_null_row])[0]
        buffers = [*(self.header if is_first else ()), *map(self.style.lines, table.to_batches())]
        return _Piece(self._packed(buffers) if len(table) or is_first else (), null_row)

    def assembly(self) -> Assembly:
        return _LineAssembly()

    def _packed(self, buffers: Sequence[Any]) -> Sequence[Any]:
        if not self.compression:
            return buffers
        codec = pa.Codec(self.compression, _GZIP_LEVEL if self.compression == "gzip" else None)
        return [codec.compress(b"".join(buffers))]


def as_lines(
    names: Sequence[str], columns: Sequence[Column], options: LineOptions, path: str
) -> tuple[list[Expr], LineEncoding]:
    """The texts of a row's values, and how they become a file."""
    extension, implied = suffixes(path)
    compression = {"auto": implied, "none": ""}.get(options.compression, options.compression)
    if compression not in ("", "gzip", "zstd"):
        raise NotSupportedError(f"Writing with the compression {compression} is not supported")
    last = next((suffix for suffix, name in COMPRESSIONS.items() if name == compression), "")
    values, never = [_formatted(column, options) for column in columns], [False] * len(names)
    if not isinstance(options, CsvOptions):
        keys = (
            f"{',' if at else '{'}{json.dumps(name, ensure_ascii=False)}:" for at, name in enumerate(names)
        )
        style = _Style(Syntax(quote=""), [*keys, "}\n"], "null", never, never)
        return list(map(to_json, values)), LineEncoding(style, (), compression, ".json" + last)
    delimiter = options.delim or ("\t" if extension in _TABBED else ",")
    forced = set(map(str.lower, options.force_quote))
    for name in forced - {"*", *map(str.lower, names)}:
        raise ProgrammingError(f'force_quote names "{name}", which is no column.{suggestion(name, names)}')
    style = _Style(
        Syntax(delimiter, options.quote, options.escape or options.quote),
        ["", *[delimiter] * (len(names) - 1), options.new_line],
        options.nullstr,
        ["*" in forced or name.lower() in forced for name in names],
        [
            options.escape_formulas and not (value.type.is_numeric or value.type is BOOLEAN)
            for value in values
        ],
    )
    titles = replace(style, are_guarded=[options.escape_formulas] * len(names))
    header = [titles.lines(pa.record_batch([_strings(name) for name in names], names))] * options.header
    encoding = LineEncoding(style, header, compression, ".csv" + last, _last_null_row(style, values))
    return [cast(value, VARCHAR) for value in values], encoding


def _last_null_row(style: _Style, values: Sequence[Expr]) -> bytes:
    """The quotes go where no reader would take them for an empty text, if there is such a column."""
    if style.null or len(values) < 2:
        return b""
    place = next((at for at, value in enumerate(values) if not value.type.is_text), 0) + 1
    return "".join([*style.around[:place], style.syntax.quote * 2, *style.around[place:]]).encode()


def _strings(text: str) -> pa.Array:
    """Without `pa.array`, which imports pandas."""
    return to_arrow(vector_of([text], VARCHAR))


def _formatted(column: Column, options: LineOptions) -> Expr:
    is_timestamp = column.type.family in (Family.TIMESTAMP, Family.TIMESTAMPTZ)
    format = options.dateformat if column.type is DATE else options.timestampformat if is_timestamp else ""
    return strftime(column, Literal(format, VARCHAR)) if format else column
