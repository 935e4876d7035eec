"""Parts of dates."""

from pelton.kernels.declare import call, macro, native
from pelton.kernels.functions.times.calendar import civil, is_finite_date
from pelton.planner.errors import NotSupportedError
from pelton.planner.expressions import Expr, Literal
from pelton.planner.types import BIGINT, DATE, VARCHAR


@native("year", ((DATE,), BIGINT), examples={"year(DATE '1992-09-20')": 1992}, partial=True)
def year(days: int) -> tuple[int, bool]:
    """The year."""
    return civil(days)[0], is_finite_date(days)


@macro("date_part datepart", (VARCHAR, DATE), examples={}, constants=(0,))
def date_part(part: Literal, date: Expr) -> Expr:
    """The named part of a date."""
    if str(part.value).lower() != "year":
        raise NotSupportedError(f"The date part {part.value} is not supported")
    return call(year, [date], BIGINT)
