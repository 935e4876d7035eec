"""Names that one system or another can't hold, or can't tell apart, lose no rows anywhere."""

import os
from collections import Counter
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

import pelton
from pelton.io.filesystem import cases
from pelton.platform import paths
from pelton.platform.windows import paths as windows_paths

ODD = ["a", "a.", "a ", "a..", "CON", "nul.txt", "C:", 'x:y*z?"<>|\\/', "é", "e\u0301"]
CASES = ["ab", "AB", "Ab", "aB", "A", None, "__hive_default_partition__"]


@pytest.fixture(autouse=True)
def _by_the_strictest_rules(monkeypatch):
    monkeypatch.setattr(paths, "MAY_IGNORE_CASE", True)
    monkeypatch.setattr(paths, "forbidden_in", windows_paths.forbidden_in)


def rows_of(db, values, version=0, key="k"):
    db.register("given", pa.table({"version": [version] * len(values), key: pa.array(values, pa.string())}))
    return db.sql("FROM given")


def check_portable(folder):
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*")]
    assert len({name.casefold() for name in names}) == len(names)
    assert [name for name in names if windows_paths.forbidden_in(name.rpartition("/")[2])] == []


@pytest.mark.parametrize("key", ["k", "con.a:b"])
def test_each_partition_value_comes_back(plain_db, tmp_path, key):
    rows_of(plain_db, ODD + CASES, key=key).write_parquet(tmp_path / "out", partition_by=[key])
    check_portable(tmp_path / "out")
    expected = Counter((value,) for value in ODD + CASES)
    assert Counter(plain_db.sql(f'SELECT "{key}" FROM ?', [tmp_path / "out"]).fetchall()) == expected
    if key == "k":
        assert Counter(duckdb.sql(f"SELECT k FROM '{tmp_path}/out/*/*.parquet'").fetchall()) == expected


@pytest.mark.parametrize("write", ["write_parquet", "write_delta"])
def test_later_writes_keep_to_the_partition_of_their_own_case(plain_db, tmp_path, write):
    out = tmp_path / "out"
    for version, (values, mode) in enumerate(
        [(["ab"], "append"), (["AB", "Ab"], "append"), (["Ab", "aB", "ab"], "append")]
    ):
        getattr(rows_of(plain_db, values, version), write)(out, partition_by=["k"], mode=mode)
    getattr(rows_of(plain_db, ["AB", "ab"], 3), write)(out, partition_by=["k"], mode="overwrite_partitions")
    check_portable(out)
    found = plain_db.sql("SELECT k, version FROM ? ORDER BY ALL", [out]).fetchall()
    assert found == [("AB", 3), ("Ab", 1), ("Ab", 2), ("aB", 2), ("ab", 3)]


@pytest.mark.parametrize("is_mounted", [False, True])
def test_a_file_system_is_asked_whether_it_tells_cases_apart(plain_db, tmp_path, monkeypatch, is_mounted):
    (tmp_path / "probe").touch()
    ignores_case = (tmp_path / "PROBE").exists()
    assert cases.ignores_case(f"{tmp_path}/not/there") == ignores_case
    monkeypatch.setattr(paths, "MAY_IGNORE_CASE", False)
    if is_mounted:
        monkeypatch.setattr(cases, "ignores_case", lambda place: True)
    rows_of(plain_db, ["a", "A"]).write_csv(tmp_path / "out", partition_by=["k"])
    assert sorted(os.listdir(tmp_path)) == ["out", "probe"]
    assert any("%" in name for name in os.listdir(tmp_path / "out")) == (is_mounted or ignores_case)


def test_an_empty_folder_of_another_case_takes_no_rows(plain_db, tmp_path):
    (tmp_path / "k=a").mkdir()
    rows_of(plain_db, ["A"]).write_csv(tmp_path, partition_by=["k"], mode="append")
    assert sorted(os.listdir(tmp_path)) == ["k=%41", "k=a"]
    assert plain_db.sql("SELECT k FROM ?", [tmp_path]).fetchall() == [("A",)]


def test_a_pattern_that_would_name_a_hidden_stream_is_refused(plain_db, tmp_path):
    with pytest.raises(pelton.Error, match=r"(?i)filename_pattern"):
        plain_db.sql(
            f"COPY (SELECT 1 AS k, 2) TO '{tmp_path}/out' (PARTITION_BY k, FILENAME_PATTERN 'at 9:30')"
        )


def test_a_stored_table_may_have_a_devices_name(tmp_path):
    with pelton.connect(tmp_path / "shop") as db:
        db.sql("CREATE SCHEMA aux; CREATE TABLE aux.con AS SELECT 7 AS n")
    check_portable(tmp_path / "shop")
    with pelton.connect(tmp_path / "shop") as db:
        assert db.sql("FROM aux.con").fetchall() == [(7,)]


@pytest.mark.windows("drives")
def test_every_spelling_of_a_path_finds_the_same_rows(plain_db, tmp_path, monkeypatch):
    plain_db.sql("SELECT range AS n, range % 2 AS k FROM range(4)").write_parquet(
        f"{tmp_path}\\my data\\", partition_by=["k"]
    )
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "my data"
    from_root = str(Path(folder.anchor, folder.parts[1][:-1] + "?", *folder.parts[2:], "*", "*.parquet"))
    spellings = [folder, folder.as_posix(), folder.as_uri(), f"\\\\?\\{folder}", f"{folder}\\", from_root]
    for path in [*spellings, r"my data\*\*.parquet", r".\my data\**"]:
        found = plain_db.sql(f"SELECT k, sum(n) FROM '{path}' GROUP BY k ORDER BY k").fetchall()
        assert found == [(0, 2), (1, 4)], path


@pytest.mark.windows("drives")
def test_a_drive_that_is_not_there_is_an_error(plain_db):
    drive = next(f"{letter}:" for letter in "QRSTUVW" if not os.path.exists(f"{letter}:/"))
    for path in ("a.csv", "a/b/"):
        with pytest.raises(pelton.IOException, match="Could not write"):
            plain_db.sql("SELECT 1").write_csv(f"{drive}/{path}")
