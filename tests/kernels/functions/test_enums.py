"""Types that CREATE TYPE names, and ENUMs in tables and frames."""

import duckdb
import pandas as pd
import pytest

import pelton

SETUP = """
    CREATE TYPE size AS ENUM ('small', 'medium', 'a rather large one');
    CREATE TYPE seen AS ENUM (SELECT 'v' || (299 - range % 300) FROM range(600));
    CREATE TYPE box AS STRUCT(size size, count INTEGER);
    CREATE TABLE shirts (size size, boxed box);
    INSERT INTO shirts VALUES ('medium', ('small', 1)), (NULL, NULL);
    INSERT INTO shirts (size) VALUES ('small'), ('a rather large one');
    UPDATE shirts SET size = 'medium' WHERE size = 'small';
"""


def test_a_created_enum_orders_by_its_members(db):
    sql = "SELECT size, count(*), max(boxed), 'v7'::seen < 'v3'::seen FROM shirts GROUP BY size ORDER BY size"
    with duckdb.connect() as rival:
        rival.execute(SETUP)
        db.sql(SETUP)
        ours, theirs = db.sql(sql), rival.sql(sql)
        assert ours.fetchall() == theirs.fetchall()
        assert ours.schema.types == theirs.to_arrow_table().schema.types
    with pytest.raises(pelton.DataError, match="'huge'"):
        db.sql("INSERT INTO shirts (size) VALUES ('huge')")


def test_a_type_has_a_name_of_its_own_until_it_is_dropped(plain_db):
    plain_db.sql("CREATE TYPE t AS INTEGER; CREATE TABLE t (x t)")
    for statement in ("CREATE TYPE t AS DATE", "CREATE TYPE date AS INTEGER"):
        with pytest.raises(pelton.ProgrammingError, match="already exists"):
            plain_db.sql(statement)
    assert plain_db.sql("DROP TYPE t; SELECT count(*) FROM t").fetchall() == [(0,)]
    with pytest.raises(pelton.ProgrammingError, match='Type "t" not found'):
        plain_db.sql("SELECT 1::t")


def test_a_frames_categories_keep_their_order(plain_db):
    frame = pd.DataFrame({"size": pd.Categorical(["large", None, "small"], ["small", "medium", "large"])})
    sql = "SELECT size FROM frame ORDER BY size"
    pd.testing.assert_frame_equal(plain_db.register("frame", frame).sql(sql).df(), duckdb.sql(sql).df())
