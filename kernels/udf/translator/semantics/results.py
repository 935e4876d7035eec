"""Lists, tuples and dicts that are results, written in the byte form of their SQL type.

Nothing here takes scratch memory but the items themselves, so they lie side by side.
"""

import operator
from typing import Any

import numpy as np

from pelton.kernels.compiler import routine as r
from pelton.kernels.udf.runtime import items
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.drivers import Slot
from pelton.kernels.udf.translator.semantics import boundary
from pelton.kernels.udf.translator.semantics.forms import (
    DICTS,
    LISTS,
    MADE_DICTS,
    ROW_VIEW,
    STRUCT_VIEW,
    TUPLES,
)
from pelton.kernels.udf.translator.semantics.literals import entries_of
from pelton.kernels.udf.translator.semantics.rules import (
    ANY,
    LIFTERS,
    Outcome,
    built_in,
    delegated,
    give_up,
    intrinsic,
    thaw,
)
from pelton.kernels.udf.translator.values import Abstract, Known, Value, items_of
from pelton.planner import types
from pelton.planner.types import END_TAG, NESTED_TAG, NULL_TAG, Family, SqlType

_ABSENT: Any = object()
_WRITERS: dict[str, Any] = {r.FLOAT: items.add_float, 2 * r.INTEGER: items.add_text}
_add_tag: Any = intrinsic(items.add_tag)
_top: Any = intrinsic(items.top_of)


def encoded(value: Any, slot: Slot) -> Any:
    if value is None:
        return None
    start = _top()
    _write_parts(value, slot)
    return _bytes_between(start, _top())


@built_in(int, int)
def _bytes_between(builder: Builder, start: Value, end: Value) -> Outcome:
    size = builder.apply(operator.sub, r.INTEGER, *end.operands, *start.operands)
    return Value(bytes, *start.operands, size, size)


def _write_tag(tag: int) -> None:
    if not _add_tag(tag):
        give_up()


@built_in(ANY, Slot)
def _write(builder: Builder, value: Abstract, slot: Known) -> Outcome:
    """Write one item."""
    if value.type is type(None):
        return delegated(_write_tag, Known(NULL_TAG))
    if slot.value.type.is_nested:
        if value.type in LIFTERS:
            raise boundary.misfit(value, slot.value.type)
        return delegated(_write_nested, value, slot)
    writer = _WRITERS.get(boundary.kinds_of(slot.value.type), items.add_integer)
    builder.guard(builder.call(writer, *boundary.converted(builder, slot.value, value)))
    return Known(None)


def _write_nested(value: Any, slot: Slot) -> None:
    _write_tag(NESTED_TAG)
    _write_parts(value, slot)
    _write_tag(END_TAG)


@built_in(ANY, Slot)
def _write_parts(builder: Builder, value: Abstract, slot: Known) -> Outcome:
    type: SqlType = slot.value.type
    slots = tuple(slot.value._replace(type=child) for child in type.children)
    is_sequence = (
        value.form in (*LISTS, *TUPLES, ROW_VIEW) or items_of(value) is not None or value.type is np.ndarray
    )
    if type.is_list and is_sequence and value.form is not ROW_VIEW:
        return delegated(_write_elements, value, Known(slots[0]), Known(type.size or 0))
    # Rounding could make two keys equal.
    if type.family is Family.MAP and value.form in DICTS and type.children[0] not in types.FLOATS:
        return delegated(_write_entries, value, *map(Known, slots))
    if type.family is Family.STRUCT and not type.is_union:
        if is_sequence or (value.form in MADE_DICTS and type.labels):
            keys = tuple(range(len(slots)) if is_sequence else type.labels or ())
            return delegated(_write_all_fields, value, Known(keys), Known(slots))
        if keys := _keys_for(value, slot.value):
            return delegated(_write_fields, value, Known(keys), Known(slots))
    thaw(builder, value)
    raise boundary.misfit(value, type)


def _keys_for(value: Abstract, slot: Slot) -> tuple[Any, ...]:
    """For each of a struct's fields, its key in a dict whose keys are known. Case is ignored."""
    own = vars(value)["detail"].type.labels if value.form is STRUCT_VIEW else list(entries_of(value) or ())
    keys = {key.lower(): key for key in own if type(key) is str}
    labels = [label.lower() for label in slot.type.labels or ()]
    is_whole = len(keys) == len(own) > 0 and (len(keys) == len(labels) or not slot.casting)
    return (
        tuple(keys.get(label, _ABSENT) for label in labels) if is_whole and keys.keys() <= set(labels) else ()
    )


def _write_elements(values: Any, slot: Slot, size: int) -> None:
    if size and len(values) != size:
        give_up()
    for value in values:
        _write(value, slot)


def _write_entries(mapping: Any, key_slot: Slot, value_slot: Slot) -> None:
    for key, value in mapping.items():
        if key is None or isinstance(key, (tuple, float, np.floating)):
            give_up()
        _write_tag(NESTED_TAG)
        _write(key, key_slot)
        _write(value, value_slot)
        _write_tag(END_TAG)


def _write_all_fields(value: Any, keys: tuple[Any, ...], slots: tuple[Slot, ...]) -> None:
    """Write a sequence with an item for each field, or a dict that has no other keys."""
    found = sum(key in value for key in keys) if isinstance(value, dict) else len(keys)
    if len(value) != found or (slots[0].casting is not None and found < len(keys)):
        give_up()
    _write_fields(value, keys, slots)


def _write_fields(value: Any, keys: tuple[Any, ...], slots: tuple[Slot, ...]) -> None:
    if keys:
        _write_field(value, keys[0], slots[0])
        _write_fields(value, keys[1:], slots[1:])


def _write_field(value: Any, key: Any, slot: Slot) -> None:
    _write(None if key is _ABSENT else value.get(key) if isinstance(value, dict) else value[key], slot)
