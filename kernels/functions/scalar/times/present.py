"""The present, which is one moment for the whole of a statement."""

from pelton.kernels.declarations.scalar import macro
from pelton.kernels.functions import clock
from pelton.kernels.functions.scalar.times.zones.zoned import earlier_in_zone
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import DATE, INTERVAL, TIME, TIMESTAMP, TIMESTAMPTZ, TIMETZ


@macro("now get_current_timestamp transaction_timestamp", (), examples={"now() > DATE '2024-01-01'": True})
def now() -> Expr:
    """When the statement started."""
    return Literal(clock.running().microseconds, TIMESTAMPTZ)


@macro("current_date today", (), examples={"today() = now()::DATE": True})
def current_date() -> Expr:
    """The date in the time zone."""
    return cast(now(), DATE)


@macro("current_localtimestamp", (), examples={"current_localtimestamp() = now()::TIMESTAMP": True})
def local_timestamp() -> Expr:
    """The date and time in the time zone."""
    return cast(now(), TIMESTAMP)


@macro("current_localtime", (), examples={"current_localtime() < TIME '24:00'": True})
def local_time() -> Expr:
    """The time of day in the time zone."""
    return cast(local_timestamp(), TIME)


@macro("get_current_time", (), examples={"get_current_time() = now()::TIMETZ": True})
def current_time() -> Expr:
    """The time of day in the time zone, with its offset."""
    return cast(now(), TIMETZ)


@macro("ago", (INTERVAL,), examples={"ago(INTERVAL 1 HOUR) < now()": True})
def ago(interval: Expr) -> Expr:
    """The moment that long before now."""
    return earlier_in_zone(now(), interval)
