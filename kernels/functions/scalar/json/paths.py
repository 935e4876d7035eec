"""Paths into JSON: `$.a[0]`, the pointer `/a/0`, or a bare key. Python reads them, for kernels to follow."""

import re
import struct
from collections.abc import Iterable
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, Text
from pelton.kernels.compiler.primitives import make_text
from pelton.kernels.declarations.scalar import arrow, call, native
from pelton.kernels.functions.scalar.casts.scanning import END, byte_at
from pelton.kernels.functions.scalar.json.scanning import (
    ARRAY,
    OBJECT,
    after_blanks,
    count_elements,
    member_value,
    next_bytes,
    next_child,
    string_end,
    value_end,
)
from pelton.kernels.vectors.items import between
from pelton.planner.errors import DataError
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BIGINT_MAX, BLOB, JSON

if TYPE_CHECKING:
    import pyarrow as pa

AFTER_LAST = BIGINT_MAX - 1  # The place written `[#]` or `/-`.
_NO_KEY, _STEP_BYTES = -1, 16
_DESCENT = re.compile(r"\.\.\*$|\.\.(?=\[)|\.(?=\.[^*])|\.\*\*")
_STEP = re.compile(
    r'\.(?:"(?P<quoted>(?:[^"\\]|\\.)+)"|(?P<bare>[^.\["][^.\[]*))|\[(?P<index>\*|#|(?:#?-)?[0-9]+)\]',
    re.DOTALL,
)


class Step(NamedTuple):
    """Into an object by `key`, or into an array by `place`, which counts from its end if negative."""

    key: str | None = None
    place: int = BIGINT_MAX


class Every(Enum):
    ELEMENT = auto()
    MEMBER = auto()
    DESCENDANT = auto()
    VALUE_WITHIN = auto()  # The value itself, and then its descendants.


def steps_of(path: str) -> list[Step | Every]:
    """Parse a path into its steps.

    >>> steps_of('$."a.b"[#-1].*')  # doctest: +ELLIPSIS
    [Step(key='a.b', ...), Step(key=None, place=-1), <Every.MEMBER: 2>]
    """
    if path.startswith("/"):
        return [_pointer_step(token) for token in path[1:].split("/")]
    if not path.startswith("$"):
        return [Step(path)] if path else []
    steps: list[Step | Every] = []
    position = 1
    while position < len(path):
        if descent := _DESCENT.match(path, position):
            steps.append(Every.DESCENDANT if descent.end() == len(path) else Every.VALUE_WITHIN)
            position = descent.end()
            continue
        match = _STEP.match(path, position)
        if match is None:
            raise DataError(f"The JSON path {path!r} is malformed near {path[position:]!r}")
        steps.append(_step(*match.group("quoted", "bare", "index")))
        position = match.end()
    return steps


def _step(quoted: str | None, bare: str | None, index: str) -> Step | Every:
    if quoted or bare:
        return Every.MEMBER if bare == "*" else Step(bare or re.sub(r'\\(["\\])', r"\1", quoted or ""))
    if index == "*":
        return Every.ELEMENT
    place = AFTER_LAST if index == "#" else int(index.lstrip("#"))
    return Step(None, max(min(place, BIGINT_MAX), -BIGINT_MAX))


def _pointer_step(token: str) -> Step:
    is_index = re.fullmatch("0|[1-9][0-9]{0,17}", token)
    place = int(token) if is_index else AFTER_LAST if token == "-" else BIGINT_MAX
    return Step(token.replace("~1", "/").replace("~0", "~"), place)


def followed(json: Expr, steps: Iterable[Step]) -> Expr:
    """The JSON value at the end of `steps` as it is written, or NULL if there is none."""
    return call(_followed, [json, Literal(_packed(steps), BLOB)], JSON)


def followed_varying(json: Expr, path: Expr) -> Expr:
    return call(_followed, [json, call(_packed_paths, [path], BLOB)], JSON)


def element_at(json: Expr, place: Expr) -> Expr:
    return call(_element_at, [json, place], JSON)


def _packed(steps: Iterable[Step]) -> bytes:
    """Pack a path for the kernels: each step's place, its key's length, and its key."""
    return b"".join(
        struct.pack("2q", place, _NO_KEY if key is None else len(key.encode())) + (key or "").encode()
        for key, place in steps
    )


@arrow(can_fail=True)
def _packed_paths(paths: "pa.StringArray") -> "pa.BinaryArray":
    import pyarrow as pa

    coded, packed = paths.dictionary_encode(), []
    for path in coded.dictionary.to_pylist():
        steps = steps_of(path)
        if any(isinstance(step, Every) for step in steps):
            raise DataError(f"The JSON path {path!r} has a wildcard, and so must be a constant")
        packed.append(_packed(step for step in steps if isinstance(step, Step)))
    return pa.array(packed, pa.binary()).take(coded.indices)


@helper
def _is_key(json: Text, start: int, key: Text) -> bool:
    position, end, matched = start + 1, string_end(json, start) - 1, 0
    while position < end:
        spelled, count, position = next_bytes(json, position)
        for place in range(count):
            if byte_at(key, matched + place) != spelled >> 8 * place & 0xFF:
                return False
        matched += count
    return matched == len(key)


@helper
def _member(json: Text, start: int, key: Text) -> int:
    child = next_child(json, start + 1)
    while child != END:
        value = member_value(json, child)
        if _is_key(json, child, key):
            return value
        child = next_child(json, value_end(json, value))
    return END


@helper
def _element(json: Text, start: int, place: int) -> int:
    if place < 0:
        place += count_elements(json, start)
    child = next_child(json, start + 1) if place >= 0 and byte_at(json, start) == ARRAY else END
    while child != END and place > 0:
        child, place = next_child(json, value_end(json, child)), place - 1
    return child


@helper
def _value_at(json: Text, start: int) -> tuple[Text, bool]:
    return (json, False) if start == END else (between(json, start, value_end(json, start)), True)


@native(partial=True)
def _followed(json: Text, steps: Text) -> tuple[Text, bool]:
    start, step = after_blanks(json, 0), 0
    while start != END and step < len(steps):
        place, length = I64(steps.data + step)[0], I64(steps.data + step)[1]
        step += _STEP_BYTES
        if length != _NO_KEY and byte_at(json, start) == OBJECT:
            start = _member(json, start, make_text(steps.data + step, length))
        else:
            start = _element(json, start, place)
        step += max(length, 0)
    return _value_at(json, start)


@native(partial=True)
def _element_at(json: Text, place: int) -> tuple[Text, bool]:
    return _value_at(json, _element(json, after_blanks(json, 0), place))
