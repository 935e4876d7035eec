"""Spells dates once for each day, since a batch's dates mostly lie within a few years."""

from collections.abc import Callable

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I32, I64, U32, Bools, read_integer
from pelton.kernels.compiler.primitives import choose
from pelton.kernels.expression.nodes import Computed, Node, Operation, Read
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import HeapBuffer, allocate
from pelton.kernels.vectors.vector import AnyVector, Batch, DictionaryVector, Selection, Vector
from pelton.planner.logical.expressions import Call, Column, Expr, Literal
from pelton.planner.types import DATE

_DAY = Column(0, DATE, "")
_LEAST_ROWS_PER_DAY = 4


def spelt_date(expression: Expr) -> Expr | None:
    """The date of which a built-in call makes a text, if it reads nothing else and can't fail."""
    if not isinstance(expression, Call) or not expression.type.is_unicode:
        return None
    function, varying = (
        expression.function,
        [each for each in expression.operands if not isinstance(each, Literal)],
    )
    is_plain = function.strict and not (function.can_fail or function.volatile or function.definition)
    return varying[0] if is_plain and len(varying) == 1 and varying[0].type is DATE else None


class OnDays(Computed):
    def __init__(self, call: Expr, date: Expr, node: Callable[[Expr], Node]) -> None:
        self._dates = node(date)
        self._spelling = Operation(
            call.map_operands(lambda each: _DAY if each is date else each), lambda _: Read(_DAY)
        )

    def compute(self, batch: Batch) -> AnyVector:
        dates, least = self._dates.evaluate(batch).flat(), HeapBuffer.of(8)
        count = _count_days(dates.data, dates.validity(), dates.rows, least)
        if not 0 < count <= dates.rows // _LEAST_ROWS_PER_DAY:
            return self._spelling.evaluate(Batch(dates.rows, {_DAY.id: dates}))
        # One more entry stands for NULL.
        days, codes = Vector(DATE, count + 1, allocate(4 * count + 4)), allocate(4 * dates.rows)
        moves.count_up.of(I32)(days.data, read_integer(least), 1, count + 1)
        if dates.valid:
            days.valid = HeapBuffer.of(count + 1, b"\1" * count)
        _code_days(dates.data, dates.validity(), dates.rows, read_integer(least), count, codes)
        texts = self._spelling.evaluate(Batch(days.rows, {_DAY.id: days}))
        return DictionaryVector(texts, Selection(codes, dates.rows))


@kernel
def _count_days(dates: I32, valid: Bools, rows: int, first: I64) -> int:
    least, greatest = 1 << 31, -(1 << 31)
    for row in range(rows):
        least = min(least, choose(valid[row], dates[row], 1 << 31))
        greatest = max(greatest, choose(valid[row], dates[row], -(1 << 31)))
    first[0] = least
    return greatest - least + 1


@kernel
def _code_days(dates: I32, valid: Bools, rows: int, least: int, null_code: int, codes: U32) -> None:
    for row in range(rows):
        codes[row] = choose(valid[row], dates[row] - least, null_code)
