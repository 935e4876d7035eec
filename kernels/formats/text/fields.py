"""One column of CSV rows as texts, which point into the file's bytes unless they have escapes."""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I32, U8, Bools, Record, Text, Texts
from pelton.kernels.compiler.primitives import compare_bytes, make_text, unlikely
from pelton.kernels.formats.text.rows import Syntax
from pelton.kernels.functions.scalar.casts.scanning import SPACE, is_space


class Cells(Record):
    """How fields become texts. With `trims`, as for any type but text, one that is blank is NULL.

    A field in quotes that has unescaped ones within stays as it is, unless `forgives_strays`.
    Texts with escapes are written to `heap`. Without one, `heap_bytes` learns how large it must be.
    """

    column: int
    trims: int
    skips_space: int
    quoted_nulls: int
    forgives_strays: int
    empty_is_null: int
    null_texts: int
    null_count: int
    heap: int
    heap_bytes: int


@helper
def _unescaped(data: U8, start: int, end: int, syntax: Syntax, target: U8) -> int:
    length = 0
    while start < end:
        if start + 1 < end and _is_special(data[start + 1], syntax):
            start += (data[start] == syntax.escape) | (data[start] == data[start + 1])
        target[length] = data[start]
        length, start = length + 1, start + 1
    return length


@helper
def _is_special(byte: int, syntax: Syntax) -> bool:
    return (byte == syntax.quote) | (byte == syntax.escape)


@helper
def _has_stray(data: U8, start: int, end: int, syntax: Syntax) -> bool:
    while start < end:
        if data[start] == syntax.quote and (start + 1 == end or data[start + 1] != syntax.quote):
            return True
        start += 1 + _is_special(data[start], syntax)
    return False


@helper
def _within_quotes(data: U8, start: int, end: int, syntax: Syntax) -> tuple[int, int]:
    """The span inside a field's quotes, or the same span if the field isn't quoted from end to end."""
    first, last = start, end - 1
    while first < last and data[first] == SPACE:
        first += 1
    while first < last and data[last] == SPACE:
        last -= 1
    is_quoted = first < last and data[first] == syntax.quote and data[last] == syntax.quote
    return (first + 1, last) if is_quoted else (start, end)


@helper
def _is_among(text: Text, texts: Texts, count: int) -> bool:
    for index in range(count):
        if texts[index].head == text.head and compare_bytes(texts[index].data, text.data, len(text)) == 0:
            return True
    return False


@kernel
def field_texts(
    data: U8,
    syntax: Syntax,
    cells: Cells,
    ends: I32,
    row_ends: I32,
    chosen: I32,
    rows: int,
    texts: Texts,
    valid: Bools,
) -> int:
    """Make a text of one column's field in each chosen row. Returns how many are NULL."""
    column, quote, trims, nulls, used = cells.column, syntax.quote, cells.trims, 0, 0
    empty_is_null, null_count = cells.empty_is_null | trims, cells.null_count
    for row in range(rows):
        field = row_ends[chosen[row]] + column
        is_present = field < row_ends[chosen[row] + 1]
        start, end = (ends[field] + 1, ends[field + 1]) if is_present else (0, 0)
        content, may_be_null = data + start, True
        is_plain = (content[0] > SPACE) & (content[0] != quote) & (start < end) & (null_count == 0)
        if is_plain and (not trims or data[end - 1] > SPACE):
            texts[row], valid[row] = make_text(content, end - start), True
            continue
        if unlikely((content[0] == quote) | (content[0] == SPACE)) and start < end:
            first, last = _within_quotes(data, start, end, syntax)
            has_escapes = False
            for position in range(first, last if first > start else first):
                has_escapes |= _is_special(data[position], syntax)
            is_broken = has_escapes and not cells.forgives_strays and _has_stray(data, first, last, syntax)
            if first > start and not is_broken:
                may_be_null = cells.quoted_nulls != 0
                content, start, end = data + first, first, last
                if has_escapes and cells.heap:
                    content = U8(cells.heap) + used
                    end = start + _unescaped(data, first, last, syntax, content)
                used += (last - first) * has_escapes
            elif cells.skips_space and column > 0 and content[0] == SPACE:
                content, start = content + 1, start + 1
        length = end - start
        while trims and length > 0 and unlikely(is_space(content[length - 1])):
            length -= 1
        while trims and length > 0 and unlikely(is_space(content[0])):
            content, length = content + 1, length - 1
        text = make_text(content, length)
        is_null = (length == 0) & (empty_is_null != 0) & (may_be_null | (trims != 0)) | (not is_present)
        if null_count and may_be_null:
            is_null |= _is_among(text, Texts(cells.null_texts), null_count)
        texts[row], valid[row] = text, not is_null
        nulls += is_null
    cells.heap_bytes = used
    return nulls
