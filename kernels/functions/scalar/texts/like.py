"""LIKE. A constant pattern without `_` is split while binding, and any other is matched as it stands."""

import re
import struct

from pelton.kernels.compiler.memory import I32, Text
from pelton.kernels.compiler.primitives import compare_bytes
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.texts.characters import lower, lower_constant
from pelton.kernels.functions.scalar.texts.scanning import NOT_FOUND, after_characters, find
from pelton.planner.errors import BinderException
from pelton.planner.logical.expressions import Compare, Comparison, Expr, Literal, Not, written_as
from pelton.planner.types import BLOB, BOOLEAN, VARCHAR

_ANY_RUN, _ANY_ONE = b"%_"
_NO_ESCAPE = -1
_DANGLING_ESCAPE = "The LIKE pattern {0} must not end with its escape character"


@macro("~~", (VARCHAR, VARCHAR), examples={"'pelton' LIKE 'p%t%n'": True, "'søt' LIKE 's_t'": True})
def like(text: Expr, pattern: Expr) -> Expr:
    """`text LIKE pattern`, in which `%` stands for any characters and `_` for any one."""
    return like_escape(text, pattern, Literal("", VARCHAR))


@macro("like_escape", (VARCHAR,) * 3, examples={"'5%' LIKE '_!%' ESCAPE '!'": True}, constants=(2,))
def like_escape(text: Expr, pattern: Expr, escape: Literal) -> Expr:
    """`text LIKE pattern ESCAPE escape`: the character after `escape` stands for itself."""
    if not isinstance(escape.value, str):
        return Literal(None, BOOLEAN)
    if len(escape.value.encode()) > 1:
        raise BinderException(f"A LIKE escape must be empty or one ASCII character, not {escape.value!r}")
    test = _test(text, pattern, escape.value)
    if escape.value:
        return written_as(test, "like_escape", [text, pattern, escape])
    return written_as(test, "~~", [text, pattern])


@macro("~~*", (VARCHAR, VARCHAR), examples={"'ÉCOLE' ILIKE 'éc%'": True})
def ilike(text: Expr, pattern: Expr) -> Expr:
    """`text ILIKE pattern`: LIKE, whatever the case of the letters."""
    return like(_lowered(text), _lowered(pattern))


@macro("ilike_escape", (VARCHAR,) * 3, examples={"'A_' ILIKE 'a!_' ESCAPE '!'": True}, constants=(2,))
def ilike_escape(text: Expr, pattern: Expr, escape: Literal) -> Expr:
    """`text ILIKE pattern ESCAPE escape`."""
    return like_escape(_lowered(text), _lowered(pattern), _lowered_constant(escape))


@macro("not_like_escape", (VARCHAR,) * 3, examples={"'5' NOT LIKE '!%' ESCAPE '!'": True}, constants=(2,))
def not_like_escape(text: Expr, pattern: Expr, escape: Literal) -> Expr:
    """`text NOT LIKE pattern ESCAPE escape`."""
    return Not(like_escape(text, pattern, escape))


@macro("not_ilike_escape", (VARCHAR,) * 3, examples={"'A' NOT ILIKE 'a' ESCAPE '!'": False}, constants=(2,))
def not_ilike_escape(text: Expr, pattern: Expr, escape: Literal) -> Expr:
    """`text NOT ILIKE pattern ESCAPE escape`."""
    return Not(ilike_escape(text, pattern, escape))


def _test(text: Expr, pattern: Expr, escape: str) -> Expr:
    if isinstance(pattern, Literal) and isinstance(pattern.value, str):
        segments = _segments(pattern.value, escape)
        if segments and len(segments) == 1:
            return Compare(Comparison.EQUAL, text, Literal(segments[0], VARCHAR))
        if segments:
            return call(_has_segments, [text, Literal(_packed(segments), BLOB)], BOOLEAN)
        if not escape and (longest := max(re.split("[%_]", pattern.value), key=len)):
            return call(_matches_if_holding, [text, pattern, Literal(longest, VARCHAR)], BOOLEAN)
    byte = integer(ord(escape) if escape else _NO_ESCAPE)
    if escape:
        pattern = call(_complete_pattern, [pattern, byte, text], VARCHAR)
    return call(_matches, [text, pattern, byte], BOOLEAN)


def _lowered(text: Expr) -> Expr:
    return _lowered_constant(text) if isinstance(text, Literal) else lower(text)


def _lowered_constant(text: Literal) -> Literal:
    return Literal(lower_constant(text.value), VARCHAR) if isinstance(text.value, str) else text


def _segments(pattern: str, escape: str) -> list[str] | None:
    """The plain texts between the `%`s, or None when the pattern needs the general matcher."""
    segments, characters = [""], iter(pattern)
    for character in characters:
        if character == escape:
            if (escaped := next(characters, None)) is None:
                return None
            segments[-1] += escaped
        elif character == "_":
            return None
        elif character == "%":
            segments.append("")
        else:
            segments[-1] += character
    return segments


def _packed(segments: list[str]) -> bytes:
    """Pack segments: their count and sizes in 32-bit words, then their bytes. Prefix and suffix lead."""
    prefix, *middle, suffix = [segment.encode() for segment in segments]
    parts = [prefix, suffix, *filter(None, middle)]
    return struct.pack(f"<{len(parts) + 1}i", len(parts), *map(len, parts)) + b"".join(parts)


@native()
def _has_segments(text: Text, packed: Text) -> bool:
    count, sizes = I32(packed.data)[0], I32(packed.data) + 1
    segment = packed.data + 4 * (count + 1)
    start, end = sizes[0], len(text) - sizes[1]
    if start > end:
        return False
    if start > 0 and (text.data[0] != segment[0] or compare_bytes(text.data, segment, start) != 0):
        return False
    if sizes[1] > 0 and (
        text.data[end] != segment[start] or compare_bytes(text.data + end, segment + start, sizes[1]) != 0
    ):
        return False
    segment += start + sizes[1]
    for index in range(2, count):
        found = find(text.data, start, end, segment, sizes[index])
        if found == NOT_FOUND:
            return False
        start = found + sizes[index]
        segment += sizes[index]
    return True


@native(fails=_DANGLING_ESCAPE)
def _complete_pattern(pattern: Text, escape: int, text: Text) -> tuple[Text, bool]:
    """Check that a pattern doesn't end in its escape. It takes the text so that a NULL one fails nothing."""
    position = 0
    while position < len(pattern):
        position += 1 + (pattern.data[position] == escape)
    return pattern, position == len(pattern)


@native()
def _matches(text: Text, pattern: Text, escape: int) -> bool:
    """Match any LIKE pattern. Only the latest `%` ever takes more, so one place to retry from is enough."""
    position = step = retry_position = 0
    retry_step = NOT_FOUND
    while position < len(text):
        if step < len(pattern):
            wanted = pattern.data[step]
            step += 1
            if wanted == escape and step < len(pattern):
                wanted = pattern.data[step]
                step += 1
            elif wanted == _ANY_RUN:
                if step == len(pattern):
                    return True
                retry_position, retry_step = position, step
                continue
            elif wanted == _ANY_ONE:
                position = after_characters(text, position, 1)
                continue
            if text.data[position] == wanted:
                position += 1
                continue
        if retry_step == NOT_FOUND:
            return False
        retry_position = after_characters(text, retry_position, 1)
        wanted = pattern.data[retry_step]
        if wanted not in (escape, _ANY_RUN, _ANY_ONE):
            retry_position = find(text.data, retry_position, len(text), pattern.data + retry_step, 1)
            if retry_position == NOT_FOUND:
                return False
        position, step = retry_position, retry_step
    while step < len(pattern) and pattern.data[step] == _ANY_RUN and escape != _ANY_RUN:
        step += 1
    return step == len(pattern)


@native()
def _matches_if_holding(text: Text, pattern: Text, part: Text) -> bool:
    """Match a pattern that has this plain part, for which most texts are soon searched in vain."""
    return find(text.data, 0, len(text), part.data, len(part)) != NOT_FOUND and _matches(
        text, pattern, _NO_ESCAPE
    )
