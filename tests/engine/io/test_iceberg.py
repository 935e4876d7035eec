"""Iceberg tables are read as `pyiceberg` reads them."""

import datetime as dt
import shutil
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestContent, ManifestWriterV2
from pyiceberg.transforms import DayTransform
from pyiceberg.typedef import Record
from pyiceberg.types import LongType, StringType
from s3_server import bucket, s3, server, url  # noqa: F401  Fixtures.

import pelton

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")

MOMENT = dt.datetime(2026, 3, 1, 2, 3, 4, 567891)


@pytest.fixture
def create(tmp_path):
    def created(rows, **properties):
        uri = f"sqlite:///{tmp_path}/catalog.db"
        catalog = SqlCatalog("test", **{"uri": uri, "warehouse": f"file://{tmp_path}"} | properties)
        catalog.create_namespace_if_not_exists("lake")
        table = catalog.create_table("lake.t", rows.schema)
        if len(rows):
            table.append(rows)
        return table

    return created


def theirs(table, **options):
    return table.scan(**options).to_arrow().sort_by("id").to_pylist()


def ours(db, table, options=""):
    return (
        db.sql(f"FROM iceberg_scan(? {options}) ORDER BY id", [table.location()]).to_arrow_table().to_pylist()
    )


def test_every_type(db, create):
    rows = {
        "id": [1, 2],
        "price": pa.array([Decimal("-1.25"), None], pa.decimal128(20, 2)),
        "time": [MOMENT.time(), None],
        "local": [MOMENT, None],
        "zoned": [MOMENT.replace(tzinfo=dt.UTC), None],
        "fixed": pa.array([b"abc", None], pa.binary(3)),
        "xs": [[{"a": 1}], None],
        "m": pa.array([[("k", 1.5)], None], pa.map_(pa.string(), pa.float64())),
        "u": pa.array([uuid.UUID(int=5).bytes, None], pa.uuid()),
    }
    table = create(pa.table(rows))
    db.register("t", table)
    assert (
        db.sql("SELECT * EXCLUDE u FROM t").to_arrow_table().to_pylist()
        == table.scan().to_arrow().drop("u").to_pylist()
    )
    assert db.sql("SELECT u FROM t WHERE price < -1 AND local = ?", [MOMENT]).fetchall() == [
        (uuid.UUID(int=5),)
    ]


def test_each_version_of_a_changing_table(db, create):
    table = create(
        pa.table({"id": pa.array([1, 2], pa.int32()), "a": ["x", "y"], "s": [{"p": 1, "q": 2}] * 2})
    )
    registered = db.register("t", table).sql("FROM t ORDER BY id")
    first, wanted = table.current_snapshot().snapshot_id, theirs(table)
    steps = [
        lambda: table.delete("id = 2"),
        lambda: table.update_schema().rename_column("a", "b").rename_column("s.p", "r").commit(),
        lambda: table.update_schema().update_column("id", LongType()).delete_column("s.q").commit(),
        lambda: (
            table.update_schema().add_column("a", StringType()).add_column(("s", "q"), LongType()).commit()
        ),
        lambda: table.append(pa.table({"id": [2**40], "b": ["z"], "s": [{"r": 3, "q": 4}], "a": ["new"]})),
    ]
    for step in steps:
        step()
        assert ours(db, table) == registered.to_arrow_table().to_pylist() == theirs(table)
    assert ours(db, table, f", snapshot_from_id := {first}") == ours(db, table, ", version := '1'") == wanted
    assert db.sql("SELECT s.q FROM t WHERE id = 1").fetchall() == [(None,)]


def test_files_are_skipped_under_any_partitioning(db, create):
    rows = pa.table(
        {"id": range(4), "k": ["a", "b", None, "a"], "t": [MOMENT + dt.timedelta(n) for n in range(4)]}
    )
    table = create(rows[:0])
    assert ours(db, table) == []
    table.update_spec().add_identity("k").commit()
    table.append(rows)
    result = db.register("t", table).sql("SELECT id FROM t WHERE k IS NULL")
    assert (result.fetchall(), result.stats.splits_pruned) == ([(2,)], 2)
    table.update_spec().remove_field("k").add_field("t", DayTransform()).commit()
    for row in range(4):
        table.add_files([written(table, rows[row : row + 1])])
    result = db.sql("SELECT id, k FROM t WHERE t = ?", [MOMENT + dt.timedelta(1)])
    assert (result.fetchall(), result.stats.splits_pruned) == ([(1, "b")] * 2, 4)


def written(table, rows):
    pq.write_table(rows, path := f"{table.location().removeprefix('file://')}/{uuid.uuid4()}.parquet")
    return path


def test_files_without_ids_go_by_their_old_names(db, create):
    rows = pa.table({"id": [1], "a": [[{"p": 2}]]})
    table = create(rows[:0])
    table.add_files([written(table, rows)])
    table.update_schema().rename_column("a", "b").rename_column("a.element.p", "q").commit()
    assert ours(db, table) == theirs(table) == [{"id": 1, "b": [{"q": 2}]}]


def add_deletes(table, rows, content, monkeypatch):
    """Commit a file of deletes, which `pyiceberg` has no call for."""
    path = written(table, rows)
    facts = {"file_format": FileFormat.PARQUET, "partition": Record(), "record_count": len(rows)}
    file = DataFile.from_args(content=content, file_path=path, file_size_in_bytes=1, **facts)
    file.spec_id = 0
    monkeypatch.setattr(ManifestWriterV2, "content", lambda _: ManifestContent.DELETES)
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
        append.append_data_file(file)


def test_deleted_rows(db, create, monkeypatch):
    table = create(pa.table({"id": range(6)}))
    (task,) = table.scan().plan_files()
    for positions in ([4, 1], [1, 5]):
        rows = pa.table({"file_path": [task.file.file_path] * 2 + ["other"], "pos": [*positions, 0]})
        add_deletes(table, rows, DataFileContent.POSITION_DELETES, monkeypatch)
    assert ours(db, table) == theirs(table) == [{"id": 0}, {"id": 2}, {"id": 3}]
    add_deletes(table, pa.table({"id": [0]}), DataFileContent.EQUALITY_DELETES, monkeypatch)
    with pytest.raises(pelton.NotSupportedError, match="equality deletes"):
        ours(db, table)


def test_version_that_only_a_catalog_knows(plain_db, create, tmp_path):
    table = create(pa.table({"id": [1]}))
    table.catalog.drop_table("lake.t")
    table = create(pa.table({"id": [2]}))
    with pytest.raises(pelton.DataError, match="only its catalog knows"):
        ours(plain_db, table)
    assert plain_db.sql("FROM iceberg_scan(?)", [table.metadata_location]).fetchall() == [(2,)]
    shutil.move(table.location().removeprefix("file://"), moved := tmp_path / "moved")
    (moved / "metadata" / "version-hint.text").write_text(table.metadata_location.rpartition("/")[2] + "\n")
    assert plain_db.sql("FROM iceberg_scan(?, allow_moved_paths = true)", [moved]).fetchall() == [(2,)]
    with pytest.raises(pelton.IOException, match="no Iceberg table"):
        plain_db.sql("FROM iceberg_scan(?)", [tmp_path])


def test_on_s3(db, create, server, bucket, url):  # noqa: F811
    keys = {"s3.access-key-id": "key", "s3.secret-access-key": "hush", "s3.region": "us-east-1"}
    place = {"warehouse": f"s3://{bucket}", "s3.endpoint": f"http://{server.endpoint}"}
    table = create(pa.table({"id": [1, 2]}), **keys, **place)
    assert db.register("t", table).sql("FROM t").fetchall() == [(1,), (2,)]
    assert db.sql("FROM iceberg_scan(?)", [url("lake/t")]).fetchall() == [(1,), (2,)]


def test_a_materialized_view_follows_appends_and_renames(db, create):
    table = create(pa.table({"a": [1, 2], "b": [10, 20]}))
    db.sql(f"CREATE MATERIALIZED VIEW totals AS SELECT sum(a) FROM iceberg_scan('{table.location()}')")
    table.append(pa.table({"a": [4], "b": [40]}))
    totals = db.sql("FROM totals")
    assert (totals.fetchall(), totals.stats.rows_scanned) == ([(7,)], 1)
    for old, new in ("az", "ba"):
        with table.update_schema() as update:
            update.rename_column(old, new)
    assert db.sql("FROM totals").fetchall() == [(70,)]
    db.sql("DROP MATERIALIZED VIEW totals")
