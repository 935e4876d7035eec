import re
from unittest import TestCase

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_same_answer

import pelton

ROWS = 4_000_000
# A permutation of the row numbers that looks random.
SCRAMBLED = "(i * 2654435761 % 4294967291)"


def run(key, rows=ROWS, **options):
    """One worker's modes in turn and the statistics, after checking that no row was lost or repeated."""
    groups = f"SELECT count(*) AS n, sum(i) AS total FROM range({rows}) t(i) GROUP BY {key}"
    with pelton.connect(workers=1, fusion="never", **options) as db:
        result = db.sql(f"SELECT sum(n), sum(total) FROM ({groups})")
        with TestCase().assertLogs("pelton") as log:
            assert result.fetchall() == [(rows, rows * (rows - 1) // 2)]
        steps = re.search("Task 1: (.*)", "\n".join(log.output))[1]
        return [step.split()[0] for step in steps.split("; ")], result.stats


@pytest.mark.parametrize(
    ("key", "modes"),
    [
        ("i % 100", "probing bounded"),
        ("i // 3", "probing bounded"),
        ("i", "probing skipping"),
        (f"CASE WHEN i < {ROWS // 2} THEN i ELSE i % 10 END", "probing skipping bounded"),
        (f"CASE WHEN i < {ROWS // 2} THEN i % 10 ELSE i END", "probing bounded skipping"),
        ("i % 300000", "probing skipping growing"),
        (f"{SCRAMBLED} % 100000", "probing (skipping|bounded) growing"),
        ("CASE WHEN i < 2000000 THEN i % 200000 ELSE i END", "probing skipping growing bounded skipping"),
    ],
)
def test_mode_follows_the_keys(key, modes):
    seen, stats = run(key)
    assert re.fullmatch(modes, " ".join(seen))
    assert stats.partial_aggregation_skipped == ("skipping" in seen)


def test_growing_reduces_what_neither_fixed_strategy_does():
    exchanged = {
        strategy: run("i % 300000", partial_aggregation=strategy)[1].exchanged_bytes
        for strategy in ("adaptive", "always", "never")
    }
    assert 4 * exchanged["adaptive"] < min(exchanged["always"], exchanged["never"])


def test_table_size_that_was_set_is_not_outgrown():
    assert run("i % 300000", partial_aggregation_max_table_size="4MB")[0] == ["probing", "skipping"]
    assert run("i % 300000", partial_aggregation_max_table_size=0)[0] == ["probing", "skipping", "growing"]


def test_reset_lets_the_table_grow_again(plain_db):
    plain_db.sql("SET partial_aggregation_max_table_size = '4MB'; RESET partial_aggregation_max_table_size")
    assert "growing" in plain_db.sql(f"SELECT DISTINCT range % 300000 FROM range({ROWS})").explain(
        analyze=True
    )


@pytest.mark.slow
def test_table_grows_past_the_cache_where_skipping_would_spill():
    assert run("i % 700000", rows=20_000_000)[0] == ["probing", "skipping"]
    modes, stats = run("i % 700000", rows=20_000_000, memory_limit="600MB")
    assert (modes, stats.spilled_bytes) == (["probing", "skipping", "growing"], 0)
    _, stats = run("i % 700000", rows=20_000_000, memory_limit="600MB", partial_aggregation="never")
    assert stats.spilled_bytes > 0


def test_fixed_strategies_never_change():
    modes, stats = run("i", partial_aggregation="always")
    assert (modes, stats.partial_aggregation_skipped) == (["bounded"], False)
    assert stats.partial_aggregation_flushes > 0
    modes, stats = run("i % 2", partial_aggregation="never")
    assert (modes, stats.partial_aggregation_skipped, stats.partial_aggregation_flushes) == (
        ["skipping"],
        True,
        0,
    )


def test_size_of_zero_never_flushes():
    assert run("i // 2", partial_aggregation_max_table_size=0)[1].partial_aggregation_flushes == 0
    assert run("i // 2")[1].partial_aggregation_flushes > 0


@pytest.mark.parametrize(("ratio", "mode"), [(0.5, "skipping"), (0.501, "bounded")])
def test_probe_judges_at_its_row_and_skips_at_its_ratio(ratio, mode):
    options = {"partial_aggregation_probe_rows": 1000, "partial_aggregation_probe_ratio": ratio}
    assert run("i % 500", rows=1001, **options)[0][:2] == ["probing", mode]
    assert run("i % 500", rows=999, **options)[0] == ["probing"]


def test_nothing_is_emitted_before_the_probe_has_judged_unless_memory_is_short():
    options = {"partial_aggregation_probe_rows": 900_000, "partial_aggregation_max_table_size": "1KB"}
    modes, stats = run("i", rows=1_000_000, **options)
    assert (modes, stats.partial_aggregation_flushes) == (["probing", "skipping"], 0)
    modes, stats = run("i", rows=1_000_000, memory_limit="150MB", **options)
    assert modes == ["probing", "skipping"]
    assert stats.partial_aggregation_flushes > 0


def test_each_kind_of_aggregate_adapts_by_itself(plain_db):
    result = plain_db.sql("SELECT count(DISTINCT i), sum(i) FROM range(1000000) t(i) GROUP BY i % 10")
    text = result.explain(analyze=True)
    assert re.search(r"part 2: 1,000,000 rows in, 1,000,000 out, ratio 1, 0 flushes\n.*skipping", text)
    assert re.search(
        r"part 1: 1,000,000 rows in, 10 out.*\n.*bounded after 100,000 rows \(ratio 0.0001\)", text
    )
    assert result.stats.rows_scanned == 1_000_000


# Stretches of rows, each with its own number of keys, in batches of its own length.
STRETCHES = st.lists(
    st.tuples(st.sampled_from([0, 1, 50, 5000, 40_000]), st.sampled_from([1, 7, 3000, 20_000, 10**9])),
    min_size=1,
    max_size=6,
)
TUNINGS = st.fixed_dictionaries(
    {
        "workers": st.integers(1, 5),
        "partial_aggregation": st.sampled_from(["adaptive"] * 4 + ["always", "never"]),
        "partial_aggregation_probe_rows": st.sampled_from([1, 2, 100, 4999, 30_000]),
        "partial_aggregation_probe_ratio": st.sampled_from([0, 0.3, 0.8, 1]),
        "partial_aggregation_max_table_size": st.sampled_from([None, 0, 1, 5000, 500_000]),
    }
)
QUERIES = [
    "SELECT key, count(*), sum(id), min(word), max(word || id) FROM t GROUP BY key",
    "SELECT word, key % 2, count(*), avg(id) FROM t GROUP BY ALL",
    "SELECT key % 5, count(DISTINCT word), count(DISTINCT key), sum(id) FROM t GROUP BY ALL",
    "SELECT DISTINCT word FROM t LIMIT 1000000",
]


def table_of(stretches):
    rng, parts, first = np.random.default_rng(5), [], 0
    for rows, keys in stretches:
        key = pa.array(rng.integers(0, keys, rows), mask=rng.random(rows) < 0.02)
        word = pa.array(
            [None if n is None else "long enough " * (n % 2) + str(n) for n in key.to_pylist()], "string"
        )
        parts.append(pa.table({"id": np.arange(first, first + rows), "key": key, "word": word}))
        first += rows
    return pa.concat_tables(parts * 3)


@pytest.mark.parametrize("examples", [12, pytest.param(300, marks=pytest.mark.slow)])
def test_no_tuning_changes_an_answer(db, examples):
    @settings(max_examples=examples, deadline=None, derandomize=True, database=None)
    @given(STRETCHES, TUNINGS, st.sampled_from(QUERIES))
    def check(stretches, tuning, query):
        for name, value in tuning.items():
            db.sql(f"RESET {name}" if value is None else f"SET {name} = {value!r}")
        assert_same_answer(db, query, {"t": table_of(stretches)})

    check()
