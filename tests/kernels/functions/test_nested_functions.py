"""Functions of lists, structs, maps and JSON, against DuckDB's values, types, names and errors."""

import json
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
from differential import DUCKDB, assert_agrees
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_same_answer

import pelton

pytestmark = pytest.mark.slow

WRITTEN = [
    line
    for path in sorted(Path(__file__).parent.glob("expressions/*.txt"))
    for line in path.read_text("utf-8").splitlines()
    if line and not line.startswith("#")
]
NUMBERS = "INTEGER[]", ["[]", "[NULL]", "[0]", "[3, -1, NULL, 3]", "[256, -257, 1, 2, 3, 4, 5, 2147483647]"]
TEXTS = "VARCHAR[]", ["[]", "['']", "[NULL, 'null', ' a']", "[b, a text that is not inline, 'żó,łw', b]"]
DOUBLES = "DOUBLE[]", ["[0.0, nan]", "[-0.0, nan]", "[-0.0, inf, NULL]", "[0.0, -1.5]"]
POSITIONS = "BIGINT", [-(2**40), -3, -1, 0, 1, 2, 9, 2**40]


@pytest.mark.parametrize("written", WRITTEN)
def test_written_expression(plain_db, written):
    sql = written if written.startswith("select") else f"select {written}"
    try:
        theirs = DUCKDB.sql(sql)
        rows, schema = theirs.fetchall(), DUCKDB.sql(sql).to_arrow_table().schema
    except duckdb.Error:
        with pytest.raises((pelton.ProgrammingError, pelton.DataError)):
            plain_db.sql(sql).fetchall()
    else:
        ours = plain_db.sql(sql)
        assert (repr(ours.fetchall()), ours.columns, ours.schema.types) == (
            repr(rows),
            schema.names,
            schema.types,
        )


@pytest.mark.parametrize("lists", [NUMBERS, TEXTS], ids=lambda pair: pair[0])
def test_lists_by_position(db, lists):
    assert_agrees(
        db,
        "a[i]",
        "a[i:j]",
        "a[:i]",
        "a[i % 9 : j % 9 : 2]",
        "a[i % 9 : j % 9 : -2]",
        a=lists,
        i=POSITIONS,
        j=POSITIONS,
    )


@pytest.mark.parametrize("lists", [NUMBERS, TEXTS, DOUBLES], ids=lambda pair: pair[0])
def test_pairs_of_lists(db, lists):
    tests = "a = b", "a < b", "a IS DISTINCT FROM b", "a && b", "a @> b", "b[1] IN a"
    made = "a || b", "list_zip(a, b)", "flatten([a, b])", "greatest(a, b)", "list_grade_up(a, 'DESC')"
    others = "list_position(a, b[-1])", "list_unique(a || b)", "[(x, i, b) FOR x, i IN a IF x >= b[1]]"
    spelt = [f"({expression})::VARCHAR" for expression in (*made, *others)]
    assert_agrees(db, *tests, *spelt, a=lists, b=lists)


def test_long_lists_as_sets(plain_db):
    lists = "[nullif(x % 90, 7) FOR x IN range(n)] AS a, [nullif(k * x, 14) FOR x IN range(100)] AS b"
    sql = f"""
        SELECT list_sort(list_intersect(a, b)), a && b, b @> a, a <@ list_concat(b, a),
            list_select(b, range(-1, n))
        FROM (SELECT n, {lists} FROM (VALUES (3), (200)) t(n), (VALUES (1), (2), (-1000)) u(k))
    """
    assert_same_answer(plain_db, sql)


def test_any_and_all_of_a_list(db):
    rows = pa.table({"a": [[], None, [1, None], [1, 3], [3]] * 2, "n": [2] * 5 + [None] * 5})
    assert_same_answer(db, "SELECT *, n < ANY(a), n = ANY(a), n <> ALL(a) FROM rows", {"rows": rows})


def test_reductions_of_columns(db):
    folded = "list_reduce(a, lambda total, x, i: total + coalesce(x % 10, n) * i, 0::BIGINT)"
    assert_agrees(
        db, folded, "list_sum(a)", "list_max(a) + n", "list_count(a)", a=NUMBERS, n=("TINYINT", [2, 5])
    )


@pytest.mark.parametrize(
    "type", ["BOOLEAN", "HUGEINT", "DECIMAL(9,2)", "FLOAT", "INTERVAL", "VARCHAR", "BLOB"]
)
def test_every_kind_of_value_comes_back_out(plain_db, type):
    within = "[x][1]", "{'a': [x], 'b': x}.b", "MAP {1: x}[1]", "[(x, x)]::VARCHAR"
    assert_agrees(plain_db, *within, f"[x, NULL]::VARCHAR::{type}[]::VARCHAR", x=type)


def test_array_of_a_subquery_keeps_its_order(db):
    sql = "SELECT ARRAY(SELECT y FROM range(4) u(y) WHERE y < x ORDER BY -y) FROM range(4) t(x) ORDER BY x"
    assert_same_answer(db, sql, ordered=True)


DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "é", '"']), inner),
    max_leaves=8,
)


@pytest.fixture(scope="module")
def lasting_db():
    with pelton.connect(workers=1, fusion="never") as connection:
        yield connection


@settings(max_examples=150, deadline=None, derandomize=True)
@given(DOCUMENTS, st.booleans(), st.sampled_from([None, 1]), st.data())
def test_any_document_and_any_damage_to_it(lasting_db, document, is_ascii, indent, data):
    text = json.dumps(document, ensure_ascii=is_ascii, indent=indent)
    cuts = data.draw(
        st.lists(st.tuples(st.integers(0, len(text)), st.sampled_from(["", *'[]{},:"\\0e-. '])), max_size=9)
    )
    table = pa.table({"j": [text, *[text[:at] + new + text[at + 1 :] for at, new in cuts]]})
    looks = "json(j), j ->> 'é', j -> '$[#-1].a', j ->> '$.*', json_type(j), json_keys(j), to_json(j)"
    looks += """, j ->> '$..a', json_structure(j), json_contains(j, '{"a": null}')"""
    looks += """, json_merge_patch('{"a": {"a": 1}, "b": 2}', j)"""
    sql = f"SELECT if(json_valid(j), ({looks}), NULL) FROM t"
    DUCKDB.register("t", table)
    assert lasting_db.register("t", table).sql(sql).fetchall() == DUCKDB.sql(sql).fetchall()


KEYS = st.sampled_from(["a", "b", "é", '"', "\n", "\\n", "a key that is long"])
OBJECTS = st.recursive(
    st.sampled_from([None, True, 1, -1, 1.5, "a", "null"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=10,
).map(json.dumps)
PATHS = st.lists(st.sampled_from([".a", ".b", '."\\""', "[0]", "[1]", "[#]", "[#-1]"]), max_size=3).map(
    "".join
)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(OBJECTS, min_size=8, max_size=8), st.lists(PATHS, min_size=8, max_size=8))
def test_documents_are_searched_merged_and_edited(lasting_db, documents, paths):
    rows = [(a, b, f"${path}") for a in documents for b, path in zip(documents, paths, strict=True)]
    table = pa.table(list(zip(*rows, strict=True)), ["a", "b", "path"])
    calls = [f"json_{name}(a, b)" for name in ("contains", "merge_patch", "deep_merge", "merge_patch_diff")]
    calls += [f"json_{name}(a)" for name in ("normalize", "strip_nulls", "structure", "pretty")]
    calls += [f"json_{name}(a, path, b)" for name in ("set", "insert", "replace")]
    calls += ["json_remove(a, path)", "a -> path", "json_merge_patch_diff(a, json_normalize(a))"]
    DUCKDB.register("t", table)
    for call in calls:
        sql = f"SELECT a, b, path, {call} FROM t"
        assert lasting_db.register("t", table).sql(sql).fetchall() == DUCKDB.sql(sql).fetchall()


def test_a_list_is_found_among_a_few_constants(db):
    source = "(VALUES ([1.0::DOUBLE, NULL]), ([-0.0::DOUBLE]), (['nan'::DOUBLE]), ([]), ([1]), (NULL)) t(x)"
    tests = "x IN ([1, NULL], [0], ['nan'::DOUBLE]), x NOT IN ([], [1]), x IN ([1], [2], NULL)"
    assert_same_answer(db, f"SELECT x::VARCHAR, {tests} FROM {source}", ordered=True)
