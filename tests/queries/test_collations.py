"""What a collation doesn't reach is refused. The script `agreement/collations.sql` has what it does reach."""

import pytest

import pelton


@pytest.fixture
def names(plain_db):
    plain_db.execute("CREATE TABLE t (n INTEGER, s VARCHAR COLLATE NOCASE)")
    plain_db.execute("INSERT INTO t VALUES (1, 'b'), (2, 'A'), (3, 'a'), (4, 'B')")
    return plain_db


def test_a_group_shows_its_first_text(db):
    db.execute("CREATE TABLE t AS SELECT if(range < 9, 'Ab', 'aB') COLLATE NOCASE AS s FROM range(300000)")
    assert db.sql("SELECT s, count(*) FROM t GROUP BY s").fetchall() == [("Ab", 300_000)]


def test_a_nested_value_may_be_an_output(names):
    rows = names.sql("FROM (SELECT list(s ORDER BY n) AS l, {k: min(s)} FROM t)").fetchall()
    assert rows == [(["b", "A", "a", "B"], {"k": "A"})]


def test_a_bytewise_collation_lifts_the_limits(names):
    assert names.sql("SELECT len(list(DISTINCT s COLLATE C)) FROM t").fetchall() == [(4,)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT [s] = ['A'] FROM t",
        "SELECT (s, 1) = ('A', 1) FROM t",
        "SELECT unnest([s]) FROM t",
        "SELECT [s] AS l FROM t GROUP BY l",
        "SELECT DISTINCT [s] FROM t",
        "SELECT [s] FROM t ORDER BY 1",
        "SELECT [s] FROM t UNION SELECT ['A']",
        "SELECT ['A'] INTERSECT SELECT [s] FROM t",
        "SELECT r.s = 'A' FROM (SELECT t AS r FROM t)",
        "SELECT r.* FROM (SELECT {k: s} AS r FROM t)",
        "SELECT l[1] = 'B' FROM (SELECT list(s) AS l FROM t)",
        "SELECT x FROM (SELECT list(s) AS l FROM t), unnest(l) u(x)",
        "SELECT ARRAY(SELECT s FROM t)[1] = 'B'",
        "SELECT list_transform([1], lambda x: s)[1] = 'A' FROM t",
        "SELECT MAP {'A': 1}[s] FROM t",
        "SELECT string_agg(DISTINCT s) FROM t",
        "SELECT count(*) FROM t GROUP BY s || random()",
        "PIVOT t ON s USING count(*)",
        "SELECT s COLLATE de FROM t",
    ],
)
def test_what_it_does_not_reach_is_refused(names, query):
    with pytest.raises(pelton.NotSupportedError, match="collat"):
        names.sql(query).fetchall()


@pytest.mark.parametrize("query", ["SELECT s, count(*) FROM t GROUP BY s", "SELECT min(s) FROM t"])
def test_a_partial_result_keeps_no_collation(names, query):
    with pytest.raises(pelton.NotSupportedError, match="collated"):
        names.sql(query).partial()


def test_a_partial_result_may_compare_by_one(names):
    query = """SELECT s::BLOB::TEXT AS k, string_agg(n ORDER BY s, n) FROM t WHERE s::TEXT <= 'B' GROUP BY k
        HAVING k COLLATE NOCASE = 'a' ORDER BY k"""
    assert names.finalize(names.sql(query).partial()).fetchall() == [("A", "2"), ("a", "3")]
    with pytest.raises(pelton.Error, match="ORDER BY of collated texts"):
        names.sql(f"{query} COLLATE NOCASE").partial()


def test_an_upsert_by_a_collated_key_takes_a_merge(plain_db):
    plain_db.sql("CREATE TABLE t (s TEXT COLLATE NOCASE PRIMARY KEY, n INT); INSERT INTO t VALUES ('a', 1)")
    with pytest.raises(pelton.NotSupportedError, match="MERGE INTO"):
        plain_db.sql("INSERT OR REPLACE INTO t VALUES ('A', 2)")
    plain_db.sql("MERGE INTO t USING (SELECT 'A' AS s) USING (s) WHEN MATCHED THEN UPDATE SET n = 2")
    assert plain_db.sql("FROM t").fetchall() == [("a", 2)]
