"""However rows are split, and their parts merged and stored, finalizing gives the direct query's answer."""

import random
import re

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from oracle import assert_same_answer, assert_same_table
from partial_samples import (
    APPROXIMATE_CALLS,
    EXACT_CALLS,
    ORDERED_CALLS,
    STATISTICAL_CALLS,
    USER_CALLS,
    register_aggregates,
    rows,
)

import pelton
from pelton.kernels.functions.aggregate.declare import AGGREGATES

CALLS = EXACT_CALLS + STATISTICAL_CALLS + APPROXIMATE_CALLS + USER_CALLS
KEYS = ["city", "zone", "paid", "day", "wait", "tip", "fare // 10", "upper(note)"]
# The shared connection's tables are replaced in each example.
SEEDED = {
    "derandomize": True,
    "deadline": None,
    "suppress_health_check": [HealthCheck.function_scoped_fixture],
}


def split(table, chance):
    """In order, with empty parts, and with integers of any width."""
    cuts = sorted(chance.choice([0, chance.randint(0, len(table))]) for _ in range(chance.randint(1, 5)))
    for start, end in zip([0, *cuts], [*cuts, len(table)], strict=True):
        part = table.slice(start, end - start)
        width = chance.choice([pa.int16(), pa.int32(), pa.uint32(), pa.int64()])
        yield part.set_column(2, "rider", part["rider"].cast(width)) if start else part


def merged_at_random(db, parts, chance, folder):
    def stored(partial):
        path = folder / f"{chance.getrandbits(64)}.partial"
        partial.save(path)
        return chance.choice(
            [partial, path, pelton.Partial.load(path), pelton.Partial.from_arrow(partial.to_arrow_table())]
        )

    parts = list(map(stored, parts))
    while len(parts) > 1 and chance.random() < 0.85:
        chance.shuffle(parts)
        count = chance.randint(1, len(parts))
        parts = [stored(db.merge(parts[:count])), *parts[count:]]
    return parts


def through_parts(db, query, table, chance, folder):
    parts = [db.register("t", part).sql(query).partial() for part in split(table, chance)]
    db.unregister("t")
    return db.finalize(merged_at_random(db, parts, chance, folder)).to_arrow_table()


def check_query(db, seed, calls, keys, folder):
    register_aggregates(db)
    chance = random.Random(seed)
    table = rows(seed, chance.choice([0, 1, 7, 100]))
    query = (
        f"SELECT {'DISTINCT ' * (not calls)}{', '.join(keys + calls)} FROM t {'GROUP BY ALL' * bool(calls)}"
    )
    got = through_parts(db, query, table, chance, folder)
    if set(calls) <= set(EXACT_CALLS + STATISTICAL_CALLS):
        want = assert_same_answer(db, query, {"t": table})
    else:
        want = db.register("t", table).sql(query).to_arrow_table()
    assert got.column_names == want.column_names
    assert_same_table(got, want, context=query)


def test_every_aggregate_is_called():
    called = {"count_star", *re.findall(r"\w+(?=\()", " ".join(CALLS + ORDERED_CALLS))}
    assert [entry.names for entry in AGGREGATES.loaded().entries if called.isdisjoint(entry.names)] == []


@pytest.mark.parametrize("keys", [[], ["city", "zone"]], ids=["global", "grouped"])
@pytest.mark.parametrize("calls", [EXACT_CALLS, APPROXIMATE_CALLS + USER_CALLS], ids=["exact", "others"])
@settings(max_examples=6, **SEEDED)
@given(seed=st.integers(0, 2**32))
def test_every_aggregate_merges(plain_db, tmp_path, calls, keys, seed):
    check_query(plain_db, seed, calls, keys, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("keys", [[], ["paid"]], ids=["global", "grouped"])
@settings(max_examples=6, **SEEDED)
@given(seed=st.integers(0, 2**32))
def test_statistics_merge(plain_db, tmp_path, keys, seed):
    check_query(plain_db, seed, STATISTICAL_CALLS, keys, tmp_path)


@pytest.mark.parametrize(
    "calls", [ORDERED_CALLS[:2], pytest.param(ORDERED_CALLS, marks=pytest.mark.slow)], ids=["some", "all"]
)
def test_ordered_aggregates_follow_the_order_of_the_parts(plain_db, tmp_path, calls):
    table, query = rows(5, 100), f"SELECT city, {', '.join(calls)} FROM t GROUP BY city"
    parts = [plain_db.register("t", part).sql(query).partial() for part in split(table, random.Random(5))]
    plain_db.merge(parts[:2]).save(first := tmp_path / "first.partial")
    got = plain_db.finalize([first, *parts[2:]]).to_arrow_table()
    assert_same_table(got, assert_same_answer(plain_db, query, {"t": table}))


@settings(max_examples=6, **SEEDED)
@given(seed=st.integers(0, 2**32))
def test_merging_under_any_settings(db, tmp_path, seed):
    calls = ["avg(fare)", "max(note)", "count(DISTINCT rider)", *APPROXIMATE_CALLS[2:4], "geomean(fare + 1)"]
    check_query(db, seed, calls, ["city"], tmp_path)


@pytest.mark.slow
@settings(max_examples=120, **SEEDED)
@given(seed=st.integers(0, 2**32))
def test_random_aggregations(db, tmp_path, seed):
    chance = random.Random(seed)
    keys = chance.sample(KEYS, chance.randint(0, 3))
    check_query(db, seed, chance.sample(CALLS, chance.randint(not keys, 4)), keys, tmp_path)


@settings(max_examples=4, **SEEDED)
@given(seed=st.integers(0, 2**32))
def test_large_sketches_merge_to_the_direct_answer(db, tmp_path, seed):
    """Their contents depend only on the values. `test_sketches` holds direct answers to the stated errors."""
    chance = random.Random(seed)
    sizes = [chance.choice([1, 120, 135, 500, 530, 6000]) for _ in range(8)]
    groups = [group for group, size in enumerate(sizes) for _ in range(size)]
    chance.shuffle(groups)
    fares = [chance.lognormvariate(0, 1 + group) * chance.choice([1, -1]) for group in groups]
    table = pa.table({"zone": groups, "fare": fares, "rider": [chance.randrange(30_000) for _ in groups]})
    query = """SELECT zone, approx_count_distinct(rider), approx_quantile(fare, 0.1),
               approx_quantile(rider, 0.75) FROM t GROUP BY zone ORDER BY zone"""
    got = through_parts(db, query, table, chance, tmp_path)
    assert got == db.register("t", table).sql(query).to_arrow_table()
