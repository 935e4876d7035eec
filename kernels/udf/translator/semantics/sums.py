"""`sum`, and the sums that are exact: `math.fsum` and `statistics.mean`."""

import math
import statistics
import sys
from collections.abc import Iterable
from typing import Any

from pelton.kernels.udf.translator.semantics import sets  # noqa: F401  Its rule for sum comes first.
from pelton.kernels.udf.translator.semantics.rules import ANY, give_up, stand_in

_SUM_IS_COMPENSATED = sys.version_info >= (3, 12)
# Times this, less the difference, a float keeps its upper 26 bits.
_SPLITTER = 2.0**27 + 1


@stand_in(sum, ..., pure=False)
def _sum(items: Iterable[Any], /, start: Any = 0) -> Any:
    if isinstance(start, (str, bytes)):
        raise TypeError
    total, lost = start, 0.0
    for item in items:
        before, total = total, total + item
        if _SUM_IS_COMPENSATED and type(before) is type(item) is float:
            lost += before - total + item if abs(before) >= abs(item) else item - total + before
        elif _SUM_IS_COMPENSATED and type(before) is float:  # Versions differ in what they do here.
            give_up()
    if _SUM_IS_COMPENSATED and type(total) is float and lost and math.isfinite(lost):
        return total + lost
    return total


def _add(parts: list[float], number: float) -> None:
    """Add to a sum that is kept exactly, as floats that don't overlap, the least first."""
    if not (1e-200 < abs(number) < 1e200 or (number == 0 and math.copysign(1, number) > 0)):
        give_up()
    kept = 0
    for part in parts:
        total = number + part
        share = total - number
        if lost := number - (total - share) + (part - share):
            parts[kept] = lost
            kept += 1
        number = total
    del parts[kept:]
    parts.append(number)


def _rounded(parts: list[float]) -> float:
    """The nearest float to such a sum. Below the first part that doesn't fit, the rest only break a tie."""
    total = 0.0
    for at in range(len(parts) - 1, -1, -1):
        before, total = total, total + parts[at]
        if lost := parts[at] - (total - before):
            is_past_a_tie = (
                at > 0 and (lost < 0) == (parts[at - 1] < 0) and total + 2 * lost - total == 2 * lost
            )
            return total + 2 * lost if is_past_a_tie else total
    return total


@stand_in(math.fsum, ANY, pure=False)
def _exact_sum(items: Iterable[Any]) -> float:
    parts: list[float] = []
    for item in items:
        _add(parts, float(item) if isinstance(item, (int, float)) else give_up())
    return _rounded(parts)


@stand_in(statistics.mean, ANY, pure=False)
def _mean(items: Iterable[Any]) -> Any:
    parts: list[float] = []
    count, has_floats = 0, False
    for item in items:
        if type(item) is not float and (type(item) is not int or abs(item) >= 2**26):
            give_up()
        _add(parts, float(item))
        count, has_floats = count + 1, has_floats | (type(item) is float)
    if not 0 < count < 2**26:
        give_up()
    near = _rounded(parts) / count
    if not has_floats:
        return int(near) if near.is_integer() else near
    # Both halves' products are exact, and so is what `near` leaves of the sum.
    upper = near * _SPLITTER - (near * _SPLITTER - near)
    _add(parts, 0.0 - upper * count)
    _add(parts, 0.0 - (near - upper) * count)
    step = _rounded(parts) / count
    is_exact = len(parts) == 1 and step * count == parts[0] and count & (count - 1) == 0
    return near + step if is_exact or near + step * 0.9999 == near + step * 1.0001 else give_up()
