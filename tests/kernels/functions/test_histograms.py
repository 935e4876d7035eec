"""Counts of values and of bins, by each of the ways that rows reach their tallies."""

from collections import Counter

import pytest
from oracle import assert_same_answer

INTERVALS = """(
    SELECT range % 3 AS g, [
        INTERVAL '30 days', INTERVAL '1 month', INTERVAL '24 hours', INTERVAL '1 day', INTERVAL '-1 hour',
        INTERVAL '0 days', INTERVAL '400000 years', NULL
    ][1 + range * range % 11 % 8] AS x
    FROM range(50)
)"""
ROWS = "(SELECT range AS id, range % 7 AS g, nullif(range * 7919 % 1009 - 500, 3) AS n FROM range(30000))"
BINS = {
    "n": "[100, -200, 0, 100]",
    "n::SMALLINT": "[-500, 4]::SMALLINT[]",
    "n::HUGEINT": "[-5, 1, 99999999999999999999999]",
    "(n + 500)::UBIGINT * 18000000000000000": "[0, 18000000000000000000]::UBIGINT[]",
    "n / 4": "[-1.25, 0, 7]::DOUBLE[]",
    "(n / 4)::FLOAT": "[-1.25, 1000]::FLOAT[]",
    "n::VARCHAR": "['-2', '10', '4' || chr(1), 'a text that is too long for a view']",
    "DATE '2020-01-01' + n::INTEGER": "[DATE '2020-01-05', DATE '2019-06-01']",
    "n > 490": "[true]",
    "(['c', 'a', 'b'][n % 3 + 1])::ENUM('c', 'a', 'b')": "['a']::ENUM('c', 'a', 'b')[]",
    "('019482e4-1441-7aad-8127-10000000' || 2000 + n)::UUID": "[UUID '019482e4-1441-7aad-8127-100000002000']",
    "[n % 5]": "[[1], [-2], [0, 0]]",
    "to_minutes(n)": "[INTERVAL 1 HOUR, INTERVAL 0 HOUR]",
    "to_minutes(n + 600)": "[INTERVAL 1 MINUTE]",
}


@pytest.mark.parametrize("value", ["x", "[x, x]", "{'a': x, 'b': g / 2}"])
def test_a_histogram_shows_the_first_of_equal_intervals(db, value):
    assert_same_answer(db, f"SELECT g, histogram({value})::VARCHAR FROM {INTERVALS} GROUP BY g")


def test_the_commonest_intervals_keep_their_months_and_days(db):
    source = "(VALUES ('1 month'), ('30 days'), ('2 days'), ('2 days'), ('1 month'), ('2 days'), (NULL)) t(x)"
    assert_same_answer(db, f"SELECT approx_top_k(x::INTERVAL, 3)::VARCHAR FROM {source}")


def test_bins_compare_intervals_by_length(db):
    source = "(VALUES ('1 month'), ('30 days'), ('2 days'), ('31 days')) t(x)"
    calls = [f"{name}(x::INTERVAL, [INTERVAL 1 MONTH])::VARCHAR" for name in ("histogram", "histogram_exact")]
    assert db.sql(f"SELECT {', '.join(calls)} FROM {source}").fetchall() == [("{1 month=3}", "{1 month=2}")]


@pytest.mark.parametrize("value", BINS)
def test_bins_agree(db, value):
    bins = BINS[value]
    calls = f"""histogram({value}, {bins})::VARCHAR,
        (histogram_exact({value}, {bins}) FILTER (id % 3 > 0))::VARCHAR"""
    assert_same_answer(db, f"SELECT {calls} FROM {ROWS}")
    for key in ("g", "id % 9000"):
        assert_same_answer(db, f"SELECT {key}, {calls} FROM {ROWS} GROUP BY 1")


def test_integers_of_a_narrow_range_are_counted(db):
    calls = (
        "histogram(n % 9), entropy(n % 4) FILTER (nullif(id % 3, 1) > 0), mode(n * n % 5), histogram(n > 0)"
    )
    assert_same_answer(db, f"SELECT {calls} FROM {ROWS}")
    assert_same_answer(
        db, f"SELECT g, {calls.replace('mode(n * n % 5)', 'entropy(n)')} FROM {ROWS} GROUP BY g"
    )


def test_tallies_larger_than_the_cache_agree(db):
    source = "(SELECT if(range % 1000 = 0, 7, range * 7919 % 250007) AS n FROM range(400000))"
    text = "repeat('x', n % 20) || n"
    calls = f"entropy(n), mode(n), entropy({text}), mode({text}), cardinality(histogram({text}))"
    assert_same_answer(db, f"SELECT {calls} FROM {source}")


@pytest.mark.parametrize("value", ["n", "'text number ' || n", "if(n IS NULL, NULL, [n, 1])", "n / 2"])
@pytest.mark.parametrize(
    "frame",
    [
        "ORDER BY id ROWS UNBOUNDED PRECEDING",
        "ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING",
        "PARTITION BY id % 3 ORDER BY id ROWS BETWEEN id % 11 PRECEDING AND 4 FOLLOWING EXCLUDE GROUP",
    ],
)
def test_the_commonest_values_follow_their_frames(db, value, frame):
    numbers = "SELECT range AS id, nullif(range * range % 23 % 7, 2) AS n FROM range(200)"
    source = f"(SELECT id, {value} AS x FROM ({numbers}))"
    calls = "list(x) FILTER (id % 9 > 0) OVER w, approx_top_k(x, 1 + 2) FILTER (id % 9 > 0) OVER w"
    for members, found in db.sql(f"SELECT {calls} FROM {source} WINDOW w AS ({frame})").fetchall():
        present = [each for each in members or () if each is not None]
        counts = Counter(map(repr, present))
        distinct = {repr(each): each for each in present}.values()
        assert found == (sorted(distinct, key=lambda each: (-counts[repr(each)], each))[:3] or None)
