"""The ways in which scans, joins, groupings and top-N queries avoid work give the answers of the long way."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_same_answer

import pelton

ROWS = 60_000


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("shortcuts"), np.random.default_rng(0)

    def gappy(values):
        return pa.array(values, mask=rng.random(len(values)) < 0.05)

    facts = {
        "id": np.arange(ROWS),
        "moment": gappy(np.arange(ROWS) // 7),
        "score": gappy(np.where(rng.random(ROWS) < 0.01, np.nan, rng.integers(0, 900, ROWS) / 4)),
        "shop": gappy(rng.integers(0, 40, ROWS).astype(np.int32)),
        "person": gappy(rng.integers(0, 30_000, ROWS // 5).repeat(5)),
        "word": gappy([f"a word that is long {n}" for n in rng.integers(0, 50, ROWS)]),
    }
    people = {
        "person": np.arange(25_000),
        "name": gappy([f"someone called {n % 9000}" for n in range(25_000)]),
        "town": gappy([f"town {n % 7}" for n in range(25_000)]),
    }
    shops = {
        "shop": gappy(np.arange(5, 60, dtype=np.int32)),
        "word": [f"a word that is long {n}" for n in range(55)],
    }
    for name, columns in {"facts": facts, "people": people, "shops": shops}.items():
        pq.write_table(pa.table(columns), folder / f"{name}.parquet", row_group_size=15_000)
    return {path.stem: path for path in folder.iterdir()}


@pytest.mark.in_turn
@pytest.mark.parametrize(
    "sql",
    [
        "FROM facts WHERE word LIKE '%7' ORDER BY moment, id LIMIT 9",
        "FROM facts WHERE word LIKE '%7' ORDER BY moment DESC NULLS FIRST, id LIMIT 9 OFFSET 200",
        "FROM facts WHERE id % 5000 = 1 ORDER BY moment, id LIMIT 5",
        "FROM facts WHERE shop > 3 ORDER BY score DESC, id LIMIT 5000",
        "SELECT moment AS m, id FROM facts JOIN shops USING (shop) ORDER BY m, id LIMIT 9",
        "SELECT moment, id FROM shops LEFT JOIN facts USING (shop) ORDER BY 1 NULLS FIRST, 2 LIMIT 9",
        "SELECT id, p.person FROM facts FULL JOIN people p USING (person) ORDER BY 1 NULLS FIRST, 2 LIMIT 9",
        "SELECT s.word, count(*), sum(id) FROM facts JOIN shops s USING (shop) GROUP BY ALL ORDER BY ALL",
        "SELECT s.shop, count(*), sum(id) FROM facts LEFT JOIN shops s USING (word) GROUP BY 1 ORDER BY 1",
        "SELECT count(*), sum(id) FROM facts f ANTI JOIN shops s ON f.shop IS NOT DISTINCT FROM s.shop",
        "SELECT shop IN (SELECT shop FROM shops), count(*) FROM facts GROUP BY ALL ORDER BY ALL",
        "SELECT name, town, sum(id) FROM facts JOIN people USING (person) GROUP BY ALL ORDER BY ALL",
        "SELECT name, word, shop, sum(id) FROM facts JOIN people USING (person) GROUP BY ALL ORDER BY ALL",
    ],
)
def test_answers(db, tables, sql):
    assert_same_answer(db, sql, tables, ordered=True)


def test_a_top_n_reads_only_the_key_of_rows_that_come_too_late(plain_db, tables):
    def bytes_scanned(order):
        result = plain_db.sql(f"FROM '{tables['facts']}' WHERE word LIKE '%7' ORDER BY id {order} LIMIT 9")
        assert len(result.fetchall()) == 9
        return result.stats.bytes_scanned

    assert bytes_scanned("ASC") < 0.7 * bytes_scanned("DESC")


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(["null", "same", "varied", "mixed"]), st.sampled_from([1, 7, 8, 57, 2049]))
    ),
    st.booleans(),
    st.sampled_from(["1.0", "2.0"]),
)
def test_any_runs_of_nulls_and_values_are_decoded(tmp_path_factory, runs, use_dictionary, version):
    makers = {
        "null": lambda n: None,
        "same": lambda n: 5,
        "varied": lambda n: n,
        "mixed": lambda n: n % 3 or None,
    }
    values = [makers[kind](n) for kind, length in runs for n in range(length)]
    table = pa.table({"n": pa.array(values, pa.int32()), "s": pa.array(values, pa.int32()).cast(pa.string())})
    path = tmp_path_factory.mktemp("runs") / "t.parquet"
    pq.write_table(table, path, use_dictionary=use_dictionary, data_page_version=version, data_page_size=3000)
    assert pelton.sql(f"FROM '{path}'").to_arrow_table().equals(table)


def test_length_of_texts_around_the_block_sizes(db):
    texts = [("aé€😀" * 40)[start : start + size] for size in range(70) for start in range(4)]
    texts += ["x" * size + end for size in range(135) for end in ("", "é")]
    assert_same_answer(db, "SELECT length(s) FROM t", {"t": pa.table({"s": texts})}, ordered=True)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(
    st.integers(0, 70),
    st.lists(
        st.lists(
            st.sampled_from(
                [
                    *(c.encode() for c in "aé€ก한😀"),
                    *(bytes([b]) for b in b"\x80\xbf\xc0\xc3\xe0\xe2\xed\xf0"),
                ]
            ),
            max_size=3,
        ),
        min_size=1,
        max_size=3,
    ),
)
def test_text_is_delivered_exactly_if_it_is_valid(padding, pieces):
    texts = [b"x" * padding + b"".join(pieces[0]), *map(b"".join, pieces[1:])]
    t = pa.table({"s": pa.array(texts).view(pa.string())})  # noqa: F841
    try:
        wanted = [(text.decode(),) for text in texts]
    except UnicodeDecodeError:
        with pytest.raises(pelton.DataError, match="not valid UTF-8"):
            pelton.sql("FROM t").to_arrow_table()
    else:
        assert pelton.sql("FROM t").fetchall() == wanted
