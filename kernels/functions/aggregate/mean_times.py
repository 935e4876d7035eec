"""Means of timestamps and intervals."""

import datetime as dt
from functools import partial
from typing import Self

from pelton.kernels.compiler.memory import Wide
from pelton.kernels.compiler.primitives import narrow, quotient, remainder, wide
from pelton.kernels.functions.aggregate.declare import aggregate
from pelton.kernels.functions.scalar.times.calendar import DAY
from pelton.kernels.functions.scalar.times.intervals import checked_interval, split_interval
from pelton.planner.types import DAYS_PER_MONTH, IN_MICROSECONDS, IN_NANOSECONDS, INTERVAL

_mean = partial(aggregate, "avg mean", ignores_order=True, has_value_after_one_row=True)


@_mean(
    *[((type,), type) for type in (*IN_NANOSECONDS, *IN_MICROSECONDS)],
    examples={
        "avg(x::TIMESTAMP) FROM (VALUES ('2024-01-01'), ('2024-01-02')) t(x)": dt.datetime(2024, 1, 1, 12)
    },
)
class MeanTimestamp:
    """The mean of timestamps or times."""

    ticks: Wide
    count: int

    def update(self, value: int) -> None:
        self.ticks += value
        self.count += 1

    def merge(self, other: Self) -> None:
        self.ticks += other.ticks
        self.count += other.count

    def finalize(self) -> tuple[int, bool]:
        count = max(self.count, 1)
        whole = quotient(self.ticks, count)
        return narrow(whole) + (self.ticks - whole * count > count >> 1), self.count > 0


@_mean(
    ((INTERVAL,), INTERVAL),
    examples={"avg(to_days(x)) FROM (VALUES (1), (2)) t(x)": dt.timedelta(days=1, hours=12)},
)
class MeanInterval:
    """The mean of intervals. What months and days leave over spills into the next smaller field."""

    months: int
    days: int
    microseconds: Wide
    count: int

    def update(self, value: int) -> None:
        months, days, microseconds = split_interval(value)
        self.months += months
        self.days += days
        self.microseconds += microseconds
        self.count += 1

    def merge(self, other: Self) -> None:
        self.months += other.months
        self.days += other.days
        self.microseconds += other.microseconds
        self.count += other.count

    def finalize(self) -> tuple[int, bool]:
        count = max(self.count, 1)
        spilled_days = remainder(self.months, count) * DAYS_PER_MONTH
        spilled_time = wide(remainder(self.days, count) + remainder(spilled_days, count)) * DAY
        days = quotient(self.days, count) + quotient(spilled_days, count)
        microseconds = quotient(self.microseconds + spilled_time, count)
        return checked_interval(quotient(self.months, count), days, microseconds)[0], self.count > 0
