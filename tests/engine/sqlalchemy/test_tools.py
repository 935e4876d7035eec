"""pandas, Polars and JupySQL, with every warning an error."""

import datetime as dt
import os
import subprocess
import sys
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest
import sqlalchemy as sa
from polars.testing import assert_frame_equal

pytestmark = pytest.mark.filterwarnings("error")


def frame():
    moments = pd.to_datetime(["2026-03-01 10:20:30.000001", None, "1900-01-01 00:00:00.0"]).as_unit("us")
    return pd.DataFrame(
        {
            "int": [1, 2**62, -3],
            "float": [0.1, None, float("inf")],
            "a 'text' %s ?": ["ż", None, "$1"],
            "flag": [True, False, True],
            "when": moments,
            "zoned": moments.tz_localize("UTC"),
        }
    )


@pytest.mark.parametrize(
    "options", [{}, {"method": "multi"}, {"chunksize": 2}, {"method": "multi", "chunksize": 2}]
)
def test_pandas_writes_and_reads_back(engine, options):
    assert frame().to_sql("My table", engine, index=False, **options) == 3
    pd.testing.assert_frame_equal(pd.read_sql_table("My table", engine), frame())
    pd.testing.assert_frame_equal(pd.read_sql("My table", engine), frame())
    chunks = list(pd.read_sql('SELECT "int" FROM "My table"', engine, chunksize=2))
    assert [chunk["int"].tolist() for chunk in chunks] == [[1, 2**62], [-3]]


def test_pandas_writes_its_other_types(engine):
    columns = {
        "small": (pd.array([1, None], "Int8"), 1),
        "unsigned": (pd.array([2**32 - 1, None], "UInt32"), 2**32 - 1),
        "single": (pd.array([0.5, None], "Float32"), 0.5),
        "maybe": (pd.array([True, None], "boolean"), True),
        "label": (pd.Categorical(["a", None]), "a"),
        "arrow": (pd.array([7, None], "int64[pyarrow]"), 7),
        "day": ([dt.date(2026, 3, 1), None], dt.date(2026, 3, 1)),
        "clock": ([dt.time(1, 2, 3, 4), None], dt.time(1, 2, 3, 4)),
        "money": ([Decimal("1.25"), None], Decimal("1.25")),
    }
    written = pd.DataFrame({name: values for name, (values, _) in columns.items()})
    written.to_sql("t", engine, index=False, dtype={"money": sa.Numeric(5, 2)})
    with engine.connect() as connection:
        rows = connection.execute(sa.text("FROM t")).all()
    assert rows == [tuple(first for _, first in columns.values()), (None,) * len(columns)]


@pytest.mark.parametrize(("mode", "left"), [("append", [1, 2, 3]), ("replace", [3]), ("delete_rows", [3])])
@pytest.mark.parametrize("schema", [None, "s"])
def test_pandas_meets_a_table_that_exists(engine, mode, left, schema):
    with engine.begin() as connection:
        connection.execute(sa.schema.CreateSchema("s"))
    pd.DataFrame({"n": [1, 2]}).to_sql("t", engine, schema=schema)
    with pytest.raises(ValueError, match="already exists"):
        pd.DataFrame({"n": [3]}).to_sql("t", engine, schema=schema)
    pd.DataFrame({"n": [3]}).to_sql("t", engine, schema=schema, if_exists=mode)
    assert pd.read_sql_table("t", engine, schema=schema, index_col="index")["n"].tolist() == left


def test_pandas_passes_parameters_and_sees_the_callers_frames(engine):
    data = pd.DataFrame({"n": [1, 2, 3]})
    by_position = pd.read_sql("FROM data WHERE n > ?", engine, params=(1,))
    by_name = pd.read_sql(sa.text("FROM data WHERE n > :least"), engine, params={"least": 1})
    assert by_position["n"].tolist() == by_name["n"].tolist() == data["n"].tolist()[1:]


def test_polars_writes_and_reads_back(engine):
    written = pl.DataFrame(
        {"n": [1, None], "x": [0.1, 2.0], "t": ["a", None], "d": [dt.date(2026, 3, 1), None]}
    )
    assert written.write_database("t", engine) == 2
    written.write_database("t", engine, if_table_exists="replace")
    written.write_database("t", engine, if_table_exists="append")
    assert_frame_equal(pl.read_database("FROM t", engine), pl.concat([written, written]))
    with engine.connect() as connection:
        batches = pl.read_database("FROM t", connection, iter_batches=True, batch_size=3)
        assert list(map(len, batches)) == [3, 1]


NOTEBOOK = """
import sys, warnings
from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance()
shell.run_cell("import pandas, pelton\\n%load_ext sql").raise_error()
shell.run_cell("fares = pandas.DataFrame({'fare': [1, 2, 3]})").raise_error()
warnings.simplefilter("error")
for cell in sys.stdin.read().splitlines():
    shell.run_cell(cell).raise_error()
"""
CELLS = """
%sql CREATE TABLE t (n INTEGER)
%sql INSERT INTO t SELECT fare FROM fares
%sql CREATE VIEW v AS SELECT n * 2 AS m FROM t
first = %sql SELECT n FROM t ORDER BY n
second = %sql SELECT sum(m) AS total FROM v
assert list(first) == [(1,), (2,), (3,)] and "total" in second._repr_html_()
assert first.DataFrame()["n"].tolist() == [1, 2, 3] and second.PolarsDataFrame().item() == 12
%sql --save big --no-execute SELECT n FROM t WHERE n > 1
saved = %sql SELECT count(*) FROM big
assert list(saved) == [(2,)]
%sql DROP VIEW v
"""
ENGINE_CELLS = """
%sql --persist fares
described = %sql DESCRIBE fares
assert described.DataFrame()["column_name"].tolist() == ["index", "fare"]
tables = %sqlcmd tables
assert "fares" in repr(tables)
profile = %sqlcmd profile -t t
assert "2.0000" in repr(profile)
%config SqlMagic.named_parameters = "disabled"
%config SqlMagic.autopandas = True
nested = %sql SELECT {'a':1} AS s
assert nested["s"].tolist() == [{"a": 1}]
"""


@pytest.mark.parametrize(
    "cells",
    [
        f"%sql pelton://{CELLS}{ENGINE_CELLS}",
        f"conn = pelton.connect()\n%sql conn{CELLS}",
    ],
    ids=["url", "native"],
)
def test_jupysql(cells, tmp_path):
    # JupySQL's ploomber-core would otherwise report its use and look for updates.
    quiet = {"PLOOMBER_STATS_ENABLED": "false", "PLOOMBER_VERSION_CHECK_DISABLED": "true"}
    homes = dict.fromkeys(["HOME", "PLOOMBER_HOME_DIR", "IPYTHONDIR"], str(tmp_path))
    caches = {"XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~/.cache"))}
    run = subprocess.run(
        [sys.executable, "-c", NOTEBOOK],
        input=cells,
        cwd=tmp_path,
        env=os.environ | quiet | homes | caches,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-3000:] + run.stderr[-3000:]
    assert "Warning" not in run.stderr
