"""Runs a script of `tests/queries/agreement/` in Pelton and in DuckDB, a statement to a line.

Queries and changes must agree in names, types and rows, and in order if the line ends with `-- ordered`. A
line that ends with `-- error: text` must fail in both, and in Pelton with that text and the class of
DuckDB's error. After `-- other error: text`, the classes may differ.
"""

from pathlib import Path

import duckdb
import pytest
from failures import Failures
from oracle import assert_same_table

import pelton

SCRIPTS = sorted((Path(__file__).parents[1] / "queries" / "agreement").glob("*.sql"))


def assert_script_agrees(db, script):
    with duckdb.connect() as rival, Failures() as failures:
        for number, line in enumerate(script.read_text("utf-8").splitlines(), 1):
            if line and not line.startswith("--"):
                with failures.case(f"{script.name}:{number}: {line}"):
                    check(db, rival, line)


def check(db, rival, line):
    sql, _, note = line.partition(" -- ")
    if note.startswith(("error: ", "other error: ")):
        with pytest.raises(duckdb.Error) as theirs:
            answer(rival, sql)
        with pytest.raises(pelton.Error) as raised:
            answer(db, sql)
        assert note.partition(": ")[2] in str(raised.value), sql
        assert note.startswith("other") or isinstance(raised.value, getattr(pelton, theirs.typename)), sql
        return
    got, want = answer(db, sql), answer(rival, sql)
    if got is None:  # DuckDB gives a count or a word of success for some commands.
        assert want is None or want.column_names in (["Count"], ["Success"]), sql
        return
    assert got.column_names == want.column_names, sql
    assert_same_table(got, want, ordered=note == "ordered", context=sql)


def answer(engine, sql):
    if sql.startswith(("INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE")) and isinstance(
        engine, pelton.Connection
    ):
        return engine.execute(sql).to_arrow_table()  # Only a cursor has the count.
    result = engine.sql(sql)
    return None if result is None else result.to_arrow_table()
