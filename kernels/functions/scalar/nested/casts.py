"""Casts between nested types, which cast their parts."""

from pelton.kernels.functions.scalar.nested.common import equal, number
from pelton.kernels.functions.scalar.nested.formatting import as_text
from pelton.kernels.functions.scalar.nested.maps import checked
from pelton.kernels.functions.scalar.nested.parsing import from_text
from pelton.kernels.values.nested import guards
from pelton.kernels.values.nested.building import (
    field,
    fields,
    length,
    packed,
    packed_like,
    retyped,
    unless_null,
)
from pelton.kernels.values.nested.mapping import transformed
from pelton.planner.errors import BinderException
from pelton.planner.logical.expressions import Cast, Expr, Literal
from pelton.planner.types import DOUBLE, FLOAT, JSON, NULL, VARCHAR, Family, SqlType, cast_can_fail
from pelton.planner.types.nested_types import element_of, list_of, position_of, struct_of


def nested_cast(value: Expr, target: SqlType, *, lenient: bool) -> Expr | None:
    """A cast of nested values, or None between unrelated types. If `lenient`, parts that fail become NULL."""
    source = value.type
    if _is_stored_alike(source, target):
        return retyped(value, target)
    if target is VARCHAR:
        return as_text(value)
    if source is VARCHAR and target is list_of(JSON):
        return Cast(Cast(value, JSON, lenient), target, lenient)
    if source is VARCHAR:
        return from_text(value, target, lenient=lenient)
    if source.is_list and target.is_list:
        if target.size and target.size != source.size:
            value = guards.array_size(value, equal(length(value), number(target.size)), lenient=lenient)
        return _each_cast(value, target, lenient)
    match source.family, target.family:
        case Family.STRUCT, Family.STRUCT:
            pairs = zip(_matched_fields(value, target), target.children, strict=True)
            return packed_like(value, [Cast(*pair, lenient) for pair in pairs], target)
        case Family.MAP, Family.MAP:
            entries = _each_cast(value, target, lenient)
            keeps_keys = _keeps_apart(source.children[0], target.children[0])
            return entries if keeps_keys else checked(entries, lenient=lenient)
        case Family.STRUCT, Family.MAP if source.labels is not None:
            named = zip(source.labels, fields(value), strict=True)
            rows = [
                packed([Literal(label, VARCHAR), part], struct_of(None, [VARCHAR, part.type]))
                for label, part in named
            ]
            entries = packed([Cast(row, element_of(target), lenient) for row in rows], target)
            return unless_null(value, checked(entries, lenient=lenient))
    return None


def _each_cast(elements: Expr, target: SqlType, lenient: bool) -> Expr:
    if _is_stored_alike(element_of(elements.type), element_of(target)):
        return retyped(elements, target)
    return retyped(transformed(elements, lambda each: Cast(each.value, element_of(target), lenient)), target)


def _matched_fields(struct: Expr, target: SqlType) -> list[Expr]:
    """For each of `target`'s fields, the one of that name, or for a tuple the one in that place."""
    source = struct.type
    if source.labels is None or target.labels is None:
        if len(source.children) != len(target.children):
            raise BinderException(f"Cannot cast {source} to {target}, which has another number of fields")
        return fields(struct)
    positions = [position_of(label, source) for label in target.labels]
    if source.labels and all(position is None for position in positions):
        raise BinderException(f"Cannot cast {source} to {target}, which shares no field with it")
    return [Literal(None, NULL) if position is None else field(struct, position) for position in positions]


def _keeps_apart(source: SqlType, target: SqlType) -> bool:
    """Whether a cast surely leaves different values different, and none NULL."""
    if source.bounds and target.bounds:
        return source.scale == target.scale and not cast_can_fail(source, target)
    return (source, target) == (FLOAT, DOUBLE) or _is_stored_alike(source, target)


def _is_stored_alike(source: SqlType, target: SqlType) -> bool:
    """Whether a cast would change only the names of types and fields."""
    if source in (target, NULL):
        return True
    is_same_shape = (
        source.is_nested
        and source.members == target.members
        and (source.family is target.family or (source.is_list and target.is_list))
        and target.size in (0, source.size)
        and len(source.children) == len(target.children)
        and (source.labels is None or target.labels in (None, source.labels))
    )
    return is_same_shape and all(map(_is_stored_alike, source.children, target.children))
