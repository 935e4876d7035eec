"""Every public name of DuckDB's Python client is here, and does what it does there.

A case is a line of Python in `client_cases/`, which runs under both modules. It finds the module in `d`, a
connection in `db`, and a relation over the table `t` in `rel`. Its last expression is compared. If it ends in
`# raises`, the class of the error is.
"""

import ast
import datetime as dt
import decimal
import enum
import functools
import io
import re
import sys
import types
import uuid
from collections.abc import Iterator
from pathlib import Path

import duckdb
import fsspec
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest

import pelton

LACKING = {
    "enable_profiling": "Profiles come from EXPLAIN ANALYZE and a result's stats.",
    "disable_profiling": "The same.",
    "get_profiling_information": "The same.",
    "query_progress": "The setting `progress` draws a bar instead.",
    "enum_type": "DuckDB has the name, but doesn't support it either.",
}

SETUP = """
CREATE TABLE t (id INT PRIMARY KEY, k VARCHAR, x INT, f DOUBLE, ok BOOLEAN);
INSERT INTO t VALUES (1, 'a', 10, 0.5, true), (2, 'a', 30, 1.5, false), (3, 'b', 30, 2.0, true),
    (4, 'b', NULL, NULL, NULL), (5, 'b', 7, 8.0, true);
CREATE TABLE u AS FROM (VALUES ('a', 'Ames'), ('c', 'Cork')) v(k, city);
CREATE VIEW v AS SELECT id FROM t WHERE ok
"""
LIBRARIES = {each.__name__: each for each in (decimal, fsspec, io, uuid)}
LIBRARIES |= {"dt": dt, "np": np, "pa": pa, "pd": pd, "pl": pl, "Path": Path}


def cases_in(name):
    lines = (Path(__file__).parent / "client_cases" / f"{name}.txt").read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


CONNECTION_CASES = cases_in("connection")
CASES = [*cases_in("module"), *CONNECTION_CASES, *cases_in("relation"), *cases_in("expression")]


def public(owner):
    # DuckDB gains some helper modules as it is used.
    return {name for name in dir(owner) if not name.startswith("_")} - {
        "bytes_io_wrapper",
        "filesystem",
        "func",
        "polars_io",
    }


ERRORS = sorted(
    name
    for name in public(duckdb)
    if isinstance(found := getattr(duckdb, name), type) and issubclass(found, Exception)
)


def plain(value):
    """Turn what either module returns into something that can be compared."""
    match type(value).__name__, value:
        case "DuckDBPyRelation" | "Result", _:
            rows = [plain(row) for row in value.fetchall()]
            is_ordered = "ORDER BY" in re.sub(r"OVER \(.*?\)", "", value.sql_query() or "")
            return value.columns, plain(value.types), rows if is_ordered else sorted(rows, key=repr)
        case "DuckDBPyConnection" | "Connection" | "Cursor", _:
            return "a connection"
        case "DuckDBPyType", _:
            return str(value)
        case _, pa.RecordBatchReader():
            return plain(value.read_all())
        case _, pa.Table():
            return str(value.schema), plain(value.to_pydict())
        case _, pd.DataFrame():
            return value.dtypes.astype(str).to_dict(), plain(value.to_dict("list"))
        case _, pl.DataFrame():
            return dict(value.schema), plain(value.rows())
        case _, np.ndarray():
            return type(value), value.dtype, plain(value.tolist())
        case _, list() | tuple():
            return type(value), [plain(each) for each in value]
        case _, dict():
            return {key: plain(each) for key, each in value.items()}
        case _, float():
            return f"{value:.12g}"
        case _, enum.Enum():
            return value.name
    assert not isinstance(value, Iterator), "A case must read its rows."
    return value if isinstance(value, set) else repr(value)


def outcome(module, case, folder, monkeypatch, capsys, *, through_module=False):
    (folder := folder / module.__name__).mkdir()
    monkeypatch.chdir(folder)
    *steps, last = ast.parse(case).body
    with module.connect(config={"threads": 1}) as db:
        module.set_default_connection(db)
        db.execute(SETUP)
        names = {**LIBRARIES, "d": module, "db": module if through_module else db, "rel": db.table("t")}
        exec(compile(ast.Module(steps, []), "case", "exec"), names)
        evaluate = functools.partial(eval, compile(ast.Expression(last.value), "case", "eval"), names)
        if not case.endswith("# raises"):
            return plain(evaluate()), capsys.readouterr().out
        with pytest.raises((module.Error, TypeError, AttributeError)) as caught:
            plain(evaluate())
        return [each.__name__ for each in caught.type.__mro__]


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    for name, function in (("torch", "from_numpy"), ("tensorflow", "convert_to_tensor")):
        stand_in = types.SimpleNamespace(**{function: lambda array, name=name: (name, array)})
        monkeypatch.setitem(sys.modules, name, stand_in)

    def run(case, **options):
        want, got = (outcome(m, case, tmp_path, monkeypatch, capsys, **options) for m in (duckdb, pelton))
        if case.endswith("# raises"):
            # A handler for DuckDB's error must catch Pelton's, which may be of a narrower class.
            assert want[0] in got
        else:
            assert got == want

    return run


@pytest.mark.filterwarnings("ignore:fetch_.* is deprecated")
@pytest.mark.parametrize("case", CASES)
def test_case_gives_what_it_does_in_duckdb(case, compare):
    compare(case)


def names_of(variable, cases):
    nodes = (node for case in cases for node in ast.walk(ast.parse(case)))
    return {
        node.attr
        for node in nodes
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == variable
    }


# On the module, `description` and `rowcount` are functions. They have cases of their own.
MODULE_CASES = [case for case in CONNECTION_CASES if not re.search(r"db\.(description|rowcount)", case)]


@pytest.mark.parametrize("case", MODULE_CASES)
def test_module_has_the_connections_methods(case, compare):
    compare(case, through_module=True)


@pytest.mark.parametrize("name", ERRORS)
def test_error_has_the_same_ancestors(name):
    ours, theirs = ({each.__name__ for each in getattr(m, name).__mro__} for m in (pelton, duckdb))
    assert theirs <= ours


@pytest.mark.parametrize(
    ("owner", "compared"),
    [
        (duckdb, names_of("d", CASES) | names_of("db", MODULE_CASES) | set(ERRORS)),
        (duckdb.DuckDBPyConnection, names_of("db", CASES)),
        (duckdb.DuckDBPyRelation, names_of("rel", CASES)),
    ],
    ids=["module", "connection", "relation"],
)
def test_every_name_is_compared_or_refused(owner, compared):
    names = public(owner)
    assert names - compared == names & LACKING.keys()
    assert len(names & LACKING.keys()) <= len(names) / 10


def test_every_method_of_an_expression_is_compared():
    used = {
        getattr(node, "attr", "") for case in cases_in("expression") for node in ast.walk(ast.parse(case))
    }
    assert public(duckdb.Expression) - used == set()


@pytest.mark.parametrize("name", LACKING)
def test_lacking_call_says_so(name, plain_db):
    for owner in (plain_db, pelton):
        with pytest.raises(pelton.NotSupportedError, match=name):
            getattr(owner, name)()
