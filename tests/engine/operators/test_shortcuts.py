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
        "FROM facts ORDER BY moment NULLS FIRST, id DESC LIMIT 9",
        "FROM facts ORDER BY -id // 20000, id DESC LIMIT 9",
        "FROM facts ORDER BY shop DESC, id DESC LIMIT 9",
        "FROM facts ORDER BY shop, id DESC LIMIT 9",
        "SELECT person, count(*), sum(id), min(word) FROM facts GROUP BY ALL ORDER BY ALL",
        "SELECT moment, shop % 2 = 0, sum(id) FROM facts GROUP BY ALL ORDER BY ALL",
        "SELECT (id % 1000) * (id // 15000 + 1) - 700, word, sum(id) FROM facts GROUP BY ALL ORDER BY ALL",
        "SELECT if(id < 30000, NULL, id % 900), sum(id) FROM facts GROUP BY ALL ORDER BY ALL",
        "SELECT 9223372036854775807 - id % 999, -9223372036854775807 - 1 + id % 3, sum(id) FROM facts "
        "GROUP BY ALL ORDER BY ALL",
        "SELECT town, s.word, s.shop // 9, sum(id) FROM facts JOIN people USING (person) "
        "JOIN shops s USING (shop) GROUP BY ALL ORDER BY ALL",
        "SELECT town, upper(name), list(id ORDER BY id) FROM facts LEFT JOIN people USING (person) "
        "GROUP BY ALL ORDER BY ALL",
        "SELECT count(*), sum(id) FROM facts SEMI JOIN (FROM people WHERE town = 'town 1') USING (person)",
        "SELECT count(*), sum(f.id) FROM facts f JOIN (FROM facts WHERE id % 9 = 0) USING (moment, shop)",
        "SELECT sum(id) FROM facts JOIN (VALUES (7), (29999), (9e12::INT8)) v(person) USING (person)",
    ],
)
def test_answers(db, tables, sql):
    assert_same_answer(db, sql, tables, ordered=True)


def test_a_top_n_reads_only_the_key_of_rows_that_come_too_late(plain_db, tables):
    def bytes_scanned(order):
        result = plain_db.sql(f"FROM '{tables['facts']}' WHERE word LIKE '%7' ORDER BY id {order} LIMIT 9")
        assert len(result.fetchall()) == 9
        return result.stats.bytes_scanned

    assert bytes_scanned("ASC") < 0.3 * bytes_scanned("DESC")


@pytest.mark.in_turn
@pytest.mark.parametrize("kind", ["INNER", "LEFT", "FULL", "SEMI", "ANTI"])
@pytest.mark.parametrize(("rows", "least"), [(3000, -(2**63)), (3000, 2**63 - 200_000), (150_000, -77)])
def test_sparse_keys_are_joined_by_their_ranks(db, kind, rows, least):
    rng = np.random.default_rng(0)

    def table(count, extremes):
        keys = np.append(least + rng.integers(0, 50 * rows, count), np.array(extremes, np.int64))
        return pa.table({"k": pa.array(keys, mask=rng.random(len(keys)) < 0.01), "n": np.arange(len(keys))})

    tables = {"a": table(2 * rows, [-(2**63), 2**63 - 1, 0]), "b": table(rows, [least])}
    theirs = "count(b.k), sum(b.n)" if kind in ("INNER", "LEFT", "FULL") else "count(a.k)"
    assert_same_answer(db, f"SELECT count(*), sum(a.n), {theirs} FROM a {kind} JOIN b ON a.k = b.k", tables)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.tuples(
            st.integers(-3000, 3000), st.sampled_from([1, 3, 700, 10**7]), st.sampled_from([0, 0.1, 1])
        ),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from(["k", "k, flag", "word, k", "name", "name, k // 500", "name, word, flag"]),
    st.booleans(),
    st.sampled_from([{}, {"partial_aggregation_max_table_size": 20_000}]),
)
def test_groups_are_remembered_only_while_their_codes_hold(
    tmp_path_factory, groups, keys, use_dictionary, options
):
    rng, rows, path = np.random.default_rng(0), 3000, tmp_path_factory.mktemp("codes") / "t.parquet"
    parts = [
        pa.table(
            {
                "k": pa.array(least + rng.integers(0, width, rows), mask=rng.random(rows) < null_share),
                "flag": rng.random(rows) < 0.5,
                "word": [f"a word that is long {n}" for n in rng.integers(0, 4, rows)],
                "n": rng.integers(0, 500, rows),
            }
        )
        for least, width, null_share in groups
    ]
    pq.write_table(pa.concat_tables(parts), path, row_group_size=rows, use_dictionary=use_dictionary)
    names = pa.table(
        {"n": range(500), "name": [f"someone called {n % 9}" if n % 7 else None for n in range(500)]}
    )
    sql = f"SELECT {keys}, count(*), sum(n) FROM t JOIN names USING (n) GROUP BY ALL"
    with pelton.connect(workers=1, fusion="never", **options) as db:
        assert_same_answer(db, sql, {"t": path, "names": names})


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["null", "same", "varied", "mixed", "sparse", "rare"]),
            st.sampled_from([1, 7, 8, 57, 2049, 9000]),
        )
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
        "sparse": lambda n: None if n * n % 101 < 6 else n,
        "rare": lambda n: None if n * n % 1009 < 9 else n,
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


@pytest.mark.in_turn
@pytest.mark.parametrize(
    ("sql", "scans"),
    [
        ("SELECT (SELECT count(*) FROM facts), (SELECT 1 + count(*) FROM facts)", 1),
        ("SELECT (SELECT max(id) FROM {few}), (SELECT min(word) FROM {few}), (SELECT max(id) FROM facts)", 2),
        ("SELECT (SELECT max(id) FROM {none}), (SELECT count(shop) FROM {none})", 1),
        ("SELECT (SELECT count(DISTINCT shop) FROM {few}), (SELECT sum(shop) FROM {few})", 2),
        ("SELECT (SELECT arg_min(word, id) FROM {few}), (SELECT median(id) FROM {few})", 1),
        (
            "SELECT town, sum(id) FROM {pairs} GROUP BY 1 HAVING sum(id) > (SELECT max(id) FROM {pairs})",
            2,
        ),
        ("SELECT shop, count(name) FROM {outer} GROUP BY 1 UNION ALL SELECT 0, count(id) FROM {outer}", 2),
        ("SELECT (SELECT count(*) FROM {pairs}), (SELECT count(*) FROM {outer})", 3),
        ("SELECT (SELECT sum(id) FROM facts WHERE shop < 9), (SELECT sum(id) FROM facts WHERE id < 9)", 2),
        ("SELECT (SELECT sum(id) FROM {drawn}), (SELECT max(id) FROM {drawn})", 2),
        ("SELECT shop, max(id) FROM {few} GROUP BY 1 HAVING shop IN (SELECT min(shop) FROM {few})", 2),
        ("SELECT (SELECT sum(a.id) FROM {twice}), (SELECT sum(b.id) FROM {twice})", 2),
    ],
)
def test_aggregates_of_the_same_rows_share_them(db, tables, sql, scans):
    sql = sql.format(
        few="facts WHERE shop < 9",
        drawn="facts WHERE random() < 2",
        none="facts WHERE word LIKE '%z'",
        pairs="facts JOIN people USING (person)",
        outer="facts LEFT JOIN people USING (person)",
        twice="facts a JOIN facts b ON a.id = b.moment",
    )
    assert_same_answer(db, sql, tables)
    assert db.sql(sql).explain().count("Scan ") == scans


def test_a_limit_still_stops_a_union_before_an_aggregate_that_would_fail(plain_db, tables):
    plain_db.register("facts", tables["facts"])
    sql = "SELECT max(id) FROM facts UNION ALL SELECT max(word::BIGINT) FROM facts LIMIT 1"
    assert plain_db.sql(sql).fetchall() == [(ROWS - 1,)]


@pytest.mark.in_turn
@pytest.mark.parametrize(
    ("one", "other", "is_shared"),
    [
        ("JOIN {few} USING (shop)", "JOIN {few} USING (shop)", True),
        ("JOIN {few} USING (shop)", "LEFT JOIN {few} USING (shop)", True),
        ("JOIN {none} USING (shop)", "LEFT JOIN {none} USING (shop)", True),
        ("JOIN {few} ON f.shop = s.shop AND f.word <> s.word", "JOIN {few} ON f.id::INT = s.shop", True),
        ("JOIN {few} USING (shop)", "JOIN {few} USING (word)", False),
        ("JOIN {few} USING (shop)", "JOIN {others} USING (shop)", False),
        ("JOIN {few} USING (shop)", "JOIN {few} ON f.shop IS NOT DISTINCT FROM s.shop", False),
        ("JOIN {few} ON f.shop = s.shop + 1", "JOIN {few} ON f.shop = s.shop + 2", False),
        ("JOIN {few} ON f.shop = s.shop + 1", "JOIN {few} ON f.id::INT = s.shop + 1", True),
        ("FULL JOIN {few} USING (shop)", "FULL JOIN {few} ON f.shop + 9 = s.shop", False),
        ("JOIN {drawn} USING (shop)", "JOIN {drawn} USING (shop)", False),
    ],
)
def test_joins_that_hash_the_same_rows_share_them(db, tables, one, other, is_shared):
    conditions = {"few": "word LIKE '%2%'", "others": "word LIKE '%3%'", "none": "word LIKE '%z'"}
    sides = {name: f"(FROM shops WHERE {test}) s" for name, test in conditions.items()}
    sql = " UNION ALL ".join(
        f"SELECT {number}, s.word, count(*), sum(id) FROM facts f {join} GROUP BY s.word"
        for number, join in enumerate([one, other])
    ).format(drawn="(FROM shops WHERE random() < 2) s", **sides)
    assert_same_answer(db, sql, tables)
    assert db.sql(sql).explain().count("Build on") == 2 - is_shared


@pytest.mark.in_turn
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT a.word, b.word, sum(id) FROM facts f JOIN shops a ON f.shop = a.shop "
        "JOIN shops b ON (f.id % 50)::INT = b.shop GROUP BY ALL",
        "SELECT sum(id) FROM facts f JOIN shops a ON f.shop = a.shop "
        "JOIN shops b ON (f.id % 50)::INT = b.shop AND a.word <> b.word",
        "SELECT shop IN (SELECT shop FROM shops), shop + 1 IN (SELECT shop FROM shops), count(*) FROM facts "
        "GROUP BY ALL",
        "SELECT sum(id) FROM facts WHERE shop IN (SELECT shop FROM shops) "
        "AND NOT EXISTS (FROM shops WHERE shop = (id % 99)::INT)",
    ],
)
def test_one_pipeline_may_probe_the_same_rows_twice(db, tables, sql):
    assert_same_answer(db, sql, tables)
