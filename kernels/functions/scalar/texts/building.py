"""Functions that build a new text from others."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import copy_bytes, make_text
from pelton.kernels.declarations.scalar import macro, native
from pelton.kernels.functions.scalar.constants import TOO_MANY
from pelton.kernels.functions.scalar.texts.scanning import NOT_FOUND, after_characters, count_characters, find
from pelton.kernels.values.joining import joined_bytes
from pelton.planner.errors import BinderException
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Coalesce, Expr, Literal
from pelton.planner.types import BIGINT, BLOB, INTEGER, VARCHAR

_EMPTY = Literal("", VARCHAR)
_PADDING = ((VARCHAR, INTEGER, VARCHAR), VARCHAR)
_NOTHING_TO_PAD_WITH = "Could not pad {0} to {1} characters with an empty text"


@macro("||", (Wildcard.ANY, Wildcard.ANY), examples={"'No. ' || 5": "No. 5"})
def concatenate(left: Expr, right: Expr) -> Expr:
    """One value after the other, as a text, or as a blob when both are."""
    _check_no_list(left, right)
    type = BLOB if left.type is right.type is BLOB else VARCHAR
    return joined_bytes([cast(left, type), cast(right, type)], type)


@macro("concat", (Wildcard.ANY,), examples={"concat('a', NULL, 1)": "a1"}, variadic=True)
def concat(*values: Expr) -> Expr:
    """The values that aren't NULL, one after another, as a text."""
    _check_no_list(*values)
    return joined_bytes([_or_empty(cast(value, VARCHAR)) for value in values], VARCHAR)


def _check_no_list(*values: Expr) -> None:
    if any(value.type.is_list for value in values):
        raise BinderException("A list can only be concatenated with other lists")


def _or_empty(text: Expr) -> Expr:
    return text if isinstance(text, Literal) and text.value is not None else Coalesce((text, _EMPTY))


@native()
def without_separator(text: Text, separator: Text) -> Text:
    start = min(len(separator), len(text))
    return make_text(text.data + start, len(text) - start)


@helper
def _replaced_size(text: Text, old: Text, new: Text) -> int:
    size, start = len(text), 0
    while 0 < len(old) < len(new):
        found = find(text.data, start, len(text), old.data, len(old))
        if found == NOT_FOUND:
            break
        size, start = size + len(new) - len(old), found + len(old)
    return size


@native(
    "replace",
    ((VARCHAR, VARCHAR, VARCHAR), VARCHAR),
    examples={"replace('banana', 'an', 'o')": "booa"},
    size=_replaced_size,
)
def replace(space: U8, text: Text, old: Text, new: Text) -> Text:
    """The text with each occurrence of the second replaced by the third."""
    start = end = 0
    while len(old) > 0:
        found = find(text.data, start, len(text), old.data, len(old))
        if found == NOT_FOUND:
            break
        copy_bytes(space + end, text.data + start, found - start)
        end += found - start
        copy_bytes(space + end, new.data, len(new))
        start, end = found + len(old), end + len(new)
    if start == 0:
        return text
    copy_bytes(space + end, text.data + start, len(text) - start)
    return make_text(space, end + len(text) - start)


@helper
def repeated_size(text: Text, count: int) -> int:
    return len(text) * min(max(count, 0), TOO_MANY)


@native(
    "repeat",
    *[((type, BIGINT), type) for type in (VARCHAR, BLOB)],
    examples={"repeat('ab', 3)": "ababab"},
    size=repeated_size,
    fails="{0} repeated {1} times is too long",
)
def repeat(space: U8, text: Text, count: int) -> tuple[Text, bool]:
    """The text or blob, that many times over."""
    size = repeated_size(text, count)
    fill_with(space, size, text)
    return make_text(space, size), True


@helper
def fill_with(space: U8, size: int, pattern: Text) -> None:
    """`size` bytes of `pattern` over and over. Each copy doubles what is there."""
    done = min(len(pattern), size)
    copy_bytes(space, pattern.data, done)
    while 0 < done < size:
        copy_bytes(space + done, space, min(done, size - done))
        done *= 2


@helper
def _padding(text: Text, width: int, filler: Text) -> tuple[int, int, bool]:
    """The bytes of `text` to keep, the bytes to add, and whether `filler` can supply them."""
    missing = width - count_characters(text.data, len(text))
    if missing <= 0:
        return after_characters(text, 0, width), 0, True
    period = count_characters(filler.data, len(filler))
    if period == 0:
        return 0, 0, False
    return len(text), missing // period * len(filler) + after_characters(filler, 0, missing % period), True


@helper
def _padded_size(text: Text, width: int, filler: Text) -> int:
    kept, added, _ = _padding(text, width, filler)
    return kept + added


@native(
    "lpad", _PADDING, examples={"lpad('7', 3, '0')": "007"}, size=_padded_size, fails=_NOTHING_TO_PAD_WITH
)
def pad_left(space: U8, text: Text, width: int, filler: Text) -> tuple[Text, bool]:
    """The text cut to a number of characters, or filled up to it on the left."""
    kept, added, ok = _padding(text, width, filler)
    fill_with(space, added, filler)
    copy_bytes(space + added, text.data, kept)
    return make_text(space, kept + added), ok


@native(
    "rpad", _PADDING, examples={"rpad('ż', 4, 'ół')": "żółó"}, size=_padded_size, fails=_NOTHING_TO_PAD_WITH
)
def pad_right(space: U8, text: Text, width: int, filler: Text) -> tuple[Text, bool]:
    """The text cut to a number of characters, or filled up to it on the right."""
    kept, added, ok = _padding(text, width, filler)
    copy_bytes(space, text.data, kept)
    fill_with(space + kept, added, filler)
    return make_text(space, kept + added), ok
