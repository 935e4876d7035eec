"""Users' aggregates, against the built-in SQL that means the same."""

import math
from dataclasses import dataclass
from decimal import Decimal

import duckdb
import pytest
from oracle import assert_same_table
from partial_samples import geomean

import pelton

BOTH_WAYS = pytest.mark.parametrize("compile", [True, False], ids=["compiled", "plain"])
ROWS = """(
    SELECT range AS id, range % 11 AS few, range // 2 AS many, nullif(range % 13, 0) AS n,
           repeat('ab', range % 17) || (range % 9) AS s
    FROM range(6000)
)"""


class longest:
    best: str

    def _offer(self, text):
        if len(text) > len(self.best) or (len(text) == len(self.best) and text > self.best):
            self.best = text

    def update(self, text: str) -> None:
        self._offer(text)

    def merge(self, other) -> None:
        self._offer(other.best)

    def finalize(self) -> str | None:
        return self.best or None


@dataclass
class lowest:
    """Zero would be a wrong start, and its merge would divide by zero if it met two empty states."""

    value: float = math.inf
    nulls: int = 0
    rows: int = 0

    def update(self, value: float | None, weight: int = 1) -> None:
        self.rows += weight
        if value is None:
            self.nulls += 1
        else:
            self.value = min(self.value, value)

    def merge(self, other) -> None:
        self.value = min(self.value, other.value) + 0 / (self.rows * other.rows)
        self.nulls, self.rows = self.nulls + other.nulls, self.rows + other.rows

    def finalize(self) -> float:
        return self.value + 1000 * self.nulls


MACROS = """
CREATE MACRO longest(s) AS arg_max(s, (length(s), s));
CREATE MACRO lowest(x) AS coalesce(min(x)::DOUBLE, 'inf'::DOUBLE) + 1000 * (count(*) - count(x));
"""


def check(db, compile, query):
    for aggregate in (geomean, longest, lowest):
        assert db.aggregate(aggregate, compile=compile) is aggregate
    with duckdb.connect() as rival:
        rival.execute(MACROS)
        assert_same_table(db.sql(query).to_arrow_table(), rival.sql(query).to_arrow_table())


@BOTH_WAYS
@pytest.mark.parametrize(
    "query",
    [
        f"SELECT geomean(n), longest(s), lowest(n), count(*) FROM {ROWS}",
        f"SELECT geomean(n), longest(s), lowest(n) FROM {ROWS} WHERE id < 0",
        f"SELECT few, geomean(n + few), longest(s), lowest(n) FROM {ROWS} GROUP BY few HAVING geomean(n) > 1",
        f"SELECT many, geomean(n), longest(s || 'x'), lowest(n) FROM {ROWS} GROUP BY many",
        f"SELECT id, (SELECT lowest(n) FROM {ROWS} b WHERE b.many = a.id) FROM {ROWS} a",
    ],
)
@pytest.mark.in_turn
def test_answers(db, compile, query):
    check(db, compile, query)


@BOTH_WAYS
@pytest.mark.parametrize("strategy", ["adaptive", "always", "never"])
@pytest.mark.parametrize("table_size", [0, 1])
def test_every_adaptive_state(compile, strategy, table_size):
    settings = {"partial_aggregation": strategy, "partial_aggregation_max_table_size": table_size}
    with pelton.connect(
        workers=2, partial_aggregation_probe_rows=50, scan_shuffle_strategy="always", **settings
    ) as db:
        for key in ("few", "id"):
            check(db, compile, f"SELECT {key}, geomean(n), longest(s), lowest(n) FROM {ROWS} GROUP BY 1")


def test_distinct_and_filter(db):
    db.aggregate(geomean)
    got = db.sql(
        f"SELECT geomean(DISTINCT n), geomean(n) FILTER (n = 4), geomean(n) FILTER (n < 0) FROM {ROWS}"
    )
    assert got.fetchall() == [(pytest.approx(math.factorial(12) ** (1 / 12)), pytest.approx(4), None)]


def test_null_for_some_rows_is_not_taken_for_no_rows(plain_db):
    @plain_db.aggregate(name="min")
    class odd_count:
        rows: int

        def update(self, value: int):
            self.rows += 1

        def merge(self, other):
            self.rows += other.rows

        def finalize(self) -> int | None:
            return None if self.rows % 2 else self.rows

    query = (
        "SELECT (SELECT min(x) FROM (VALUES (1), (2), (2)) t(x) WHERE x = range) FROM range(3) ORDER BY range"
    )
    assert plain_db.sql(query).fetchall() == [(0,), (None,), (2,)]
    assert plain_db.sql("SELECT min(DISTINCT range % 2) FROM range(5)").fetchall() == [(2,)]


class tally:
    total: int
    words: str
    exact: Decimal

    def update(self, n: int) -> None:
        self.total += 100 // n + n
        self.words += "x"
        self.exact += Decimal(n % 10) / 8

    def merge(self, other) -> None:
        self.total, self.words = self.total + other.total, self.words + other.words
        self.exact += other.exact

    def finalize(self) -> str:
        return f"{self.total} {self.words} {self.exact.normalize()}"


def test_states_that_only_python_can_keep(db):
    db.aggregate(tally)
    result = db.sql("SELECT range % 2, tally(1) FROM range(41) GROUP BY 1 ORDER BY 1")
    assert result.fetchall() == [(0, f"2121 {'x' * 21} 2.625"), (1, f"2020 {'x' * 20} 2.5")]
    assert "Function tally: plain Python, since for update()" in result.explain()


@BOTH_WAYS
def test_a_row_that_gives_up_halfway_is_counted_once(db, compile):
    @db.aggregate(compile=compile)
    class residues:
        rows: int
        total: int

        def update(self, n: int):
            self.rows += 1
            self.total += n * 2**62 % 7

        def merge(self, other):
            self.rows, self.total = self.rows + other.rows, self.total + other.total

        def finalize(self) -> int:
            return self.rows * 1000 + self.total

    wanted = 50_000 + sum(n * 2**62 % 7 for n in range(50))
    assert db.sql("SELECT residues(range) FROM range(50)").fetchall() == [(wanted,)]


@BOTH_WAYS
def test_errors(db, compile):
    @db.aggregate(compile=compile)
    class fragile:
        total: int

        def update(self, n: int):
            self.total += n + 0 // (n + 1)

        def merge(self, other):
            self.total += other.total

        def finalize(self) -> float:
            return 1 / self.total

    for values, message in [
        ("(-1)", r'update\(\) of the aggregate "fragile" raised ZeroDivisionError: .*, for \(-1\)'),
        ("(0)", r"finalize\(\) of .* raised ZeroDivisionError"),
        (f"({2**62}), ({2**62})", "out of range for BIGINT"),
    ]:
        with pytest.raises(pelton.FunctionError, match=message):
            db.sql(f"SELECT fragile(n) FROM (VALUES {values}) t(n)").fetchall()
    assert db.sql("SELECT fragile(4)").fetchall() == [(0.25,)]


def test_a_decimal_field_loses_no_digit(db):
    @db.aggregate
    class exact_sum:
        total: Decimal

        def update(self, value: Decimal):
            self.total += value / 1000

        def merge(self, other):
            self.total += other.total

        def finalize(self) -> Decimal:
            return self.total * 1000

    assert db.sql("SELECT exact_sum(0.000000000049) FROM range(1000)").fetchall() == [(Decimal("4.9e-8"),)]


def test_a_state_that_would_be_lost_is_an_error(plain_db):
    class functional(geomean):
        def update(self, value: float):
            return functional()

    class configured(geomean):
        def __init__(self):
            self.base = 10

    plain_db.aggregate(functional)
    with pytest.raises(pelton.FunctionError, match="returned another state"):
        plain_db.sql("SELECT functional(1)").fetchall()
    with pytest.raises(pelton.FunctionError, match="base is not an annotated field"):
        plain_db.aggregate(configured)


def test_a_field_that_is_not_annotated_is_not_silently_lost(plain_db):
    class forgetful(geomean):
        def update(self, value: float):
            self.last = value

    plain_db.aggregate(forgetful)
    with pytest.raises(pelton.FunctionError, match="last is not an annotated field"):
        plain_db.sql("SELECT forgetful(1)").fetchall()


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"__annotations__": {}}, "needs annotated fields"),
        ({"__init__": lambda self, base: None}, "an __init__ that needs arguments"),
        ({"merge": None}, r"needs the method merge\(\)"),
        ({"__annotations__": {"items": list}}, "needs the types of what it holds"),
        ({"__annotations__": {"best": object}}, "needs one type"),
        ({"count": None}, r"holds None where int is kept. Add `\| None`"),
        ({"finalize": lambda self: 1}, "needs a declared type for its result"),
    ],
)
def test_bad_declarations(plain_db, members, message):
    usual = {name: vars(geomean)[name] for name in ("update", "merge", "finalize")}
    with pytest.raises(pelton.ProgrammingError, match=message):
        plain_db.aggregate(type("bad", (), usual | {"__annotations__": {"count": int}} | members))
