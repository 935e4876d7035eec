"""Times in nanoseconds, by way of the bodies for microseconds. No interval or offset has finer digits."""

from collections.abc import Callable

from pelton.kernels.compiler.primitives import narrow, wide
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.scalar.times.calendar import is_finite_timestamp
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import IN_MICROSECONDS, IN_NANOSECONDS


def in_microseconds(time: Expr) -> Expr:
    """Round a time in nanoseconds down to microseconds. Any other value is returned as it is."""
    if time.type not in IN_MICROSECONDS:
        return time
    return call(whole_microseconds, [time], IN_MICROSECONDS[time.type])


def keeping_nanoseconds(time: Expr, move: Callable[[Expr], Expr], *, lenient: bool = False) -> Expr:
    """What `move` makes of a time's whole microseconds, with any nanoseconds put back."""
    moved = move(in_microseconds(time))
    if time.type not in IN_MICROSECONDS:
        return moved
    return call(_with_nanoseconds, [moved, time], IN_NANOSECONDS[moved.type], lenient=lenient)


@native()
def whole_microseconds(nanoseconds: int) -> int:
    return nanoseconds // 1000 if is_finite_timestamp(nanoseconds) else nanoseconds


@native(fails="{0} is out of range for {type}")
def _with_nanoseconds(microseconds: int, nanoseconds: int) -> tuple[int, bool]:
    if not is_finite_timestamp(microseconds):
        return microseconds, True
    ticks = wide(microseconds) * 1000 + nanoseconds % 1000
    return narrow(ticks), narrow(ticks) == ticks and is_finite_timestamp(narrow(ticks))
