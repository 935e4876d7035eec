"""Calls of window functions as text."""

from collections.abc import Iterable

from pelton.planner.explain.expressions import Printer
from pelton.planner.logical.expressions import Expr
from pelton.planner.logical.frames import Exclusion, Side, Unit, WindowCall
from pelton.planner.logical.plan import Named


def window_calls(calls: Iterable[Named], show: Printer) -> str:
    return ", ".join(f"{_call(call, show)} AS {show(c)}" for c, call in calls if isinstance(call, WindowCall))


def _call(call: WindowCall, show: Printer) -> str:
    order = f" ORDER BY {show.order(call.order)}" if call.order else ""
    text = f"{call.name}({show.list(call.arguments)}{order}{' IGNORE NULLS' * call.ignores_nulls})"
    text = show(call.aggregate) if call.aggregate else text
    if call.is_whole_partition:
        return text
    start, end = (_end(call.unit, *pair, show) for pair in zip(call.sides, call.ends, strict=True))
    excluded = f" EXCLUDE {call.exclusion.value}" * (call.exclusion is not Exclusion.NO_OTHERS)
    return f"{text} {call.unit.value} BETWEEN {start} AND {end}{excluded}"


def _end(unit: Unit, side: Side, value: Expr | None, show: Printer) -> str:
    if side is Side.CURRENT:
        return "CURRENT ROW"
    text = show(value) if value else "UNBOUNDED"
    return text if value and unit is Unit.RANGE else f"{text} {side.name}"
