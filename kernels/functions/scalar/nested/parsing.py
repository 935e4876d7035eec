"""Texts as nested values: split at their outermost commas, and each part then cast."""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import U8, U32, Bools, Text, Texts
from pelton.kernels.compiler.primitives import make_text, shift_right
from pelton.kernels.declarations.scalar import Space, call, native
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.functions.scalar.casts.scanning import after_spaces, is_space
from pelton.kernels.functions.scalar.nested.common import number
from pelton.kernels.functions.scalar.nested.formatting import APOSTROPHE, BACKSLASH, QUOTE, spells_null
from pelton.kernels.functions.scalar.nested.maps import checked, map_extract_value, map_keys
from pelton.kernels.functions.scalar.nested.parts import list_extract
from pelton.kernels.functions.scalar.nested.searching import has_all
from pelton.kernels.values.nested import guards
from pelton.kernels.values.nested.building import fields, length, packed, packed_like, retyped
from pelton.kernels.values.nested.mapping import Element, transformed
from pelton.kernels.values.nested.pieces import add_piece, pieces_of
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.items import between
from pelton.kernels.vectors.vector import AnyVector, Vector
from pelton.planner.logical.expressions import Case, Cast, Compare, Comparison, Expr, Literal
from pelton.planner.types import BOOLEAN, VARCHAR, Family, SqlType
from pelton.planner.types.nested_types import element_of, list_of, map_of

_COLON, _COMMA, _ROUND, _SQUARE, _CURLY, _ROUND_END, _SQUARE_END, _CURLY_END = b":,([{)]}"
_TEXTS, _PAIRS = list_of(VARCHAR), map_of(VARCHAR, VARCHAR)


def from_text(text: Expr, target: SqlType, *, lenient: bool) -> Expr:
    def split(marks: str) -> Expr:
        """Split the text into parts. `marks` are the brackets, and then what divides a key from its value."""
        opener, closer, divider = map(number, marks.ljust(3, "\0").encode())
        type = _PAIRS if marks[2:] else _TEXTS
        return vector_call(_split, [text, opener, closer, divider], type, strict=True, lenient=lenient)

    def converted(part: Expr, type: SqlType) -> Expr:
        return Cast(call(_unless_null if type.is_nested else _unquoted, [part], VARCHAR), type, lenient)

    def entries(pairs: Expr, type: SqlType) -> Expr:
        def entry(each: Element) -> Expr:
            return packed(list(map(converted, fields(each.value), type.children)), element_of(type))

        return retyped(transformed(pairs, entry), type)

    if target.family is Family.MAP:
        return checked(entries(split("{}="), target), lenient=lenient)
    if target.is_list:
        element = element_of(target)
        values = transformed(split("[]"), lambda each: converted(each.value, element))
        return Cast(values, target, lenient)

    def struct(source: Expr, parts: list[Expr]) -> Expr:
        return packed_like(source, list(map(converted, parts, target.children)), target)

    listed, count = split("()"), len(target.children)
    fits = Compare(Comparison.LESS_OR_EQUAL, length(listed), number(count))
    listed = guards.known_fields(listed, fits, lenient=lenient)
    by_position = struct(listed, [list_extract(listed, number(at + 1)) for at in range(count)])
    if target.labels is None:
        return by_position
    labels = [Literal(label, VARCHAR) for label in target.labels]
    named = checked(retyped(transformed(split("{}:"), _with_plain_key), _PAIRS), lenient=lenient)
    named = guards.known_fields(named, has_all(packed(labels, _TEXTS), map_keys(named)), lenient=lenient)
    by_name = struct(named, [map_extract_value(named, label) for label in labels])
    return Case(((call(_is_tuple, [text], BOOLEAN), by_position),), by_name)


def _with_plain_key(entry: Element) -> Expr:
    key, value = fields(entry.value)
    return packed([call(_field_name, [key], VARCHAR), value], entry.value.type)


@native()
def _is_tuple(text: Text) -> bool:
    start = after_spaces(text, 0)
    return start < len(text) and text.data[start] == _ROUND


@helper
def _nesting_after(nesting: int, byte: int) -> int:
    """The brackets that are open, two bits to each, with the innermost lowest."""
    opened = (byte == _ROUND) + 2 * (byte == _SQUARE) + 3 * (byte == _CURLY)
    closed = (byte == _ROUND_END) + 2 * (byte == _SQUARE_END) + 3 * (byte == _CURLY_END)
    if closed and nesting & 3 == closed:
        return shift_right(nesting, 2)
    return nesting << 2 | opened if opened else nesting


@helper
def _is_escape(text: Text, position: int, quote: int) -> bool:
    """Whether an escape starts at `position`. Outside quotes, a backslash escapes only a quote."""
    is_backslash = text.data[position] == BACKSLASH and position + 1 < len(text)
    return is_backslash and (quote != 0 or text.data[position + 1] in (APOSTROPHE, QUOTE))


@helper
def _part_end(text: Text, position: int, stop: int, other_stop: int) -> int:
    """Where either stop next stands outside quotes and brackets, or else the text's end. In a field's name,
    which a colon ends, brackets are ordinary characters."""
    quote, nesting = 0, 0
    while position < len(text):
        byte = text.data[position]
        if _is_escape(text, position, quote):
            position += 1
        elif quote:
            quote = 0 if byte == quote else quote
        elif byte in (APOSTROPHE, QUOTE):
            quote = byte
        elif nesting == 0 and byte in (stop, other_stop):
            break
        elif stop != _COLON:
            nesting = _nesting_after(nesting, byte)
        position += 1
    return position


@helper
def _trimmed(text: Text, start: int, end: int) -> Text:
    while end > start and is_space(text.data[end - 1]):
        end -= 1
    return between(text, after_spaces(text, start), end)


@on_vectors(fails="Could not convert {0} to a list, struct or map")
def _split(invocation: Invocation, texts: Vector, *marks: AnyVector) -> AnyVector:
    ok = allocate(texts.rows)
    parts = pieces_of(texts, invocation.call.type, _split_texts, *map(invocation.constant, (1, 2, 3)), ok)
    return invocation.checked(parts, ok)


@kernel
def _split_texts(
    texts: Texts,
    valid: Bools,
    rows: int,
    offsets: U32,
    pieces: Texts,
    room: int,
    opener: int,
    closer: int,
    divider: int,
    ok: Bools,
) -> int:
    count = offsets[0] = 0
    for row in range(rows):
        ok[row] = True
        if valid[row]:
            count, ok[row] = _add_parts(texts[row], opener, closer, divider, pieces, room, count)
        offsets[row + 1] = count >> (divider != 0)
    return count


@helper
def _add_parts(
    text: Text, opener: int, closer: int, divider: int, pieces: Texts, room: int, count: int
) -> tuple[int, bool]:
    """The parts between the brackets as they are written: texts, or pairs of them if there is a `divider`."""
    position, first = after_spaces(text, 0), count
    ok = position < len(text) and text.data[position] == opener
    while ok and text.data[position] != closer:
        start = after_spaces(text, position + 1)
        # Only a tuple may end in a comma.
        if start < len(text) and text.data[start] == closer and (count == first or opener == _ROUND):
            position = start
            break
        if divider:
            position = _part_end(text, start, divider, divider)
            count, start = add_piece(pieces, room, count, _trimmed(text, start, position)), position + 1
        position = _part_end(text, start, _COMMA, closer)
        ok = position < len(text)
        count = add_piece(pieces, room, count, _trimmed(text, start, position if ok else start))
    return count, ok and after_spaces(text, position + 1) == len(text)


@native(partial=True)
def _unless_null(part: Text) -> tuple[Text, bool]:
    return part, not spells_null(part)


@native(size=Space(per_byte=1), partial=True)
def _unquoted(space: U8, part: Text) -> tuple[Text, bool]:
    return _without_quotes(space, part, True), not spells_null(part)


@native(size=Space(per_byte=1), partial=True)
def _field_name(space: U8, part: Text) -> tuple[Text, bool]:
    return _without_quotes(space, part, False), not spells_null(part)


@helper
def _without_quotes(space: U8, part: Text, nests: bool) -> Text:
    """Remove a part's quotes and escapes. If it `nests`, those within brackets stay."""
    position, end, quote, nesting = 0, 0, 0, 0
    while position < len(part):
        byte = part.data[position]
        if nesting == 0 and byte in (APOSTROPHE, QUOTE) and quote in (0, byte):
            quote = byte - quote
        else:
            if nesting == 0 and _is_escape(part, position, quote):
                position += 1
            elif nests and not quote:
                nesting = _nesting_after(nesting, byte)
            space[end] = part.data[position]
            end += 1
        position += 1
    return make_text(space, end)
