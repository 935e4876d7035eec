"""What can't be compared with DuckDB row for row: it lacks WITH TIES, and makes other draws for a seed."""

import pytest

import pelton

SCORES = "(VALUES (3, 'a'), (1, 'b'), (2, 'c'), (2, 'd'), (NULL, 'e'), (2, 'f'), (NULL, 'g')) t(score, name)"
DRAWS = "SELECT random(), random(), uuid() FROM range(300000) WHERE range % 1000 = 0 OR random() < 0.001"


@pytest.mark.parametrize(
    ("clauses", "scores"),
    [
        ("ORDER BY score FETCH FIRST ROW WITH TIES", [1]),
        ("ORDER BY score FETCH FIRST 2 ROWS WITH TIES", [1, 2, 2, 2]),
        ("ORDER BY score, name FETCH FIRST 2 ROWS WITH TIES", [1, 2]),
        ("ORDER BY score DESC NULLS FIRST FETCH NEXT 1 ROW WITH TIES", [None, None]),
        ("ORDER BY -score OFFSET 2 FETCH FIRST 1 ROW WITH TIES", [2, 2]),
        ("ORDER BY score OFFSET 2 FETCH FIRST 0 ROWS WITH TIES", []),
        ("UNION ALL SELECT 1 ORDER BY 1 FETCH FIRST 1 ROW WITH TIES", [1, 1]),
    ],
)
def test_fetch_keeps_the_peers_of_its_last_row(db, clauses, scores):
    assert db.sql(f"SELECT score FROM {SCORES} {clauses}").fetchall() == [(score,) for score in scores]


def test_ties_are_found_for_each_outer_row(plain_db):
    best = f"FROM {SCORES} WHERE score >= range ORDER BY score FETCH FIRST 1 ROW WITH TIES"
    query = f"SELECT (SELECT count(*) FROM ({best})) FROM range(1, 5) ORDER BY range"
    assert plain_db.sql(query).fetchall() == [(1,), (3,), (1,), (0,)]


def drawn(session, seed, query=DRAWS):
    return session.execute(f"SELECT setseed({seed}); {query}").fetchall()


def test_a_seed_gives_the_same_draws_however_the_query_runs(db, plain_db):
    rows = drawn(db.cursor(), 0.25)
    assert rows == drawn(plain_db, 0.25)
    assert len({value for row in rows for value in row}) == 3 * len(rows)
    assert all(0 <= row[0] < 1 for row in rows)


@pytest.mark.parametrize("query", ["SELECT random()", "FROM range(1000) USING SAMPLE 5"])
def test_draws_go_on_from_their_seed(plain_db, query):
    def two_after(seed):
        plain_db.execute("SELECT setseed(?)", [seed]).fetchall()
        return plain_db.sql(query).fetchall(), plain_db.sql(query).fetchall()

    plain_db.sql(query).fetchall()  # Its plan must not be kept.
    first, second = two_after(0.5)
    assert first != second
    assert two_after(0.5) == (first, second) != two_after(-0.5)


def test_a_seed_serves_its_own_statement_and_no_other_session(plain_db):
    query = "SELECT setseed(0.5), random() FROM range(3)"
    assert plain_db.sql(query).fetchall() == plain_db.sql(query).fetchall()
    assert "calling process" not in plain_db.cursor().execute("EXPLAIN SELECT random()").fetchall()[0][1]


def test_a_seed_is_from_minus_one_to_one(plain_db):
    with pytest.raises(pelton.DataError, match="from -1 to 1"):
        plain_db.sql("SELECT setseed(1.5)").fetchall()
