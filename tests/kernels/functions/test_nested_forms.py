"""Nested functions give the same answers whichever form their columns arrive in."""

import random
import re

import duckdb
import pyarrow as pa
import pytest
from oracle import assert_same_answer

import pelton

ITEM = pa.struct({"n": pa.int32(), "words": pa.list_(pa.string())})
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "a": pa.list_(pa.int64()),
        "b": pa.large_list(pa.int64()),
        "s": pa.struct({"item": ITEM, "x": pa.float64()}),
        "items": pa.list_(ITEM),
        "m": pa.map_(pa.string(), pa.list_(pa.int64())),
        "j": pa.string(),
    }
)
WORDS = ["", "a", "b\0c\1", "a word that is not inline"]
DOCUMENTS = ["null", ' {"k": [1, {"\\u006b": "x\\n"}], "z": 1.50}', '{"z": null,}', "[[], [2]]", '"k"']


def drawn(type, draw):
    if draw.random() < 0.15:
        return None
    if pa.types.is_struct(type):
        return {field.name: drawn(field.type, draw) for field in type}
    if pa.types.is_map(type):
        return [(key, drawn(type.item_type, draw)) for key in draw.sample(WORDS, draw.randrange(4))]
    if type.num_fields:
        return [drawn(type.value_type, draw) for _ in range(draw.choice([0, 1, 2, 3, 11]))]
    return draw.choice(WORDS) if type == pa.string() else draw.randrange(-2, 5)


@pytest.fixture(scope="module")
def table():
    draw = random.Random(0)
    rows = [
        {field.name: drawn(field.type, draw) for field in SCHEMA}
        | {"id": id, "j": draw.choice([None, *DOCUMENTS])}
        for id in range(300)
    ]
    return pa.Table.from_pylist(rows, SCHEMA).slice(3)


SOURCES = {
    "in place": "t",
    "filtered": "(FROM t WHERE id % 3 = 0)",
    "stored": "(FROM t ORDER BY -id LIMIT 250)",
    "repeated": "(SELECT u.* EXCLUDE id, range AS id FROM range(900) LEFT JOIN t u ON u.id = range % 40)",
}
VALUES = """
    a, s, items, m, s.item.words[-1], items[2].words, m['a'][1], s IS NULL, items[1] IS NULL, len(items),
    a[2:-2], a[-1:1:-2], a || b, list_concat(b, a[:2]), flatten([a, b]), list_zip(a, items),
    repeat(b, id % 3), map_values(m),
    list_resize(items, id % 4, s.item), list_reverse(items), list_sort(items), list_grade_up(a, 'DESC'),
    list_sort(list_distinct(a)), list_position(items, s.item), id % 4 IN a, a && b, list_sum(a),
    [{'w': x.words[i], 'b': b} FOR x, i IN items IF x.n > 0], map_concat(m, MAP {'a': a}),
    list_reduce(a, lambda total, x: total + coalesce(x, 0), id), coalesce(a, b), [s, NULL],
    CASE id % 4 WHEN 0 THEN items WHEN 1 THEN [s.item] WHEN 2 THEN [] END, items::VARCHAR, to_json(m),
    s::STRUCT(x TEXT, item STRUCT(n DOUBLE)), string_split(s.item.words[1], ' '), range(a[1], b[1]),
    j ->> '$.k[1].k', j -> 'z', j ->> '$[*]', json_keys(j), TRY_CAST(j::JSON AS INT[][])
"""


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.in_turn
def test_every_form_gives_duckdbs_values(db, table, source):
    assert_same_answer(
        db, f"SELECT id, {VALUES} FROM {SOURCES[source]} ORDER BY id", {"t": table}, ordered=True
    )


def test_what_lies_under_an_arrow_null_is_never_seen(plain_db):
    hidden = pa.array([False, True, False])
    lists = pa.ListArray.from_arrays([0, 1, 3, 4], ["1", "x", "y", "4"], mask=hidden)
    structs = pa.StructArray.from_arrays([pa.array([["1"], ["x"], ["4"]])], ["l"], mask=hidden)
    plain_db.register("t", pa.table({"l": lists, "s": structs}))
    sql = "SELECT l::INT[], s.l::INT[], list_concat(l, s.l), len(s.l) FROM t"
    assert plain_db.sql(sql).fetchall() == [
        ([1], [1], ["1", "1"], 1),
        (None, None, [], None),
        ([4], [4], ["4", "4"], 1),
    ]


@pytest.mark.parametrize("members", ["[7, 2006, NULL]", "['7', '2006']::INT[]", "range(7, 2007, 1999)"])
def test_a_constant_list_is_searched_as_a_set(plain_db, members):
    query = plain_db.sql(f"SELECT x FROM range(3000) t(x) WHERE x IN {members}")
    assert " IN (2006, 7)" in query.explain()
    assert query.fetchall() == [(7,), (2006,)]


def test_reducing_texts_frees_each_step():
    sql = """
        SELECT sum(len(list_reduce(l, lambda text, x: text || x)))
        FROM (SELECT [repeat('x', 50) FOR i IN range(400 + range % 2)] AS l FROM range(200))
    """
    with pelton.connect(workers=1, memory_limit="150MB") as db:
        assert db.sql(sql).fetchall() == [(4_005_000,)]


def test_a_json_file_converts_only_the_parts_that_are_read(plain_db, tmp_path):
    path = tmp_path / "t.jsonl"
    path.write_text('{"s": {"a": 1, "b": [2]}}\n{"s": {"a": 3, "b": ["x", 4]}}\n')
    source = f"read_json('{path}', columns = {{s: 'STRUCT(a INT, b INT[])'}})"
    assert plain_db.sql(f"SELECT s.a, len(s.b) FROM {source}").fetchall() == [(1, 1), (3, 2)]
    with pytest.raises(pelton.DataError, match=r"line 2.*could not convert"):
        plain_db.sql(f"SELECT s.b[2] FROM {source}").fetchall()


@pytest.mark.parametrize(
    "value",
    [
        "x / 7",
        "(x / 7)::DECIMAL(20, 9)",
        "DATE '0001-01-01' + x::INT * 304",
        "make_timestamp((x - 6000) * 999_999_999_999)",
        "to_timestamp(x * 86_399 - 5e8)",
        "TIME '00:00:00' + to_microseconds(x * 7_199_999)",
        "to_months(x::INT) - to_seconds(x * 99)",
        "['b', 'a'][x % 2 + 1]::ENUM('a', 'b')",
        "{'a': array_value(x, NULL), 'm': MAP {x: (x, [x])}}",
        "if(x = 7, 'infinity', '2026-01-01')::TIMESTAMP",
    ],
)
def test_long_columns_are_fetched_as_duckdbs_are(plain_db, value):
    sql = f"SELECT if(x % 5 = 0, NULL, {value}) FROM range(12000) t(x) OFFSET 3"
    assert plain_db.sql(sql).fetchall() == duckdb.sql(sql).fetchall()


def test_one_long_list_is_reduced_as_many_short_ones_are(db):
    sql = """
        SELECT list_reduce(l, lambda total, x, i: (total * 31 + x + i + n) % 1009), list_max(l), list_avg(l)
        FROM (SELECT n, if(n = 2, NULL, range(n)) AS l FROM (VALUES (1), (2), (3000)) t(n))
    """
    assert_same_answer(db, sql)
    with pytest.raises(pelton.DataError, match="Overflow"):
        db.sql(
            "SELECT list_reduce(range(1, n), lambda total, x: total * x) FROM range(30, 32) t(n)"
        ).fetchall()


def test_a_join_stores_only_the_fields_that_are_read(plain_db, table):
    sql = "SELECT a.s.x, b.s.item.n FROM t a JOIN t b ON a.id = b.id + 1 WHERE b.s.x > 0"
    assert_same_answer(plain_db, sql, {"t": table})
    (build,) = [line for line in plain_db.sql(sql).explain().splitlines() if "Build" in line]
    assert "s." in build
    assert not re.search(r"\bs(#\d)?(,|$)", build)


def test_a_few_rows_of_arrow_texts_are_read_alone(plain_db):
    texts = pa.array([None if n % 3 == 0 else f"text number {n}" for n in range(1000)], pa.large_string())
    rows = pa.table({"n": range(1000), "text": texts, "l": [[text] for text in texts.to_pylist()]}).slice(5)
    assert_same_answer(plain_db, "SELECT *, count(l) OVER () FROM t WHERE n % 50 = 7", {"t": rows})


def test_try_passes_over_failing_rows_of_nested_functions(db):
    sql = """
        SELECT TRY(list_distance(l, [1, 2])), TRY(l[1:2:x % 2]), TRY((j ->> 'a')::INT), TRY(map(l, l))
        FROM (
            SELECT x, [1, nullif(x % 4, 3), 5][:2 + x % 5 // 4] AS l,
                ['{"a": 1}', '{"a": "x"}', '{'][x % 3 + 1] AS j
            FROM range(20) t(x)
        )
    """
    assert_same_answer(db, sql)
