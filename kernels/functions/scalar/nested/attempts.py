"""TRY, which gives NULL for a row whose value would be an error."""

from dataclasses import replace

from pelton.kernels.declarations.scalar import body_of
from pelton.kernels.declarations.vector import Invocation, on_vectors, takes_vectors, unlisted, vector_call
from pelton.kernels.vectors.buffers import zeroed
from pelton.kernels.vectors.vector import Vector
from pelton.planner.errors import BinderException, DataError
from pelton.planner.logical.expressions import Call, Cast, Expr
from pelton.planner.logical.nested import closed


def _attempted(*values: Expr) -> Expr:
    if len(values) != 1 or values[0].is_volatile:
        raise BinderException("TRY takes one expression, whose value must not change from call to call")
    (value,) = values
    if lenient := _lenient(value):
        return lenient
    closure, captured = closed([], value, is_lazy=True)
    made = vector_call(_tried, captured, value.type, closure)
    return replace(made, function=replace(made.function, can_fail=False))


def _lenient(value: Expr) -> Expr | None:
    """`value` with each failure as NULL, if every step passes a NULL on."""
    if not value.can_fail:
        return value
    operands = list(map(_lenient, value.operands))
    if None in operands:
        return None
    passed = tuple(filter(None, operands))
    match value:
        case Cast(operand, type) if not type.is_nested and not operand.type.is_nested:
            return replace(value, operand=passed[0], lenient=True)
        case Call(function) if function.strict and not function.definition and _can_be_lenient(value):
            partial = function.partial or function.can_fail
            return Call(replace(function, partial=partial, can_fail=False), passed, value.type)
    return None


def _can_be_lenient(call: Call) -> bool:
    return body_of(call.function).is_native or (takes_vectors(call) and not call.function.closure)


@on_vectors()
def _tried(invocation: Invocation, *captured: Vector) -> Vector:
    """Evaluate TRY's closure. Rows that fail together are halved, until those at fault stand alone."""
    type, rows, parts = invocation.call.type, invocation.rows, []
    result, waiting = Vector(type, rows, zeroed(type.width * rows), zeroed(rows)), [(0, rows)]
    while waiting:
        start, count = waiting.pop()
        try:
            parts.append(invocation.apply(count, [vector.slice(start, count) for vector in captured]).flat())
            parts[-1].copy_to(result.data + start * type.width, result.valid + start)
        except DataError:
            waiting += [(start, count // 2), (start + count // 2, count - count // 2)] if count > 1 else []
    result.owner = parts
    return result


unlisted("try", _attempted)
