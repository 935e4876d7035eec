"""Quantiles over moving frames, from the one or two rows of each that they lie between."""

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import F64, I64
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.functions.aggregate.ranks.interpolation import neighbours
from pelton.kernels.functions.aggregate.ranks.quantiles import Rule, interpolated
from pelton.kernels.operators.window.frames import frames_of
from pelton.kernels.operators.window.functions import picked
from pelton.kernels.operators.window.partitions import Partitions
from pelton.kernels.operators.window.ranks import Ranked
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import AnyVector, Batch, Vector
from pelton.planner.logical.expressions import AggregateCall, Column, Literal
from pelton.planner.logical.frames import WindowCall
from pelton.planner.logical.plan import Direction
from pelton.planner.types import DOUBLE


def text_quantile(call: WindowCall, rows: Partitions) -> AnyVector:
    value, fraction = call.arguments
    assert isinstance(fraction, Literal) and isinstance(fraction.value, float)
    ranked = Ranked(rows, frames_of(call, rows), rows.value(value).valid, [(value, Direction())])
    return moving_quantile(call, Rule(fraction.value, False, False), ranked, rows)


def moving_quantile(
    call: AggregateCall | WindowCall, rule: Rule, ranked: Ranked, rows: Partitions
) -> AnyVector:
    value, count, fraction = call.arguments[0], rows.rows, vector_of([rule.fraction], DOUBLE)
    lows, highs, shares = (allocate(8 * count) for _ in range(3))
    _place(ranked.sizes, fraction.data, rule.is_continuous, count, lows, highs, shares)
    if isinstance(call, WindowCall) or not rule.interpolates:
        return picked(value, ranked, lows, rows)
    vectors = [
        *(picked(value, ranked, indexes, rows) for indexes in (lows, highs)),
        Vector(DOUBLE, count, shares),
    ]
    columns = [Column.new("", type) for type in (value.type, value.type, DOUBLE)]
    batch = Batch(count, {column.id: vector for column, vector in zip(columns, vectors, strict=True)})
    return Projection([interpolated(call, *columns)])(batch)[0]


@kernel
def _place(
    sizes: I64, fraction: F64, is_continuous: int, rows: int, lows: I64, highs: I64, shares: F64
) -> None:
    for row in range(rows):
        lows[row], highs[row], shares[row] = neighbours(max(sizes[row], 1), fraction[0], is_continuous != 0)
