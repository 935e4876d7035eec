"""Runs each script in `agreement/` in Pelton and in DuckDB, a statement to a line.

Queries must agree in names, types and rows, and in order if the line ends with `-- ordered`. A line that ends
with `-- error: text` must fail in both, and in Pelton with that text.
"""

from pathlib import Path

import duckdb
import pytest
from oracle import assert_same_table

import pelton

SCRIPTS = sorted(Path(__file__).parent.glob("agreement/*.sql"))


def check(db, rival, line):
    sql, _, note = line.partition(" -- ")
    if note.startswith("error: "):
        with pytest.raises(duckdb.Error):
            answer(rival, sql)
        with pytest.raises(pelton.Error) as raised:
            answer(db, sql)
        assert note.removeprefix("error: ") in str(raised.value), sql
        return
    got, want = answer(db, sql), answer(rival, sql)
    if got is None:  # DuckDB gives a count or a word of success for some commands.
        assert want is None or want.column_names in (["Count"], ["Success"]), sql
        return
    assert got.column_names == want.column_names, sql
    assert_same_table(got, want, ordered=note == "ordered", context=sql)


def answer(engine, sql):
    result = engine.sql(sql)
    return None if result is None else result.to_arrow_table()


def run(db, script):
    with duckdb.connect() as rival:
        for line in script.read_text("utf-8").splitlines():
            if line and not line.startswith("--"):
                check(db, rival, line)


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_script_agrees(plain_db, script):
    run(plain_db, script)


@pytest.mark.slow
@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_script_agrees_however_it_runs(db, script):
    run(db, script)


def test_strings_on_successive_lines_are_one(plain_db):
    assert plain_db.sql("SELECT 'con' -- and then\n  'tinued'").fetchall() == [("continued",)]
