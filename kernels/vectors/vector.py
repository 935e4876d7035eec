"""Columns and batches.

A `Vector` is flat: values side by side, and a validity byte for each unless none is NULL. The value under
a NULL is arbitrary, but a text's is always a view that is safe to read. Kernels take flat vectors only.

A `DictionaryVector` is some rows of another column: a filter's or a join's output, a constant, or a
dictionary with its codes. A `LazyVector` hasn't been read yet. So a column is decoded and gathered only when
something needs it, and only for the rows that are left by then.

Nested values have two forms. A `NestedVector` has columns for their parts (`nested.py`). Its flat form has
each value's bytes (`pelton.planner.types.items`), as keys and states need them, and is stored as a blob is.
"""

import ctypes
import operator
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import Any, Protocol

from pelton.kernels.compiler.memory import POINTERS, U32, AnyPointer
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import PADDING, allocate, ones, zeros
from pelton.planner.errors import DataError
from pelton.planner.types import SqlType

BATCH_ROWS = 1 << 17
# What is longer already, as a row group may be, is cut only past this.
MOST_BATCH_ROWS = 2 * BATCH_ROWS


def storage(type: SqlType) -> AnyPointer:
    return POINTERS[type.storage]


class Selection:
    """A selection vector, which lists row numbers."""

    __slots__ = ("_composed", "data", "owner", "rows")

    def __init__(self, data: int, rows: int, owner: object = None) -> None:
        self.data, self.rows, self.owner = data, rows, owner
        self._composed: dict[Selection, Selection] = {}

    @staticmethod
    def span(start: int, rows: int) -> "Selection":
        data = allocate(4 * rows)
        moves.count_up.of(U32)(data, start, 1, rows)
        return Selection(data, rows)

    @staticmethod
    def where(mask: int, valid: int, rows: int, *, wanted: bool = True) -> "Selection":
        """The rows whose `mask` byte is set and not NULL, or all the others."""
        data = allocate(4 * rows)
        return Selection(data, moves.select(mask, valid or mask, rows, wanted, data))

    @staticmethod
    def where_true(column: "AnyVector") -> "Selection":
        mask, codes = column.encoded()
        if codes is None:
            return Selection.where(mask.data, mask.valid, mask.rows)
        rows, valid = codes.rows, mask.valid or mask.data
        data, flags = Selection.room_with_flags(rows)
        return Selection(
            data, moves.select_by_code(mask.data, valid, mask.rows, codes.data, rows, data, flags)
        )

    @staticmethod
    def room_with_flags(rows: int) -> tuple[int, int]:
        """A buffer for `rows` numbers, and the address of a byte for each, which it holds too."""
        data = allocate(5 * rows + PADDING)
        return data, data + 4 * rows + PADDING

    def slice(self, start: int, rows: int) -> "Selection":
        return Selection(self.data + 4 * start, rows, self)

    def of(self, inner: "Selection") -> "Selection":
        """Compose `inner[self]`. A batch's columns share selections, so each pair is composed only once."""
        composed = self._composed.get(inner)
        if composed is None:
            composed = self._composed[inner] = Selection(self.gather(4, inner.data), self.rows)
        return composed

    def gather(self, width: int, source: int) -> int:
        target = allocate(width * self.rows)
        moves.move(width, source, target, self.data, self.rows, False)
        return target

    def scatter(self, width: int, source: int, target: int) -> None:
        moves.move(width, source, target, self.data, self.rows, True)


class Vector:
    """A flat column. Texts that aren't inline lie at `base` plus their view's tail; `owner` holds them."""

    __slots__ = ("base", "data", "owner", "parts", "rows", "type", "valid")

    def __init__(
        self, type: SqlType, rows: int, data: int, valid: int = 0, owner: object = None, base: int = 0
    ) -> None:
        self.type, self.rows, self.data, self.valid = type, rows, data, valid
        self.owner, self.base = owner, base
        # What nested values or JSON have been taken apart into, for others that ask.
        self.parts: Any = None

    def flat(self) -> "Vector":
        """The column as kernels take it, with addresses in its views."""
        if not self.base:
            return self
        data = allocate(16 * self.rows)
        moves.rebase(self.data, self.base, data, self.rows)
        return Vector(self.type, self.rows, data, self.valid, self)

    def encoded(self) -> tuple["Vector", Selection | None]:
        return self, None

    def validity(self) -> int:
        """Validity bytes, even when nothing is NULL."""
        return self.valid or ones(self.rows)

    def slice(self, start: int, rows: int) -> "Vector":
        data, valid = self.data + start * self.type.width, self.valid and self.valid + start
        return Vector(self.type, rows, data, valid, self, self.base)

    def gather(self, selection: Selection) -> "Vector":
        data = selection.gather(self.type.width, self.data)
        if self.base:
            moves.rebase(data, self.base, data, selection.rows)
        valid = self.valid and selection.gather(1, self.valid)
        return Vector(self.type, selection.rows, data, valid, self if self.type.is_text else None)

    def copy_to(self, data: int, valid: int) -> None:
        """Copy the values, and the validity if `valid` is an address. Views are copied as they are."""
        ctypes.memmove(data, self.data, self.rows * self.type.width)
        if valid:
            ctypes.memmove(valid, self.validity(), self.rows)


class NestedVector:
    """A column of lists, structs or maps, whose parts are columns too. `owner` holds its own arrays."""

    def __init__(self, type: SqlType, rows: int, valid: int | Callable[[], int], owner: object) -> None:
        self.type, self.rows, self.owner, self._valid = type, rows, owner, valid

    @property
    def valid(self) -> int:
        if callable(self._valid):
            self._valid = self._valid()
        return self._valid

    def validity(self) -> int:
        return self.valid or ones(self.rows)

    def encoded(self) -> tuple[Vector, None]:
        return self.flat(), None

    def flat(self) -> Vector:
        raise NotImplementedError

    def slice(self, start: int, rows: int) -> "NestedVector":
        raise NotImplementedError

    def gather(self, selection: Selection) -> "NestedVector":
        raise NotImplementedError

    def measure(self, sizes: int) -> Callable[[int], object]:
        """Add the size of each row's byte form to `sizes`, and return what writes it (`to_bytes.py`)."""
        raise NotImplementedError


class Bounded(Protocol):
    """What is known of a column of integers before it is read: nothing, if `least` is above `greatest`."""

    @property
    def least(self) -> int: ...
    @property
    def greatest(self) -> int: ...
    @property
    def may_have_null(self) -> bool: ...


class LazyVector:
    """A column that is loaded on first use. A failed load isn't retried: its decoder may be halfway.

    `load_part` may answer a selection with a shorter column, and the selected rows' numbers in that.
    """

    __slots__ = ("_call", "_failure", "_load", "_load_part", "_loaded", "bounds")

    def __init__(
        self,
        load: Callable[[], "AnyVector"],
        load_part: Callable[[Selection], "tuple[AnyVector, Selection] | None"] | None = None,
        bounds: Bounded | None = None,
    ) -> None:
        self._load, self._load_part, self.bounds = load, load_part, bounds
        self._call: Callable[..., Any] = operator.call
        self._failure: DataError | None = None
        self._loaded: AnyVector | None = None

    @property
    def is_loaded(self) -> bool:
        return self._loaded is not None

    def loaded(self) -> "AnyVector":
        if self._failure:
            raise type(self._failure)(*self._failure.args)
        if self._loaded is None:
            try:
                self._loaded = self._call(self._load)
            except DataError as error:
                self._failure = type(error)(*error.args)  # The error itself holds frames, with buffers.
                raise
        return self._loaded

    def loaded_for(self, selection: Selection) -> tuple["AnyVector", Selection]:
        """A column that has the selected rows, and their numbers in it."""
        if self._loaded is not None:
            return self._loaded, selection
        return (self._load_part and self._call(self._load_part, selection)) or (self.loaded(), selection)

    def slice(self, start: int, rows: int) -> "LazyVector":
        return LazyVector(lambda: self.loaded().slice(start, rows))

    def flat(self) -> Vector:
        return self.loaded().flat()

    def encoded(self) -> tuple[Vector, Selection | None]:
        return self.loaded().encoded()


class DictionaryVector:
    __slots__ = ("_flat", "selection", "source")

    def __init__(self, source: "AnyVector", selection: Selection) -> None:
        self.source, self.selection = source, selection
        self._flat: Vector | None = None

    def flat(self) -> Vector:
        if self._flat is None:
            source, selection = self._resolved(nearest=True)
            is_repeated = isinstance(source, NestedVector) and source.rows < selection.rows
            self._flat = (source.flat() if is_repeated else source).gather(selection).flat()
        return self._flat

    def encoded(self) -> tuple[Vector, Selection | None]:
        """The innermost values, such as a dictionary, and this column's row numbers in them."""
        source, selection = self._resolved(nearest=False)
        if isinstance(source, Vector):
            return source, selection
        return (source.flat(), selection) if source.rows < selection.rows else (self.flat(), None)

    def slice(
        self, start: int, rows: int, sliced: dict[Selection, Selection] | None = None
    ) -> "Vector | DictionaryVector":
        """Some rows. Columns that are given one `sliced` go on sharing their selections."""
        if self._flat and not self._flat.type.is_nested:
            return self._flat.slice(start, rows)
        own = self.selection.slice(start, rows)
        return DictionaryVector(
            self.source, own if sliced is None else sliced.setdefault(self.selection, own)
        )

    def _resolved(self, *, nearest: bool) -> tuple[Vector | NestedVector, Selection]:
        # From the outside in, because the outermost selection is usually the shortest.
        source, selection = self.source, self.selection
        while True:
            if isinstance(source, DictionaryVector):
                if nearest and source._flat:
                    return source._flat, selection
                selection = selection.of(source.selection)
                source = source.source
            elif isinstance(source, LazyVector):
                source, selection = source.loaded_for(selection)
            else:
                return source, selection


AnyVector = Vector | NestedVector | DictionaryVector | LazyVector


def resolved(column: AnyVector) -> tuple[Vector | NestedVector, Selection | None]:
    """A column's innermost values and its row numbers in them, with nested values left in their form."""
    while isinstance(column, LazyVector):
        column = column.loaded()
    return column._resolved(nearest=False) if isinstance(column, DictionaryVector) else (column, None)


def gathered(column: AnyVector) -> Vector | NestedVector:
    """A column's own rows: flat, unless they are nested and have columns for their parts."""
    source, selection = resolved(column)
    if isinstance(source, Vector):
        return column.flat()
    return source.gather(selection) if selection else source


def repeated(value: Vector, rows: int) -> DictionaryVector:
    """The first row of `value`, `rows` times."""
    return DictionaryVector(value, Selection(zeros(4 * rows), rows))


def nulls(type: SqlType, rows: int) -> Vector:
    return Vector(type, rows, zeros(type.width * rows), zeros(rows))


def concatenated(parts: Sequence[Vector]) -> Vector:
    """The rows of each flat part in turn. Texts stay where they are."""
    type, (*starts, rows) = parts[0].type, accumulate((part.rows for part in parts), initial=0)
    valid = allocate(rows) if any(part.valid for part in parts) else 0
    whole = Vector(type, rows, allocate(type.width * rows), valid, parts if type.is_text else None)
    for part, start in zip(parts, starts, strict=True):
        part.copy_to(whole.data + type.width * start, valid and valid + start)
    return whole


class Batch:
    """Up to MOST_BATCH_ROWS rows. Columns go by id; an evaluator keeps results under keys of its own."""

    __slots__ = ("columns", "rows")

    def __init__(self, rows: int, columns: dict[Any, AnyVector]) -> None:
        self.rows, self.columns = rows, columns

    def take(self, selection: Selection, keys: Iterable[Any] | None = None) -> "Batch":
        columns = self.columns
        kept = columns if keys is None else keys
        return Batch(selection.rows, {key: DictionaryVector(columns[key], selection) for key in kept})

    def load_through(self, call: Callable[..., Any]) -> None:
        """Have `call` make the calls that load the columns, as one that times them would."""
        for column in self.columns.values():
            if isinstance(column, LazyVector):
                column._call = call

    def split(self, rows: int) -> tuple["Batch", "Batch"]:
        """The first `rows` rows, and the rest."""
        return self.slice(0, rows), self.slice(rows, self.rows - rows)

    def slice(self, start: int, rows: int) -> "Batch":
        sliced: dict[Selection, Selection] = {}
        columns: dict[Any, AnyVector] = {
            key: each.slice(start, rows, sliced)
            if isinstance(each, DictionaryVector)
            else each.slice(start, rows)
            for key, each in self.columns.items()
        }
        return Batch(rows, columns)

    def keep(self, selection: Selection) -> "Batch":
        """Take the rows of an ordered selection with no repeats, which is free if it has them all."""
        return self if selection.rows == self.rows else self.take(selection)


# Yielded by a long step that has nothing to pass on, so that its task can pause or stop.
NO_ROWS = Batch(0, {})
