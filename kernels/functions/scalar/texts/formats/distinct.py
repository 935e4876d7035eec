"""Groups a batch's rows by their format, so that each different one is parsed only once."""

from collections.abc import Iterable

from pelton.kernels.compiler.memory import window
from pelton.kernels.keys.sorter import Sorter
from pelton.kernels.vectors.assembling import both_valid
from pelton.kernels.vectors.buffers import zeros
from pelton.kernels.vectors.raw import value_at
from pelton.kernels.vectors.vector import AnyVector, Selection
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.logical.plan import Direction


def rows_by_text(
    argument: Expr, texts: AnyVector, valid: int, rows: int
) -> tuple[int, Iterable[tuple[str, Selection]]]:
    """Narrow the validity to the rows that have a text, and give each text with its rows among those."""
    if isinstance(argument, Literal):
        valid = valid if isinstance(argument.value, str) else zeros(rows)
        chosen = Selection.where(valid, 0, rows) if valid else Selection.span(0, rows)
        return valid, [(str(argument.value), chosen)] * bool(chosen.rows)
    flat = texts.flat()
    valid = both_valid(valid, flat.valid, rows)
    sorter = Sorter(Selection.where(valid, 0, rows) if valid else Selection.span(0, rows))
    list(sorter.refine(flat, Direction()))
    order, firsts = sorter.order, Selection.where(sorter.first_of_ties(), 0, sorter.order.rows)
    starts = [*window(firsts.data, 4 * firsts.rows).cast("I"), order.rows]
    examples = flat.gather(firsts.of(order))
    return valid, (
        (str(value_at(examples, at)), order.slice(starts[at], starts[at + 1] - starts[at]))
        for at in range(firsts.rows)
    )
