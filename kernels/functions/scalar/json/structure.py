"""The types within a JSON document.

One pass builds a tree with a *place* for each key, and one for all the elements of the arrays at a place.
A second prints it.
"""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, U8, Record, Text
from pelton.kernels.compiler.primitives import compare_bytes, make_text, trailing_zeros
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.casts.scanning import byte_at
from pelton.kernels.functions.scalar.casts.writing import write_word
from pelton.kernels.functions.scalar.json.documents import PUNCTUATION, copy_part, document, token_end
from pelton.kernels.functions.scalar.json.parts import KINDS, kind_of
from pelton.kernels.functions.scalar.json.scanning import (
    ARRAY,
    ARRAY_END,
    COLON,
    COMMA,
    OBJECT,
    OBJECT_END,
    QUOTE,
)
from pelton.kernels.functions.scalar.nested.common import ANY
from pelton.kernels.vectors.items import between
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BLOB, JSON

_NAMES = (*KINDS, "HUGEINT", "JSON")
_NULL, _DOUBLE, _ARRAY, _OBJECT, _HUGEINT, _JSON = map(_NAMES.index, ("NULL", "DOUBLE", *_NAMES[-4:]))
_NUMBERS = sum(1 << KINDS.index(name) for name in ("UBIGINT", "BIGINT", "DOUBLE"))
_LONGEST_NAME_BYTES = 12


class _Place(Record):
    """`kinds` has a bit for each kind of value seen. The elements' place has a key of no length."""

    kinds: int
    key: int
    key_length: int
    parent: int
    child: int
    sibling: int


_PLACE_BYTES = _Place.size


@macro(
    "json_structure", (ANY,), examples={"""json_structure('[{"a": 1}, {"a": 1.5}]')""": '[{"a":"DOUBLE"}]'}
)
def json_structure(value: Expr) -> Expr:
    """The types within, as `from_json` takes them. Elements that have no type in common are JSON."""
    return structure_of(document(value))


def structure_of(minified: Expr) -> Expr:
    names = Literal(b"".join(name.encode().ljust(I64.width, b"\0") for name in _NAMES), BLOB)
    return call(_structure, [minified, names], JSON)


@helper
def _most_places(json: Text) -> int:
    count = 1
    for position in range(len(json)):
        count += json.data[position] in (ARRAY, COLON)
    return count


@helper
def _structure_size(json: Text, names: Text) -> int:
    return len(json) + _most_places(json) * (_LONGEST_NAME_BYTES + _PLACE_BYTES)


@helper
def _child(places: _Place, count: int, parent: int, json: Text, key: int, length: int) -> tuple[int, int]:
    """Find or add a place's child with this key. Returns it, and the new number of places."""
    child, last = (places + parent).child, 0
    while child:
        place = places + child
        if place.key_length == length and not compare_bytes(json.data + place.key, json.data + key, length):
            return child, count
        child, last = place.sibling, child
    place = places + count
    place.kinds = place.child = place.sibling = 0
    place.key, place.key_length, place.parent = key, length, parent
    if last:
        (places + last).sibling = count
    else:
        (places + parent).child = count
    return count, count + 1


@helper
def _survey(places: _Place, json: Text) -> None:
    position = current = places.kinds = places.child = places.key_length = 0
    count = 1
    while position < len(json):
        byte, after, place = json.data[position], token_end(json, position), places + current
        if byte == QUOTE and byte_at(json, after) == COLON:
            current, count = _child(places, count, current, json, position, after - position)
        elif byte in (ARRAY, OBJECT) or byte not in PUNCTUATION:
            place.kinds |= 1 << kind_of(between(json, position, after))
            if byte == ARRAY:
                current, count = _child(places, count, current, json, 0, 0)
        elif (
            byte == ARRAY_END
            or (byte == COMMA and place.key_length)
            or (byte == OBJECT_END and json.data[position - 1] != OBJECT)
        ):
            current = place.parent
        position = after


@helper
def _common_kind(place: _Place) -> int:
    kinds = place.kinds & ~(1 << _NULL)
    if kinds & kinds - 1:
        return _JSON if kinds & ~_NUMBERS else _DOUBLE if kinds >> _DOUBLE & 1 else _HUGEINT
    return (
        _NULL if kinds == 0 else _JSON if kinds == 1 << _OBJECT and not place.child else trailing_zeros(kinds)
    )


@native(size=_structure_size)
def _structure(space: U8, json: Text, names: Text) -> Text:
    places = _Place(space + (len(json) + _most_places(json) * _LONGEST_NAME_BYTES))
    _survey(places, json)
    current = end = 0
    while True:
        place = places + current
        end = (
            copy_part(space, end, json, place.key, place.key + place.key_length + (place.key_length > 0))
            if current
            else end
        )
        kind = _common_kind(place)
        space[end], end = ARRAY if kind == _ARRAY else OBJECT if kind == _OBJECT else QUOTE, end + 1
        if kind in (_ARRAY, _OBJECT):
            current = place.child
            continue
        end = write_word(space, write_word(space, end, I64(names.data)[kind]), QUOTE)
        while current and not (places + current).sibling:
            end = write_word(space, end, OBJECT_END if (places + current).key_length else ARRAY_END)
            current = (places + current).parent
        if not current:
            return make_text(space, end)
        current, end = (places + current).sibling, write_word(space, end, COMMA)
