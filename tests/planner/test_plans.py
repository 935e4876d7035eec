"""Golden plans pin that each rule fires. Rewrite them with `--regenerate`, and review them as code."""

from pathlib import Path

import pytest

QUERIES = sorted(Path(__file__).parent.glob("plans/*.sql"))
TABLES = """
CREATE TABLE cities AS SELECT i AS id, 'city ' || i AS name FROM range(10) t(i);
CREATE TABLE riders AS SELECT i AS id, i % 10 AS city FROM range(200) t(i);
CREATE TABLE trips AS SELECT i % 200 AS rider, i % 37 AS km FROM range(5000) t(i);
"""


@pytest.mark.parametrize("query", QUERIES, ids=lambda path: path.stem)
def test_plan_matches_golden(plain_db, query, regenerate):
    plain_db.sql(TABLES)
    plain_db.create_function("ask", abs, [int], int, remote=True)
    actual = plain_db.sql(query.read_text("utf-8")).explain(trace_rules=True)
    golden = query.with_suffix(".plan")
    if regenerate:
        golden.write_text(actual, "utf-8")
    assert actual == golden.read_text("utf-8")
