"""Following paths into JSON, over its tape."""

from collections.abc import Iterable

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U32, Bools, Text, Texts
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.functions.scalar.json.paths import Step, packed_place, packed_steps, step_at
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
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import JSON


def followed(json: Expr, steps: Iterable[Step]) -> Expr:
    """The JSON value at the end of `steps` as it is written, or NULL if there is none."""
    return at_packed_path(json, packed_steps(steps))


def at_packed_path(json: Expr, path: Expr) -> Expr:
    return vector_call(_followed, [json, path], JSON, strict=True)


def element_at(json: Expr, place: Expr) -> Expr:
    return at_packed_path(json, packed_place(place))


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
