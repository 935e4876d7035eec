"""Options of the readers that shape names, types and NULLs as they do in DuckDB."""

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from oracle import assert_same_answer

import pelton


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_normalized_names(plain_db, tmp_path):
    keywords = [name for (name,) in duckdb.sql("SELECT keyword_name FROM duckdb_keywords()").fetchall()]
    names = ["First  Name", "2nd", "Größe (m)", "é_À", "x", "X", "%", "日本", "a-b", *keywords]
    (tmp_path / "t.csv").write_text(f"{','.join(names)}\n{','.join('1' * len(names))}\n", "utf-8")
    assert_same_answer(plain_db, "FROM read_csv('t.csv', normalize_names = true, header = true)", names=True)


@pytest.mark.parametrize(
    "types",
    [["DOUBLE"], ["DATE", "INTEGER"], ["FLOAT", "BIGINT", "SMALLINT"], ["BOOLEAN", "TIMESTAMP"]],
    ids=str,
)
def test_type_candidates(plain_db, tmp_path, types):
    (tmp_path / "t.csv").write_text("n,big,day,f,b,e\n2,99999999999,2026-01-02,1.5,true,\n")
    assert_same_answer(plain_db, f"FROM read_csv('t.csv', auto_type_candidates = {types})")


def test_narrow_candidate_never_rounds_a_later_value(plain_db, tmp_path):
    (tmp_path / "t.csv").write_text("n\n" + "1000\n" * 300_000 + "1.5\n" + "1000\n" * 2_000_000)
    with pytest.raises(pelton.DataError, match=r"1\.5"):
        plain_db.sql("SELECT sum(n) FROM read_csv('t.csv', auto_type_candidates = ['INT'])").fetchall()


def test_columns_that_are_never_null(db, tmp_path):
    (tmp_path / "t.csv").write_text("a,b\nNA,NA\n,\nx,y\n")
    assert_same_answer(db, "FROM read_csv('t.csv', nullstr = ['NA', ''], force_not_null = ['A'])")
    with pytest.raises(pelton.BinderException, match='force_not_null names "c"'):
        db.sql("FROM read_csv('t.csv', force_not_null = ['c'])")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM {}",
        "SELECT max(file_row_number), count(*) FROM {}",
        "SELECT file_row_number, s.a FROM {} WHERE n BETWEEN 40100 AND 40105",
        "SELECT n FROM {} WHERE file_row_number IN (0, 49999)",
        "SELECT n FROM {} JOIN (VALUES (20001)) v(file_row_number) USING (file_row_number)",
    ],
)
def test_rows_are_numbered_within_their_files(db, query):
    for name, first in (("a", 0), ("b", 30_000)):
        numbers = pa.array(range(first, first + 50_000))
        table = pa.table({"n": numbers, "s": pa.StructArray.from_arrays([numbers], ["a"])})
        pq.write_table(
            table, f"{name}.parquet", row_group_size=20_000, write_page_index=True, data_page_size=999
        )
    assert_same_answer(db, query.format("read_parquet('*.parquet', file_row_number = true)"), names=True)


def test_bytes_that_are_no_text_are_refused_as_text(plain_db):
    pq.write_table(pa.table({"b": [b"ok", b"\xff"]}), "t.parquet")
    with pytest.raises(pelton.DataError, match="UTF-8"):
        plain_db.sql("FROM read_parquet('t.parquet', binary_as_string = true)").fetchall()
    assert plain_db.sql("FROM 't.parquet'").fetchall() == [(b"ok",), (b"\xff",)]
