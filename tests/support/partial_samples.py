"""Rows of every type, users' aggregates, and a call of every aggregate, for the tests of partial results."""

import datetime as dt
import math
import random
from decimal import Decimal

import pyarrow as pa

SCHEMA = pa.schema(
    {
        "city": pa.string(),
        "zone": pa.int64(),
        "rider": pa.int64(),
        "fare": pa.float64(),
        "tip": pa.decimal128(9, 2),
        "debt": pa.decimal128(30, 4),
        "note": pa.string(),
        "paid": pa.bool_(),
        "day": pa.date32(),
        "start": pa.timestamp("us"),
        "wait": pa.month_day_nano_interval(),
    }
)

EXACT_CALLS = [
    "count(*)",
    "count(fare)",
    "count(*) FILTER (WHERE paid)",
    "sum(rider)",
    "sum(fare)",
    "sum(tip)",
    "sum(debt)",
    "sum(paid)",
    "avg(rider)",
    "avg(fare)",
    "avg(tip * zone)",
    "avg(start)",
    "var_samp(fare)",
    "var_pop(rider)",
    "stddev_samp(tip)",
    "stddev_pop(fare)",
    "min(note)",
    "max(note)",
    "min(rider)",
    "max(fare)",
    "min(day)",
    "max(wait)",
    "max(debt)",
    "bool_and(paid)",
    "bool_or(paid)",
    "any_value(zone - zone)",
    "count(DISTINCT rider)",
    "count(DISTINCT note) FILTER (WHERE fare > 20)",
    "count(DISTINCT wait)",
    "sum(DISTINCT rider)",
    "avg(DISTINCT tip)",
    "min(DISTINCT day)",
]
STATISTICAL_CALLS = [
    "median(rider)",
    "quantile_cont(tip, [0.25, 0.9])",
    "quantile_disc(rider, 0.3)",
    "quantile_disc(note, 0.5)",
    "median(DISTINCT day)",
    "mad(fare)",
    "entropy(rider)",
    "sem(fare)",
    "skewness(fare)",
    "kurtosis(fare)",
    "kurtosis_pop(rider)",
    *[f"{name}(fare, rider)" for name in ("corr", "covar_pop", "covar_samp")],
    *[f"regr_{name}(fare, rider)" for name in ("count", "avgx", "avgy", "sxx", "syy", "sxy")],
    *[f"regr_{name}(fare, rider)" for name in ("slope", "intercept", "r2")],
    "product(fare / 20)",
    "bit_and(rider)",
    "bit_or(rider)",
    "bit_xor(rider)",
    "bit_and(rider::INT::BIT)",
    "bit_or(rider::INT::BIT)",
    "bit_xor(rider::INT::BIT)",
    "bitstring_agg(zone, -9, 9)",
    "fsum(fare)",
    "favg(fare)",
    "count_if(paid)",
    "geometric_mean(fare + 1)",
    "weighted_avg(fare, zone + 1)",
    "min(rider, 3)",
    "histogram(rider)",
    "reservoir_quantile(rider, 0.3)",
    "len(approx_top_k(rider, 3))",
    "json_group_structure(rider)",
    "histogram_exact(zone, [0, 1])",
]
# These follow the order of the rows, if only to break ties.
ORDERED_CALLS = [
    "first(note)",
    "string_agg(note, '; ')",
    "last(rider)",
    "mode(least(rider, 20))",
    "arg_min(note, rider)",
    "arg_max(rider, note)",
    "arg_min_null(tip, day)",
    "arg_max_null(wait, fare)",
    "arg_min_nulls_last(paid, debt)",
    "arg_max_nulls_last(note, zone)",
    "list(rider)",
    "json_group_array(rider)",
    "json_group_object(coalesce(note, ''), rider)",
]
# DuckDB approximates in other ways.
APPROXIMATE_CALLS = [
    "avg(wait)",
    "approx_count_distinct(rider)",
    "approx_count_distinct(note)",
    "approx_quantile(fare, 0.5)",
    "approx_quantile(rider, 0.9)",
    "approx_quantile(DISTINCT day, 0.25)",
]
USER_CALLS = ["geomean(fare + 1)", "longest(note)", "geomean(DISTINCT rider + 1)", "owed(tip)"]


def rows(seed, count):
    chance = random.Random(seed)
    makers = {
        "city": lambda: chance.choice(["Oslo", "Bergen", "", "Llanfairpwllgwyngyll"]),
        "zone": lambda: chance.randrange(3),
        "rider": lambda: chance.randrange(40),
        "fare": lambda: chance.randrange(400) / 8,
        "tip": lambda: Decimal(chance.randrange(-50, 500)) / 100,
        "debt": lambda: Decimal(chance.randrange(10**24)) / 10**4,
        "note": lambda: (
            chance.choice(["ok", "æøå", "a note that is too long for a view "]) * chance.randrange(4)
        ),
        "paid": lambda: chance.random() < 0.7,
        "day": lambda: dt.date(2024, 2, chance.randrange(1, 30)),
        "start": lambda: dt.datetime(2024, 1, 1) + dt.timedelta(seconds=chance.randrange(10**6)),
        "wait": lambda: pa.MonthDayNano([0, 0, chance.randrange(20) * 60 * 10**9]),
    }
    columns = {
        name: [make() if chance.random() < 0.85 else None for _ in range(count)]
        for name, make in makers.items()
    }
    return pa.table(columns, SCHEMA)


class geomean:
    log_sum: float
    count: int

    def update(self, value: float) -> None:
        self.log_sum += math.log(value)
        self.count += 1

    def merge(self, other: "geomean") -> None:
        self.log_sum += other.log_sum
        self.count += other.count

    def finalize(self) -> float | None:
        return math.exp(self.log_sum / self.count) if self.count else None


class longest:
    text: str

    def update(self, value: str) -> None:
        if (len(value), value) > (len(self.text), self.text):
            self.text = value

    def merge(self, other: "longest") -> None:
        self.update(other.text)

    def finalize(self) -> str:
        return self.text


class owed:
    total: Decimal
    seen: int = 100

    def update(self, value: Decimal | None) -> None:
        self.total += Decimal(1000) if value is None else value

    def merge(self, other: "owed") -> None:
        self.total += other.total

    def finalize(self) -> str:
        return f"{self.total:.2f} of {self.seen}"


def register_aggregates(db):
    for state in (geomean, longest, owed):
        db.aggregate(state)
