"""Types a column by all its cells. Where no type but text holds them all, it is text."""

import datetime as dt
import re
from collections import Counter
from collections.abc import Callable, Sequence, Set
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pelton.io.csv.columns import serials_caution
from pelton.io.csv.looks import MOMENT, NUMBER, look_of
from pelton.io.excel.cells import MOST_EXACT, Unknown, text_of
from pelton.io.excel.options import ExcelOptions
from pelton.io.text.faults import shown

TEXT, _NUMBER, _WHOLE, _TIMESTAMP = pa.string(), pa.float64(), pa.int64(), pa.timestamp("us")
_TYPES = {
    bool: pa.bool_(),
    int: _WHOLE,
    float: _NUMBER,
    dt.date: pa.date32(),
    dt.datetime: _TIMESTAMP,
    dt.time: pa.time64("us"),
    dt.timedelta: pa.duration("us"),
    str: TEXT,
}
_CODE = re.compile(r"\+|0\d|\d{16}")
_SAMPLED_TEXTS = 200
_WIDER = {frozenset([_WHOLE, _NUMBER]): _NUMBER, frozenset([pa.date32(), _TIMESTAMP]): _TIMESTAMP}


class Values(NamedTuple):
    """A column. Its `fault` says why it can't be read, and its `caution` why it may mislead."""

    array: pa.Array
    fault: str = ""
    caution: str = ""


def holding(types: Set[pa.DataType]) -> pa.DataType:
    """Return the type for values of all these types."""
    own = frozenset(types - {pa.null()})
    return _WIDER.get(own, TEXT) if len(own) > 1 else next(iter(own), pa.null())


def as_type(array: pa.Array, type: pa.DataType) -> pa.Array:
    if type == TEXT and array.type not in (TEXT, pa.null()):
        return _texts(array.to_pylist())
    return array.cast(type)


def values_of(
    name: str, cells: Sequence[Any], name_of: Callable[[int], str], options: ExcelOptions
) -> Values:
    """Make a column of cells. `name_of` gives the name of the cell at a position."""
    if options.nullstr:
        cells = _without(cells, lambda cell: _is_words(cell) and text_of(cell) in options.nullstr)
    caution = ""
    if options.ignore_errors:
        cells, caution = _without_errors(cells, name_of, options)
    kinds = _kinds(cells)
    if Unknown in kinds:
        at = list(map(type, cells)).index(Unknown)
        fault = cells[at].fault(name_of(at))
        # The others still give the type, so that the query gets as far as this error.
        others = _without(cells, lambda cell: isinstance(cell, Unknown))
        return Values(values_of(name, others, name_of, options).array, fault)
    if options.all_varchar:
        return Values(_texts(cells), caution=caution)
    if str in kinds and len(kinds) > 1:  # A formula gives empty text to show nothing.
        cells = _without(cells, lambda cell: isinstance(cell, str) and not cell.strip())
        kinds = _kinds(cells)
    own = _type_of(kinds)
    if own in (_NUMBER, _WHOLE):
        caution = caution or serials_caution(name, text_of(next(filter(None, cells), "")) or "")
    if own != TEXT:
        return Values(_typed(cells, kinds, own), caution=caution)
    if kinds == {str}:
        return Values(pa.array(cells, TEXT), caution=caution or _stored_as_text(cells))
    texts = list(map(text_of, cells))
    return Values(
        pa.array(texts, TEXT), caution=caution or _why_text(cells, name_of) or _stored_as_text(texts)
    )


def _kinds(cells: Sequence[Any]) -> set[type]:
    return set(map(type, cells)) - {type(None)}


def _type_of(kinds: Set[type]) -> pa.DataType:
    return holding({_TYPES.get(kind, TEXT) for kind in kinds})


def _is_words(cell: Any) -> bool:
    """Tell whether a cell has a text or an error."""
    return isinstance(cell, str) or (cell is not None and type(cell) not in _TYPES)


def _without(cells: Sequence[Any], is_null: Callable[[Any], bool]) -> list[Any]:
    return [None if is_null(cell) else cell for cell in cells]


def _texts(cells: Sequence[Any]) -> pa.Array:
    return pa.array(list(map(text_of, cells)), TEXT)


def _typed(cells: Sequence[Any], kinds: Set[type], own: pa.DataType) -> pa.Array:
    if own == _TIMESTAMP and dt.date in kinds:  # python-calamine gives a date for a timestamp at midnight.
        return _texts(cells).cast(own)
    array = pa.array(cells, own)
    if own == _NUMBER and pc.max(pc.abs(array)).as_py() <= MOST_EXACT and array.equals(pc.trunc(array)):
        return array.cast(_WHOLE)
    return array


def _without_errors(
    cells: Sequence[Any], name_of: Callable[[int], str], options: ExcelOptions
) -> tuple[Sequence[Any], str]:
    """Make NULLs of errors, and of words that are outnumbered by values of one type. Digits are no words."""
    kept = _without(cells, lambda cell: cell is not None and type(cell) not in _TYPES)
    typed = _without(kept, lambda cell: isinstance(cell, str) and not look_of(cell.strip()))
    words = typed.count(None) - kept.count(None)
    if (
        not options.all_varchar
        and _type_of(_kinds(typed)) != TEXT
        and words <= len(typed) - typed.count(None)
    ):
        kept = typed
    lost = [at for at, cell in enumerate(cells) if kept[at] is None and (text_of(cell) or "").strip()]
    count = "1 cell is" if len(lost) == 1 else f"{len(lost)} cells are"
    return kept, f"{count} read as NULL, from {name_of(lost[0])} on" if lost else ""


def _stored_as_text(cells: Sequence[str | None]) -> str:
    """Say so if texts would be taken for numbers or dates at a glance. Codes such as `007` wouldn't."""
    texts = list(islice(filter(None, cells), _SAMPLED_TEXTS))
    if not texts or (look := look_of(texts[0])) not in (NUMBER, MOMENT):
        return ""
    if any(look_of(text) != look or (look == NUMBER and _CODE.match(text)) for text in texts):
        return ""
    return (
        f"values such as {shown(texts[0])} are stored as text, so they compare as text unless they are cast"
    )


def _why_text(cells: Sequence[Any], name_of: Callable[[int], str]) -> str:
    """Name a cell that makes a column text, unless most of them are text anyway."""
    usual = Counter(type(cell) for cell in cells if cell is not None)
    most, count = usual.most_common(1)[0]
    if most is str and usual.total() - count < count:
        return ""
    most = next((kind for kind, _ in usual.most_common() if _TYPES.get(kind, TEXT) != TEXT), most)
    at = next(
        at for at, cell in enumerate(cells) if cell is not None and _type_of({most, type(cell)}) == TEXT
    )
    text = text_of(cells[at]) or ""
    is_missing = _is_words(cells[at]) and not look_of(text)
    remedy = f"To read NULL for it, set nullstr = {shown(text)} or ignore_errors = true"
    return f"it is text, since {name_of(at)} has {shown(text)}. " + (
        remedy if is_missing else "That is stored in another type than the other cells"
    )
