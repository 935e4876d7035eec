"""Whether several operations run as one kernel, and what such a kernel takes as inputs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextvars import ContextVar
from itertools import islice
from typing import TypeVar

from pelton.kernels.compiler import store
from pelton.kernels.declarations.scalar import body_of
from pelton.kernels.evaluator.calls import NodeBuilder, is_native
from pelton.kernels.expression.days import spelt_date
from pelton.kernels.expression.nodes import Inputs, sole_column
from pelton.kernels.expression.programs import Program
from pelton.planner.logical.expressions import Call, Case, Column, Expr, Literal

Item = TypeVar("Item")

mode: ContextVar[str] = ContextVar("fusion", default="never")

# Past this, compile time grows faster than the gain.
MAX_FUSED_OPERATIONS = 48

# Fusing saves about half a nanosecond per operation and row, and a first compile costs about a second.
_WORK_THAT_REPAYS_A_COMPILE = 2 * 10**9
_unfused_work: Counter[str] = Counter()


class FusionChoice:
    """Decides to fuse: under "auto", if the kernel is cached or going without has cost as much as compiling.

    That covers one large input and a small one that keeps coming back alike.
    """

    def __init__(self, operations: int) -> None:
        self._operations = operations
        self._cached: dict[str, bool] = {}

    def __call__(self, program: Program, rows: int) -> bool:
        source = program.kernel.source
        if source not in self._cached:
            self._cached[source] = mode.get() == "always" or store.current.get().is_cached(source)
        if not self._cached[source]:
            _unfused_work[source] += rows * self._operations
            self._cached[source] = _unfused_work[source] >= _WORK_THAT_REPAYS_A_COMPILE
        return self._cached[source]


def operations(expression: Expr) -> int:
    """Count an expression's operations, up to a cap, since shared operands can make a tree exponential."""
    parts = (part for part in expression.walk() if not isinstance(part, Column | Literal))
    return sum(max(len(part.operands) - 1, 1) for part in islice(parts, 2 * MAX_FUSED_OPERATIONS))


def in_kernel_sized_groups(items: Iterable[tuple[Item, int]]) -> Iterator[list[Item]]:
    """Group items, in order, by their operation counts."""
    group: list[Item] = []
    total = 0
    for item, count in items:
        if group and total + count > MAX_FUSED_OPERATIONS:
            yield group
            group, total = [], 0
        group.append(item)
        total += count
    if group:
        yield group


def can_fuse(expressions: Sequence[Expr], *, building_text: bool) -> bool:
    """Whether these can be fused. Arrow calls run first, on every row, so one that is fallible, or that
    a CASE keeps for some rows, rules it out."""
    if mode.get() == "never" or any(operations(value) > MAX_FUSED_OPERATIONS for value in expressions):
        return False
    parts = [part for expression in expressions for part in expression.walk()]
    calls = [part for part in parts if isinstance(part, Call)]
    lazy = (value for part in parts if isinstance(part, Case) for value in part.operands[1:])
    if not all(is_native(part) for value in lazy for part in value.walk()):
        return False
    return not any(part.can_fail and not is_native(part) for part in parts) and (
        building_text
        or not any(body_of(call.function).size for call in calls if not call.function.definition)
    )


class FusedInputs(Inputs):
    """Cuts out what a fused kernel leaves to nodes: Arrow calls, and tests that a text dictionary answers."""

    def __init__(self, node: NodeBuilder, *, on_dictionaries: bool = True) -> None:
        super().__init__(node)
        self._on_dictionaries = on_dictionaries

    def cut(self, expression: Expr) -> Expr:
        column = sole_column(expression) if self._on_dictionaries and not expression.can_fail else None
        is_on_dictionary = (column and column.type.is_text) or (
            spelt_date(expression) and not expression.can_fail
        )
        if isinstance(expression, Column) or not is_native(expression) or is_on_dictionary:
            return self.stand_in(expression)
        return expression.map_operands(self.cut)
