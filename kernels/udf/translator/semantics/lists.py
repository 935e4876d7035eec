"""Lists in scratch memory. The register is a `Sequence`, and the detail its `Contents`."""

import operator
from collections.abc import Iterable
from typing import Any

from pelton.kernels.compiler.routine import Operand
from pelton.kernels.udf.runtime import sequences
from pelton.kernels.udf.runtime.sequences import Sequence
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics.forms import ARRAY, DEQUE, LIST, LISTS, MADE_SEQUENCES, TUPLE
from pelton.kernels.udf.translator.semantics.numbers import integer
from pelton.kernels.udf.translator.semantics.objects import position_in
from pelton.kernels.udf.translator.semantics.rules import (
    ANY,
    INTEGERS,
    Outcome,
    built_in,
    give_up,
    rule,
    stand_in,
)
from pelton.kernels.udf.translator.semantics.slices import span
from pelton.kernels.udf.translator.semantics.storing import admitted, load, size_of, store
from pelton.kernels.udf.translator.values import Abstract, Container, Form, Known, Value, made

_CHANGEABLE = (LIST, DEQUE)


def new_list(builder: Builder, form: Form = LIST, header_bytes: int = Sequence.size) -> Container:
    header = builder.checked(sequences.new_sequence, header_bytes)
    return Container(form, builder.survey.contents(builder.site), header)


def _layout(items: Container) -> tuple[Operand, int]:
    return items.operands[0], size_of(items.detail)


@built_in(ANY, type)
def retyped(builder: Builder, items: Container, kind: Known) -> Outcome:
    """The same memory as another class of sequence."""
    return Container(made(kind.value), items.detail, *items.operands)


@rule(len, (*MADE_SEQUENCES, ARRAY))
def _length(builder: Builder, items: Container) -> Outcome:
    return Value(int, builder.call(sequences.length_of, *items.operands))


def _address(builder: Builder, items: Container, index: Abstract) -> Operand:
    position = position_in(builder, index, builder.call(sequences.length_of, *items.operands))
    return builder.call(sequences.item_address, *_layout(items), position)


@rule(operator.getitem, (*MADE_SEQUENCES, ARRAY), INTEGERS)
def _item(builder: Builder, items: Container, index: Abstract) -> Outcome:
    return load(builder, items.detail, _address(builder, items, index))


@rule(operator.setitem, _CHANGEABLE, INTEGERS, ANY)
def _assign(builder: Builder, items: Container, index: Abstract, item: Abstract) -> Outcome:
    value = admitted(builder, items.detail, item)
    store(builder, value, _address(builder, items, index))
    return Known(None)


@rule(list.append, LIST, ANY)
def append(builder: Builder, items: Container, item: Abstract) -> Outcome:
    value = admitted(builder, items.detail, item)
    store(builder, value, builder.checked(sequences.add_items, *_layout(items), 1))
    return Known(None)


# These take positions that are within the list.


@built_in(ANY, int)
def item_at(builder: Builder, items: Container, position: Abstract) -> Outcome:
    address = builder.call(sequences.item_address, *_layout(items), integer(builder, position))
    return load(builder, items.detail, address)


@built_in(LIST, int, ANY)
def _put_before(builder: Builder, items: Container, position: Abstract, item: Abstract) -> Outcome:
    value = admitted(builder, items.detail, item)
    store(builder, value, builder.checked(sequences.insert_item, *_layout(items), integer(builder, position)))
    return Known(None)


@built_in(LIST, int, int)
def _take_out(builder: Builder, items: Container, *range: Abstract) -> Outcome:
    builder.call_all(sequences.remove_items, *_layout(items), *(integer(builder, each) for each in range))
    return Known(None)


@built_in(ANY, int, int)
def copy_of(builder: Builder, items: Container, *range: Abstract) -> Outcome:
    """A new list of `count` items from a position. It shares the layout, so that they are simply copied."""
    header = builder.checked(
        sequences.copy_range, *_layout(items), *(integer(builder, each) for each in range)
    )
    return Container(LIST, items.detail, header)


@built_in(LIST, int, LIST, int)
def copy_item(
    builder: Builder, target: Container, at: Abstract, source: Container, place: Abstract
) -> Outcome:
    assert source.detail is target.detail
    positions = integer(builder, at), source.operands[0], integer(builder, place)
    builder.call_all(sequences.copy_item, *_layout(target), *positions)
    return Known(None)


@rule(list.reverse, LIST)
def _reverse(builder: Builder, items: Container) -> Outcome:
    builder.call_all(sequences.reverse_items, *_layout(items))
    return Known(None)


@stand_in(list, MADE_SEQUENCES)
@stand_in(list.copy, LIST)
def _copy(items: Any) -> Any:
    return copy_of(items, 0, len(items))


@stand_in(list.copy, LISTS)
@stand_in(list, ANY)
@stand_in(list)
def _list(items: Iterable[Any] = ()) -> list[Any]:
    return [item for item in items]  # noqa: C416  This is list.


@stand_in(tuple, ANY)
def _tuple(items: Iterable[Any]) -> Any:
    return retyped(list(items), tuple)


@stand_in(operator.getitem, (LIST, TUPLE), slice)
def _slice(items: Any, bounds: slice) -> Any:
    first, count, step = span(bounds, len(items))
    if bounds.step is None:
        return retyped(copy_of(items, first, count), type(items))
    part = copy_of(items, 0, count)
    for position in range(count):
        copy_item(part, position, retyped(items, list), first + step * position)
    return retyped(part, type(items))


@stand_in(list.extend, LIST, MADE_SEQUENCES)
def _extend_by_sequence(items: list[Any], added: Any) -> None:
    for position in range(len(added)):  # It may be the same list.
        items.append(item_at(added, position))


@stand_in(list.extend, LIST, ANY)
def _extend(items: list[Any], added: Iterable[Any]) -> None:
    for item in added:
        items.append(item)


@stand_in(operator.iadd, LIST, ANY)
def _extended(items: list[Any], added: Iterable[Any]) -> list[Any]:
    items.extend(added)
    return items


@stand_in(list.insert, LIST, INTEGERS, ANY)
def _insert(items: list[Any], index: int, item: Any) -> None:
    _put_before(items, span(slice(index, None), len(items))[0], item)


@stand_in(operator.delitem, LIST, INTEGERS)
def _delete(items: list[Any], index: int) -> None:
    if not -len(items) <= index < len(items):
        raise IndexError
    _take_out(items, index + len(items) * (index < 0), 1)


@stand_in(operator.delitem, LIST, slice)
def _delete_slice(items: list[Any], bounds: slice) -> None:
    first, count, step = span(bounds, len(items))
    if step != 1:
        give_up()
    _take_out(items, first, count)


@stand_in(operator.setitem, LIST, slice, ANY)
def _assign_slice(items: list[Any], bounds: slice, given: Iterable[Any]) -> None:
    length, added = len(items), list(given)
    first, count, step = span(bounds, length)
    if step != 1 or len(items) != length:
        give_up()
    added.extend(items[first + count :])
    _take_out(items, first, length - first)
    items.extend(added)


@stand_in(list.pop, LIST, INTEGERS)
@stand_in(list.pop, LIST)
def _pop(items: list[Any], index: int = -1) -> Any:
    item = items[index]
    _take_out(items, index + len(items) * (index < 0), 1)
    return item


@stand_in(list.remove, LIST, ANY)
def _remove(items: list[Any], item: Any) -> None:
    _take_out(items, items.index(item), 1)


@stand_in(list.clear, LIST)
def _clear(items: list[Any]) -> None:
    _take_out(items, 0, len(items))
