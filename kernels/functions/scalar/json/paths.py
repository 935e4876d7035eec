"""Paths into JSON: `$.a[0]`, the pointer `/a/0`, or a bare key. Python reads them, for kernels to follow."""

import re
import struct
from collections.abc import Iterable
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U8, U32, Bools, Text, Texts
from pelton.kernels.compiler.primitives import make_text
from pelton.kernels.declarations.scalar import Space, arrow, call, native
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.functions.scalar.json.scanning import ARRAY, OBJECT
from pelton.kernels.functions.scalar.json.tape import (
    NO_VALUE,
    after_node,
    has_key,
    opener_of,
    parsed,
)
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import AnyVector, Selection, Vector
from pelton.planner.errors import DataError
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BIGINT_MAX, BLOB, JSON, VARCHAR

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
    return vector_call(_followed, [json, Literal(_packed(steps), BLOB)], JSON, strict=True)


def followed_varying(json: Expr, path: Expr) -> Expr:
    return vector_call(_followed, [json, packed_path(path, "must be a constant")], JSON, strict=True)


def packed_path(path: Expr, limit: str) -> Expr:
    """A path as kernels take it. `limit` says what is so of one with a wildcard, which is an error."""
    return call(_packed_paths, [path, Literal(limit, VARCHAR)], BLOB)


def element_at(json: Expr, place: Expr) -> Expr:
    return vector_call(_followed, [json, call(_packed_place, [place], BLOB)], JSON, strict=True)


def _packed(steps: Iterable[Step]) -> bytes:
    """Pack a path for the kernels: each step's place, its key's length, and its key."""
    return b"".join(
        struct.pack("2q", place, _NO_KEY if key is None else len(key.encode())) + (key or "").encode()
        for key, place in steps
    )


@arrow(can_fail=True)
def _packed_paths(paths: "pa.StringArray", limit: str) -> "pa.BinaryArray":
    import pyarrow as pa

    coded, packed = paths.dictionary_encode(), []
    for path in coded.dictionary.to_pylist():
        steps = steps_of(path)
        if any(isinstance(step, Every) for step in steps):
            raise DataError(f"The JSON path {path!r} has a wildcard, and so {limit}")
        packed.append(_packed(step for step in steps if isinstance(step, Step)))
    return pa.array(packed, pa.binary()).take(coded.indices)


@native(size=Space(_STEP_BYTES))
def _packed_place(space: U8, place: int) -> Text:
    I64(space)[0], I64(space)[1] = place, _NO_KEY
    return make_text(space, _STEP_BYTES)


@helper
def step_at(steps: Text, start: int) -> tuple[int, bool, Text, int]:
    """A packed step's place, whether it has a key, that key, and where the next step starts."""
    place, length = I64(steps.data + start)[0], I64(steps.data + start)[1]
    key = make_text(steps.data + (start + _STEP_BYTES), max(length, 0))
    return place, length != _NO_KEY, key, start + _STEP_BYTES + len(key)


@helper
def count_children(tape: I64, node: int) -> int:
    count, child = 0, node + 1
    while child < after_node(tape, node):
        count, child = count + 1, after_node(tape, child)
    return count


@helper
def child_at(tape: I64, node: int, place: int, is_keyed: bool, key: Text) -> int:
    """The node that one step leads to, or NO_VALUE."""
    child, end = node + 1, after_node(tape, node)
    if is_keyed and opener_of(tape, node) == OBJECT:
        while child < end and not has_key(tape, child, key):
            child = after_node(tape, child)
        return child if child < end else NO_VALUE
    if opener_of(tape, node) == ARRAY:
        place += count_children(tape, node) if place < 0 else 0
        while child < end and place > 0:
            child, place = after_node(tape, child), place - 1
        return child if child < end and place == 0 else NO_VALUE
    return NO_VALUE


@on_vectors()
def _followed(invocation: Invocation, json: AnyVector, paths: AnyVector) -> Vector:
    roots, (steps, codes) = parsed(json), paths.encoded()
    steps, codes = steps.flat(), codes or Selection.span(0, roots.rows)
    nodes = allocate(U32.width * roots.rows)
    _follow(roots.tape, roots.nodes, steps.data, steps.validity(), codes.data, roots.rows, nodes)
    return roots.at(nodes, roots.rows).values()


@kernel
def _follow(tape: I64, roots: U32, paths: Texts, has_path: Bools, codes: U32, rows: int, nodes: U32) -> None:
    for row in range(rows):
        node, steps, start = roots[row] * has_path[codes[row]], paths[codes[row]], 0
        while node != NO_VALUE and start < len(steps):
            place, is_keyed, key, start = step_at(steps, start)
            node = child_at(tape, node, place, is_keyed, key)
        nodes[row] = node
