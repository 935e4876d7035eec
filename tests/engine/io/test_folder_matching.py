"""Files that differ are one table, as far as no value is changed or made up."""

import datetime as dt
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

import pelton

NAN = float("nan")
LAYOUTS = {"parquet": "{}.parquet", "partitioned": "k={}/a.parquet", "arrow": "{}.arrow"}


def write(path, columns):
    path.parent.mkdir(exist_ok=True)
    table = pa.Table.from_pandas(columns) if isinstance(columns, pd.DataFrame) else pa.table(columns)
    (pq.write_table if path.suffix == ".parquet" else pa.feather.write_feather)(table, path)


@pytest.fixture(params=[(layout, step) for layout in LAYOUTS for step in (1, -1)], ids=str)
def files(request, plain_db, tmp_path):
    """Makes the table `t` of some files, in each layout and in both orders."""
    layout, step = request.param

    def register(*contents):
        for number, columns in enumerate(contents[::step]):
            write(tmp_path / LAYOUTS[layout].format(number), columns)
        return plain_db.register("t", tmp_path)

    return register


def partitions(db, folder, *contents):
    for number, columns in enumerate(contents):
        write(folder / f"k={number}" / "a.parquet", columns)
    return db.register("t", folder)


@pytest.mark.parametrize(
    ("one", "other", "type", "values"),
    [
        (["x"], [None], "VARCHAR", ["x", None]),
        (["x"], pa.array([None], pa.float64()), "VARCHAR", ["x", None]),
        ([2**60 + 1], pa.array([None], pa.float64()), "BIGINT", [2**60 + 1, None]),
        ([["x"]], [[]], "VARCHAR[]", [["x"], []]),
        (pa.array([1], pa.int8()), [2**40], "BIGINT", [1, 2**40]),
        (pa.array([2**63], pa.uint64()), [-1], "HUGEINT", [2**63, -1]),
        (pa.array([0.5], pa.float32()), [0.1], "DOUBLE", [0.5, 0.1]),
        ([2**53], [0.5], "DOUBLE", [2**53, 0.5]),
        ([Decimal("12.5")], [Decimal("0.125")], "DECIMAL(5,3)", [Decimal("12.5"), Decimal("0.125")]),
        (
            pa.array([1], pa.time64("us")),
            pa.array([2000], pa.time64("ns")),
            "TIME_NS",
            [dt.time(microsecond=1), dt.time(microsecond=2)],
        ),
        (
            [{"a": 1, "b": None}],
            [{"a": 0.5, "b": "x"}],
            "STRUCT(a DOUBLE, b VARCHAR)",
            [{"a": 1, "b": None}, {"a": 0.5, "b": "x"}],
        ),
    ],
)
def test_types_widen_without_loss(files, one, other, type, values):
    db = files({"id": [1], "v": one}, {"id": [2], "v": other})
    assert db.sql("SELECT v, typeof(v) FROM t ORDER BY id").fetchall() == [(v, type) for v in values]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"v": [1]}, {"v": ["1"]}),
        ({"v": [1]}, {}),
        ({"v": [2**53 + 1]}, {"v": [0.5]}),
        ({"v": [[2**63 - 1]]}, {"v": [[0.5]]}),
        ({"v": [Decimal("0.1")]}, {"v": [0.5]}),
        ({"v": pa.array([1], pa.timestamp("us"))}, {"v": pa.array([1], pa.timestamp("us", "UTC"))}),
        ({"v": [{"a": 1}]}, {"v": [{"a": 1, "b": 2}]}),
    ],
)
def test_other_differences_matter_only_where_they_are_read(files, one, other):
    db = files({"id": [1], **one}, {"id": [2], **other})
    db.sql("CREATE VIEW everything AS FROM t")
    assert db.sql("SELECT sum(id) FROM everything").fetchall() == [(3,)]
    for query in ("FROM t", "SELECT count(v) FROM t", "CREATE TABLE u AS FROM everything"):
        with pytest.raises(pelton.DataError, match=r"\.(parquet|arrow).*union_by_name") as raised:
            db.sql(query).fetchall()
        assert '"v"' in str(raised.value)


def test_what_pandas_writes_from_day_to_day(files):
    db = files(
        pd.DataFrame({"id": [1], "n": [5], "note": [None], "spare": [None]}),
        pd.DataFrame({"id": [2, 3], "n": [NAN, 6], "note": [NAN, NAN]}),
        pd.DataFrame({"id": []}),
        pd.DataFrame({"id": [4], "n": [7], "note": ["x"]}),
    )
    query = "SELECT id, n, note || '!', spare FROM t ORDER BY id"
    rows = [(1, 5, None, None), (2, None, None, None), (3, 6, None, None), (4, 7, "x!", None)]
    assert db.sql(query).fetchall() == rows
    assert db.sql("SELECT id FROM t WHERE note || '!' = 'x!'").fetchall() == [(4,)]
    assert dict(db.sql("SELECT column_name, column_type FROM (DESCRIBE t)").fetchall())["id"] == "BIGINT"
    assert db.finalize(db.sql("SELECT max(upper(note)) FROM t").partial()).fetchall() == [("X",)]


def test_a_time_that_a_finer_unit_cannot_hold_is_an_error(files):
    db = files({"v": [dt.datetime(9999, 1, 1)]}, {"v": pa.array([1], pa.timestamp("ns"))})
    with pytest.raises(pelton.DataError, match=r'out of range.*"v"'):
        db.sql("SELECT v FROM t").fetchall()


def test_only_the_partitions_that_are_read_must_agree(db, tmp_path):
    old, new = {"v": [1], "dropped": [True]}, {"v": ["x"], "added": [[2]]}
    partitions(db, tmp_path, old, new, new)
    assert db.sql("FROM t WHERE k = 0").fetchall() == [(1, True, 0)]
    assert db.sql("FROM t WHERE k > 0").fetchall() == [("x", [2], 1), ("x", [2], 2)]
    assert db.sql("SELECT added[1] FROM read_parquet(?) WHERE k = 2", [tmp_path]).fetchall() == [(2,)]
    with pytest.raises(pelton.ProgrammingError, match="absent"):
        db.sql("SELECT absent FROM t")


def test_a_first_partition_of_nulls_hides_no_other(plain_db, tmp_path):
    db = partitions(plain_db, tmp_path, *[{"note": [note]} for note in (None, "x", None, None, None)])
    assert db.sql("SELECT k FROM t WHERE k = 0 OR note || '!' = 'x!'").fetchall() == [(0,), (1,)]
    db.sql("SET VARIABLE found = (SELECT max(note || '!') FROM t)")
    assert db.sql("SELECT getvariable('found')").fetchall() == [("x!",)]
    assert db.sql("PIVOT t ON note USING sum(k)").fetchall() == [(1,)]


def test_a_query_opens_no_partition_that_it_skips(plain_db, tmp_path, monkeypatch):
    from pelton.io.parquet import footer

    db, opened = (
        partitions(plain_db, tmp_path, *[{"v": pa.array([1], f"int{8 << k}")} for k in range(4)]),
        set(),
    )
    open_file = footer.open_file
    monkeypatch.setattr(footer, "open_file", lambda file: opened.add(file.path) or open_file(file))
    db.sql("CREATE VIEW everything AS FROM t")
    assert db.sql("SELECT v, typeof(v) FROM everything WHERE k = 2").fetchall() == [(1, "INTEGER")]
    assert opened == {str(tmp_path / f"k={k}" / "a.parquet") for k in (0, 2)}


@pytest.mark.parametrize("names", ["12", "21"])
def test_csv_files_may_differ_in_unread_columns(plain_db, tmp_path, names):
    for name, text in zip(names, ("id,n\n1,\n", "id,added,n\n2,x,5\n"), strict=True):
        (tmp_path / f"{name}.csv").write_text(text)
    assert plain_db.sql("SELECT sum(id), sum(n) FROM ?", [tmp_path]).fetchall() == [(3, 5)]
    with pytest.raises(pelton.DataError, match=r'"added".*union_by_name'):
        plain_db.sql("FROM ?", [tmp_path])


def test_a_cast_to_text_gives_each_csv_file_s_own(plain_db, tmp_path):
    (tmp_path / "1.csv").write_text("id,n\n1,1.50\n")
    (tmp_path / "2.csv").write_text("n,added,id\n2,x,2\n")
    assert plain_db.sql("SELECT n, n::VARCHAR FROM ?", [tmp_path]).fetchall() == [(1.5, "1.50"), (2, "2")]
