"""The values within JSON, each with where it lies, as `json_each` and `json_tree` list them."""

from functools import cache

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, MAX_TEXT_BYTES, U8, U32, Bools, Record, Texts
from pelton.kernels.compiler.primitives import copy_bytes, empty_text, make_text
from pelton.kernels.declarations.vector import Invocation, on_vectors, unlisted, vector_call
from pelton.kernels.functions.scalar.casts.scanning import BACKSLASH, POINT, is_digit
from pelton.kernels.functions.scalar.casts.writing import LOWER_A, write_digits
from pelton.kernels.functions.scalar.json.documents import document
from pelton.kernels.functions.scalar.json.following import child_at, count_children
from pelton.kernels.functions.scalar.json.paths import packed_path, step_at
from pelton.kernels.functions.scalar.json.scanning import ARRAY, ARRAY_END, OBJECT, QUOTE, next_bytes
from pelton.kernels.functions.scalar.json.tape import NO_VALUE, after_node, key_of, opener_of, parsed
from pelton.kernels.vectors.buffers import allocate, zeroed
from pelton.kernels.vectors.nested import ListVector, StructVector
from pelton.kernels.vectors.spans import Spans, offsets_for
from pelton.kernels.vectors.vector import AnyVector, LazyVector, Vector
from pelton.planner.errors import InvalidDataError
from pelton.planner.logical.expressions import Expr
from pelton.planner.logical.nested import JSON_NODES
from pelton.planner.types import BIGINT, JSON, UBIGINT, VARCHAR
from pelton.planner.types.nested_types import list_of, struct_of

_FIELDS = {
    "value": JSON,
    "quoted_key": JSON,
    "place": BIGINT,
    "id": UBIGINT,
    "parent": UBIGINT,
    "fullkey": VARCHAR,
    "path": VARCHAR,
}
_NODE = struct_of(_FIELDS, _FIELDS.values())
_UNDERSCORE = ord("_")
_MOST_INDEX_BYTES, _DIGITS_OVERRUN = 12, 8


class _Entry(Record):
    """A listed value. `above` is its container's entry, or -1 if that isn't listed.

    Where the path has led to the value itself, it is no step from there, and `place` is -1.
    """

    above: int
    place: int
    is_member: int
    id: int
    room: int


def _nodes_of(json: Expr, path: Expr, is_deep: Expr) -> Expr:
    arguments = [document(json), packed_path(path), path, is_deep]
    return vector_call(_nodes, arguments, list_of(_NODE), strict=True)


unlisted(JSON_NODES, _nodes_of)


@on_vectors()
def _nodes(invocation: Invocation, json: AnyVector, steps: Vector, paths: Vector, _: AnyVector) -> AnyVector:
    values, rows, is_deep = parsed(json), invocation.rows, invocation.constant(3)
    tape, tops, offsets = values.tape, allocate(U32.width * rows), offsets_for(rows)
    count = _find(tape, values.nodes, steps.data, steps.validity(), rows, is_deep, tops, offsets)
    count = Spans.counted(offsets, rows, count).items
    nodes, entries, ids = (
        allocate(U32.width * count),
        allocate(_Entry.size * count),
        allocate(I64.width * count),
    )
    _list(tape, values.nodes, tops, offsets, rows, is_deep, nodes, entries)
    keys, places, parents = (
        Vector(type, count, allocate(type.width * count), zeroed(count), values)
        for type in (JSON, BIGINT, UBIGINT)
    )
    _describe(
        tape,
        nodes,
        entries,
        count,
        ids,
        keys.data,
        keys.valid,
        places.data,
        places.valid,
        parents.data,
        parents.valid,
    )

    @cache
    def spelt_paths() -> list[Vector]:
        size = _measure(tape, nodes, entries, offsets, paths.data, rows)
        if size > MAX_TEXT_BYTES:
            raise InvalidDataError(f"The paths of a batch of JSON take {size} bytes, which is too many")
        space, full, above = (
            allocate(size + _DIGITS_OVERRUN),
            *(allocate(VARCHAR.width * count) for _ in "12"),
        )
        _spell(tape, nodes, entries, offsets, paths.data, rows, space, full, above)
        return [Vector(VARCHAR, count, texts, 0, (space, paths, values)) for texts in (full, above)]

    fields: list[AnyVector] = [LazyVector(values.at(nodes, count).values), keys, places]
    fields += [Vector(UBIGINT, count, ids), parents]
    fields += [LazyVector(lambda: spelt_paths()[0]), LazyVector(lambda: spelt_paths()[1])]
    return ListVector.of_offsets(
        invocation.call.type, rows, offsets, count, StructVector(_NODE, count, fields)
    )


@helper
def _is_container(tape: I64, node: int) -> bool:
    return opener_of(tape, node) in (ARRAY, OBJECT)


@kernel
def _find(
    tape: I64, roots: U32, paths: Texts, has_path: Bools, rows: int, is_deep: int, tops: U32, offsets: U32
) -> int:
    """Follow each row's path, and count the values to be listed from there."""
    count = offsets[0] = 0
    for row in range(rows):
        top, start = roots[row] * has_path[row], 0
        while top != NO_VALUE and start < len(paths[row]):
            place, is_keyed, key, start = step_at(paths[row], start)
            top = child_at(tape, top, place, is_keyed, key)
        if top != NO_VALUE:
            count += (
                after_node(tape, top) - top
                if is_deep or not _is_container(tape, top)
                else count_children(tape, top)
            )
        tops[row], offsets[row + 1] = top, count
    return count


@helper
def _keys_among(tape: I64, first: int, end: int, last: int) -> int:
    """How many keys the objects from `first` up to `end` have, in their members up to the node `last`."""
    count = 0
    for node in range(first, end):
        child = node + 1
        while opener_of(tape, node) == OBJECT and child < after_node(tape, node) and child <= last:
            count, child = count + 1, after_node(tape, child)
    return count


@kernel
def _list(
    tape: I64, roots: U32, tops: U32, offsets: U32, rows: int, is_deep: int, nodes: U32, entries: _Entry
) -> None:
    """List the values in the order of the text. As in DuckDB, an id counts the keys before it too."""
    for row in range(rows):
        root, top, first, end = roots[row], tops[row], offsets[row], offsets[row + 1]
        if first == end:
            continue
        id = top - root + _keys_among(tape, root, top, top)
        if is_deep or not _is_container(tape, top):
            _list_all(tape, top, id, first, nodes, entries)
            continue
        child, is_member = top + 1, int(opener_of(tape, top) == OBJECT)
        for at in range(first, end):
            entry, after = entries + at, after_node(tape, child)
            nodes[at], entry.above, entry.place = child, -1, at - first
            entry.is_member, entry.id = is_member, id + 1 + is_member
            id, child = id + is_member + after - child + _keys_among(tape, child, after, after), after


@helper
def _list_all(tape: I64, top: int, top_id: int, first: int, nodes: U32, entries: _Entry) -> None:
    own, id = entries + first, top_id - 1
    own.above, own.place, own.is_member = -1, -1, 0
    for node in range(top, after_node(tape, top)):
        at = first + node - top
        entry, child, place = entries + at, node + 1, 0
        id += 1 + entry.is_member
        nodes[at], entry.id = node, id
        while child < after_node(tape, node):
            inner = entry + (child - node)
            inner.above, inner.place, inner.is_member = at, place, int(opener_of(tape, node) == OBJECT)
            child, place = after_node(tape, child), place + 1


@kernel
def _describe(
    tape: I64,
    nodes: U32,
    entries: _Entry,
    count: int,
    ids: I64,
    keys: Texts,
    has_key: Bools,
    places: I64,
    has_place: Bools,
    parents: I64,
    has_parent: Bools,
) -> None:
    for at in range(count):
        entry = entries + at
        ids[at], places[at], has_place[at] = entry.id, entry.place, entry.place >= 0
        parents[at], has_parent[at] = (entries + max(entry.above, 0)).id, entry.above >= 0
        keys[at], has_key[at] = empty_text(), entry.is_member != 0
        if entry.is_member:
            start, length = key_of(tape, nodes[at])
            keys[at] = make_text(start + -1, length + 2)


@kernel
def _measure(tape: I64, nodes: U32, entries: _Entry, offsets: U32, paths: Texts, rows: int) -> int:
    """Bound the bytes of all the full paths."""
    size = 0
    for row in range(rows):
        for at in range(offsets[row], offsets[row + 1]):
            entry = entries + at
            entry.room = (entries + entry.above).room if entry.above >= 0 else len(paths[row])
            entry.room += key_of(tape, nodes[at])[1] + 3 if entry.is_member else _MOST_INDEX_BYTES
            size += entry.room
    return size


@kernel
def _spell(
    tape: I64,
    nodes: U32,
    entries: _Entry,
    offsets: U32,
    paths: Texts,
    rows: int,
    space: U8,
    full: Texts,
    above: Texts,
) -> None:
    start = 0
    for row in range(rows):
        for at in range(offsets[row], offsets[row + 1]):
            entry = entries + at
            above[at] = full[entry.above] if entry.above >= 0 else paths[row]
            end = start + len(above[at])
            copy_bytes(space + start, above[at].data, len(above[at]))
            if entry.is_member:
                end = _write_key(space, end, tape, nodes[at])
            elif entry.place >= 0:
                space[end] = ARRAY
                end = write_digits(space, end + 1, entry.place, 1) + 1
                space[end - 1] = ARRAY_END
            full[at], start = make_text(space + start, end - start), end


@helper
def _write_key(space: U8, start: int, tape: I64, node: int) -> int:
    """Write a step to a member. The key is quoted unless it is a letter and then letters, digits or `_`."""
    data, length = key_of(tape, node)
    is_plain = length > 0
    for at in range(length):
        is_letter = 0 <= (data[at] | 32) - LOWER_A < 26
        is_plain &= is_letter or (at > 0 and (is_digit(data[at]) or data[at] == _UNDERSCORE))
    space[start], space[start + 1] = POINT, QUOTE
    key, position, end = make_text(data, length), 0, start + 2 - int(is_plain)
    while position < length:
        byte, _, position = next_bytes(key, position)  # Minified, it escapes only single bytes.
        space[end] = BACKSLASH
        end += byte in (QUOTE, BACKSLASH)
        space[end], end = byte, end + 1
    space[end] = QUOTE
    return end + 1 - int(is_plain)
