"""Decodes one column chunk with the kernels, a batch at a time. Dictionary pages stay as codes."""

from bisect import bisect_left, bisect_right

from pelton.kernels.native.memory import I32, I64, I128, U32
from pelton.kernels.parquet import values
from pelton.kernels.parquet.pages import PLAIN, PLAIN_DICTIONARY, RLE
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import allocate, zeroed
from pelton.kernels.vectors.vector import BATCH_ROWS, Selection, Taken, Vector, concatenated, storage
from pelton.planner.errors import DataError
from pelton.sources.parquet.layout import Leaf
from pelton.sources.parquet.pages import DamagedError, Pages, UnfamiliarError

_SPREAD_BY_WIDTH = {pointer.width: pointer for pointer in (U32, I64, I128)}


class ChunkDecoder:
    """Rows must be asked for in order, but any may be skipped."""

    def __init__(self, leaf: Leaf, pages: Pages) -> None:
        if leaf.form is None:
            raise UnfamiliarError
        self._leaf, self._form, self._pages = leaf, leaf.form, pages
        if leaf.has_levels and set(pages.field("level_encoding")) != {RLE}:
            raise UnfamiliarError
        self._coded_rows = pages.coded_rows
        self._state = zeroed(values.CURSOR_BYTES)
        self._cursor = values.Cursor.view(self._state)
        self._cursor.page, self._cursor.has_levels = pages.first_data - 1, leaf.has_levels
        self._cursor.dictionary_rows = pages.field("rows")[0] * pages.first_data
        self._row = 0
        self._inflated_end = pages.first_data
        self._last_inflated = 0
        self._dictionaries: dict[bool, Vector] = {}

    def read(self, start: int, rows: int) -> Vector | Taken:
        self._skip_to(start)
        coded = min(max(self._coded_rows - start, 0), rows)
        if coded == rows:
            return self._codes(rows)
        return (
            concatenated([self._codes(coded).flat(), self._plain(rows - coded)])
            if coded
            else self._plain(rows)
        )

    def _skip_to(self, row: int) -> None:
        pages = self._pages
        page = bisect_right(pages.starts, row) - 1
        if pages.starts[page] > self._row:
            self._cursor.page, self._cursor.rows_left = page + pages.first_data - 1, 0
            self._row, self._inflated_end = pages.starts[page], page + pages.first_data
        while self._row < row:
            self._decode(
                values.CODES if self._row < self._coded_rows else self._form, min(row - self._row, BATCH_ROWS)
            )

    def _decode(self, form: int, rows: int) -> tuple[int, int, int, object]:
        """The values side by side, their count, the rows' validity, and what holds any texts."""
        pages = self._pages
        owner = [pages.stored, self._last_inflated]
        end = bisect_left(pages.starts, self._row + rows) + pages.first_data
        if end > self._inflated_end:
            self._last_inflated = pages.inflate(self._inflated_end, end)
            self._inflated_end = end
            owner.append(self._last_inflated)
        data = allocate(rows * {values.CODES: U32.width, values.TEXT: I128.width}.get(form, form))
        valid, scratch = (allocate(rows), allocate(4 * rows)) if self._leaf.has_levels else (0, 0)
        present = values.decode_rows(self._state, pages.table, form, rows, data, valid, scratch)
        if present < 0:
            raise DamagedError
        self._row += rows
        return data, present, valid if present < rows else 0, owner

    def _codes(self, rows: int) -> Taken:
        codes, present, valid, _ = self._decode(values.CODES, rows)
        if valid:
            values.spread.of(U32)(codes, present, valid, rows, self._cursor.dictionary_rows)
        return Taken(self._dictionary(with_null=bool(valid)), Selection(codes, rows))

    def _plain(self, rows: int) -> Vector:
        data, present, valid, owner = self._decode(self._form, rows)
        type = self._leaf.type
        data = self._converted(data, present, rows)
        if valid:
            values.spread.of(_SPREAD_BY_WIDTH.get(type.width) or storage(type))(data, present, valid, rows, 0)
        return Vector(type, rows, data, valid, owner)

    def _dictionary(self, *, with_null: bool) -> Vector:
        """NULL is one more entry, at the end."""
        if with_null not in self._dictionaries:
            self._dictionaries[with_null] = self._with_null() if with_null else self._read_dictionary()
        return self._dictionaries[with_null]

    def _with_null(self) -> Vector:
        type = self._leaf.type
        return concatenated(
            [self._dictionary(with_null=False), Vector(type, 1, zeroed(type.width), zeroed(1))]
        )

    def _read_dictionary(self) -> Vector:
        pages, page = self._pages, self._pages.page(0)
        if (
            page.encoding not in (PLAIN, PLAIN_DICTIONARY)
            or page.rows * (self._form or 4) > page.content_size
        ):
            raise DamagedError
        owner = pages.stored, pages.inflate(0, 1)
        data = page.content
        if self._form == values.TEXT:
            data = allocate(I128.width * page.rows)
            if values.decode_texts(page.content, page.content + page.content_size, page.rows, data):
                raise DamagedError
        return Vector(self._leaf.type, page.rows, self._converted(data, page.rows, page.rows), 0, owner)

    def _converted(self, data: int, count: int, room: int) -> int:
        """`count` stored values in the column's own type, in a buffer with `room` for that many."""
        leaf, form = self._leaf, self._form
        is_big_endian = leaf.physical == "FIXED_LEN_BYTE_ARRAY"
        if form in (values.TEXT, leaf.type.width) and not is_big_endian and not leaf.in_milliseconds:
            return data
        target = allocate(leaf.type.width * room)
        if is_big_endian:
            values.from_big_endian.of(storage(leaf.type))(data, form, count, target)
        elif not leaf.in_milliseconds:
            moves.convert.of(I32 if form == I32.width else I64, storage(leaf.type))(data, target, count)
        elif not values.to_microseconds(data, count, target):
            raise DataError(f'Column "{leaf.name}" has a timestamp that is out of range')
        return target
