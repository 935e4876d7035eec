"""Constant arrays, tuples, lists, sets and dictionaries, which are copied into the routine's data."""

import bisect
import operator
from collections.abc import Collection, Hashable, Sequence
from typing import Any, NamedTuple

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
    any_of,
    checked_index,
    differing,
    in_python,
    position_in,
)
from pelton.kernels.udf.translator.semantics.rules import (
    ANY,
    INTEGERS,
    LIFTERS,
    NUMBERS,
    Outcome,
    applied,
    delegated,
    lifted,
    new_constant,
    operand,
    rule,
    stand_in,
)
from pelton.kernels.udf.translator.semantics.texts import TEXTS, order
from pelton.kernels.udf.translator.semantics.times import TICKS
from pelton.kernels.udf.translator.values import (
    Abstract,
    Items,
    Known,
    NeedsConstantError,
    RaisesError,
    Rows,
    UnsupportedError,
    Value,
    items_of,
)
from pelton.kernels.udf.wording import with_article
from pelton.kernels.vectors.comparing import last_not_above

_SEQUENCES = (tuple, list)


class _Column(NamedTuple):
    """Items of one type, in words at `offset`. A text takes three: its offset, its bytes and its length."""

    type: Any
    offset: int


class _Table(NamedTuple):
    """Tuples of one length, as a column for each member."""

    rows: Sequence[Any]
    columns: Sequence[Any]


def _stored(data: Data, items: Any) -> _Column | _Table | None:
    """Copy constant items into the routine's data, or return None if they differ in type."""
    if isinstance(items, np.ndarray):
        if items.dtype.type not in LIFTERS:
            raise UnsupportedError(f"an array of {items.dtype}")
        words = items.astype(np.float64 if items.dtype.kind == "f" else np.int64)
        return _Column(items.dtype.type, data.offset(words.tobytes()))
    kinds = set(map(type, items))
    if len(kinds) != 1:
        return None
    kind = kinds.pop()
    if (
        (kind is list or issubclass(kind, tuple))
        and len(set(map(len, items))) == 1
        and len(items[0]) <= MOST_UNROLLED
    ):
        columns = [_stored(data, column) for column in zip(*items, strict=True)]
        return _Table(items, columns) if all(columns) else None
    if kind not in LIFTERS or kind is range:
        return None
    try:
        if kind in TEXTS:
            encoded = [item.encode() if kind is str else item for item in items]
            items = [(data.offset(e), len(e), len(item)) for e, item in zip(encoded, items, strict=True)]
        elif kind in TICKS:
            items = list(map(TICKS[kind], items))
        words = np.array(items, np.float64 if issubclass(kind, float | np.floating) else np.int64)
    except (OverflowError, UnicodeError):
        return None
    return _Column(kind, data.offset(words.tobytes()))


@helper
def _text_at(address: int, position: int, data: int) -> tuple[int, int, int]:
    words = I64(address) + 3 * position
    return data + words[0], words[1], words[2]


def _read(builder: Builder, stored: _Column | _Table, position: Operand) -> Abstract:
    if isinstance(stored, _Table):
        kind = type(stored.rows[0])
        sites = frozenset(filter(None, map(builder.survey.site_of, stored.rows if kind is list else ())))
        return Items(kind, [_read(builder, column, position) for column in stored.columns], sites or None)
    kind, address = stored.type, builder.address(stored.offset)
    if kind in TEXTS:
        return Value(kind, *builder.call_all(_text_at, address, position, DATA))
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
    if isinstance(sequence, Known) and (stored := builder.data.once(_stored, sequence.value)):
        return _read(builder, stored, position_in(builder, index, len(sequence.value)))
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
    return _read(builder, builder.data.once(_stored, known), offset)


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


rule([bisect.bisect_left, bisect.bisect_right], (*_SEQUENCES, np.ndarray), ANY)(in_python)
rule([reversed], np.ndarray, pure=False)(in_python)
rule([dict.get], dict, ...)(in_python)


def _sorted_keys(data: Data, keys: Collection[Any]) -> Any:
    """The keys in order, if they are alike and so have one."""
    kinds = {tuple(map(type, key)) if type(key) is tuple else (type(key),) for key in keys}
    is_alike = len(kinds) == len(set(map(type, keys))) == 1 and set(*kinds) <= {
        int,
        bool,
        float,
        *TEXTS,
        *TICKS,
    }
    has_nan = any(each != each for key in keys for each in (key if type(key) is tuple else [key]))
    return tuple(sorted(keys)) if is_alike and not has_nan else None


def _sorted_values(data: Data, mapping: dict[Any, Any]) -> list[Any]:
    return [mapping[key] for key in sorted(mapping)]


@helper
def _find_integer(wanted: int, address: int, count: int) -> int:
    position = last_not_above(I64(address), count, wanted)
    return position if I64(address)[position] == wanted else -1


@helper
def _find_text(start: int, size: int, address: int, count: int, data: int) -> int:
    low = 0
    while low < count:
        middle = low + count >> 1
        key_start, key_size, _ = _text_at(address, middle, data)
        side = order(start, size, key_start, key_size)
        if side == 0:
            return middle
        low, count = (middle + 1, count) if side > 0 else (low, middle)
    return -1


@rule(prelude.position_of, ANY, (*_SEQUENCES, set, frozenset, dict), pure=False)
def _position(builder: Builder, key: Abstract, keys: Abstract) -> Outcome:
    if not isinstance(keys, Known):
        return None
    if not keys.value:
        return Known(-1)
    ordered = builder.data.once(_sorted_keys, keys.value)
    stored = ordered and builder.data.once(_stored, ordered)
    if stored and key.type is type(None):
        return Known(-1)
    if stored and (
        key.form is type(ordered[0]) is tuple or (float in (key.type, stored[0]) and key.type in NUMBERS)
    ):
        return delegated(prelude.searched, key, Known(ordered))
    key = applied(builder, int, key) if issubclass(key.type, bool | np.integer) else key
    if stored and stored[0] in (bool, float) and key.type is int:
        return delegated(prelude.searched, key, Known(ordered))
    if isinstance(stored, _Column) and stored.type is key.type and key.type not in TEXTS:
        place = builder.address(stored.offset), len(keys.value)
        return Value(int, builder.call(_find_integer, operand(builder, key), *place))
    if isinstance(stored, _Column) and stored.type is key.type:
        place = builder.address(stored.offset), len(keys.value)
        return Value(int, builder.call(_find_text, *lifted(builder, key).operands[:2], *place, DATA))
    raise UnsupportedError(
        f"looking up {with_article(key.type)} in {with_article(keys.type)}, which compiles only if it and "
        "all the keys are of one class: a number, a text, a time, or a tuple of those"
    )


@rule(prelude.value_at, int, dict, pure=False)
def _value(builder: Builder, position: Abstract, mapping: Known) -> Outcome:
    return delegated(operator.getitem, Known(builder.data.once(_sorted_values, mapping.value)), position)


stand_in(operator.getitem, dict, ANY)(prelude.look_up)


@rule(operator.contains, (*_SEQUENCES, set, frozenset, dict), ANY)
def _contains(builder: Builder, container: Abstract, wanted: Abstract) -> Outcome:
    members = container.items if isinstance(container, Items) else vars(container)["value"]
    if isinstance(container, Known) and len(members) > MOST_UNROLLED:
        return delegated(_has, container, wanted)
    if isinstance(container, Known):
        # A set's order changes from one process to the next, and so would the kernel.
        members = [Known(member) for member in sorted(members, key=repr)]
    if container.type not in _SEQUENCES and not issubclass(wanted.type, Hashable):
        return None
    return any_of(builder, [applied(builder, operator.not_, differing(builder, m, wanted)) for m in members])


def _has(keys: Any, key: Any) -> bool:
    return prelude.position_of(key, keys) >= 0
