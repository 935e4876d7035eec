"""Casts give DuckDB's values, and fail where it does."""

import itertools
import random
import struct

import pyarrow as pa
import pytest
from differential import INTEGER_TYPES, assert_agrees, spelt_decimal
from oracle import assert_same_answer

import pelton
from pelton.kernels.expression.generator.lower import lower
from pelton.planner import types
from pelton.planner.errors import DataError
from pelton.planner.logical.expressions import Cast, Column

DECIMALS = ["DECIMAL(3,3)", "DECIMAL(9,0)", "DECIMAL(18,4)", "DECIMAL(24,2)", "DECIMAL(38,20)"]
NUMBERS = ["BOOLEAN", *INTEGER_TYPES, *DECIMALS, "FLOAT", "DOUBLE"]
MOMENTS = ["DATE", *[type.name for type in types.TIMESTAMPS]]

NUMBER_TEXTS = """
    0 -0 +1 -1 2.5 -2.5 -0.4 .5 1. . - 1e2 1.5e1 15e-1 1e 1e+2 e2 1E-50 0e99 1_000 1__0 _1 1_ 1._5 1_0.0_1
    1e1_0 127 128 -128 -129 127.5 255 0x1F 0xFF -0x1F 0x 0b11 0b12 0x1_F 00012 1x 1,5 --1
    9223372036854775807 9223372036854775808 -9223372036854775808 18446744073709551615 18446744073709551616
    1e38 1e39 1e400 1e-400 170141183460469231731687303715884105727 -170141183460469231731687303715884105728
    170141183460469231731687303715884105728 7.41999999999999999 -3.08499999999999999 0.9995
    0.00499999999999999999 inf -inf +inf Infinity infinityx nan NaN true T yes No f on 1.17549435e-38
    16777217 9007199254740993
"""
MOMENT_TEXTS = [
    *[
        "2020-1-5",
        "2020/01/05",
        "2020 01 05",
        "2020-01/05",
        "20-01-05",
        "20200105",
        "2020-001-05",
        "2020-01-",
    ],
    *[
        "2021-02-29",
        "2000-02-29",
        "2020-13-01",
        "2020-00-10",
        "2020-01-051",
        " 2020-01-05",
        "2020-01-05 ",
        "",
    ],
    *["0001-01-05 (BC)", "0000-01-05 (BC)", "-0001-01-05", "0000-01-05", "epoch", "Infinity", "-inf", "soon"],
    *["5881580-07-11", "294247-01-11", "2262-04-12", "2020-01-05x", "2020-01-05T", "2020-01-05T01:02:03Z"],
    *[
        f"1960-01-05 {clock}"
        for clock in (
            *(
                "10",
                "10:",
                "10:1",
                "1:1:1.",
                "24:00:00",
                "24:00:01",
                "10:60:00",
                "10:00:60",
                "10:00:00.5",
                "x",
            ),
            *(
                " 10:00:00.1234567896",
                "10:00:00+02",
                "10:00:00-0230",
                "10:00:00+2",
                "10:00:00 UTC",
                "10:00:00 ",
            ),
        )
    ],
]
INTERVAL_TEXTS = [
    *[
        "1 year 2 mons 3 days 04:05:06.7",
        "1d2h",
        "@ 1 DAY ago",
        "-01:02:03",
        "100:02",
        "5",
        "5.5",
        "1 day 5",
        "",
    ],
    *["+1 day", "1 dow", "day", "1 dayz", "1. day", "2147483648 days", "200000000 years", "1 day, 2 hours"],
    *[
        f"{amount} {unit}"
        for amount in ("3", "-1.5", "1.01", "0.3", "2.55", "1.1234567")
        for unit in [
            "millennia",
            "century",
            "decade",
            "yr",
            "quarter",
            "month",
            "weeks",
            "d",
            "hours",
            "m",
            "s",
            "milliseconds",
            "us",
        ]
    ],
]


def assert_casts(db, source, target, values=None):
    column = source if values is None else (source, values)
    assert_agrees(db, f"x::{target}", f"TRY_CAST(x AS {target})", x=column)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("BIGINT", "UTINYINT"),
        ("UBIGINT", "DOUBLE"),
        ("INTEGER", "DECIMAL(9,2)"),
        ("DECIMAL(18,4)", "INTEGER"),
        ("DECIMAL(18,4)", "DECIMAL(38,20)"),
        ("DECIMAL(18,4)", "DOUBLE"),
        ("DECIMAL(38,20)", "FLOAT"),
        ("DOUBLE", "BIGINT"),
        ("DOUBLE", "DECIMAL(38,20)"),
        ("DOUBLE", "FLOAT"),
        ("BOOLEAN", "DECIMAL(3,3)"),
        ("DATE", "TIMESTAMP_NS"),
        ("TIMESTAMP_NS", "DATE"),
        ("TIMESTAMP", "TIMESTAMP_S"),
        ("INTEGER", "DATE"),
    ],
)
def test_cast_between(plain_db, source, target):
    assert_casts(plain_db, source, target)


@pytest.mark.slow
@pytest.mark.parametrize("source", NUMBERS)
def test_every_numeric_cast(plain_db, source):
    assert_agrees(plain_db, *[f"x::{target}" for target in NUMBERS], x=source)


@pytest.mark.slow
@pytest.mark.parametrize(("source", "target"), list(itertools.permutations(MOMENTS, 2)))
def test_every_cast_of_a_moment(plain_db, source, target):
    if (source, target) == ("TIMESTAMP_NS", "TIMESTAMP_S"):
        query = "SELECT TIMESTAMP_NS '2020-01-01 00:00:00.9'::TIMESTAMP_S::VARCHAR"  # DuckDB lacks this cast.
        assert plain_db.sql(query).fetchall() == [("2020-01-01 00:00:01",)]
    else:
        assert_casts(plain_db, source, target)


@pytest.mark.parametrize(
    "source", ["BOOLEAN", "BIGINT", "HUGEINT", *DECIMALS, "FLOAT", "DOUBLE", *MOMENTS, "INTERVAL", "BLOB"]
)
def test_cast_to_text(plain_db, source):
    assert_agrees(plain_db, "x::VARCHAR", x=source)


@pytest.mark.parametrize(
    "target", ["BOOLEAN", "UTINYINT", "BIGINT", "HUGEINT", "DECIMAL(6,3)", "DECIMAL(24,2)", "FLOAT", "DOUBLE"]
)
def test_text_to_number(plain_db, target):
    texts = [*NUMBER_TEXTS.split(), "", " ", " 1 ", "\t2\n", "1 2"]
    assert_agrees(plain_db, f"TRY_CAST(x AS {target})", x=("VARCHAR", texts))


@pytest.mark.parametrize("target", MOMENTS)
def test_text_to_moment(plain_db, target):
    assert_agrees(plain_db, f"x::{target}", x=("VARCHAR", MOMENT_TEXTS))


def test_text_to_interval(plain_db):
    assert_agrees(plain_db, "x::INTERVAL", x=("VARCHAR", INTERVAL_TEXTS))


def test_text_to_blob(plain_db):
    assert_casts(
        plain_db, "VARCHAR", "BLOB", ["", "plain", r"\x00\xfF", r"\x4", r"\\", r"\X41", r"\xZZ", "é"]
    )


@pytest.mark.parametrize(("type", "layout"), [("FLOAT", "f"), ("DOUBLE", "d")])
def test_floats_to_text_and_back(plain_db, type, layout):
    chance = random.Random(7)
    numbers = [struct.unpack(layout, chance.randbytes(struct.calcsize(layout)))[0] for _ in range(20_000)]
    numbers += [round(chance.uniform(0, 1000), chance.randrange(8)) for _ in range(5000)]
    numbers += [base**power for base, reach in ((2.0, 1023), (10.0, 308)) for power in range(-reach, reach)]
    assert_agrees(plain_db, "x::VARCHAR", x=(type, numbers))
    halfway = "9007199254740993." + "0" * 900
    assert_agrees(plain_db, f"x::{type}", x=("VARCHAR", [*numbers, halfway, halfway + "1"]))


def test_a_digit_far_past_the_longest_ties_still_breaks_them(plain_db):
    ties = [odd * 5**1075 for odd in (1, 2**53 + 1, 2**54 - 3, 2**54 - 1)]
    tails = ["", "0" * 40, "1", "0" * 40 + "1", "9" * 40]
    texts = [f"{tie + off}.{tail}0e-1075" for tie in ties for off in (-5, -1, 0, 1) for tail in tails]
    plain_db.register("t", pa.table({"x": texts}))
    assert plain_db.sql("SELECT x::DOUBLE FROM t").fetchall() == [(float(text),) for text in texts]


def test_decimals_become_the_same_doubles(plain_db):
    chance = random.Random(7)
    for digits, scale in ((18, 4), (18, 17), (38, 0), (38, 20), (38, 38)):
        numbers = [
            spelt_decimal(chance.randrange(10 ** chance.randint(1, digits)), scale) for _ in range(3000)
        ]
        assert_agrees(plain_db, "x::DOUBLE", "(-x)::DOUBLE", x=(f"DECIMAL({digits},{scale})", numbers))


def test_wide_integers_become_the_same_doubles(plain_db):
    chance = random.Random(7)
    numbers = [chance.getrandbits(chance.randint(60, 127)) for _ in range(3000)]
    assert_agrees(plain_db, "x::DOUBLE", "(-x)::DOUBLE", x=("HUGEINT", numbers))


def test_safe_and_lenient_casts_lower_to_calls_that_cannot_fail():
    every_type = [type for type in vars(types).values() if isinstance(type, types.SqlType)]
    every_type += [types.decimal(*shape) for shape in ((3, 3), (18, 4), (38, 0), (38, 20))]
    for source, target, lenient in itertools.product(every_type, every_type, (False, True)):
        cast = Cast(Column.new("x", source), target, lenient)
        assert lower(cast).type is target
        assert cast.can_fail or not lower(cast).can_fail, cast


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("300::TINYINT", "300 is out of range for TINYINT"),
        ("'12x'::DECIMAL(4,1)", r"'12x' to DECIMAL\(4,1\)"),
        ("'2021-02-29'::DATE", "'2021-02-29' to DATE"),
    ],
)
def test_error_names_the_value_and_the_type(plain_db, expression, message):
    with pytest.raises(DataError, match=message):
        plain_db.sql(f"SELECT {expression}").fetchall()


def test_a_dictionary_s_bad_text_fails_only_the_rows_that_have_it(db):
    texts = pa.array(["1", "22", "x"] * 50).dictionary_encode()
    db.register("t", pa.table({"text": texts, "n": range(150)}))
    assert db.sql("SELECT sum(text::INT) FROM t WHERE n % 3 < 2").fetchall() == [(1150,)]
    assert db.sql("SELECT max(if(n % 3 = 2, 0, text::INT + 1)) FROM t").fetchall() == [(23,)]
    with pytest.raises(pelton.DataError, match="'x'"):
        db.sql("SELECT text::INT FROM t").fetchall()


def test_short_fractions_are_read_and_written_exactly(db):
    texts = ["".join(each) for size in range(1, 5) for each in itertools.product("07./-", repeat=size)]
    texts += [f"{digits[:at]}.{digits[at:]}" for digits in ("1677721", "99999999") for at in range(9)]
    texts += ["16777217", "99999999999.9999", "100000000000.0001", "0.0001", "0.00001", "1e10", "0.1e-3"]
    double = "TRY_CAST(s AS DOUBLE)"
    calls = f"{double}::VARCHAR, TRY_CAST(s AS FLOAT)::DOUBLE::VARCHAR, {double}::JSON::VARCHAR"
    assert_same_answer(db, f"SELECT s, {calls} FROM t", {"t": pa.table({"s": texts})}, ordered=True)
