"""Lists, structs and maps that are parameters, read in place. One that is changed is copied as it comes in.

The registers are a column's `Part` and a row. For a list or a map they are the elements' column, the first
one's row, and their number.
"""

import operator
from collections.abc import Hashable
from functools import partial
from typing import Any, NamedTuple

from pelton.kernels.compiler import routine as r
from pelton.kernels.compiler.primitives import wrapping_add
from pelton.kernels.compiler.routine import Operand
from pelton.kernels.udf.runtime import columns
from pelton.kernels.udf.runtime.columns import Part, bytes_of_records
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics import boundary
from pelton.kernels.udf.translator.semantics.forms import (
    ARRAY_VIEW,
    LIST_VIEW,
    MAP_VIEW,
    ROW_VIEW,
    SEQUENCE_VIEWS,
    STRUCT_VIEW,
)
from pelton.kernels.udf.translator.semantics.hashing import new_table
from pelton.kernels.udf.translator.semantics.objects import are_same, position_in
from pelton.kernels.udf.translator.semantics.rules import (
    ANY,
    INTEGERS,
    NUMBERS,
    Outcome,
    built_in,
    delegated,
    forked,
    rule,
    stand_in,
)
from pelton.kernels.udf.translator.semantics.texts import TEXTS
from pelton.kernels.udf.translator.semantics.times import TICKS
from pelton.kernels.udf.translator.semantics.unpacking import mapped, taken
from pelton.kernels.udf.translator.values import (
    Abstract,
    Container,
    Known,
    RaisesError,
    UnsupportedError,
    Value,
)
from pelton.kernels.vectors.vector import storage
from pelton.planner.types import Family, SqlType
from pelton.planner.types.nested_types import element_of

_NOTHING: Any = object()


class View(NamedTuple):
    """A view of a `type`, within the parameter that `site` stands for."""

    type: SqlType
    site: Hashable


def value_in(builder: Builder, view: View, part: Operand, row: Operand) -> Abstract:
    """A column's value, which isn't NULL."""
    type, kinds = view.type, boundary.kinds_of(view.type)
    if type.family is Family.STRUCT:
        return Container(ROW_VIEW if type.labels is None else STRUCT_VIEW, view, part, row)
    if type.family is Family.MAP and type.children[0].is_nested:
        raise UnsupportedError("a map whose keys are nested")
    if type.is_nested:
        form = MAP_VIEW if type.family is Family.MAP else ARRAY_VIEW if type.size else LIST_VIEW
        elements = builder.call(wrapping_add, part, Part.size)
        return Container(form, view, elements, *builder.call_all(columns.range_in, part, row))
    if kinds == r.INTEGER:
        held = builder.call_all(columns.integer_in, part, row, type.width, storage(type).signed)
    elif kinds == r.FLOAT:
        held = builder.call_all(columns.float_in, part, row, type.width)
    else:
        held = builder.call_all(columns.text_in if type.is_text else columns.truth_in, part, row)
    return boundary.incoming(builder, type, held)


def _value_or_none(builder: Builder, view: View, part: Operand, row: Operand) -> Outcome:
    boundary.kinds_of(view.type)
    is_present = partial(builder.call, columns.is_present, part, row)
    return forked(
        builder, [(is_present, partial(value_in, builder, view, part, row)), (bool, partial(Known, None))]
    )


@rule(len, SEQUENCE_VIEWS)
def _length(builder: Builder, items: Container) -> Outcome:
    return Value(int, items.operands[2])


@rule(operator.getitem, SEQUENCE_VIEWS, INTEGERS)
def _element(builder: Builder, items: Container, index: Abstract) -> Outcome:
    part, first, length = items.operands
    row = builder.call(wrapping_add, first, position_in(builder, index, length))
    return _value_or_none(builder, items.detail._replace(type=element_of(items.detail.type)), part, row)


@rule(len, (ROW_VIEW, STRUCT_VIEW))
def _width(builder: Builder, struct: Container) -> Outcome:
    return Known(len(struct.detail.type.children))


def _field(builder: Builder, struct: Container, position: int) -> Outcome:
    children = struct.detail.type.children
    part = builder.call(
        wrapping_add, struct.operands[0], Part.size + sum(map(bytes_of_records, children[:position]))
    )
    return _value_or_none(builder, struct.detail._replace(type=children[position]), part, struct.operands[1])


@rule(operator.getitem, ROW_VIEW, int)
def _member(builder: Builder, row: Container, index: Abstract) -> Outcome:
    width = len(row.detail.type.children)
    return (
        _field(builder, row, index.value % width)
        if isinstance(index, Known) and -width <= index.value < width
        else None
    )


@rule([operator.getitem, operator.contains, dict.get], STRUCT_VIEW, str)
@rule([dict.get], STRUCT_VIEW, str, ANY)
def _named(builder: Builder, function: Any, struct: Container, key: Abstract, *default: Abstract) -> Outcome:
    labels = struct.detail.type.labels
    if not isinstance(key, Known):
        return None
    if function is operator.contains:
        return Known(key.value in labels)
    if key.value in labels:
        return _field(builder, struct, labels.index(key.value))
    if function is operator.getitem:
        raise RaisesError(KeyError)
    return next(iter(default), Known(None))


@built_in(MAP_VIEW)
def _entries(builder: Builder, mapping: Container) -> Outcome:
    """A map as a list of structs. Only lookups use it, since keys that repeat would show in the rest."""
    return Container(LIST_VIEW, mapping.detail, *mapping.operands)


@stand_in(dict.get, MAP_VIEW, (*NUMBERS, *TEXTS, *TICKS, type(None)), ...)
def _get(mapping: Any, key: Any, default: Any = None, /) -> Any:
    for entry in reversed(_entries(mapping)):
        if are_same(entry["key"], key):
            return entry["value"]
    return default


@stand_in(operator.getitem, MAP_VIEW, ANY)
def _look_up(mapping: Any, key: Any) -> Any:
    if (value := mapping.get(key, _NOTHING)) is _NOTHING:
        raise KeyError
    return value


@stand_in(operator.contains, MAP_VIEW, ANY)
def _contains(mapping: Any, key: Any) -> bool:
    return mapping.get(key, _NOTHING) is not _NOTHING


@built_in(ANY)
def owned(builder: Builder, value: Abstract) -> Outcome:
    """A value with all its parts copied to where they can change."""
    if value.form is STRUCT_VIEW:
        return delegated(_owned_struct, value, Known(tuple(vars(value)["detail"].type.labels)))
    copy = {LIST_VIEW: _owned_list, ARRAY_VIEW: _owned_array, ROW_VIEW: _owned_row, MAP_VIEW: _owned_map}.get(
        value.form
    )
    return delegated(copy, value) if copy else value


def _owned_list(items: Any) -> Any:
    return [owned(item) for item in items]


def _owned_array(items: Any) -> Any:
    return tuple(_owned_list(items))


def _owned_row(row: Any) -> Any:
    return mapped(owned, taken(row, 0, len(row)))


def _owned_struct(struct: Any, labels: tuple[str, ...]) -> Any:
    if not labels:
        return new_table(dict, None)
    fields = _owned_struct(struct, labels[:-1])
    fields[labels[-1]] = owned(struct[labels[-1]])
    return fields


def _owned_map(mapping: Any) -> Any:
    return {entry["key"]: owned(entry["value"]) for entry in _entries(mapping)}
