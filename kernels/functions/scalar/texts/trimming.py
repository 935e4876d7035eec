"""Removing characters from the ends of a text."""

from pelton.kernels.compiler.memory import Text
from pelton.kernels.compiler.primitives import make_text
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.texts.scanning import (
    NOT_FOUND,
    after_characters,
    continues_character,
    find,
)
from pelton.planner.logical.expressions import FALSE, TRUE, Expr, Literal
from pelton.planner.types import VARCHAR

# Unicode's space separators, which don't include tabs and line breaks.
_SPACES = Literal(
    "".join(map(chr, (0x20, 0xA0, 0x1680, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000))), VARCHAR
)
_OVERLOADS = (VARCHAR,), (VARCHAR, VARCHAR)


@macro("trim", *_OVERLOADS, examples={"trim('  a b ')": "a b", "trim('xéaxbx', 'éx')": "axb"})
def trim(text: Expr, unwanted: Expr = _SPACES) -> Expr:
    """The text without spaces, or any of the given characters, at either end."""
    return call(_trimmed, [text, unwanted, TRUE, TRUE], VARCHAR)


@macro("ltrim", *_OVERLOADS, examples={"ltrim('0070', '0')": "70"})
def trim_left(text: Expr, unwanted: Expr = _SPACES) -> Expr:
    """The text without spaces, or any of the given characters, at its start."""
    return call(_trimmed, [text, unwanted, TRUE, FALSE], VARCHAR)


@macro("rtrim", *_OVERLOADS, examples={"rtrim(' a  ')": " a"})
def trim_right(text: Expr, unwanted: Expr = _SPACES) -> Expr:
    """The text without spaces, or any of the given characters, at its end."""
    return call(_trimmed, [text, unwanted, FALSE, TRUE], VARCHAR)


@native()
def _trimmed(text: Text, unwanted: Text, at_start: bool, at_end: bool) -> Text:
    start, end = 0, len(text)
    while at_start and start < end:
        following = after_characters(text, start, 1)
        if find(unwanted.data, 0, len(unwanted), text.data + start, following - start) == NOT_FOUND:
            break
        start = following
    while at_end and start < end:
        last = end - 1
        while last > start and continues_character(text.data[last]):
            last -= 1
        if find(unwanted.data, 0, len(unwanted), text.data + last, end - last) == NOT_FOUND:
            break
        end = last
    return make_text(text.data + start, end - start)
