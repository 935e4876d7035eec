"""The table functions that tell about files: their names, contents, footers and layouts."""

import os

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from oracle import assert_same_answer

import pelton

EVERY_TYPE = r"""
    SELECT range AS n, 'é' || range AS s, [range / 2, NULL] AS l, {d: DATE '2020-01-01', z: now()} AS st,
        uuid() AS u, range > 1 AS b, '\xff'::BLOB AS bytes, TIME '01:02:03' AS t, 3::UTINYINT AS small,
        INTERVAL 1 DAY AS i, 1.5::DECIMAL(30, 2) AS wide, -2.5 AS narrow, '{}'::JSON AS j,
        MAP {1: [{x: 2}]} AS m, [[1.5::FLOAT]] AS ll, TIMESTAMP_NS '2020-01-01 00:00:00.123456789' AS ns,
        NULL::INT AS nothing
    FROM range(5000)
"""
FILES = {"a.txt": "żółw\r\n", "empty": "", ".hidden": "h", "_SUCCESS": "", "in/b.txt": "\ufeff" + "b\0" * 40}
CLEAN_CSV = [
    'n,s,d,x\n1,"a,b",2020-01-31,1.5\n2,c,2020-02-01,2\n',
    "a;b\r\n1;x\r\n2;y\r\n",
    'a\tb\n"x""y"\t2020-01-01 10:00:00\n',
    "1|true\n2|false\n",
    "d,n\n31/01/2020,1\n01/02/2020,2\n",
]
UNTIDY_CSV = [
    "Sales in March\n\nshop;cents\nnorth;1,5\nsouth;2,25\n",
    "shop,cents\nnorth,1\nsouth,2\nTotal,3\n",
    "a, b\n1, x\n2, y\n",
    "a,b,\n1,2,\n3,4,\n",
    "sep=;\nit's;b\n1;2\n",
]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_bytes(text.encode())
        os.utime(tmp_path / name, (1_700_000_000, 1_700_000_000))  # On Windows, DuckDB drops the fraction.
    return tmp_path


@pytest.mark.parametrize(
    "pattern", ["*", "**", "*/*.txt", "**/*.txt", "[a-e]*", "a.txt", "none*", "none", "in"]
)
def test_files_are_found_and_read_as_in_duckdb(db, folder, pattern):
    for function in ("glob", "read_text", "read_blob"):
        assert_same_answer(db, f"FROM {function}('{folder}/{pattern}')", names=True)


def test_glob_takes_lists_and_finds_folders(plain_db, folder):
    assert_same_answer(plain_db, f"FROM glob(['{folder}/*/', '{folder}/a.txt', '{folder}/a*'])", ordered=True)
    assert_same_answer(plain_db, "FROM glob([]::VARCHAR[])")


def test_each_run_sees_the_files_as_they_are(plain_db, folder):
    names, texts = (
        plain_db.sql(f"SELECT count(*) FROM {f}('{folder}/*.txt')") for f in ("glob", "read_text")
    )
    assert names.fetchall() == texts.fetchall() == [(1,)]
    (folder / "new.txt").write_text("new")
    assert names.fetchall() == texts.fetchall() == [(2,)]


def test_only_the_contents_that_are_wanted_must_be_text(db, folder):
    (folder / "latin").write_bytes(b"caf\xe9")
    source = f"read_text('{folder}/[al]*')"
    assert db.sql(f"SELECT sum(size) FROM {source}").fetchall() == [(13,)]
    assert db.sql(f"SELECT content FROM {source} WHERE filename LIKE '%.txt'").fetchall() == [("żółw\r\n",)]
    with pytest.raises(pelton.DataError, match='latin" is not valid UTF-8'):
        db.sql(f"FROM {source}").fetchall()


def test_many_files_are_shared_among_splits(db, tmp_path):
    for number in range(1100):
        (tmp_path / f"{number:04}").write_text(str(number) * (1 if number % 500 else 10**6))
    query = f"SELECT filename, md5(content) FROM read_blob('{tmp_path}/*')"
    assert_same_answer(db, query, ordered=True)


@pytest.mark.linux("names of any bytes")
def test_a_name_that_is_not_text_is_an_error(plain_db, tmp_path):
    (tmp_path / os.fsdecode(b"\xff")).touch()
    with pytest.raises(pelton.DataError, match="not valid UTF-8"):
        plain_db.sql(f"FROM glob('{tmp_path}/*')")


@pytest.mark.parametrize("function", ["parquet_schema", "parquet_metadata"])
def test_footers_are_shown_as_in_duckdb(plain_db, tmp_path, function):
    with duckdb.connect() as rival:
        rival.sql(f"COPY ({EVERY_TYPE}) TO '{tmp_path}/duckdb.parquet' (ROW_GROUP_SIZE 2048)")
    plain_db.sql(EVERY_TYPE).write_parquet(tmp_path / "pelton.parquet", compression="zstd")
    table = pa.table(
        {
            "ms": pa.array([1, None], pa.timestamp("ms")),
            "l": [[{"a": 1}], []],
            "u": pa.array([1, 2**64 - 1], pa.uint64()),
        }
    )
    pq.write_table(table, tmp_path / "arrow.parquet", write_page_index=True, use_compliant_nested_type=False)
    pq.write_table(table[:0], tmp_path / "empty.parquet")
    assert_same_answer(plain_db, f"FROM {function}('{tmp_path}/*.parquet')", ordered=True, names=True)


@pytest.mark.parametrize("function", ["parquet_schema", "parquet_metadata"])
def test_a_footer_must_be_there(plain_db, folder, function):
    with pytest.raises(pelton.DataError, match="not a Parquet file"):
        plain_db.sql(f"FROM {function}('{folder}/a.txt')")
    with pytest.raises(pelton.OperationalError, match="No Parquet file"):
        plain_db.sql(f"FROM {function}('{folder}/none')")


@pytest.mark.parametrize("options", ["", ", header = false, all_varchar = true"])
@pytest.mark.parametrize("text", CLEAN_CSV)
def test_a_clean_file_is_sniffed_as_in_duckdb(plain_db, tmp_path, text, options):
    (path := tmp_path / "a.csv").write_bytes(text.encode())
    assert_same_answer(plain_db, f"FROM sniff_csv('{path}'{options})", names=True)


@pytest.mark.filterwarnings("ignore::pelton.DataWarning")
@pytest.mark.parametrize("text", CLEAN_CSV + UNTIDY_CSV)
def test_the_prompt_reads_what_was_sniffed(plain_db, tmp_path, text):
    (path := tmp_path / "a.csv").write_bytes(text.encode())
    columns, prompt = plain_db.sql(f"SELECT Columns, Prompt FROM sniff_csv('{path}')").fetchone()
    table = plain_db.sql(f"FROM '{path}'").to_arrow_table()
    assert plain_db.sql(prompt).to_arrow_table() == table
    assert [column["name"] for column in columns] == table.column_names
