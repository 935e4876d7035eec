"""The few rows that a filter leaves of many batches go on together, wherever that can't show."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_same_answer

import pelton
from pelton.execution.coalescing import Coalescer

ROWS, GROUP_ROWS = 40_000, 2000


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("coalescing"), np.random.default_rng(0)
    ids = np.arange(ROWS)
    facts = {
        "id": ids,
        # Only some row groups have a NULL.
        "shop": pa.array(rng.integers(0, 40, ROWS), mask=(ids // GROUP_ROWS % 3 == 1) & (ids % 5 == 0)),
        "word": pa.array([f"{'a long word ' * (n % 3)}{n % 997}" for n in ids], mask=rng.random(ROWS) < 0.1),
        "tags": [[n, n + 1] for n in range(ROWS)],
    }
    pq.write_table(pa.table(facts), folder / "facts.parquet", row_group_size=GROUP_ROWS)
    return {"facts": folder / "facts.parquet", "shops": pa.table({"shop": [None, *range(30), 7, 7]})}


@pytest.fixture
def gathered_rows(monkeypatch):
    """The number of rows that each coalescer of this process has held."""
    counts, flush = [], Coalescer.flush

    def watched(self):
        counts.append((batch := flush(self)).rows)
        return batch

    monkeypatch.setattr(Coalescer, "flush", watched)
    return counts


@pytest.mark.in_turn
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*) FROM facts WHERE id % 7 = 0",
        "SELECT count(*), max(word) FROM facts WHERE id % 7 = 9",
        "SELECT word, count(shop), sum(id) FROM facts WHERE id % 7 = 0 GROUP BY word",
        "SELECT shop, max(word), sum(tags[2]) FROM facts WHERE id % 7 = 0 GROUP BY shop",
        "SELECT shop, max(word) FROM facts JOIN shops USING (shop) WHERE id % 7 = 0 GROUP BY shop",
        "SELECT shop, max(word) FROM (FROM facts WHERE id % 7 = 0) FULL JOIN shops USING (shop) GROUP BY 1",
        "SELECT count(*), max(b.word) FROM facts a JOIN (FROM facts WHERE id % 99 = 0) b USING (shop)",
        "SELECT sum(100 // (id % 7)), sum(ln(id % 7)) FROM facts WHERE id % 7 = 1",
    ],
)
def test_answers(db, tables, sql):
    assert_same_answer(db, sql, tables)


def test_aggregates_that_follow_the_order_of_rows_still_do(db, tables):
    sql = "SELECT shop, first(id{0}), list(id{0}) FROM facts WHERE id % 7 = 0 GROUP BY shop"
    assert_same_answer(db, sql.format(""), tables, rivals_sql=sql.format(" ORDER BY id"))


@pytest.mark.parametrize(
    ("sql", "is_gathered"),
    [
        ("SELECT max(word) FROM {few}", True),
        ("SELECT count(*) FROM facts a JOIN {few} b USING (shop)", True),
        ("SELECT word FROM {few}", False),
        ("SELECT first(word) FROM {few}", False),
        ("SELECT max(random() + id) FROM {few}", False),
        ("SELECT b.id FROM facts a JOIN {few} b USING (shop)", False),
        ("SELECT list(b.id) FROM facts a JOIN {few} b USING (shop)", False),
        ("SELECT max(word) FROM {few} JOIN (VALUES ('x')) v(t) ON t = id::VARCHAR", False),
    ],
)
def test_rows_are_gathered_only_where_no_order_shows_and_nothing_more_is_read(
    plain_db, tables, gathered_rows, sql, is_gathered
):
    plain_db.register("facts", tables["facts"])
    plain_db.sql(sql.format(few="(FROM facts WHERE id % 99 = 0)")).fetchall()
    assert any(gathered_rows) == is_gathered


def test_an_error_names_the_file_of_its_row(plain_db, tmp_path, gathered_rows):
    for number in range(3):
        texts = ["x" if (number, n) == (1, 25_000) else "1" for n in range(30_000)]
        table = pa.table({"id": range(30_000), "text": texts})
        pq.write_table(table, tmp_path / f"{number}.parquet", row_group_size=3000)
    with pytest.raises(pelton.DataError, match=r"while reading .*1\.parquet"):
        plain_db.sql(f"SELECT sum(text::INT) FROM '{tmp_path}/*.parquet' WHERE id % 100 = 0").fetchall()
    assert any(gathered_rows)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from([0, 1, 3, 1000, GROUP_ROWS]), min_size=20, max_size=20), st.booleans())
def test_any_mix_of_few_and_many_rows_is_counted_once(tables, kept, is_short_of_memory):
    sql = (
        "SELECT shop, count(*), sum(id), min(word), max(word) FROM facts "
        f"WHERE id % {GROUP_ROWS} < {kept}[id // {GROUP_ROWS} + 1] GROUP BY shop"
    )
    with pelton.connect(
        workers=1, fusion="never", memory_limit="16MB" if is_short_of_memory else "1GB"
    ) as db:
        assert_same_answer(db, sql, tables)
