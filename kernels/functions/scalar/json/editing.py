"""Setting and removing the value at a path of a JSON document."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import make_text
from pelton.kernels.declarations.scalar import Space, call, macro, native
from pelton.kernels.functions.scalar.casts.scanning import END
from pelton.kernels.functions.scalar.json.documents import copy_part, document
from pelton.kernels.functions.scalar.json.paths import AFTER_LAST, packed_path, step_at
from pelton.kernels.functions.scalar.json.scanning import (
    ARRAY,
    COLON,
    COMMA,
    OBJECT,
    TO_CLOSER,
    is_key,
    member_value,
    next_child,
    string_end,
    value_end,
)
from pelton.kernels.functions.scalar.json.spelling import quote
from pelton.kernels.functions.scalar.nested.common import ANY
from pelton.planner.logical.expressions import FALSE, TRUE, Expr
from pelton.planner.types import JSON, VARCHAR

_EDIT = (ANY, VARCHAR, ANY)
# A control character in a key takes this many to escape.
_MOST_BYTES_PER_PATH_BYTE = 6


@macro("json_set", _EDIT, examples={"json_set('{}', '$.a.b', '1')": '{"a":{"b":1}}'})
def json_set(json: Expr, path: Expr, value: Expr) -> Expr:
    """The document with a JSON value at a path. Missing objects and arrays on the way are made."""
    return _edited(json, path, value, adds=TRUE, replaces=TRUE)


@macro("json_insert", _EDIT, examples={"json_insert('[1]', '$[#]', '2')": "[1,2]"})
def json_insert(json: Expr, path: Expr, value: Expr) -> Expr:
    """`json_set`, if nothing is at the path."""
    return _edited(json, path, value, adds=TRUE, replaces=FALSE)


@macro("json_replace", _EDIT, examples={"json_replace('[1]', '$[0]', '2')": "[2]"})
def json_replace(json: Expr, path: Expr, value: Expr) -> Expr:
    """`json_set`, if something is at the path."""
    return _edited(json, path, value, adds=FALSE, replaces=TRUE)


@macro("json_remove", (ANY, VARCHAR), examples={"json_remove('[1, 2]', '$[0]')": "[2]"})
def json_remove(json: Expr, path: Expr) -> Expr:
    """The document without the value at a path."""
    return call(_removed, [document(json), packed_path(path)], JSON)


def _edited(json: Expr, path: Expr, value: Expr, *, adds: Expr, replaces: Expr) -> Expr:
    return call(_edit, [document(json), packed_path(path), document(value), adds, replaces], JSON)


@helper
def _next_member(json: Text, key: int) -> int:
    return next_child(json, value_end(json, member_value(json, key)))


@helper
def _count_elements(json: Text, start: int) -> int:
    count, child = 0, next_child(json, start + 1)
    while child != END:
        count, child = count + 1, next_child(json, value_end(json, child))
    return count


@helper
def _descend(json: Text, steps: Text) -> tuple[int, int, int]:
    """Where the deepest member or element on the path starts, and its value, and the first step left over."""
    entry = value = step = 0
    while step < len(steps):
        place, has_key, key, after = step_at(steps, step)
        child, is_member = next_child(json, value + 1), has_key and json.data[value] == OBJECT
        if is_member:
            while child != END and not is_key(
                json.data + (child + 1), string_end(json, child) - child - 2, key
            ):
                child = _next_member(json, child)
        elif json.data[value] == ARRAY:
            place += _count_elements(json, value) if place < 0 else 0
            while child != END and place != 0:
                child, place = next_child(json, value_end(json, child)), place - 1
        else:
            break
        if child == END:
            break
        entry, value, step = child, member_value(json, child) if is_member else child, after
    return entry, value, step


@native(size=Space(per_byte=1), partial=True)
def _removed(space: U8, json: Text, steps: Text) -> tuple[Text, bool]:
    entry, value, step = _descend(json, steps)
    if step < len(steps) or entry == 0:
        return json, step < len(steps)
    after = value_end(json, value)
    entry -= json.data[after] != COMMA and json.data[entry - 1] == COMMA
    after += json.data[after] == COMMA
    return make_text(
        space, copy_part(space, copy_part(space, 0, json, 0, entry), json, after, len(json))
    ), True


@helper
def _edit_size(json: Text, steps: Text, value: Text, adds: bool, replaces: bool) -> int:
    return len(json) + len(value) + _MOST_BYTES_PER_PATH_BYTE * len(steps) + 16


@native(size=_edit_size)
def _edit(space: U8, json: Text, steps: Text, value: Text, adds: bool, replaces: bool) -> Text:
    _, start, step = _descend(json, steps)
    after = value_end(json, start)
    if not (adds if step < len(steps) else replaces):
        return json
    if step == len(steps):
        end = copy_part(space, copy_part(space, 0, json, 0, start), value, 0, len(value))
        return make_text(space, copy_part(space, end, json, after, len(json)))
    end, opener = copy_part(space, 0, json, 0, after - 1), json.data[start]
    space[end], end = COMMA, end + (after - start > 2)
    length = _count_elements(json, start) if opener == ARRAY else 0
    end = _add(space, end, steps, step, opener, length, value)
    return json if end == END else make_text(space, copy_part(space, end, json, after - 1, len(json)))


@helper
def _add(space: U8, end: int, steps: Text, first: int, opener: int, length: int, value: Text) -> int:
    """Write a value within the containers that the steps need, or return END. Arrays only append."""
    step, closers, count = first, space + (end + _MOST_BYTES_PER_PATH_BYTE * len(steps) + len(value)), 0
    while step < len(steps):
        place, has_key, key, after = step_at(steps, step)
        if step != first:
            opener, length = OBJECT if has_key else ARRAY, 0
            space[end], closers[-count], end, count = opener, opener + TO_CLOSER, end + 1, count + 1
        if opener == OBJECT and has_key:
            end += len(quote(space + end, key))
            space[end], end = COLON, end + 1
        elif opener != ARRAY or place not in (length, AFTER_LAST):
            return END
        step = after
    end = copy_part(space, end, value, 0, len(value))
    for index in range(count):
        space[end + index] = closers[index + 1 - count]
    return end + count
