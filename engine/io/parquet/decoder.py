"""Decodes one column chunk with the kernels, a batch at a time. Dictionary pages stay as codes."""

from bisect import bisect_left, bisect_right

from pelton.io.parquet.layout import Leaf
from pelton.io.parquet.pages import DamagedError, Pages, UnfamiliarError
from pelton.io.parquet.stored_values import converted, dictionary_of, with_null
from pelton.kernels.compiler.memory import I64, I128, U32
from pelton.kernels.formats.parquet import values
from pelton.kernels.formats.parquet.pages import Summary
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import (
    BATCH_ROWS,
    DictionaryVector,
    Selection,
    Vector,
    concatenated,
    storage,
)

_WIDTHS = {values.CODES: U32.width, values.TEXT: I128.width}
_SPREAD_BY_WIDTH = {pointer.width: pointer for pointer in (U32, I64, I128)}


class ChunkDecoder:
    """Decodes a column chunk's rows, which must be asked for in order, though any may be skipped."""

    def __init__(self, leaf: Leaf, pages: Pages) -> None:
        summary = pages.summary
        if leaf.form is None or (leaf.has_levels and not summary.has_usual_levels):
            raise UnfamiliarError
        self._leaf, self._form, self._pages, self._coded_rows = leaf, leaf.form, pages, summary.coded_rows
        self._row = self._inflated_end = self._last_inflated = 0
        # What holds the dictionary's page, once that is inflated.
        self._first_inflated = 0
        self._dictionary: Vector | None = None
        self._with_null: Vector | None = None

    def read(self, start: int, rows: int) -> Vector | DictionaryVector:
        if start > self._row:
            self._skip_to(start)
        coded = min(max(self._coded_rows - start, 0), rows)
        if coded == rows:
            return self._codes(rows)
        if not coded:
            return self._plain(rows)
        return concatenated([self._codes(coded).flat(), self._plain(rows - coded)])

    def _skip_to(self, row: int) -> None:
        pages = self._pages
        page = bisect_right(pages.starts, row) - 1
        if pages.starts[page] > self._row:
            cursor = values.Cursor.view(pages.state + Summary.size)
            cursor.next_page, cursor.rows_left = page - pages.summary.first_data, 0
            self._row, self._inflated_end = pages.starts[page], page
        while self._row < row:
            self._decode(
                values.CODES if self._row < self._coded_rows else self._form, min(row - self._row, BATCH_ROWS)
            )

    def _decode(self, form: int, rows: int) -> tuple[int, int, int, object]:
        """The values as `decode_rows` leaves them, their count, their validity, and what holds any texts."""
        pages, last_row = self._pages, self._row + rows
        owner = [pages.stored, self._last_inflated]
        end = pages.count if last_row == pages.rows else bisect_left(pages.starts, last_row)
        if end > self._inflated_end:
            self._last_inflated = pages.inflate(self._inflated_end, end)
            if self._inflated_end == 0 and form == values.CODES:
                self._first_inflated = self._last_inflated
            self._inflated_end = end
            owner.append(self._last_inflated)
        data = allocate(rows * _WIDTHS.get(form, form))
        valid = allocate(rows) if self._leaf.has_levels and form != values.CODES else 0
        present = values.decode_rows(pages.state, pages.table, self._leaf.has_levels, form, rows, data, valid)
        if present < 0:
            raise DamagedError
        self._row = last_row
        return data, present, valid if present < rows else 0, owner

    def _codes(self, rows: int) -> DictionaryVector:
        codes, present, _, _ = self._decode(values.CODES, rows)
        dictionary = self._dictionary = self._dictionary or self._read_dictionary()
        if present < rows:
            dictionary = self._with_null = self._with_null or with_null(dictionary)
        return DictionaryVector(dictionary, Selection(codes, rows))

    def _plain(self, rows: int) -> Vector:
        data, present, valid, owner = self._decode(self._form, rows)
        type = self._leaf.type
        data = converted(self._leaf, data, present, rows)
        if valid:
            values.spread.of(_SPREAD_BY_WIDTH.get(type.width) or storage(type))(data, present, valid, rows)
        return Vector(type, rows, data, valid, owner)

    def _read_dictionary(self) -> Vector:
        pages = self._pages
        owner = pages.stored, self._first_inflated or pages.inflate(0, 1)
        return dictionary_of(self._leaf, pages.page(0), owner)
