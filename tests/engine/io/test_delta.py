"""Delta Lake tables are read as `deltalake` wrote them, and written so that it and Polars read them."""

import base64
import datetime as dt
import json
import struct
import uuid
import zlib
from decimal import Decimal
from pathlib import Path

import deltalake
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyroaring
import pytest
from deltalake import DeltaTable, write_deltalake
from s3_server import bucket, s3, server, url  # noqa: F401  Fixtures.

import pelton

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

MOMENT = dt.datetime(2026, 3, 1, 2, 3, 4, 567891)
EVERY_TYPE = pa.table(
    {
        "id": pa.array([1, 2], pa.int8()),
        "ok": [True, None],
        "f": pa.array([1.5, None], pa.float32()),
        "price": pa.array([Decimal("12345678901234567890.12"), None], pa.decimal128(30, 2)),
        "text": ["é" * 99, None],
        "bytes": [b"\xff", None],
        "day": [MOMENT.date(), None],
        "local": [MOMENT, None],
        "zoned": [MOMENT.replace(tzinfo=dt.UTC), None],
        "xs": [[{"a": 1}, None], None],
        "m": pa.array([[("k", [1])], None], pa.map_(pa.string(), pa.list_(pa.int64()))),
    }
)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def theirs(path="t", **options):
    return sorted(DeltaTable(path, **options).to_pyarrow_table().to_pylist(), key=lambda row: row["id"])


def ours(db, source="'t'"):
    return db.sql(f"FROM {source} ORDER BY id").to_arrow_table().to_pylist()


def amend(*actions):
    """Commit by hand what `deltalake` can't write."""
    Path(f"t/_delta_log/{DeltaTable('t').version() + 1:020}.json").write_text(
        "\n".join(map(json.dumps, actions))
    )


def actions_of(kind, version=0):
    lines = Path(f"t/_delta_log/{version:020}.json").read_text().splitlines()
    return [action[kind] for action in map(json.loads, lines) if kind in action]


def test_every_type_goes_both_ways(db):
    write_deltalake("t", EVERY_TYPE)
    assert ours(db) == theirs() == EVERY_TYPE.to_pylist()
    db.sql("FROM 't'").write_delta("u")
    assert theirs("u") == EVERY_TYPE.to_pylist()
    assert pl.read_delta("u").equals(pl.read_delta("t"))


def test_each_version_of_a_changing_table(db):
    query = db.sql("SELECT 1")
    steps = [
        lambda: write_deltalake("t", pa.table({"id": [1, 2, 3], "s": [{"a": 1}] * 3})),
        lambda: pl.DataFrame({"id": [4], "s": [{"a": 2}]}).write_delta("t", mode="append"),
        lambda: DeltaTable("t").delete("id = 2"),
        lambda: write_deltalake(
            "t",
            pa.table({"id": [5], "s": [{"a": 3, "b": "x"}], "more": [0.5]}),
            mode="append",
            schema_mode="merge",
        ),
        lambda: (
            DeltaTable("t")
            .merge(pa.table({"id": [1, 9], "more": [7.0, 8.0]}), "t.id = s.id", "s", "t")
            .when_matched_update_all()
            .when_not_matched_insert_all()
            .execute()
        ),
        lambda: DeltaTable("t").optimize.compact(),
        lambda: write_deltalake("t", pa.table({"id": ["x"]}), mode="overwrite", schema_mode="overwrite"),
    ]
    for number, step in enumerate(steps):
        step()
        DeltaTable("t").create_checkpoint() if number == 3 else None
        query = query if number else db.sql("FROM 't' ORDER BY id")
        assert query.to_arrow_table().to_pylist() == theirs()
    for version in range(len(steps)):
        assert ours(db, f"delta_scan('t', version := {version})") == theirs(version=version)
    with pytest.raises(pelton.Error, match="is missing"):
        db.sql("FROM delta_scan('t', version := 99)")


def test_skipped_files_are_never_opened(db):
    for part in range(4):
        rows = {"id": [part * 10, part * 10 + 5], "k": [f"a b/{part % 2}%", None], "t": [MOMENT] * 2}
        write_deltalake("t", pa.table(rows), mode="append", partition_by=["k"])
    assert ours(db) == theirs()
    assert db.sql("SELECT count(*) FROM 't' WHERE t = ?", [MOMENT]).fetchall() == [(8,)]
    result = db.sql("SELECT id FROM 't' WHERE k = 'a b/1%' AND id > 20")
    assert (result.fetchall(), result.stats.splits_pruned) == ([(30,)], 7)


@pytest.mark.parametrize("key", ["id", "ok", "price", "text", "day", "local", "zoned"])
def test_partition_keys_go_both_ways(plain_db, key):
    rows = EVERY_TYPE.select(["f", *{"id", key}]).append_column("other", [["a", "b"]])
    rows = rows.set_column(rows.column_names.index(key), key, [["é/ +:=%", None]]) if key == "text" else rows
    plain_db.sql("SET TimeZone = 'Asia/Kolkata'")
    write_deltalake("t", rows, partition_by=[key])
    plain_db.sql("FROM 't'").write_delta("u", partition_by=[key])
    assert ours(plain_db) == ours(plain_db, "'u'") == theirs("u") == rows.to_pylist()
    plain_db.sql("FROM 't'").write_delta("u", "overwrite_partitions", [key])
    assert theirs("u") == rows.to_pylist()


@pytest.mark.parametrize("mode", ["name", "id"])
def test_column_mapping_follows_renames_and_drops(db, mode):
    rows = pa.table({"id": [1], "gone": [2], "k": ["x"], "s": [[{"a": 3, "b": 4}]]})
    write_deltalake("t", rows, partition_by=["k"], configuration={"delta.columnMapping.mode": mode})
    (metadata,) = actions_of("metaData")
    _, gone, key, nested = (schema := json.loads(metadata["schemaString"]))["fields"]
    gone["metadata"] = {"delta.columnMapping.id": 99, "delta.columnMapping.physicalName": "col-new"}
    first, second = nested["type"]["elementType"]["fields"]
    key["name"], first["name"], second["name"] = "key", "b", "a"
    amend({"metaData": metadata | {"schemaString": json.dumps(schema), "partitionColumns": ["key"]}})
    assert ours(db) == [{"id": 1, "gone": None, "key": "x", "s": [{"b": 3, "a": 4}]}]
    with pytest.raises(pelton.NotSupportedError, match="columnMapping"):
        db.sql("FROM 't'").write_delta("t", "append")


def deletion_vector(positions):
    content = struct.pack("<I", 1681511377) + pyroaring.BitMap64(positions).serialize()
    name = uuid.uuid4()
    Path(f"t/deletion_vector_{name}.bin").write_bytes(
        b"\1" + struct.pack(">I", len(content)) + content + struct.pack(">I", zlib.crc32(content))
    )
    digits = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
    spelt = base64.b85encode(name.bytes).translate(bytes.maketrans(base64._b85alphabet, digits)).decode()
    sizes = {"offset": 1, "sizeInBytes": len(content), "cardinality": len(positions)}
    return {"storageType": "u", "pathOrInlineDv": spelt, **sizes}


def test_deletion_vectors(db):
    write_deltalake(
        "t",
        pa.table({"id": range(300_000), "text": map(str, range(300_000))}),
        configuration={"delta.enableDeletionVectors": "true"},
        writer_properties=deltalake.WriterProperties(max_row_group_size=70_000),
    )
    (added,), gone = actions_of("add"), [0, *range(69_990, 140_010), 200_000]
    removal = {"path": added["path"], "dataChange": True, "deletionTimestamp": 1}
    amend({"remove": removal}, {"add": added | {"deletionVector": deletion_vector(gone)}})
    kept = set(range(300_000)) - set(gone)
    assert db.sql("SELECT count(*) FROM 't'").fetchall() == [(len(kept),)]
    assert db.sql("SELECT sum(text::INT), min(id) FROM 't'").fetchall() == [(sum(kept), 1)]
    assert db.sql("SELECT text FROM 't' WHERE id IN (200000, 200001)").fetchall() == [("200001",)]
    db.sql("SELECT -1 AS id, '' AS text").write_delta("t", "append")
    assert db.sql("SELECT count(*) FROM 't'").fetchall() == [(len(kept) + 1,)]
    db.sql("SELECT -1 AS id, '' AS text").write_delta("t", "overwrite")
    assert ours(db) == [{"id": -1, "text": ""}]


def test_a_materialized_view_reads_a_file_again_when_its_deleted_rows_change(plain_db):
    write_deltalake("t", pa.table({"id": range(10)}), configuration={"delta.enableDeletionVectors": "true"})
    (added,) = actions_of("add")
    plain_db.sql("SELECT 100::BIGINT AS id").write_delta("t", "append")
    plain_db.sql("CREATE MATERIALIZED VIEW v AS SELECT sum(id) FROM 't'")
    for gone in (3, 4):
        removal = {"path": added["path"], "dataChange": True, "deletionVector": added.get("deletionVector")}
        added |= {"deletionVector": deletion_vector([gone])}
        amend({"remove": removal}, {"add": added})
        view = plain_db.sql("FROM v")
        assert (view.fetchall(), view.stats.rows_scanned) == ([(145 - gone,)], 10)
        plain_db.sql("REFRESH MATERIALIZED VIEW v")


def test_legacy_timestamps_and_widened_types(db):
    write_deltalake("t", pa.table({"id": [1], "t": [MOMENT.replace(tzinfo=dt.UTC)]}))
    (added,) = actions_of("add")
    rows = pa.table({"ID": pa.array([1], pa.int16()), "t": [MOMENT]})
    pq.write_table(rows, f"t/{added['path']}", use_deprecated_int96_timestamps=True)
    db.sql("SET TimeZone = 'America/Lima'")
    assert ours(db) == [{"id": 1, "t": MOMENT.replace(tzinfo=dt.UTC)}]


def test_unknown_features_are_refused_by_name(plain_db):
    write_deltalake("t", pa.table({"id": [1]}))
    protocol = {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["rowTracking"]}
    amend({"protocol": protocol})
    assert ours(plain_db) == [{"id": 1}]
    with pytest.raises(pelton.NotSupportedError, match="rowTracking"):
        plain_db.sql("SELECT 2 AS id").write_delta("t", "append")
    features = ["fromTheFuture"]
    amend(
        {
            "protocol": protocol
            | {"minReaderVersion": 3, "readerFeatures": features, "writerFeatures": features}
        }
    )
    with pytest.raises(pelton.NotSupportedError, match="fromTheFuture"):
        ours(plain_db)


def test_other_writers_rules_are_kept_or_refused(plain_db):
    schema = pa.schema([pa.field("id", pa.int64(), nullable=False)])
    write_deltalake("t", pa.table({"id": [1]}, schema), configuration={"delta.appendOnly": "true"})
    with pytest.raises(pelton.ConstraintException, match="NULL"):
        plain_db.sql("SELECT NULL AS id").write_delta("t", "append")
    with pytest.raises(pelton.NotSupportedError, match="appendOnly"):
        plain_db.sql("SELECT 2 AS id").write_delta("t", "overwrite")
    DeltaTable("t").alter.add_constraint({"positive": "id > 0"})
    with pytest.raises(pelton.NotSupportedError, match="checkConstraints"):
        plain_db.sql("SELECT -1 AS id").write_delta("t", "append")
    assert theirs() == [{"id": 1}]


def test_modes(plain_db):
    def write(values, *arguments):
        plain_db.sql(f"FROM (VALUES {values}) v(id, k)").write_delta("t", *arguments)
        assert ours(plain_db) == theirs() == pl.read_delta("t").sort("id").to_dicts()
        return [row["id"] for row in theirs()]

    assert write("(1, 'a'), (2, 'b')", "error", ["k"]) == [1, 2]
    assert write("(3, 'a')", "append") == [1, 2, 3]
    assert write("(4, 'a'), (5, NULL)", "overwrite_partitions", ["k"]) == [2, 4, 5]
    for values, arguments, error in [
        ("(6, 'a')", (), "exists"),
        ("(6.5, 'a')", ("append",), "Cast it"),
        ("(6, 'a', 1)", ("append",), "Only one of"),
        ("(6, '')", ("append",), "takes it for NULL"),
        ("(6, 'a')", ("append", ["id"]), "partitioned by"),
        ("(6, error('stop'))", ("overwrite",), "stop"),
    ]:
        with pytest.raises(pelton.Error, match=error):
            write(values, *arguments)
    assert [row["id"] for row in theirs()] == [2, 4, 5]
    assert write("(7, 'a')", "overwrite") == [7]
    assert write("(8, TIMESTAMP '2026-01-01')", "overwrite") == [8]
    assert plain_db.execute("COPY (FROM 't' LIMIT 0) TO 't' (FORMAT delta, OVERWRITE)").rowcount == 0
    assert theirs() == []


def test_other_data_is_never_taken_over(plain_db):
    plain_db.sql("SELECT 1 AS id").write_parquet("t/")
    with pytest.raises(pelton.IOException, match="holds other files"):
        plain_db.sql("SELECT 1 AS id").write_delta("t", "overwrite")
    with pytest.raises(pelton.IOException, match="no Delta Lake table"):
        plain_db.sql("FROM delta_scan('t')")


def test_damage_is_named(plain_db):
    write_deltalake("t", pa.table({"id": [1]}))
    Path(path := DeltaTable("t").file_uris()[0]).unlink()
    with pytest.raises(pelton.IOException, match=Path(path).name):
        ours(plain_db)
    Path(f"t/_delta_log/{1:020}.json").write_text("{")
    with pytest.raises(pelton.Error, match="Delta Lake table"):
        ours(plain_db)


def test_others_prune_rightly_by_our_statistics(plain_db):
    plain_db.sql("SELECT 1 AS id, ? AS t, 'nan'::DOUBLE AS f, repeat('z', 99) AS s", [MOMENT]).write_delta(
        "t"
    )
    for condition in (
        pl.col("t") == MOMENT,
        pl.col("f").is_nan(),
        pl.col("s") == "z" * 99,
        pl.col("id") == 1,
    ):
        assert pl.scan_delta("t").filter(condition).collect().height == 1
    assert DeltaTable("t").delete(f"t = '{MOMENT}'")["num_deleted_rows"] == 1


def test_on_s3(db, url, server, bucket):  # noqa: F811
    rows = db.sql("SELECT range AS id, range % 2 AS k, uuid() AS u FROM range(4)").materialize()
    rows.write_delta(url("t"), partition_by=["k"])
    result = db.sql("FROM ? ORDER BY id", [url("t")])
    assert result.fetchall() == rows.fetchall()
    rows.limit(1).write_delta(url("t"), "append")
    assert len(result.fetchall()) == 5
    keys = {"aws_access_key_id": "key", "aws_secret_access_key": "hush", "aws_region": "us-east-1"}
    options = keys | {"aws_endpoint_url": f"http://{server.endpoint}", "aws_allow_http": "true"}
    assert [row["id"] for row in theirs(f"s3://{bucket}/t", storage_options=options)] == [0, 0, 1, 2, 3]
    with pytest.raises(pelton.IOException) as raised:
        db.sql("FROM delta_scan(?)", [url("none")])
    assert "hush" not in str(raised.value) + result.explain()
