"""The sketches keep to their stated errors, and their contents to the saved format."""

import datetime as dt
import struct

import numpy as np
import pyarrow as pa
import pytest
from oracle import assert_same_answer

import pelton

SHARES = [0, 0.001, 0.1, 0.5, 0.77, 0.99, 1]


def reference_hash(*words):
    """As docs/partial-format.md describes it."""
    mask, bits = (1 << 64) - 1, 0
    for word in words:
        bits = bits + 0x9E3779B97F4A7C15 + word & mask
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & mask
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & mask
        bits ^= bits >> 31
    return bits


def text_words(content):
    padded = content + bytes(8 - len(content) % 8)
    return len(content), *struct.unpack(f"<{len(padded) // 8}Q", padded)


def quantiles(db, values):
    db.register("t", pa.table({"x": values}))
    return db.sql(f"SELECT {', '.join(f'approx_quantile(x, {q})' for q in SHARES)} FROM t").fetchone()


def test_distinct_counts_are_exact_up_to_128(db):
    query = "SELECT n, approx_count_distinct(i % n) FROM range(1, 129) a(n), range(1000) b(i) GROUP BY n"
    assert sorted(db.sql(query).fetchall()) == [(n, n) for n in range(1, 129)]


@pytest.mark.parametrize("value", ["g * 1000000 + i", "'visitor number ' || g || '-' || i", "g + i / 1e6"])
@pytest.mark.parametrize("size", [200, 9000])
def test_distinct_counts_keep_to_their_error(plain_db, value, size):
    query = f"SELECT approx_count_distinct({value}) FROM range(300) a(g), range({size}) b(i) GROUP BY g"
    errors = np.array(plain_db.sql(query).fetchall()) / size - 1
    assert abs(errors.mean()) < 0.003 and errors.std() < 0.016 and (abs(errors) > 0.05).sum() <= 1


def test_a_large_distinct_count(db):
    (count,) = db.sql("SELECT approx_count_distinct(range // 2) FROM range(6000000)").fetchone()
    assert count == pytest.approx(3_000_000, rel=0.05)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("-7::TINYINT", [-7]),
        ("-7::HUGEINT", [-7]),
        (f"{2**64 - 1}::UBIGINT", [-1, 0]),
        ("1.5::FLOAT", [0x3FF8 << 48]),
        ("-2::DOUBLE", [~(0x4000 << 48)]),
        ("true", [1]),
        ("INTERVAL 1 MONTH", [30 * 86400 * 10**6]),
        *[(f"'{'abcdefghijklmnopq'[:n]}'", text_words(b"abcdefghijklmnopq"[:n])) for n in (0, 5, 8, 12, 17)],
    ],
)
def test_the_hash_is_the_documented_one(plain_db, value, words):
    (state,) = (
        plain_db.sql(f"SELECT approx_count_distinct({value})").partial().to_arrow_table()[0].to_pylist()
    )
    assert struct.unpack("<2Q", state["content"]) == (12, reference_hash(*words))


def test_equal_values_count_once_and_nulls_not_at_all(plain_db):
    floats = "(VALUES (0.0::DOUBLE), ('-0.0'::DOUBLE), ('nan'::DOUBLE), (-'nan'::DOUBLE), (NULL)) t(x)"
    query = f"SELECT approx_count_distinct(x), approx_count_distinct(x) FILTER (false) FROM {floats}"
    assert plain_db.sql(query).fetchall() == [(2, 0)]


@pytest.mark.parametrize("type", ["TINYINT", "INTEGER", "UBIGINT", "FLOAT", "DECIMAL(9,2)", "DECIMAL(30,2)"])
def test_quantiles_of_a_few_values_are_duckdbs(plain_db, type):
    calls = ", ".join(f"approx_quantile(x::{type}, {share})" for share in (0, 0.25, 0.5, 0.625, 1))
    assert_same_answer(plain_db, f"SELECT {calls} FROM (VALUES (1), (4), (10), (100), (NULL)) t(x)")
    assert_same_answer(plain_db, f"SELECT {calls} FROM range(0) t(x)")


def test_quantiles_of_times_extremes_and_values_that_are_not_finite(plain_db):
    days = [dt.date(2024, 1, day) for day in (1, 3, 20)]
    assert quantiles(plain_db, days)[::3] == tuple(days)
    assert quantiles(plain_db, [-(2**63), 0, 2**63 - 1])[::3] == (-(2**63), 0, 2**63 - 1)
    assert quantiles(plain_db, [-1.7e308, 1.7e308])[::3] == (-1.7e308, 0, 1.7e308)
    assert set(quantiles(plain_db, [np.nan, np.inf, 2.5, -np.inf])) == {2.5}
    assert set(quantiles(plain_db, [np.nan])) == {None}


def test_quantiles_are_exact_up_to_512_distinct_values(db):
    chance = np.random.default_rng(1)
    values = chance.choice(chance.normal(0, 1e6, 512), 300_000)
    assert quantiles(db, values) == pytest.approx(np.quantile(values, SHARES, method="hazen"), rel=1e-9)


@pytest.mark.parametrize(
    ("ratio", "signs", "error"), [(1e3, 1, 0.032), (100, 2, 0.032), (1e9, 1, 0.063), (1e4, 2, 0.063)]
)
def test_quantiles_keep_to_their_relative_error(plain_db, ratio, signs, error):
    """A few values take most rows, where interpolating within a bucket is of no help."""
    chance = np.random.default_rng(2)
    values = 1.9 * ratio ** chance.random(20_000) * chance.choice([1, -1][:signs], 20_000)
    values = np.concatenate([values, np.repeat(values[:9], 30_000)])
    assert quantiles(plain_db, values) == pytest.approx(
        np.quantile(values, SHARES, method="hazen"), rel=error
    )


@pytest.mark.parametrize("common", [0.0, -7.5, 1e6])
def test_a_value_that_most_rows_share_stays_exact(plain_db, common):
    assert quantiles(plain_db, [common] * 100_000 + list(np.arange(1.0, 1001)))[3:5] == (common, common)


def test_quantiles_of_a_narrow_range(db):
    values = 1_700_000_000_000 + np.random.default_rng(3).integers(0, 86_400_000, 300_000)
    assert quantiles(db, values) == pytest.approx(np.quantile(values, SHARES), abs=86_400_000 / 127, rel=0)


@pytest.mark.parametrize("share", ["1.5", "-0.1", "NULL", "'nan'::DOUBLE"])
def test_a_share_outside_0_to_1_is_refused(plain_db, share):
    with pytest.raises(pelton.ProgrammingError, match="from 0 to 1"):
        plain_db.sql(f"SELECT approx_quantile(range, {share}) FROM range(3)")


def test_sketches_beside_texts_in_many_groups(db):
    query = """SELECT approx_count_distinct(range), max('a text that is not inline ' || range),
               approx_quantile(range // 40000, 0.5) FROM range(200000) GROUP BY range % 40000"""
    assert db.sql(f"SELECT DISTINCT n, m FROM ({query}) t(n, _, m)").fetchall() == [(5, 2)]


def reference_sketch(values):
    """As docs/partial-format.md describes it."""
    bits = (values + 0.0).view(np.int64)
    keys = np.sort(bits ^ (bits >> 63) & (1 << 63) - 1)
    shift = next(shift for shift in range(64) if len(np.unique(keys >> shift)) <= 512)
    _, starts, counts = np.unique(keys >> shift, return_index=True, return_counts=True)
    return np.append(shift, np.stack([keys[starts], keys[starts + counts - 1], counts], 1)).tobytes()


@pytest.mark.parametrize("seed", range(2))
def test_a_saved_quantile_sketch_is_the_documented_one(db, seed):
    chance = np.random.default_rng(seed)
    spreads = (
        lambda size: chance.lognormal(3, 1, size).round(2),
        lambda size: chance.integers(-300, 300, size) * 1.0,
        lambda size: chance.normal(0, 1, size) * 10.0 ** chance.integers(-300, 300, size),
        lambda size: chance.integers(0, 3, size) * 1.0,
        lambda size: np.arange(size) * 1.0,
    )
    groups = [spread(size) for spread in spreads for size in (1, 2, 3, 22, 512, 513, 1366, 9000)]
    numbers = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    order = chance.permutation(len(numbers)) if seed else np.arange(len(numbers))
    db.register("t", pa.table({"k": numbers[order], "x": np.concatenate(groups)[order]}))
    states = db.sql("SELECT k, approx_quantile(x, 0.5) FROM t GROUP BY k").partial().to_arrow_table()
    saved = {number: state["content"] for number, state in zip(*states.to_pydict().values(), strict=True)}
    assert saved == dict(enumerate(map(reference_sketch, groups)))


def test_a_running_quantile_is_that_of_the_rows_so_far(plain_db):
    plain_db.sql(
        "CREATE OR REPLACE TABLE t AS SELECT range AS n, hash(range) % 100000 / 7 AS x FROM range(1500)"
    )
    running = plain_db.sql("SELECT approx_quantile(x, 0.3) OVER (ORDER BY n) FROM t ORDER BY n").fetchall()
    for last in (0, 5, 511, 512, 1499):
        assert [running[last]] == plain_db.sql(
            f"SELECT approx_quantile(x, 0.3) FROM t WHERE n <= {last}"
        ).fetchall()
