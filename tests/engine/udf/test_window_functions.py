"""Users' window functions, against the same classes run as plain Python."""

import datetime as dt
import itertools
from collections import defaultdict
from typing import NamedTuple

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from state_samples import WINDOW_CALLS, assert_windows_agree, drawdown, realized, register, trades

import pelton

slow = pytest.mark.slow
QUICK = [drawdown, realized]
# What may be compiled, and what is asked to be plain Python.
WAYS = pytest.mark.parametrize(
    ("kinds", "compile"),
    [(WINDOW_CALLS, False), (QUICK, True), pytest.param(WINDOW_CALLS, True, marks=slow)],
    ids=["plain", "compiled", "all-compiled"],
)


@WAYS
@pytest.mark.parametrize(("rows", "groups"), [(0, 1), (1, 1), (6000, 7), (6000, 2500)])
@pytest.mark.in_turn
def test_answers(db, kinds, compile, rows, groups):
    assert_windows_agree(register(db, kinds, compile=compile), trades(rows, groups), kinds)


@slow
@WAYS
def test_long_partitions_among_short_ones(kinds, compile):
    source = f"(SELECT * REPLACE (if(k < 80, k % 2 * 90, k) AS k) FROM {trades(100_000, 100)})"
    with pelton.connect(workers=2) as db:
        assert_windows_agree(register(db, kinds, compile=compile), source, kinds)


@pytest.mark.parametrize(
    ("kinds", "compile"),
    [(QUICK, True), *(pytest.param(WINDOW_CALLS, compile, marks=slow) for compile in (False, True))],
    ids=["compiled", "plain", "all-compiled"],
)
@pytest.mark.parametrize("over", ["ORDER BY id", pytest.param("PARTITION BY k ORDER BY id", marks=slow)])
def test_a_partition_that_does_not_fit_is_streamed(kinds, compile, over):
    source = trades(200_000, 1 + ("PARTITION" in over))
    with pelton.connect(workers=1) as roomy, pelton.connect(workers=1, memory_limit="24MB") as db:
        result = assert_windows_agree(register(db, kinds, compile=compile), source, kinds, over, roomy)
        assert result.stats.spilled_bytes > 0


def test_streaming_beside_calls_that_need_margins():
    query = """
        SELECT count(*), sum((counted = lead - 40000 OR lead IS NULL)::INTEGER)
        FROM (SELECT counted() OVER w AS counted, lead(range, 40000) OVER w + 1 AS lead
              FROM range(600000) WINDOW w AS (ORDER BY range))"""
    with pelton.connect(workers=1, memory_limit="48MB") as db:
        db.window_function(counted, compile=False)
        assert db.sql(query).fetchall() == [(600_000, 600_000)]


class counted:
    rows: int

    def step(self) -> int:
        self.rows += 1
        return self.rows


@pytest.fixture(scope="module")
def shared_db():
    with pelton.connect(workers=1) as db:
        yield register(db, QUICK, compile=True)


_TRADES = st.lists(
    st.fixed_dictionaries(
        {
            "k": st.none() | st.integers(0, 3),
            "price": st.none() | st.floats(1e-300, 1e150),
            "quantity": st.none() | st.integers(-9, 9),
        }
    ),
    max_size=40,
)


@settings(derandomize=True, deadline=None, max_examples=20, suppress_health_check=list(HealthCheck))
@given(_TRADES, st.randoms(use_true_random=False))
def test_any_rows_in_any_order(shared_db, rows, random):
    ids = random.sample(range(len(rows)), len(rows))
    schema = pa.schema({"id": pa.int64(), "k": pa.int64(), "price": pa.float64(), "quantity": pa.int64()})
    table = pa.Table.from_pylist([row | {"id": id} for row, id in zip(rows, ids, strict=True)], schema)
    assert_windows_agree(shared_db.register("drawn", table), "drawn", QUICK)


class Visit(NamedTuple):
    number: int
    day: dt.date


class tabled:
    nested: dict[int, dict[int, int]]
    visits: defaultdict[int, list[Visit]]
    pairs: defaultdict[int, tuple[int, int]]

    def __init__(self):
        self.nested = defaultdict(lambda: defaultdict(int))

    def step(self, n: int) -> int:
        self.nested[n % 3][n % 5] += 1
        self.visits[n % 1000].append(Visit(n, dt.date(2024, 1, n % 28 + 1)))
        self.pairs[n % 7] = self.pairs[n % 7][1], n
        return self.nested[n % 3][n % 5] + self.visits[n % 1000][0].day.day + self.pairs[n % 7][0]


@slow
def test_factories_and_named_tuples_pass_from_one_run_to_the_next(plain_db):
    plain_db.window_function(tabled, compile=True)
    state = tabled()
    state.visits, state.pairs = defaultdict(list), defaultdict(lambda: (0, 0))
    result = plain_db.sql("SELECT tabled(range) OVER () FROM range(70000)")
    assert result.fetchall() == [(state.step(n),) for n in range(70_000)]
    assert result.stats.rows_left_to_python == 0


@slow
def test_a_field_is_set_up_afresh_for_each_query(plain_db):
    factories = [lambda: 1]

    @plain_db.window_function(compile=True)
    class looked_up:
        table: dict[int, int]

        def __init__(self):
            self.table = defaultdict(factories[0])

        def step(self, n: int) -> int:
            return self.table[n]

    assert plain_db.sql("SELECT looked_up(0) OVER ()").fetchall() == [(1,)]
    factories[0] = lambda: 2
    assert plain_db.sql("SELECT looked_up(0) OVER ()").fetchall() == [(2,)]


def test_a_long_partition_comes_back_from_python(plain_db):
    """The first run overflows, and then its state holds an int where a float is declared."""

    @plain_db.window_function(compile=True)
    class uneven:
        level: float

        def step(self, n: int) -> bool:
            was_whole = isinstance(self.level, int)
            self.level = n if n < 40_000 else 0.5
            return was_whole and (2 if n == 9 else 1) * 2**62 > 0

    result = plain_db.sql("SELECT count_if(x) FROM (SELECT uneven(range) OVER () AS x FROM range(300000))")
    assert result.fetchall() == [(40_000,)]
    assert 40_000 < result.stats.rows_left_to_python < 100_000


def test_it_may_hide_a_built_in_whose_rules_must_not_apply(plain_db):
    @plain_db.window_function(name="row_number")
    class falling:
        rows: int = 6

        def step(self) -> int:
            self.rows -= 1
            return self.rows

    query = "SELECT range FROM range(5) QUALIFY row_number() OVER (ORDER BY range) <= 2"
    assert plain_db.sql(query).fetchall() == [(3,), (4,)]
    assert plain_db.sql("SELECT row_number() OVER () FROM range(2)").fetchall() == [(5,), (4,)]
    listed = (
        "SELECT function_type FROM duckdb_functions() WHERE function_name = 'row_number' AND NOT internal"
    )
    assert plain_db.sql(listed).fetchall() == [("window",)]
    assert plain_db.remove_function("row_number").sql(query).fetchall() == [(0,), (1,)]


def test_in_subqueries_and_over_groups(plain_db):
    plain_db.window_function(counted)
    query = """
        SELECT range, (SELECT max(c) FROM (SELECT counted() OVER () c FROM range(9) t(b) WHERE b < a.range))
        FROM range(3) a ORDER BY 1"""
    assert plain_db.sql(query).fetchall() == [(0, None), (1, 1), (2, 2)]
    plain_db.window_function(drawdown)
    query = "SELECT drawdown(count(*)) OVER (ORDER BY range // 4) FROM range(5) GROUP BY range // 4"
    assert plain_db.sql(query).fetchall() == [(0.0,), (-0.75,)]


def test_outside_state_keeps_it_in_the_callers_process(db):
    ids, seen = itertools.count(), []

    @db.window_function
    class noted:
        first: int | None

        def step(self, n: int) -> int:
            seen.append(n)
            self.first = next(ids) if self.first is None else self.first
            return self.first

    result = db.sql("SELECT noted(range) OVER (PARTITION BY range % 2 ORDER BY range DESC) FROM range(6)")
    assert result.fetchall() == [(0,)] * 3 + [(1,)] * 3
    assert seen == [4, 2, 0, 5, 3, 1]
    assert "in the calling process, row after row" in result.explain()


def test_its_own_fields_are_not_outside_state(plain_db):
    for kind in WINDOW_CALLS:
        plain_db.window_function(kind, compile=False)
    plan = assert_windows_agree(plain_db, trades(3, 1)).explain()
    assert plan.count("on the workers, since it has no state") == len(WINDOW_CALLS)


@pytest.mark.parametrize("compile", [True, False])
def test_an_error_names_its_row(plain_db, compile):
    plain_db.window_function(drawdown, compile=compile)
    message = r'step\(\) of the window function "drawdown" raised ZeroDivisionError: .*, for \(-7.0\)'
    with pytest.raises(pelton.FunctionError, match=message):
        plain_db.sql("SELECT drawdown(5 - 12 * range) OVER (PARTITION BY range) FROM range(3)").fetchall()


def test_a_result_must_fit(plain_db):
    @plain_db.window_function
    class silent(counted):
        def step(self, n: int) -> int:
            return n or None

    with pytest.raises(pelton.FunctionError, match="gave None, where BIGINT is declared"):
        plain_db.sql("SELECT silent(range) OVER () FROM range(3)").fetchall()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("drawdown(x)", "needs OVER"),
        ("drawdown(x) OVER (ORDER BY x ROWS 1 PRECEDING)", "cannot take a frame"),
        ("drawdown(DISTINCT x) OVER ()", "cannot take DISTINCT"),
        ("drawdown(x) FILTER (x > 1) OVER ()", "cannot take FILTER"),
        ("drawdown(x ORDER BY x) OVER ()", "cannot take an ORDER BY of its own"),
        ("drawdown(x IGNORE NULLS) OVER ()", "cannot take IGNORE NULLS"),
        ("drawdown(x, x) OVER ()", "No function matches"),
        ("1 WHERE drawdown(x) OVER () > 0", "cannot contain window functions"),
    ],
)
def test_what_has_no_meaning_is_refused(plain_db, call, message):
    plain_db.window_function(drawdown)
    with pytest.raises(pelton.ProgrammingError, match=message):
        plain_db.sql(f"FROM range(3) t(x) SELECT {call}").fetchall()


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (len, "must be a class"),
        (type("idle", (), {"__annotations__": {"rows": int}}), r"needs the method step\(\)"),
        (type("bare", (), {"step": counted.step}), "needs annotated fields"),
        (type("untyped", (counted,), {"step": lambda self: 1}), "needs a declared type for its result"),
    ],
)
def test_bad_declarations(plain_db, kind, message):
    with pytest.raises(pelton.ProgrammingError, match=message):
        plain_db.window_function(kind)


def test_on_the_default_connection():
    assert pelton.window_function(name="numbered")(counted) is counted
    try:
        assert pelton.sql("SELECT numbered() OVER () FROM range(2)").fetchall() == [(1,), (2,)]
    finally:
        pelton.remove_function("numbered")
