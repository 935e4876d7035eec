"""Constant arrays, tuples and lists, which are copied into the routine's data."""

import operator
from collections.abc import Collection, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64
from pelton.kernels.compiler.primitives import choose, wrapping_add, wrapping_multiply
from pelton.kernels.compiler.routine import BOOLEAN, Operand, kind_of
from pelton.kernels.udf.runtime.words import float_at, integer_at, truth_at
from pelton.kernels.udf.translator.builder import DATA, Builder, Data
from pelton.kernels.udf.translator.semantics import prelude
from pelton.kernels.udf.translator.semantics.objects import (
    MOST_UNROLLED,
    checked_index,
    position_in,
)
from pelton.kernels.udf.translator.semantics.rules import (
    INTEGERS,
    LIFTERS,
    Outcome,
    delegated,
    forked,
    lifted,
    new_constant,
    operand,
    rule,
)
from pelton.kernels.udf.translator.semantics.texts import TEXTS
from pelton.kernels.udf.translator.semantics.times import TICKS
from pelton.kernels.udf.translator.values import (
    Abstract,
    Entries,
    Items,
    Known,
    NeedsConstantError,
    RaisesError,
    Rows,
    Same,
    UnsupportedError,
    Value,
    items_of,
)

_SEQUENCES = (tuple, list)
_MOST_SHAPES, _MOST_DEPTH = 64, 4


class Column(NamedTuple):
    """Items of one type, in words at `offset`. A text takes three: its offset, its bytes and its length."""

    type: Any
    offset: int


class _Table(NamedTuple):
    """Tuples or lists of one length, or dicts with the same keys, as a column for each member."""

    rows: Sequence[Any]
    columns: Sequence[Any]


class _Mixture(NamedTuple):
    """Items of several shapes. For each, `tags` has its part, and `ranks` its place in that."""

    tags: Column
    ranks: Column
    parts: Sequence[Column | _Table | Known]


def _members(item: Any) -> Collection[Any] | None:
    is_record = type(item) in (list, dict) or isinstance(item, tuple)
    return (
        (item.values() if type(item) is dict else item) if is_record and len(item) <= MOST_UNROLLED else None
    )


def _shape(item: Any, depth: int) -> Any:
    """What items must share to be in one table. One that no table can hold shares it only with itself."""
    if type(item) in LIFTERS and type(item) is not range:
        return type(item)
    if not depth or (members := _members(item)) is None:
        return id(item)
    return (
        type(item),
        Same(tuple(item)) if type(item) is dict else None,
        *(_shape(each, depth - 1) for each in members),
    )


def _mixture(data: Data, items: Sequence[Any]) -> _Mixture | None:
    groups: dict[Hashable, tuple[int, list[Any]]] = {}
    tags, ranks = [], []
    # More compiles for a dict that is known than for one in a table.
    depth = 0 if len(items) <= MOST_UNROLLED and dict in map(type, items) else _MOST_DEPTH
    for item in items:
        tag, group = groups.setdefault(_shape(item, depth), (len(groups), []))
        tags.append(tag)
        ranks.append(len(group))
        group.append(item)
        if len(groups) > _MOST_SHAPES:
            return None
    parts: list[Any] = [_alike(data, group) for _, group in groups.values()]
    return _Mixture(_alike(data, tags), _alike(data, ranks), parts) if parts and all(parts) else None


def _alike(data: Data, items: Sequence[Any]) -> Any:
    """Store items of one shape."""
    if type(items[0]) in LIFTERS and type(items[0]) is not range:
        return stored_form(data, items)
    if all(item is items[0] for item in items):
        return Known(items[0])
    columns = [_alike(data, column) for column in zip(*map(cast(Any, _members), items), strict=True)]
    return _Table(items, columns) if all(columns) else None


def stored_form(data: Data, items: Any) -> Column | _Table | _Mixture | None:
    """Copy constant items into the routine's data, or return None if they are too unlike."""
    if isinstance(items, np.ndarray):
        if items.dtype.type not in LIFTERS:
            raise UnsupportedError(f"an array of {items.dtype}")
        words = items.astype(np.float64 if items.dtype.kind == "f" else np.int64)
        return Column(items.dtype.type, data.offset(words.tobytes()))
    kind, *others = set(map(type, items)) or [None]
    if others or kind not in LIFTERS or kind is range:
        return _mixture(data, items)
    try:
        if kind in TEXTS:
            encoded = [item.encode() if kind is str else item for item in items]
            items = [(data.offset(e), len(e), len(item)) for e, item in zip(encoded, items, strict=True)]
        elif kind in TICKS:
            items = list(map(TICKS[kind], items))
        words = np.array(items, np.float64 if issubclass(kind, float | np.floating) else np.int64)
    except (OverflowError, UnicodeError):
        return None
    return Column(kind, data.offset(words.tobytes()))


@helper
def text_in_table(address: int, position: int, data: int) -> tuple[int, int, int]:
    words = I64(address) + 3 * position
    return data + words[0], words[1], words[2]


def _read_any(builder: Builder, stored: Column | _Table | _Mixture, position: Operand) -> Outcome:
    if not isinstance(stored, _Mixture):
        return _read(builder, stored, position)
    tag, rank = (operand(builder, _read(builder, each, position)) for each in (stored.tags, stored.ranks))
    arms = [
        (partial(builder.apply, operator.eq, BOOLEAN, tag, number), partial(_read, builder, part, rank))
        for number, part in enumerate(stored.parts)
    ]
    return forked(builder, arms)


def _read(builder: Builder, stored: Column | _Table | Known, position: Operand) -> Abstract:
    if isinstance(stored, Known):
        return stored
    if isinstance(stored, _Table):
        first, members = stored.rows[0], [_read(builder, column, position) for column in stored.columns]
        sites = (
            frozenset(
                filter(None, map(builder.survey.site_of, () if isinstance(first, tuple) else stored.rows))
            )
            or None
        )
        return (
            Entries(tuple(first), members, sites)
            if type(first) is dict
            else Items(type(first), members, sites)
        )
    kind, address = stored.type, builder.address(stored.offset)
    if kind in TEXTS:
        return Value(kind, *builder.call_all(text_in_table, address, position, DATA))
    is_float, is_truth = issubclass(kind, float | np.floating), kind in (bool, np.bool_)
    return Value(
        kind,
        builder.call(float_at if is_float else truth_at if is_truth else integer_at, address, position),
    )


@rule(operator.getitem, (*_SEQUENCES, dict, np.ndarray), (*INTEGERS, str, bytes, slice))
def _known_item(builder: Builder, container: Abstract, index: Abstract) -> Outcome:
    if not (isinstance(container, Known) and isinstance(index, Known)):
        return None
    try:
        item = container.value[index.value]
    except (LookupError, TypeError) as error:
        raise RaisesError(type(error)) from None
    return new_constant(builder, item) if index.type is slice else Known(item)


@rule(operator.getitem, _SEQUENCES, INTEGERS)
def _item(builder: Builder, sequence: Abstract, index: Abstract) -> Outcome:
    if isinstance(sequence, Known) and (stored := builder.data.once(stored_form, sequence.value)):
        return _read_any(builder, stored, position_in(builder, index, len(sequence.value)))
    items = items_of(sequence) or []
    if len({getattr(item, "kind", item.type) for item in items}) == 1 and all(
        isinstance(item, Value) or item.type in LIFTERS for item in items
    ):
        return _chosen(
            builder, [lifted(builder, item) for item in items], position_in(builder, index, len(items))
        )
    if len(items) > MOST_UNROLLED:
        raise NeedsConstantError(f"indexing a long {sequence.type.__name__} whose items differ in type")
    return delegated(prelude.pick, sequence, index)


def _chosen(builder: Builder, items: Sequence[Value], position: Operand) -> Value:
    """One of several values of one kind, without a branch."""
    held = items[0].operands
    for at, item in enumerate(items[1:], 1):
        is_here = builder.apply(operator.eq, BOOLEAN, position, at)
        held = tuple(
            builder.apply(choose, kind_of(one), is_here, other, one)
            for one, other in zip(held, item.operands, strict=True)
        )
    return items[0].holding(*held)


def _rows(array: Abstract) -> tuple[Rows, Any]:
    rows = array if isinstance(array, Rows) else Rows(np.ndarray, array, 0, Known(0))
    return rows, vars(rows.array)["value"]


@rule(operator.getitem, np.ndarray, (int, tuple))
def _element(builder: Builder, array: Abstract, index: Abstract) -> Outcome:
    (rows, known), indexes = _rows(array), items_of(index) or [index]
    offset, lengths = operand(builder, rows.offset), known.shape[rows.depth :]
    for position, each in enumerate(indexes):
        if position == len(lengths) or not issubclass(each.type, int | np.integer) or each.type is bool:
            return None
        place = builder.checked(checked_index, operand(builder, each), lengths[position])
        offset = builder.call(wrapping_add, builder.call(wrapping_multiply, offset, lengths[position]), place)
    if len(indexes) < len(lengths):
        return Rows(np.ndarray, rows.array, rows.depth + len(indexes), Value(int, offset))
    return _read(builder, builder.data.once(stored_form, known), offset)


@rule([len, np.ndarray.shape, np.ndarray.size, np.ndarray.ndim], np.ndarray)
def _extent(builder: Builder, function: Any, array: Abstract) -> Outcome:
    rows, known = _rows(array)
    alike = np.broadcast_to(0, known.shape[rows.depth :])
    if function is not len:
        return Known(getattr(alike, function.__name__))
    return Known(len(alike)) if alike.ndim else None


@rule(
    [np.sum, np.min, np.max, np.mean, np.ndarray.sum, np.ndarray.min, np.ndarray.max, np.ndarray.mean],
    np.ndarray,
)
def _reduce(builder: Builder, function: Any, array: Abstract) -> Outcome:
    is_plain = isinstance(array, Known) and array.value.dtype.kind == "f" and array.value.size
    return Known(function(vars(array)["value"])) if is_plain else None


@rule(iter, np.ndarray, pure=False)
def _iterate(builder: Builder, array: Abstract) -> Outcome:
    return delegated(prelude.each, array)
