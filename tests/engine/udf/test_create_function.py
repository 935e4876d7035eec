"""`create_function` beside DuckDB's: the same script gives the same rows, or an error of the same class."""

import datetime as dt
import math
import uuid
from decimal import Decimal

import duckdb
import numpy as np
import pandas
import pyarrow as pa
import pytest

import pelton

ROWS = "SELECT f(n) FROM (VALUES (1), (NULL), (3)) t(n)"
ZONED = dt.datetime(2020, 1, 2, 23, tzinfo=dt.timezone(dt.timedelta(hours=-2)))
NUMBERS = [2, 300, -1, 1.5, 2.5, math.nan, math.inf, Decimal("2.5"), Decimal("1.005"), "12", "x", 1j]
TIMES = [dt.date(2020, 1, 2), ZONED, "2020-01-02 03:04:05", 5, pandas.NaT]
RESULTS = {
    **dict.fromkeys(["BOOLEAN", "TINYINT", "UBIGINT", "DECIMAL(6, 2)"], (*NUMBERS, 2**130)),
    "DOUBLE": NUMBERS,
    **dict.fromkeys(["DATE", "TIMESTAMP", "TIMESTAMPTZ", "TIME"], TIMES),
    "VARCHAR": [
        *NUMBERS,
        2**130,
        *TIMES,
        b"\xff",
        [1, 2],
        {"a": 1},
        dt.timedelta(1, 2),
        uuid.UUID(int=5),
        pandas.NA,
    ],
    "BLOB": ["a\\x41", bytearray(b"1"), 5],
    "UUID": [str(uuid.UUID(int=5)), "x"],
    "ENUM('a', 'b')": ["b", "c"],
    "INT[]": [[1, "2", None, 1.5, math.nan], (1, 2), np.array([1, 2]), "[3]", ["x"], 5],
    "INT[2]": [[1, 2], [1]],
    "STRUCT(a INT, b VARCHAR)": [{"B": 2, "A": 1}, (1, 2), {"a": 1}, {"a": 1, "b": 2, "c": 3}, (1, 2, 3)],
    "MAP(VARCHAR, INT)": [{1: "2"}, {}, {"key": ["a"], "value": [1]}],
    "UNION(a INT, b VARCHAR)": [1, "1", b"1"],
}


def assert_alike(db, script):
    with duckdb.connect() as rival:
        try:
            wanted = script(rival)
        except (duckdb.Error, TypeError) as error:
            with pytest.raises(getattr(pelton, type(error).__name__, TypeError)):
                script(db)
        else:
            assert script(db) == wanted


@pytest.mark.parametrize("type", RESULTS)
def test_results_are_cast(plain_db, type):
    for at, value in enumerate(RESULTS[type]):

        def script(db, name=f"f{at}", value=value):
            db.execute("SET TimeZone = 'Asia/Tokyo'").create_function(name, lambda n: value, [int], type)
            return db.sql(f"SELECT {name}(1)::VARCHAR").fetchall()

        assert_alike(plain_db, script)


@pytest.mark.parametrize("compile", [None, False])
@pytest.mark.parametrize(
    ("function", "type"),
    [
        (lambda n: n / 2, "BIGINT"),
        (lambda n: n % 3, "BOOLEAN"),
        (lambda n: n / 2 if n % 7 else math.nan, "DOUBLE"),
        (lambda n: "some text that is long" if n % 5 else n, "VARCHAR"),
        (lambda n: [n, n / 2, str(n)] * 20, "VARCHAR[]"),
    ],
)
def test_compiled_and_plain_functions_cast_many_rows_alike(db, compile, function, type):
    query = "SELECT f(range) FROM range(3000)"
    db.create_function("f", function, [int], type, compile=compile)
    with duckdb.connect() as rival:
        assert (
            db.sql(query).fetchall()
            == rival.create_function("f", function, [int], type).sql(query).fetchall()
        )


def fails(n):
    raise AttributeError("no")


def optional(n: int | None) -> str:
    return repr(n)


def either(n: complex) -> int | float:
    return n if n > 1 else n / 2


def nested(n: int) -> list[dict[str, int | str]]:
    return [{"a": n, "b": "x"}]


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ((optional,), {"null_handling": "SPECIAL"}),
        ((optional,), {"null_handling": 1, "type": ""}),
        ((optional,), {"null_handling": "never"}),
        ((optional,), {"unknown": True}),
        ((either,), {}),
        ((nested,), {}),
        ((lambda n: n,), {}),
        ((lambda n: n, None, str), {}),
        ((lambda n: n, [], int), {}),
        ((lambda n: n, [3], int), {}),
        ((lambda n: n, ["nothing"], int), {}),
        ((lambda n: n, [np.int32], np.float32), {}),
        ((lambda n: (n, n), [int], {"a": int, "b": "VARCHAR"}), {}),
        ((3, [int], int), {}),
        ((lambda n: None, [int], int), {"null_handling": "special"}),
        ((lambda n: "x", [int], int), {"exception_handling": "return_null"}),
        ((fails, [int], int), {}),
        ((fails, [int], int), {"exception_handling": "return_null"}),
        *(
            ((function, [int], type), {"type": "arrow", **options})
            for function, type, options in [
                (fails, int, {}),
                (fails, int, {"exception_handling": "return_null"}),
                (lambda n: n, str, {}),
                (lambda n: n, "UHUGEINT", {"null_handling": "special"}),
                (lambda *n: pa.table({"n": n[0]}), float, {}),
                (lambda n: n.to_numpy() + 0.5, int, {}),
                (lambda n: [len(n)] * len(n), int, {}),
                (lambda n: ["x"] * len(n), int, {}),
                (lambda n: [{"a": 1, "c": 2}] * len(n), "STRUCT(a TEXT, b INT)", {}),
                (lambda n: None, int, {}),
                (lambda n: [1] * 9, int, {}),
            ]
        ),
    ],
)
def test_declarations_and_options(plain_db, arguments, options):
    def script(db):
        result = db.create_function("f", *arguments, **options).sql(ROWS)
        return result.fetchall(), str(result.types[0])

    assert_alike(plain_db, script)


@pytest.mark.parametrize(
    "script",
    [
        lambda db: db.create_function("f", optional).remove_function("f").sql(ROWS).fetchall(),
        lambda db: db.remove_function("f"),
        lambda db: db.create_function("f", lambda *a: len(a), [int], int).sql("SELECT f(1, 'a')").fetchall(),
        lambda db: (
            db.create_function("f", lambda: [1], [], int, type="arrow")
            .sql("SELECT f() FROM range(3)")
            .fetchall()
        ),
        lambda db: (
            db.execute("CREATE TYPE mood AS ENUM ('low', 'high')")
            .create_function("f", lambda mood: "high", ["mood"], "mood")
            .sql("SELECT f('low')")
            .fetchall()
        ),
    ],
)
def test_scripts(plain_db, script):
    assert_alike(plain_db, script)


def test_none_goes_in_and_out_and_a_name_is_replaced(plain_db):
    plain_db.create_function("f", lambda n: None, [int], int).create_function("g", optional)
    assert plain_db.sql("SELECT f(1), g(NULL)").fetchall() == [(None, "None")]
    assert plain_db.create_function("f", optional).sql("SELECT f(1)").fetchall() == [("1",)]


def test_none_needs_a_type_that_allows_it(plain_db):
    def nothing(n: int) -> int:
        return None

    with pytest.raises(pelton.FunctionError, match="To allow NULL, pass null_handling="):
        plain_db.create_function("f", nothing).sql("SELECT f(1)").fetchall()


@pytest.mark.parametrize(
    ("function", "type", "message"),
    [
        (lambda n: "x" if n == 77 else "1", int, "gave 'x', which can't be cast to BIGINT. Give an int"),
        (lambda n: ["1", "x"], "INT[]", "and in it 'x', which can't be cast to INTEGER"),
        (lambda n: n + 100, "TINYINT", "gave 128, which is out of range for TINYINT. Declare a wider"),
        (lambda n: {"a": 1}, "STRUCT(a INT, b INT)", "Give the keys 'a', 'b'"),
        (lambda n: {1: 1, "1": 2}, "MAP(INT, INT)", "a key is NULL or repeats"),
        (lambda n: "{", "JSON", "can't be cast to JSON"),
    ],
)
def test_a_result_that_does_not_fit_is_named_with_a_remedy(plain_db, function, type, message):
    with pytest.raises(pelton.FunctionError, match=message):
        plain_db.create_function("f", function, [int], type).sql("SELECT f(range) FROM range(99)").fetchall()
    plain_db.create_function("g", function, [int], type, on_error="null")
    assert plain_db.sql("SELECT g(77)").fetchall() == [(None,)]
