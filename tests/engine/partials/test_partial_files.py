"""The saved form of partial results: damage, other writers, fresh processes and earlier releases."""

import json
import random
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from oracle import assert_same_table
from partial_samples import register_aggregates, rows
from scripts import run_script

import pelton
from pelton.partials import storage
from pelton.partials.checksum import checksum

TRIPS = rows(11, 200)
QUERY = """SELECT city, avg(fare) f, max(note) m, count(DISTINCT rider) r, approx_count_distinct(note) a,
           approx_quantile(fare, 0.5) q FROM t GROUP BY city HAVING f > 1 ORDER BY city LIMIT 9"""

# Each query has its partial result over trips.arrow beside it. --regenerate only adds those that are missing.
SAVED = Path(__file__).with_name("saved_partials")
SAVED_QUERIES = [
    pytest.param(file, marks=[pytest.mark.slow] * file.stem.endswith("_aggregates"))
    for file in sorted(SAVED.glob("*/*.sql"))
]


@pytest.fixture
def saved(plain_db, tmp_path):
    plain_db.register("t", TRIPS).sql(QUERY).partial(label="day").save(path := tmp_path / "day.partial")
    return path


def read(path):
    return pa.ipc.open_file(path.read_bytes()).read_all()


def write(table, path, **options):
    with pa.ipc.new_file(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=2)
    return path


def with_metadata(table, **changes):
    return table.replace_schema_metadata(table.schema.metadata | {k.encode(): v for k, v in changes.items()})


def resealed(table, change=lambda description: None):
    """As a writer with a fault would have made it: wrong, but with the right checksum."""
    description = json.loads(table.schema.metadata[b"pelton.partial"])
    change(description)
    text = json.dumps(description).encode()
    return with_metadata(table, **{"pelton.partial": text, "pelton.checksum": checksum(b"2", text, table)})


def test_other_readers_open_it(saved):
    table = read(saved)
    table.validate(full=True)
    assert table.schema.metadata[b"pelton.format_version"] == b"2"
    assert table.column_names[:3] == ["city", "sum(fare)", "count(fare)"]
    counts = pl.read_ipc(saved)["count(fare)"].struct.field("rows")
    assert counts.sum() == len(TRIPS) - TRIPS["fare"].null_count


def test_it_may_be_written_again_by_others(plain_db, saved, tmp_path):
    want, table = plain_db.sql(QUERY).fetchall(), read(saved)
    pq.write_table(table, tmp_path / "states.parquet")
    for partial in (
        write(with_metadata(table, owner="sales", **{"pelton.later": "?"}), tmp_path / "noted"),
        write(table, tmp_path / "packed", compression="zstd"),
        pelton.Partial.from_arrow(pq.read_table(tmp_path / "states.parquet")),
        pelton.Partial.from_arrow(table.to_reader()),
        pelton.Partial.from_arrow(resealed(table, lambda d: [d.update(later=1), d["stats"].update(later=1)])),
    ):
        assert plain_db.finalize(partial).fetchall() == want


def test_a_changed_table_is_refused(saved, tmp_path):
    table = read(saved)
    description = table.schema.metadata[b"pelton.partial"]
    for changed in (
        table.slice(1),
        table.drop_columns("max(note)"),
        table.set_column(0, "city", table["city"].fill_null("")),
        with_metadata(table, **{"pelton.partial": description.replace(b'"count":9', b'"count":8')}),
    ):
        with pytest.raises(pelton.DataError, match="checksum"):
            pelton.Partial.from_arrow(changed)
        with pytest.raises(pelton.DataError, match=r"changed\.partial.*checksum"):
            pelton.Partial.load(write(changed, tmp_path / "changed.partial"))


@pytest.mark.parametrize(("version", "message"), [("3", "version 3.*newer.*Upgrade"), ("one", "damaged")])
def test_another_version_is_refused(saved, version, message):
    with pytest.raises(pelton.DataError, match=message):
        pelton.Partial.load(write(with_metadata(read(saved), **{"pelton.format_version": version}), saved))


def test_truncated_and_damaged_files_are_refused(saved):
    """Damage to the footer's own frame may hide the file's checksum, which leaves that of the values."""
    content, table, chance = saved.read_bytes(), read(saved), random.Random(1)
    footer = len(content) - 10 - int.from_bytes(content[-10:-6], "little")
    for place in [
        0,
        footer,
        *range(len(content) - 12, len(content)),
        *chance.sample(range(len(content)), 400),
    ]:
        saved.write_bytes(content[:place])
        with pytest.raises(pelton.DataError, match=r"day\.partial.*truncated"):
            pelton.Partial.load(saved)
        saved.write_bytes(
            content[:place] + bytes([content[place] ^ 1 << chance.randrange(8)]) + content[place + 1 :]
        )
        try:
            loaded = pelton.Partial.load(saved).to_arrow_table()
        except pelton.DataError as error:
            assert "day.partial" in str(error)
        else:
            assert place >= footer and loaded.equals(table, check_metadata=True)


@pytest.mark.parametrize(
    "text",
    [
        "(SELECT count(*) FROM 'other.parquet')",
        "1 FROM t",
        "1; DROP VIEW t",
        "1 UNION SELECT 2",
        "__import__('os')",
        "spy(1)",
        "$1",
        '"#99"',
        'sum("#2")',
        "",
    ],
)
def test_a_file_can_reach_no_table_statement_or_unlisted_function(plain_db, saved, text):
    calls = []
    plain_db.create_function("spy", lambda x: calls.append(x) or 1, ["BIGINT"], "BIGINT", remote=True)
    table = resealed(read(saved), lambda d: d["recipe"]["steps"][0].update(expressions=[text]))
    with pytest.raises(pelton.DataError, match="Could not finalize"):
        plain_db.finalize(pelton.Partial.from_arrow(table)).fetchall()
    assert calls == [] and plain_db.sql("SELECT count(*) FROM t").fetchall() == [(200,)]


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d.pop("flags"),
        lambda d: d["stats"].update(rows_scanned="many"),
        lambda d: d["stats"].update(freshness="2024-01-01T00:00:00"),
        lambda d: d["recipe"]["keys"][0].update(type="BIGINT"),
        lambda d: d["recipe"]["keys"][0].update(type="PICKLE"),
        lambda d: d["recipe"]["aggregates"].pop(),
        lambda d: d["recipe"]["aggregates"].append("fare"),
        lambda d: d["recipe"]["steps"][-1].update(count=-1),
        lambda d: d["recipe"]["steps"][-1].update(kind="run"),
        lambda d: d["recipe"]["names"].pop(),
    ],
)
def test_a_wrong_description_is_refused(plain_db, saved, change):
    with pytest.raises(pelton.DataError):
        plain_db.finalize(pelton.Partial.from_arrow(resealed(read(saved), change)))


def test_sketches_of_any_bytes_are_safe_to_merge(plain_db, saved):
    table, chance = read(saved), random.Random(2)
    for _ in range(30):
        for name in ("approx_count_distinct(note)", "quantile_sketch(fare)"):
            sizes = [chance.choice([0, 5, 13, 24, 40, 4104, 4105, 30_000]) for _ in range(len(table))]
            states = pa.array([{"content": chance.randbytes(size)} for size in sizes])
            table = table.set_column(table.column_names.index(name), name, states)
        odd = pelton.Partial.from_arrow(resealed(table, lambda d: d["parts"][0].update(label="odd")))
        merged = plain_db.finalize(plain_db.merge([odd, saved])).to_arrow_table()
        assert merged["r"] == plain_db.finalize(saved).to_arrow_table()["r"]


def test_a_failed_save_changes_nothing(saved, monkeypatch):
    partial, content = pelton.Partial.load(saved), saved.read_bytes()
    with pytest.raises(pelton.OperationalError, match="No such file"):
        partial.save(saved.parent / "missing" / "day.partial")
    for path in (saved.parent, saved.with_name("missing")):
        with pytest.raises(pelton.OperationalError, match="Could not read"):
            pelton.Partial.load(path)

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(pelton.OperationalError, match="No space"):
        partial.save(saved)
    assert list(saved.parent.iterdir()) == [saved] and saved.read_bytes() == content


def test_a_fresh_process_finalizes_without_the_source(plain_db, tmp_path):
    pq.write_table(TRIPS.drop_columns("wait"), source := tmp_path / "trips.parquet")
    result = plain_db.register("t", source).sql(QUERY)
    result.partial().save(tmp_path / "state")
    want = result.fetchall()
    source.unlink()
    assert run_script(tmp_path, "import pelton; print(pelton.connect().finalize('state').fetchall())") == str(
        want
    )


def test_every_version_has_saved_files():
    versions = {query.parent.name for query in SAVED.glob("*/*.sql")}
    assert versions == {f"version_{number + 1}" for number in range(storage.FORMAT_VERSION)}


@pytest.mark.parametrize("file", SAVED_QUERIES, ids=lambda f: f"{f.parent.name}-{f.stem}")
def test_files_of_every_version_still_open_and_merge(plain_db, regenerate, file):
    register_aggregates(plain_db)
    path, query, then = file.with_suffix(".partial"), file.read_text("utf-8"), read(SAVED / "trips.arrow")
    if regenerate and file.parent.name == f"version_{storage.FORMAT_VERSION}" and not path.exists():
        plain_db.register("t", then).sql(query).partial(label="then").save(path)
    now = plain_db.register("t", then[20:]).sql(query).partial(label="now")
    for given, source in (([path], then), ([path, now], pa.concat_tables([then, then[20:]]))):
        want = plain_db.register("t", source).sql(query).to_arrow_table()
        assert_same_table(plain_db.finalize(plain_db.merge(given)).to_arrow_table(), want, ordered=True)
    assert pelton.Partial.load(path).trace["then"].rows >= len(then)


def test_a_version_1_file_keeps_what_went_into_it():
    partial = pelton.Partial.load(SAVED / "version_1" / "incomplete.partial")
    assert partial.groups_trimmed and partial.group_limit_reached and partial.incomplete_merge
    assert partial.labels == ["monday", "tuesday"] and [rows for rows, _ in partial.trace.values()] == [
        10,
        20,
    ]
    assert [name for name, _ in partial.errors] == ["wednesday.partial"]
    assert [(file.path, file.modified_ns) for file in partial.inputs] == [("/data/monday.parquet", 10**18)]
    assert (partial.stats.rows_scanned, partial.stats.freshness.timestamp()) == (30, 10**9)


@pytest.mark.parametrize(
    "key", ["MAP {range % 2: 1.5}", "[range % 2, NULL]::INT[2]", "[MAP {range % 2: 'a'}]"]
)
def test_maps_and_arrays_are_saved_as_keys(plain_db, tmp_path, key):
    result = plain_db.sql(f"SELECT {key} AS k, count(*) FROM range(5) GROUP BY k ORDER BY 2")
    result.partial().save(tmp_path / "saved")
    again = pelton.Partial.from_arrow(pelton.Partial.load(tmp_path / "saved").to_arrow_table())
    assert plain_db.finalize(again).fetchall() == result.fetchall()
