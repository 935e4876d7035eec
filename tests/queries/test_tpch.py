import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import tpch_data
from oracle import assert_same_answer

import pelton


@pytest.fixture(scope="module")
def small_tables(tmp_path_factory):
    return tpch_data.tables(0.1, tmp_path_factory.mktemp("tpch"))


@pytest.mark.parametrize("name", tpch_data.QUERIES)
def test_answer_is_duckdbs(db, small_tables, name):
    answer = assert_same_answer(db, tpch_data.QUERIES[name], small_tables, ordered=True, names=True)
    assert answer.num_rows


@pytest.mark.slow
@pytest.mark.parametrize("name", tpch_data.QUERIES)
def test_answer_at_scale_1_with_default_settings(name):
    with pelton.connect() as db:
        assert_same_answer(db, tpch_data.QUERIES[name], tpch_data.tables(1), ordered=True)


def test_callers_that_generate_the_data_at_once_share_it(tmp_path):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(tpch_data.tables, [0.01] * 2, [tmp_path] * 2)
    assert first == second
    assert len(first) == 8


def test_demo_prints_every_answer_and_time(tmp_path, monkeypatch):
    monkeypatch.setenv("PELTON_DATA", str(tmp_path))
    script = Path(tpch_data.__file__).with_name("tpch_demo.py")
    output = subprocess.run(
        [sys.executable, script, "0.01"], check=True, capture_output=True, text=True
    ).stdout
    assert output.count(" ms") == 22
    assert "1-URGENT" in output


@pytest.mark.slow
def test_the_race_has_every_engine_answer_every_query(tmp_path):
    command = [sys.executable, "-m", "asv_benchmarks.race", "--scale=0.1", f"--chart={tmp_path}/race.svg"]
    printed = subprocess.run(
        command, cwd=Path(__file__).parents[2], check=True, capture_output=True, text=True
    )
    for engine in ("Pelton", "DuckDB", "Polars", "DataFusion"):
        assert f"| {engine} | 22 |" in printed.stdout
        assert engine in (tmp_path / "race.svg").read_text()
