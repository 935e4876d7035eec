"""Declaring scalar functions, what they are passed and may return, and what happens when they go wrong."""

import datetime as dt
import functools
import os
import subprocess
import sys
import threading
import time
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Annotated, Optional

import duckdb
import duckdb.func
import duckdb.sqltypes
import numpy as np
import pandas
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from oracle import assert_same_table

import pelton

BOTH_WAYS = pytest.mark.parametrize("compile", [True, False], ids=["compiled", "plain"])
ROWS = (
    "(SELECT range AS id, nullif(range % 7, 3) AS n, 'name ' || nullif(range % 5, 0) AS s FROM range(3000))"
)


def still_works(db):
    return db.sql("SELECT sum(range) FROM range(300000)").fetchall() == [(44999850000,)]


def grade(n: int, s: str) -> str:
    return s[2:] if n > 3 else "a constant that is not inline"


def steps(n: int) -> int:
    count = 0
    while n > 1:
        n, count = 3 * n + 1 if n % 2 else n // 2, count + 1
    return count


@BOTH_WAYS
@pytest.mark.parametrize(
    "query",
    [
        "SELECT id, grade(n, s), steps(id) + steps(n) FROM t",
        "SELECT grade(n, s) AS g, sum(steps(id)), max(grade(id, s)) FROM t WHERE steps(n) < 8 GROUP BY g",
        "SELECT a.id, b.id FROM t a JOIN t b ON steps(a.id) = b.id AND steps(b.id) > a.n",
        "SELECT a.id, steps(b.id) FROM t a LEFT JOIN t b ON a.id = b.id + 9 AND steps(a.n + b.n) > 6",
        "SELECT id, steps(id) FROM t ORDER BY steps(id) DESC, id LIMIT 7",
        "SELECT id FROM t a WHERE steps(id) > (SELECT avg(steps(id)) FROM t b WHERE b.n = a.n)",
        "SELECT CASE WHEN n > 4 THEN steps(id) WHEN steps(id) > 50 THEN 0 END FROM t",
        "SELECT coalesce(steps(n), steps(id)), steps(id) BETWEEN 5 AND 50 FROM t",
        "SELECT count(DISTINCT steps(id)), count(DISTINCT grade(n, s)), sum(steps(id)) FROM t",
        "SELECT steps(27), steps(NULL), grade(9, 'abc') UNION ALL VALUES (steps(6), 1, 'x')",
    ],
)
def test_queries_agree_with_duckdb(db, compile, query):
    query = f"WITH t AS NOT MATERIALIZED {ROWS} {query}"
    with duckdb.connect() as rival:
        for function in (grade, steps):
            db.function(function, compile=compile)
            rival.create_function(function.__name__, function)
        assert_same_table(db.sql(query).to_arrow_table(), rival.sql(query).to_arrow_table())


@BOTH_WAYS
def test_null_prevents_the_call_unless_the_parameter_is_optional(db, compile):
    @db.function(compile=compile)
    def pick(needed: int, spare: Optional[int]) -> int | None:  # noqa: UP045
        return None if needed == 0 else needed + (-1 if spare is None else spare)

    rows = db.sql("SELECT pick(a, b) FROM (VALUES (1, 5), (1, NULL), (NULL, 5), (0, 5)) t(a, b)").fetchall()
    assert rows == [(6,), (0,), (None,), (None,)]


@BOTH_WAYS
def test_rows_that_are_guarded_are_not_passed(db, compile):
    @db.function(compile=compile)
    def inverse(n: int) -> float:
        return 1 / n

    guarded = "sum(CASE WHEN n > 0 THEN inverse(n) END), count(*) FILTER (n = 0 OR inverse(n) > 0.4)"
    assert db.sql(f"SELECT {guarded} FROM range(3) t(n)").fetchall() == [(1.5, 3)]
    assert db.sql("SELECT count(*) FROM range(3) WHERE inverse(range) < 1 AND range > 0").fetchall() == [(1,)]
    assert db.sql(
        "SELECT inverse(2 - range) FROM range(5) WHERE inverse(2 - range) > 0 LIMIT 2"
    ).fetchall() == [(0.5,), (1.0,)]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (bool, True),
        (int, -(2**63)),
        (float, -0.5),
        (str, "año, and more than twelve bytes"),
        (bytes, b"\0\xff"),
        (dt.date, dt.date(1969, 7, 20)),
        (dt.datetime, dt.datetime(2026, 1, 2, 3, 4, 5, 6)),
        (dt.timedelta, dt.timedelta(days=3, seconds=5)),
        (Decimal, Decimal("-12.000000000000345")),
    ],
)
def test_each_type_goes_in_and_out(db, kind, value):
    def same(x: kind) -> kind | None:
        return x if type(x) is kind else None

    for compile in (None, False):
        db.function(same, compile=compile)
        assert db.sql("SELECT same(?), same(NULL)", [value]).fetchall() == [(value, None)]


def test_ways_to_declare(plain_db):
    db = plain_db

    def money(amount: "Decimal", times: int = 2) -> Annotated[Decimal, pa.decimal128(9, 2)]:
        return amount * times / 3

    class Scale:
        def __call__(self, *values: float) -> float:
            return 2 * sum(values)

    def describe(value) -> str:
        return type(value).__name__

    assert db.function(money) is money and db.function(name="Kind")(describe) is describe
    db.function(Scale(), name="scale")
    db.function(functools.partial(money, times=30), name="tenfold")
    result = db.sql(
        "SELECT money(1), money(1.5, 4), tenfold(2), scale(1, 2, 3), KIND(1.5), kind(DATE '2020-01-01')"
    )
    assert result.fetchall() == [
        (Decimal("0.67"), Decimal("2.00"), Decimal("20.00"), 12.0, "Decimal", "date")
    ]
    assert result.schema.types[0] == pa.decimal128(9, 2)


def test_any_integer_that_fits_is_an_int(plain_db):
    plain_db.function(steps)
    assert plain_db.sql(
        "SELECT steps(sum(range)), steps(6::UBIGINT), steps('6') FROM range(4)"
    ).fetchall() == [(8, 8, 8)]
    with pytest.raises(pelton.DataError, match="out of range"):
        plain_db.sql("SELECT steps(9223372036854775808)").fetchall()
    with pytest.raises(pelton.ProgrammingError, match=r"No function matches steps\(DOUBLE\)"):
        plain_db.sql("SELECT steps(1e0)")


def test_a_function_replaces_its_namesakes(plain_db):
    result = plain_db.sql("SELECT abs(-3)")
    for answer in (1, 2):

        @plain_db.function(name="abs")
        def constant(x: int, answer: int = answer) -> int:
            return answer

        assert result.fetchall() == [(answer,)]
    assert plain_db.remove_function("ABS").sql("SELECT abs(-3)").fetchall() == [(3,)]
    plain_db.function(steps)
    with pytest.raises(pelton.ProgrammingError, match='Did you mean "steps"'):
        plain_db.sql("SELECT stepps(1)")


def test_create_function_is_duckdbs(db):
    def register(engine):
        engine.create_function("half", lambda x: x // 2, [duckdb.sqltypes.INTEGER], "SMALLINT")
        engine.create_function("third", lambda x: x / 3, ["FLOAT"], "FLOAT")
        engine.create_function("filled", lambda s: s or "none", [str], str, null_handling="special")
        engine.create_function("tried", lambda x: 6 // x, [int], int, exception_handling="return_null")
        engine.create_function(
            "loud", lambda s: pc.utf8_upper(s.combine_chunks()), [str], str, type=duckdb.func.ARROW
        )
        engine.create_function("cents", lambda x: x * 100, ["DECIMAL(6, 2)"], "DECIMAL(12, 1)")
        return engine.sql(
            f"SELECT half(n::INT), third(n), filled(s), tried(n), loud(s), cents(1.25) FROM {ROWS}"
        )

    with duckdb.connect() as rival:
        assert_same_table(register(db).to_arrow_table(), register(rival).to_arrow_table(), ordered=True)


def test_side_effects_are_not_shared(plain_db):
    counter = iter(range(100))
    lock = threading.Lock()
    plain_db.create_function("tick", lambda n: lock and next(counter), [int], int, side_effects=True)
    plain_db.create_function("tock", lambda: lock and next(counter), [], int)
    assert sorted(plain_db.sql("SELECT tick(0), tick(0), tock(), tock()").fetchall()[0]) == [0, 1, 2, 3]


def test_vectorized(db):
    @db.function(vectorized=True)
    def lengths(texts: str, extra: int | None) -> int:
        assert isinstance(texts, pa.Array) and texts.null_count == 0
        return pc.add(pc.utf8_length(texts), extra).cast(pa.int32())

    @db.function(vectorized=True, on_error="null")
    def roots(numbers: pa.DoubleArray) -> pa.DoubleArray:
        with np.errstate(invalid="raise"):
            return np.sqrt(numbers.to_numpy())

    got = db.sql(f"SELECT lengths(s, n), roots(id % 900 - 1) FROM {ROWS}").to_arrow_table()
    wanted = f"SELECT length(s) + n, CASE WHEN id % 900 > 0 THEN sqrt(id % 900 - 1) END FROM {ROWS}"
    assert_same_table(got, duckdb.sql(wanted).to_arrow_table(), ordered=True)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ([1], "1 value for 3 rows. Give one for each row"),
        (7, "not an array"),
        (["a", "b", "c"], "an array of string, where BIGINT is declared.*'a'"),
        (pa.table({"a": [1] * 3, "b": [2] * 3}), "a table of 2 columns"),
    ],
)
def test_vectorized_with_a_wrong_result(plain_db, result, message):
    plain_db.create_function("f", lambda x: result, [int], int, type="arrow")
    with pytest.raises(pelton.FunctionError, match=message):
        plain_db.sql("SELECT f(range) FROM range(3)").fetchall()


@BOTH_WAYS
def test_an_exception_carries_its_traceback(db, compile):
    def inner(n):
        return (10, 20)[n]

    @db.function(compile=compile)
    def risky(n: int) -> int:
        return inner(n // 70000)

    with pytest.raises(pelton.FunctionError) as caught:
        db.sql("SELECT sum(risky(range)) FROM range(140001)").fetchall()
    message = str(caught.value)
    assert message.startswith(
        'The function "risky" raised IndexError: tuple index out of range, for (140000)'
    )
    assert "in inner" in message and "return (10, 20)[n]" in message and "drivers" not in message
    assert still_works(db)


@pytest.mark.parametrize(
    "error", [SystemExit(3), KeyboardInterrupt(), StopIteration(), ValueError("\x1b[2J")]
)
def test_any_exception_is_a_function_error(db, error):
    @db.function
    def fails(n: int) -> int:
        if n:
            raise error
        return n

    for compile in (True, False):
        db.function(fails, compile=compile)
        with pytest.raises(pelton.FunctionError, match=type(error).__name__) as caught:
            db.sql("SELECT fails(range) FROM range(5)").fetchall()
        assert "\x1b" not in str(caught.value)


@pytest.mark.parametrize(
    ("kind", "value", "message"),
    [
        (int, "12", "gave '12', a str, where BIGINT is declared. Convert it to an int, or declare another"),
        (str, 5, "gave 5, an int, where VARCHAR is declared. Convert it to a str"),
        (int, 1.5, "gave 1.5, but BIGINT has only whole numbers. Round it"),
        (int, 2**63, "out of range for BIGINT"),
        (int, 10**5000, "out of range for BIGINT"),
        (int, None, r"gave None.*\| None"),
        (float, 1j, "a complex"),
        (bool, 2, "Convert it to a bool"),
        (str, b"x", "a bytes, where VARCHAR"),
        (str, "\ud800", "not valid Unicode"),
        (dt.date, dt.datetime(2020, 1, 1, 5), r"Call its date\(\)"),
        (dt.datetime, dt.datetime(2020, 1, 1, tzinfo=dt.UTC), r"Drop it with replace\(tzinfo=None\)"),
        (Decimal, Decimal("NaN"), "only finite numbers"),
        (list[int], [1, "x"], r"for BIGINT\[\], and in it 'x', a str, where BIGINT is declared"),
        (dict[str, int], {None: 1}, "a key is NULL"),
        (int | str, b"x", "Convert it to an int or a str"),
    ],
    ids=lambda value: "",
)
def test_a_result_of_the_wrong_type(db, kind, value, message):
    def wrong(n: int) -> kind:
        return value

    db.function(wrong)
    with pytest.raises(pelton.FunctionError, match=message):
        db.sql("SELECT wrong(range) FROM range(3)").fetchall()
    db.function(wrong, on_error="null")
    assert db.sql("SELECT wrong(1)").fetchall() == [(None,)]


def test_numpy_results_and_whole_floats_are_taken(plain_db):
    results = [np.int8(3), 4.0, True, np.float32(5), Decimal(6)]

    @plain_db.function(compile=False)
    def f(n: int) -> int:
        return results[n]

    assert plain_db.sql("SELECT f(range) FROM range(5)").fetchall() == [(3,), (4,), (1,), (5,), (6,)]


def test_a_function_that_kills_its_worker():
    with pelton.connect(workers=2) as db:

        @db.function
        def fatal(n: int) -> int:
            os._exit(9)

        with pytest.raises(pelton.OperationalError, match=r'lost \(exit status 9\).*3 attempts.*"fatal"'):
            db.sql("SELECT fatal(range) FROM range(10)").fetchall()
        db.function(steps, compile=False)
        assert db.sql("SELECT steps(6)").fetchall() == [(8,)] and still_works(db)


def spins(n: int) -> int:
    while n:
        n = n % 1000 + 1
    return n


def sleeps(n: int) -> int:
    time.sleep(1000 * n)
    return n


def will_not_stop(n: int) -> int:
    while n:
        try:  # noqa: SIM105
            time.sleep(1000)
        except BaseException:
            pass
    return n


def recurses(n: int) -> int:
    return 0 if n <= 0 else recurses(n - 1) + recurses(n - 1)


@pytest.mark.parametrize(
    ("function", "compile", "executor"),
    [
        (spins, True, "threads"),
        (spins, True, "processes"),
        (recurses, True, "processes"),
        (spins, False, "threads"),
        (spins, False, "processes"),
        (sleeps, False, "threads"),
        (sleeps, False, "processes"),
        (will_not_stop, False, "processes"),
    ],
)
def test_a_call_that_never_ends_can_be_interrupted(function, compile, executor):
    with pelton.connect(workers=1, executor=executor) as db:
        db.function(function, name="f", compile=compile)
        assert db.sql("SELECT f(range * 99) FROM range(1)").fetchall() == [(0,)]
        before = set(threading.enumerate())
        threading.Timer(0.5, db.interrupt).start()
        with pytest.raises(pelton.OperationalError, match="interrupted"):
            db.sql("SELECT f(range * 99) FROM range(2)").fetchall()
        assert db.sql("SELECT f(range * 99) FROM range(1)").fetchall() == [(0,)]
        # Only a thread that is inside a call of C can't be ended.
        for thread in set(threading.enumerate()) - before if function is spins else ():
            thread.join(60)
            assert not thread.is_alive()


@pytest.mark.parametrize("executor", ["threads", "processes"])
def test_a_limit_does_not_wait_for_a_later_row_that_hangs(executor):
    with pelton.connect(workers=2, executor=executor) as db:
        db.function(spins)
        assert db.sql("FROM range(1000) WHERE spins(range) = 0 LIMIT 1").fetchall() == [(0,)]


def process_id(n: int) -> int:
    return os.getpid()


SETTING = "as imported"


def test_plain_python_runs_in_processes_and_sees_this_modules_globals(monkeypatch):
    with pelton.connect(workers=2) as db:
        db.function(process_id)
        db.create_function("setting", lambda: SETTING.upper(), [], str)
        db.register("frame", pa.table({"n": [1]}))
        assert db.sql("SELECT process_id(n) FROM frame").fetchall() != [(os.getpid(),)]
        for value in ("first", "second"):
            monkeypatch.setitem(globals(), "SETTING", value)
            assert db.sql("SELECT setting()").fetchall() == [(value.upper(),)]


def test_plain_python_has_the_callers_surroundings_as_they_are_now(db, monkeypatch, tmp_path):
    @db.function
    def surroundings() -> str:
        return f"{os.environ.get('PELTON_TEST')} {os.getcwd()} {Decimal('2.5').quantize(Decimal(1))}"

    assert db.sql("SELECT surroundings()").fetchall() == [(f"None {os.getcwd()} 2",)]
    monkeypatch.setenv("PELTON_TEST", "set")
    monkeypatch.chdir(tmp_path)
    with localcontext(rounding=ROUND_HALF_UP):
        assert db.sql("SELECT surroundings()").fetchall() == [(f"set {tmp_path} 3",)]


def test_annotations_as_people_write_them(plain_db):
    @plain_db.function
    def last_digit(number: int | float, kind: "Literal['a', 'b']", day: "datetime.date") -> float:  # noqa: F821
        return number % 10

    query = "SELECT last_digit(9007199254740993, 'a', '2020-01-01'), last_digit(12.5, 'b', '2020-01-01')"
    assert plain_db.sql(query).fetchall() == [(3.0, 2.5)]

    @plain_db.function
    def f(n: int | None) -> int | None:
        return pandas.NA if n else 7

    assert plain_db.sql("SELECT f(1), f(NULL)").fetchall() == [(None, 7)]


@pytest.mark.parametrize(
    ("parallel", "place"),
    [(None, "row after row, since it uses db"), (True, "on threads, since it can't be sent to processes")],
)
def test_what_cannot_be_sent_runs_on_threads_and_may_use_the_connection(parallel, place):
    with pelton.connect(workers=1, executor="processes") as db:

        @db.function(parallel=parallel)
        def nested(n: int) -> int:
            return db.sql("SELECT count(*) FROM range(?)", [n]).fetchall()[0][0]

        result = db.sql("SELECT nested(range) FROM range(3)")
        assert result.fetchall() == [(0,), (1,), (2,)]
        assert place in result.explain()


def test_what_a_worker_cannot_load_runs_on_threads(plain_db):
    class Homesick:
        def __reduce__(self):
            return int, ("not a number",)

    held = Homesick()
    plain_db.create_function("f", lambda: held and os.getpid(), [], int)
    assert plain_db.sql("SELECT f()").fetchall() == [(os.getpid(),)]


def test_functions_of_a_script_with_no_file():
    script = """
import functools, os, pelton
db = pelton.connect(workers=2)
@functools.cache
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
@db.function(parallel=True)
def plain(n: int) -> int:
    print("in a worker" if os.getpid() != me else "here")
    return fib(n)
me = os.getpid()
db.create_function("compiled", lambda n: n * n, [int], int, compile=True)
print(db.sql("SELECT plain(80), compiled(9)").fetchall())
"""
    output = subprocess.run([sys.executable, "-"], input=script, capture_output=True, text=True, check=True)
    assert output.stdout == "in a worker\n[(23416728348467685, 81)]\n" and not output.stderr


def test_ctrl_c_ends_a_compiled_loop_and_a_warm_run_needs_no_numba():
    script = """
import os, signal, sys, threading, pelton
db = pelton.connect()
@db.function(compile=True)
def spins(n: int) -> int:
    while n:
        n = n % 1000 + 1
    return n
db.sql("SELECT spins(0)").fetchall()
press = signal.raise_signal if sys.platform == "win32" else lambda number: os.kill(os.getpid(), number)
threading.Timer(0.3, press, [signal.SIGINT]).start()
try:
    db.sql("SELECT spins(1)").fetchall()
except KeyboardInterrupt:
    print(db.sql("SELECT spins(0)").fetchall(), "numba" in sys.modules)
"""
    outputs = [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)]
    assert outputs[1] == "[(0,)] False\n"


def untyped(n):
    return n


def nested(n: set[int]) -> int:
    return 0


def unknown(n: complex) -> int:
    return 0


def keyword(n: int, *, needed: int) -> int:
    return 0


async def waits(n: int) -> int:
    return n


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda db: db.function(untyped), "needs a declared type for its result"),
        (lambda db: db.function(unknown), "parameter n of unknown: complex has no SQL type"),
        (lambda db: db.function(keyword), "keyword-only"),
        (lambda db: db.function(waits), "needs remote=True"),
        (lambda db: db.function(lambda: 1), "needs a name"),
        (lambda db: db.function("steps"), "must be callable"),
        (lambda db: db.function(steps, vectorised=True), 'Did you mean "vectorized"'),
        (lambda db: db.function(steps, on_error="skip"), "must be 'raise' or 'null'"),
        (lambda db: db.function(steps, timeout=1), "only with remote=True"),
        (lambda db: db.function(steps, remote=True, concurrency=0), "from 1"),
        (lambda db: db.function(steps, remote=True, compile=True), "compile=True, but it is remote"),
        (
            lambda db: db.create_function("f", steps, [int, int], int),
            "1 parameter, but create_function was given 2 types",
        ),
        (lambda db: db.create_function("f", steps, ["BIGNIT"], int), 'Did you mean "bigint"'),
        (lambda db: db.create_function("f", steps, type="pandas"), "'native' or 'arrow'"),
        (lambda db: db.remove_function("steps"), 'No function "steps"'),
    ],
)
def test_bad_declarations(plain_db, declare, message):
    with pytest.raises(pelton.ProgrammingError, match=message):
        declare(plain_db)


def test_sets_are_refused(plain_db):
    with pytest.raises(pelton.NotSupportedError, match=r"set\[int\]"):
        plain_db.function(nested)
