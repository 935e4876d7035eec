"""Whether a text is JSON."""

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import U32, Bools
from pelton.kernels.declarations.scalar import macro
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.functions.scalar.json.tape import NO_VALUE, parsed
from pelton.kernels.vectors.assembling import validity_of
from pelton.kernels.vectors.buffers import allocate, ones
from pelton.kernels.vectors.vector import AnyVector, Vector
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import BOOLEAN, JSON, VARCHAR


def validated(text: Expr, *, lenient: bool = False) -> Expr:
    return vector_call(_validated, [text], JSON, strict=True, lenient=lenient)


@macro("json_valid", (VARCHAR,), examples={"json_valid('[1')": False})
def json_valid(text: Expr) -> Expr:
    """Whether the text is JSON."""
    return vector_call(_is_valid, [text], BOOLEAN, strict=True)


@on_vectors()
def _is_valid(invocation: Invocation, texts: AnyVector) -> Vector:
    rows, values, valid = invocation.rows, parsed(texts), validity_of(texts)
    flags = allocate(rows)
    _flag_sound(values.nodes, valid or ones(rows), rows, flags)
    return Vector(BOOLEAN, rows, flags, valid, texts)


@on_vectors(fails="Malformed JSON: {0}")
def _validated(invocation: Invocation, texts: AnyVector) -> AnyVector:
    ok, flat = _is_valid(invocation, texts).data, texts.flat()
    json = Vector(JSON, flat.rows, flat.data, flat.valid, flat)
    result = invocation.checked(json, ok).flat()
    result.parts = parsed(texts)
    return result


@kernel
def _flag_sound(nodes: U32, valid: Bools, rows: int, flags: Bools) -> None:
    for row in range(rows):
        flags[row] = (nodes[row] != NO_VALUE) | (not valid[row])
