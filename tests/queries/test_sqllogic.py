"""Run the sqllogictest files in `sql/`, on Pelton and on DuckDB.

Records are separated by blank lines, and `#` starts a comment:

    statement ok        statement error     query IT [rowsort]
    <sql>               <sql>               <sql>
                        ----                ----
                        <part of message>   <one line per row, with tabs between values>

A query's letters count its columns. `onlyif pelton` before a record hides it from DuckDB.
"""

from dataclasses import dataclass
from pathlib import Path

import duckdb
import pytest
from failures import Failures

import pelton

FILES = sorted(Path(__file__).parent.glob("sql/*.test"))


@dataclass(frozen=True)
class Record:
    place: str
    header: list[str]
    sql: str
    expected: list[str]
    only_pelton: bool


def read_records(path):
    number = 1
    for block in path.read_text("utf-8").split("\n\n"):
        lines = [line for line in block.splitlines() if line and not line.startswith("#")]
        if lines:
            only_pelton = lines[0] == "onlyif pelton"
            header, *body = lines[only_pelton:]
            sql, _, expected = "\n".join(body).partition("\n----")
            yield Record(f"{path.name}:{number}", header.split(), sql, expected.splitlines()[1:], only_pelton)
        number += block.count("\n") + 2


def show(value):
    if isinstance(value, bool):
        return str(value).lower()
    return "NULL" if value is None else str(value) or "(empty)"


def run(connection, sql):
    result = connection.sql(sql)
    return [] if result is None else result.fetchall()


def check(connection, record):
    """Run one record. DuckDB must fail where Pelton does, but in its own words."""
    is_pelton = not isinstance(connection, duckdb.DuckDBPyConnection)
    match record.header:
        case ["statement", "ok"]:
            run(connection, record.sql)
        case ["statement", "error"]:
            (message,) = record.expected
            with pytest.raises(pelton.Error if is_pelton else duckdb.Error) as caught:
                run(connection, record.sql)
            assert not is_pelton or message in str(caught.value), record.sql
        case ["query", letters, *options] if options in ([], ["rowsort"]):
            rows = run(connection, record.sql)
            assert all(len(row) == len(letters) for row in rows), record.sql
            lines = ["\t".join(map(show, row)) for row in rows]
            assert (sorted(lines) if options else lines) == record.expected, record.sql
        case _:
            pytest.fail(f"Unknown record: {record.header}")


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_pelton_gives_the_recorded_answers(db, path):
    with Failures() as failures:
        for record in read_records(path):
            with failures.case(record.place):
                check(db, record)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_duckdb_gives_the_recorded_answers(path):
    with duckdb.connect() as oracle, Failures() as failures:
        for record in read_records(path):
            if not record.only_pelton:
                with failures.case(record.place):
                    check(oracle, record)
