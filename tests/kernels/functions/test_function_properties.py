"""Functions give DuckDB's values and types on edge values, and fail where it does."""

import ctypes
import itertools
import mmap
import random

import pyarrow as pa
import pytest
from differential import INTEGER_TYPES, assert_agrees

from pelton.kernels.functions.scalar.times.units import LENGTHS, PARTS
from pelton.planner.errors import DataError, NotSupportedError, ProgrammingError

ARITHMETIC = ["x + y", "x - y", "x * y", "x // y", "x % y", "-x", "abs(x)"]
BITWISE = ["x & y", "x | y", "xor(x, y)", "~x", "x << y", "x >> y"]
DECIMALS = ["DECIMAL(4,4)", "DECIMAL(15,2)", "DECIMAL(18,0)", "DECIMAL(24,6)", "DECIMAL(38,10)"]
ROUNDERS = ["round", "round_even", "trunc"]
DATE_PARTS = sorted({part for part in PARTS.values() if not part.startswith("timezone")})
SMALL = ("BIGINT", [-80, -5, -2, -1, 0, 1, 2, 3, 5, 71, 80])


def quick(cases, *chosen):
    """The `chosen` cases for every run, and the others for the slow one."""
    return [case if case in chosen else pytest.param(case, marks=pytest.mark.slow) for case in cases]


@pytest.mark.parametrize("type", quick(INTEGER_TYPES, "BIGINT", "HUGEINT", "UTINYINT"))
def test_integer_operators(plain_db, type):
    assert_agrees(plain_db, *ARITHMETIC, *BITWISE, "sign(x)", x=type, y=type)


@pytest.mark.parametrize("type", quick(["DOUBLE", "FLOAT"], "DOUBLE"))
def test_float_operators(plain_db, type):
    tests = ["sign(x)", "isnan(x)", "isinf(x)", "isfinite(x)"]
    assert_agrees(plain_db, *ARITHMETIC, "x / y", *tests, x=type, y=type)


@pytest.mark.parametrize(
    "pair",
    quick(
        [" ".join(pair) for pair in itertools.combinations_with_replacement([*DECIMALS, "INTEGER"], 2)],
        "DECIMAL(15,2) DECIMAL(18,0)",
        "DECIMAL(4,4) DECIMAL(38,10)",
    ),
)
def test_decimal_operators(plain_db, pair):
    left, right = pair.split()
    assert_agrees(plain_db, *ARITHMETIC, "x / y", x=left, y=right)


def test_guarded_rows_and_nulls_never_fail(db):
    assert_agrees(db, "CASE WHEN y > 0 THEN x // y + x % y END", x=("INTEGER", [-7, 0, 7]), y="INTEGER")


@pytest.mark.parametrize("type", quick(DECIMALS, "DECIMAL(15,2)", "DECIMAL(18,0)"))
def test_rounding_decimals(plain_db, type):
    placed = [f"{name}(x, {n})" for name in ROUNDERS for n in (-40, -18, -14, -13, -1, 0, 1, 20)]
    assert_agrees(plain_db, "round(x)", "trunc(x)", "floor(x)", "ceil(x)", *placed, x=type)


@pytest.mark.parametrize(
    "type", quick(["TINYINT", "BIGINT", "HUGEINT", "FLOAT", "DOUBLE"], "BIGINT", "DOUBLE")
)
def test_rounding_other_numbers(plain_db, type):
    places = ("INTEGER", [-400, -39, -38, -19, -18, -3, -2, -1, 0, 1, 2, 15, 400])
    placed = [f"{name}(x, y)" for name in ROUNDERS]
    assert_agrees(plain_db, "round(x)", "trunc(x)", "floor(x)", "ceil(x)", *placed, x=type, y=places)


def test_maths(plain_db):
    names = "sqrt cbrt exp ln log log2 sin cos tan cot asin acos atan"
    names += " sinh cosh tanh asinh acosh atanh degrees radians"
    assert_agrees(plain_db, *[f"{name}(x)" for name in names.split()], x="DOUBLE")
    assert_agrees(plain_db, "pow(x, y)", "log(x, y)", "atan2(x, y)", x="DOUBLE", y="DOUBLE")


@pytest.mark.parametrize("type", ["BIGINT", "DOUBLE", "VARCHAR", "BOOLEAN"])
def test_least_and_greatest(plain_db, type):
    assert_agrees(plain_db, "least(x, y)", "greatest(x, NULL, y)", x=type, y=type)


def test_least_interval_is_the_shortest(plain_db):
    # DuckDB's least() compares field by field, unlike its own `<` and min().
    query = "SELECT least(INTERVAL 1 MONTH, INTERVAL 100 DAY)::VARCHAR"
    assert plain_db.sql(query).fetchall() == [("1 month",)]


def test_text_functions(plain_db):
    unary = ["length", "strlen", "upper", "lower", "trim", "ltrim", "rtrim", "ascii", "unicode"]
    binary = ["strpos", "contains", "starts_with", "ends_with", "trim", "ltrim", "rtrim", "concat"]
    calls = [*[f"{name}(x)" for name in unary], *[f"{name}(x, y)" for name in binary]]
    others = ["x || y", "concat_ws(x, y, NULL, 1, y)", "replace(x, y, 'é')", "replace(x, 'a', y)"]
    assert_agrees(plain_db, *calls, *others, x="VARCHAR", y="VARCHAR")


def test_text_positions(plain_db):
    calls = ["substring(x, y)", "substring(x, y, z)", "left(x, y)", "right(x, y)", "repeat(x, y)"]
    assert_agrees(plain_db, *calls, x="VARCHAR", y=SMALL, z=SMALL)
    assert_agrees(
        plain_db,
        "substring(x, y)",
        x=("VARCHAR", ["żółw"]),
        y=("BIGINT", [2**32 - 1, 2**32, -(2**32), -(2**63)]),
    )
    assert_agrees(
        plain_db, "lpad(x, y, z)", "rpad(x, y, z)", x="VARCHAR", y=("INTEGER", SMALL[1]), z="VARCHAR"
    )


def test_chr(plain_db):
    points = [-1, 0, 127, 128, 0x7FF, 0x800, 0xD7FF, 0xD800, 0xDFFF, 0xFFFF, 0x10000, 0x10FFFF, 0x110000]
    assert_agrees(plain_db, "chr(x)", "unicode(chr(x))", x=("INTEGER", points))


def random_texts(chance, alphabet, longest, count):
    return ["".join(chance.choices(alphabet, k=chance.randint(0, longest))) for _ in range(count)]


def test_like_with_constant_patterns(plain_db):
    chance = random.Random(1)
    texts = random_texts(chance, "abé", 6, 150) + random_texts(chance, "aaabbé", 200, 600)
    patterns = random_texts(chance, ["a", "b", "é", "ab", "abba", "%", "%", "%"], 7, 60)
    tests = [f"x LIKE '{pattern}'" for pattern in [*patterns, "%" + texts[-1][:70] + "%"]]
    assert_agrees(plain_db, *tests, "x ILIKE '%É_A%'", "x LIKE 'a!b%' ESCAPE '!'", x=("VARCHAR", texts))


def test_like_with_varying_patterns(plain_db):
    chance = random.Random(2)
    texts = ("VARCHAR", random_texts(chance, "aA雪%", 5, 80))
    patterns = ("VARCHAR", [text.rstrip("!") for text in random_texts(chance, "aa雪%%_!", 5, 150)])
    tests = ["x LIKE y", "x ILIKE y", "x LIKE y ESCAPE '!'", "x NOT ILIKE y ESCAPE '!'"]
    assert_agrees(plain_db, *tests, x=texts, y=patterns)


@pytest.mark.posix("mprotect")
def test_search_stops_at_the_end_of_a_mapping(plain_db):
    memory = mmap.mmap(-1, 2 * mmap.PAGESIZE)
    start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(start + mmap.PAGESIZE), mmap.PAGESIZE, 0) == 0
    memory[: mmap.PAGESIZE] = b"needle".rjust(mmap.PAGESIZE, b"n")
    content = pa.foreign_buffer(start, mmap.PAGESIZE, memory)
    for size in (13, 64, 69, 70, 200):
        offsets = pa.array([mmap.PAGESIZE - size, mmap.PAGESIZE], pa.int32()).buffers()[1]
        plain_db.register(
            "t", pa.table({"x": pa.Array.from_buffers(pa.string(), 1, [None, offsets, content])})
        )
        query = "SELECT x LIKE '%needle%', x LIKE '%needles%', strpos(x, 'le') FROM t"
        assert plain_db.sql(query).fetchall() == [(True, False, size - 1)]


@pytest.mark.parametrize("type", quick(["DATE", "TIMESTAMP", "TIMESTAMP_NS"], "TIMESTAMP"))
def test_date_parts(plain_db, type):
    parts = [f"date_part('{part}', x)" for part in DATE_PARTS]
    assert_agrees(plain_db, *parts, "year(x)", "second(x)", "last_day(x)", "isinf(x)", x=type)


def test_calendar_day_by_day(plain_db):
    days = ("INTEGER", [*range(-800, 800), *range(-2_000_000, 2_000_000, 997)])
    calls = ["{}::VARCHAR", "yearweek({})", "dayofyear({})", "last_day({})", "{} + INTERVAL 13 MONTH"]
    assert_agrees(plain_db, *[call.format("(DATE '2000-01-01' + x)") for call in calls], x=days)


def test_interval_parts(plain_db):
    parts = [part for part in [*LENGTHS, "epoch"] if part != "week"]
    assert_agrees(plain_db, *[f"date_part('{part}', x)" for part in parts], x="INTERVAL")


@pytest.mark.parametrize("type", ["DATE", "TIMESTAMP", "INTERVAL"])
def test_truncation(plain_db, type):
    # DuckDB rounds the decades and longer units BC up, so those have their own values in test_time_zones.
    common_era = "x" if type == "INTERVAL" else "CASE WHEN x >= DATE '0001-01-01' THEN x END"
    values = dict.fromkeys([*LENGTHS, "isoyear", "dow"], "x")
    values |= dict.fromkeys(["decade", "century", "millennium"], common_era)
    assert_agrees(plain_db, *[f"date_trunc('{unit}', {x})" for unit, x in values.items()], x=type)


@pytest.mark.parametrize("type", ["DATE", "TIMESTAMP"])
def test_differences(plain_db, type):
    calls = [
        f"{name}('{unit}', x, y)" for name in ("date_diff", "date_sub") for unit in [*LENGTHS, "isoyear"]
    ]
    assert_agrees(plain_db, "x - y", *calls, x=type, y=type)


@pytest.mark.parametrize(
    "type", quick(["DATE", "TIMESTAMP", "TIMESTAMP_NS", "INTERVAL"], "DATE", "TIMESTAMP")
)
def test_adding_intervals(plain_db, type):
    assert_agrees(plain_db, "x + y", "y + x", "x - y", x=type, y="INTERVAL")


def test_adding_days(plain_db):
    assert_agrees(plain_db, "x + y", "x - y", x="DATE", y="INTEGER")


def test_scaling_intervals(plain_db):
    factors = ("DOUBLE", [0, 1, -1, 2, 0.5, 1.5, 3, 7, -0.3333333, 29.97, "nan", "inf"])
    modest = ("INTERVAL", ["0 days", "1 month", "-1 day", "3 us", "13 months -45 days 100:14:15.6789"])
    assert_agrees(plain_db, "x * y", "x / y", "-x", x=modest, y=factors)
    assert_agrees(plain_db, "x * y", x="INTERVAL", y=SMALL)


def test_making_dates_and_intervals(plain_db):
    years, months = ("BIGINT", [-1, 0, 1900, 2000, 5881581, 2**40]), ("BIGINT", [0, 1, 2, 12, 13])
    assert_agrees(plain_db, "make_date(x, y, z)", x=years, y=months, z=("BIGINT", [0, 1, 29, 31, 32]))
    assert_agrees(plain_db, "to_years(x)", "to_weeks(x)", "to_days(x)", x="BIGINT")
    assert_agrees(
        plain_db, "to_seconds(x)", "to_milliseconds(x)", x=("DOUBLE", [0, -1.0000005, 0.0015, 1e30])
    )


@pytest.mark.parametrize(
    ("expression", "error", "message"),
    [
        ("2147483647 + 1", DataError, r"INTEGER addition: 2147483647 \+ 1"),
        ("7 // 0", DataError, "Division by zero"),
        ("repeat('ab', 2000000000)", DataError, "longer than the limit"),
        ("'a' LIKE 'a!' ESCAPE '!'", DataError, "must not end with its escape"),
        ("'a' LIKE 'a' ESCAPE 'é'", ProgrammingError, "one ASCII character"),
        ("date_part('yaer', DATE '2020-01-01')", DataError, 'Did you mean "year"'),
        ("date_trunc('era', DATE '2020-01-01')", DataError, "not a unit of time"),
        ("dayofweek(INTERVAL 1 DAY)", NotSupportedError, "INTERVAL has no dayofweek"),
        ("hash('01'::BIT)", NotSupportedError, "BIT"),
    ],
)
def test_errors_say_what_is_wrong(plain_db, expression, error, message):
    with pytest.raises(error, match=message):
        plain_db.sql(f"SELECT {expression}").fetchall()
