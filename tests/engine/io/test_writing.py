"""What is written, and that others read it back."""

import csv
import gzip
import os
import stat
import threading

import duckdb
import nightly_orders
import polars as pl
import pyarrow.csv
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from oracle import assert_same_table
from scripts import run_script

import pelton

PLAIN = {
    "flag": "i % 2 = 0",
    "big": "i * 1000003",
    "real": "i / 7",
    "text": """['a,b', 'say "hi"', 'é' || chr(10) || '👩', ' x ', '#', '''q''', 'NULL'][i % 7 + 1] || i""",
    "day": "DATE '2026-01-01' + i::INT % 999",
    "moment": "TIMESTAMP '2026-01-01' + to_microseconds(i * 1000001)",
}
EVERY = PLAIN | {
    **{
        type.lower(): f"(i % 100)::{type}"
        for type in ("TINYINT", "SMALLINT", "INTEGER", "UTINYINT", "UBIGINT")
    },
    "single": "(i / 8)::FLOAT",
    "cents": "(i / 100)::DECIMAL(9,2)",
    "wide": "i::DECIMAL(30,5)",
    "blob": "('\\xFF' || i)::BLOB",
    "zoned": "TIMESTAMPTZ '2026-01-01 00:00:00+00' + to_seconds(i)",
    "nanos": "TIMESTAMP_NS '2026-01-01 00:00:00.123456789'",
    "list": "[i, NULL]",
    "struct": "{'a': i, 'b': ['x']}",
}


def selected(columns, rows):
    values = ", ".join(
        f'CASE WHEN (i + {at}) % 11 > 0 THEN {v} END AS "{n}"' for at, (n, v) in enumerate(columns.items())
    )
    return f"SELECT {values} FROM range({rows}) t(i)"


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("compression", ["snappy", "zstd", "gzip", "lz4", "brotli", "uncompressed"])
def test_parquet_of_many_row_groups_is_read_back_by_all(plain_db, tmp_path, compression):
    result, path = plain_db.sql(selected(EVERY, 20_000)), tmp_path / "t.parquet"
    result.write_parquet(path, compression=compression, row_group_size=1200)
    want = result.to_arrow_table()
    details = pq.read_metadata(path)
    assert [details.row_group(at).num_rows for at in range(details.num_row_groups)] == [1200] * 16 + [800]
    with duckdb.connect() as rival:
        assert_same_table(
            rival.sql(f"FROM '{path}'").to_arrow_table(),
            rival.sql(selected(EVERY, 20_000)).to_arrow_table(),
            ordered=True,
        )
    assert plain_db.sql("FROM ?", [path]).to_arrow_table().equals(want)
    want = want.set_column(
        want.column_names.index("zoned"), "zoned", want["zoned"].cast(pyarrow.timestamp("us", "UTC"))
    )
    assert pq.read_table(path).equals(want)
    assert pl.read_parquet(path).equals(pl.from_arrow(want))


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.csv.gz", "t.csv.zst"])
@pytest.mark.in_turn
def test_csv_is_read_back_by_all(db, tmp_path, name):
    result, path = db.sql(selected(PLAIN, 150_000)), tmp_path / name
    result.write_csv(path)
    want, delimiter = result.to_arrow_table(), "\t" if "tsv" in name else ","
    assert db.sql("FROM ?", [path]).to_arrow_table().equals(want)
    assert_same_table(duckdb.sql(f"FROM '{path}'").to_arrow_table(), want, ordered=True)
    assert pl.read_csv(path, separator=delimiter, try_parse_dates=True).equals(pl.from_arrow(want))
    parsing = pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True)
    converting = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    assert pyarrow.csv.read_csv(path, None, parsing, converting).cast(want.schema).equals(want)


@pytest.mark.parametrize(
    "options",
    [
        "FORMAT csv",
        "HEADER false, DELIMITER '|', NULL 'NA'",
        "QUOTE '$', ESCAPE '\\'",
        "FORCE_QUOTE (big, day)",
        "FORCE_QUOTE *, HEADER",
        "DATEFORMAT '%d.%m.%Y', TIMESTAMPFORMAT '%H:%M'",
        "FORMAT json",
    ],
)
def test_copy_writes_duckdb_s_bytes(plain_db, tmp_path, options):
    columns = PLAIN | {
        "text": """['a,b', 'say "hi" \\', 'x' || chr(10), '', 'NA', '#'][i % 6 + 1]""",
        "list": "[i]",
    }
    for name, engine in (("ours", plain_db), ("theirs", duckdb)):
        engine.sql(f"COPY ({selected(columns, 40)}) TO '{tmp_path / name}' ({options})")
    assert (tmp_path / "ours").read_text() == (tmp_path / "theirs").read_text()


def test_cells_that_would_be_formulas_stay_text(plain_db, tmp_path):
    texts = ["=1+1", "+1", "-x", "@A1", "\t=1", '=a,"b"', "a=b"]
    plain_db.sql('SELECT unnest(?) AS "=name", -5 AS n', [texts]).write_csv(
        tmp_path / "t.csv", escape_formulas=True
    )
    with open(tmp_path / "t.csv", newline="") as file:
        assert list(csv.reader(file)) == [["'=name", "n"], *(["'" * (t != "a=b") + t, "-5"] for t in texts)]


@pytest.mark.parametrize("extension", ["parquet", "csv", "csv.gz"])
def test_no_rows_still_make_a_file(plain_db, tmp_path, extension):
    plain_db.sql(f"COPY (SELECT 1 AS a, 2 AS b LIMIT 0) TO '{tmp_path}/t.{extension}'")
    result = plain_db.sql(f"FROM '{tmp_path}/t.{extension}'")
    assert (result.columns, result.fetchall()) == (["a", "b"], [])


HOSTILE = [
    "../x",
    "a/b",
    "",
    None,
    "NULL",
    "__HIVE_DEFAULT_PARTITION__",
    ".",
    "..",
    "/etc",
    "a=b",
    "%2F",
    "é +\n",
    "\\",
    "*",
]


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_partition_values_stay_inside_and_come_back(db, tmp_path, format):
    target = tmp_path / "deep" / "out"
    rows = db.sql("SELECT i, ?[i] AS k FROM range(1, ?) t(i)", [HOSTILE, len(HOSTILE) + 1])
    getattr(rows, f"write_{format}")(target, partition_by="k")
    assert [[*name.split("/")[:2], name.count("/")] for name in files_in(tmp_path)] == [
        ["deep", "out", 3]
    ] * len(HOSTILE)
    want = list(enumerate(HOSTILE, 1))
    assert sorted(db.sql("FROM ?", [target]).fetchall()) == want
    assert sorted(duckdb.sql(f"FROM '{target}/*/*.{format}'").fetchall()) == want
    # pyarrow decodes before it looks for the name of NULL.
    others = pyarrow.dataset.dataset(target, format=format, partitioning="hive").to_table().to_pylist()
    assert [row for row in sorted(tuple(row.values()) for row in others) if row[0] != 6] == want[:5] + want[
        6:
    ]


def test_partition_keys_keep_their_types(plain_db, tmp_path):
    keys = """'1' AS text, true AS flag, 1.5::DOUBLE AS real, DATE '2026-01-02' AS day, 7::BIGINT AS n,
              2.50 AS "a/../b" """
    rows = plain_db.sql(f"SELECT 0 AS x, {keys}")
    rows.write_parquet(tmp_path / "out", partition_by=rows.columns[1:])
    assert (
        plain_db.sql("FROM ?", [tmp_path / "out"])
        .to_arrow_table()
        .select(rows.columns)
        .equals(rows.to_arrow_table())
    )


def test_each_partition_is_one_file_in_order_even_when_rows_are_spilled(plain_db, tmp_path):
    query = "SELECT i, 'text ' || i AS s, if(i % 2 = 0, 0, i % 150) AS a, i % 3 AS b FROM range(600000) t(i)"
    with pelton.connect(workers=2, memory_limit="256MB") as db:
        rows = db.sql(query)
        rows.write_parquet(tmp_path / "out", partition_by=["a", "b"])
    assert rows.stats.spilled_bytes > 0
    assert len(files_in(tmp_path)) == 75 + 3
    want = plain_db.sql(f"FROM ({query}) ORDER BY a || '/', b, i").to_arrow_table()
    assert plain_db.sql("FROM ?", [tmp_path / "out"]).to_arrow_table().equals(want)


@pytest.mark.parametrize("partitions", [1500, pytest.param(10_000, marks=pytest.mark.slow)])
@pytest.mark.posix("ulimit")
def test_many_partitions_need_few_open_files(tmp_path, partitions):
    script = f"""
        import resource, pelton
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        db = pelton.connect(workers=2, memory_limit="128MB")
        rows = db.sql("SELECT i, i % {partitions} AS k FROM range(900000) t(i)")
        rows.write_parquet("out", partition_by=["k"])
        back = db.sql("FROM read_parquet('out', filename = true)")
        check = "SELECT count(*), count(DISTINCT filename), count_if(i % {partitions} <> k) FROM back"
        print(*db.sql(check).fetchone())
    """
    assert run_script(tmp_path, script) == f"900000 {partitions} 0"


@pytest.mark.parametrize(
    ("mode", "copy", "want"),
    [
        ("overwrite", "OVERWRITE", [("new", 2), ("new", 3)]),
        ("append", "APPEND", [("old", 1), ("old", 2), ("new", 2), ("new", 3)]),
        ("overwrite_partitions", "OVERWRITE_PARTITIONS true", [("old", 1), ("new", 2), ("new", 3)]),
        ("overwrite_or_ignore", "OVERWRITE_OR_IGNORE", [("old", 1), ("new", 2), ("new", 3)]),
    ],
)
@pytest.mark.parametrize("by_copy", [False, True])
def test_modes(plain_db, tmp_path, mode, copy, want, by_copy):
    def write(query, mode, option):
        if by_copy:
            plain_db.sql(
                f"COPY ({query}) TO ? (FORMAT parquet, PARTITION_BY (k), {option})", [tmp_path / "out"]
            )
        else:
            plain_db.sql(query).write_parquet(tmp_path / "out", partition_by=["k"], mode=mode)

    write("SELECT 'old' AS v, range AS k FROM range(1, 3)", mode, copy)
    with pytest.raises(pelton.OperationalError, match=r"(?i)already exists.*overwrite"):
        write("SELECT 1 AS v, 1 AS k", "error", "")
    # It reads what it replaces.
    write(f"SELECT 'new' AS v, k + 1 AS k FROM '{tmp_path}/out'", mode, copy)
    assert plain_db.sql("FROM ?", [tmp_path / "out"]).fetchall() == want
    assert os.listdir(tmp_path) == ["out"]


def test_folder_without_partitions(plain_db, tmp_path):
    plain_db.sql("SELECT 1 AS x").write_csv(f"{tmp_path}/out/")
    plain_db.sql("SELECT 2 AS x").write_csv(tmp_path / "out", mode="append", compression="gzip")
    assert plain_db.sql("FROM ?", [tmp_path / "out"]).fetchall() == [(1,), (2,)]
    assert gzip.decompress((tmp_path / files_in(tmp_path)[1]).read_bytes()) == b"x\n2\n"


@pytest.mark.posix("links and modes")
def test_copy_of_a_table_replaces_a_file_and_keeps_its_link_and_permissions(plain_db, tmp_path):
    (real := tmp_path / "real.csv").write_text("old")
    real.chmod(0o600)
    (link := tmp_path / "link.csv").symlink_to(real)
    plain_db.sql(
        f"CREATE TABLE t AS SELECT 1 AS a, 2 AS b; COPY t (b, a) TO '{link}' WITH CSV HEADER DELIMITER ';'"
    )
    assert (link.is_symlink(), real.read_text(), stat.S_IMODE(real.stat().st_mode)) == (
        True,
        "b;a\n2;1\n",
        0o600,
    )


@pytest.mark.posix("named pipes")
def test_pipe_is_written_to_and_not_replaced(plain_db, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    got = []
    reader = threading.Thread(target=lambda: got.append(pipe.read_text()))
    reader.start()
    plain_db.sql("FROM range(300000)").write_csv(pipe)
    reader.join()
    assert (got[0].split(), pipe.is_fifo()) == (["range", *map(str, range(300_000))], True)


@pytest.mark.parametrize(
    ("ending", "error", "message"),
    [
        ("'folder'", pelton.OperationalError, "it is a folder"),
        ("'./' (OVERWRITE)", pelton.OperationalError, "working folder"),
        ("'folder/f.csv' (APPEND)", pelton.OperationalError, "it is a file"),
        ("'folder' (APPEND, PARTITION_BY a)", pelton.OperationalError, "partitioned otherwise"),
        ("'new' (PARTITION_BY (a, b))", pelton.ProgrammingError, "leaves none"),
        ("'new' (PARTITION_BY b)", pelton.DataError, "too long"),
        ("'new' (OVERWRITE_PARTITIONS)", pelton.ProgrammingError, "needs partition_by"),
        ("'new' (APPEND, OVERWRITE)", pelton.ProgrammingError, "only one"),
        ("'new' (FORMAT avro)", pelton.NotSupportedError, "avro"),
        ("'new' (HEADR)", pelton.ProgrammingError, 'Did you mean "header"'),
        ("'new.parquet' (HEADER)", pelton.ProgrammingError, "no option"),
        ("'new.parquet' (COMPRESSION gzip, COMPRESSION_LEVEL 20)", pelton.ProgrammingError, "level"),
        ("'new' (FORMAT csv", pelton.ProgrammingError, "Syntax"),
    ],
)
def test_bad_copy_changes_nothing(plain_db, tmp_path, monkeypatch, ending, error, message):
    monkeypatch.chdir(tmp_path)
    plain_db.sql("COPY (SELECT 0) TO 'folder/'")
    os.rename(files_in(tmp_path)[0], "folder/f.csv")
    with pytest.raises(error, match=message):
        plain_db.sql(f"COPY (SELECT 1 AS a, repeat('x', 300) AS b) TO {ending}")
    assert (os.listdir(), os.listdir("folder")) == (["folder"], ["f.csv"])


def test_nightly_example_gives_duckdb_s_rows_as_a_script_and_as_sql(db, tmp_path):
    orders, customers = nightly_orders.make_exports(db, tmp_path, 30_000)
    nightly_orders.run(db, orders, customers, tmp_path / "script")
    with open(nightly_orders.__file__.replace(".py", ".sql")) as job:
        db.sql(job.read(), {"orders": orders, "customers": customers, "target": tmp_path / "sql"})
    want = duckdb.sql(
        nightly_orders.QUERY, params={"orders": str(orders), "customers": str(customers)}
    ).to_arrow_table()
    for target in ("script", "sql"):
        assert_same_table(duckdb.sql(f"FROM '{tmp_path / target}/*/*.parquet'").to_arrow_table(), want)


def test_intervals_and_uuids_are_written_at_any_depth(plain_db, tmp_path):
    sql = """
        SELECT i, [i, NULL] AS l, if(x % 3 = 0, {'u': u, 'm': MAP {u: i}}, NULL) AS s
        FROM (
            SELECT x, to_months(x::INT) + to_milliseconds(x * 999_999) AS i, md5(x::TEXT)::UUID AS u
            FROM range(5000) t(x)
        )
    """
    path = tmp_path / "t.parquet"
    plain_db.sql(sql).write_parquet(path, row_group_size=3000)
    for reader in (duckdb, plain_db):
        assert reader.sql(f"FROM '{path}'").fetchall() == duckdb.sql(sql).fetchall()


@pytest.mark.parametrize("interval", ["-1 day", "1 month -1 second", "1500 microseconds"])
def test_an_interval_that_parquet_cannot_hold_is_refused(plain_db, tmp_path, interval):
    with pytest.raises(pelton.DataError, match="Parquet can't hold the interval"):
        plain_db.sql(f"SELECT [INTERVAL '{interval}']").write_parquet(tmp_path / "t.parquet")
    assert not list(tmp_path.iterdir())
