"""All states are computed again when anything else that the answer depends on changes, and only then."""

import datetime as dt
import os
import random
import re
import sqlite3
import time
from dataclasses import dataclass
from types import ModuleType

import numpy as np
import pyarrow as pa
import pytest
from view_samples import ROWS, TRIPS, refreshed, scanned, use_of

import pelton

ZONES = f"SELECT zone, sum(fare) FROM {TRIPS} JOIN cities USING (city) GROUP BY zone"
PRICED = f"SELECT sum(price(fare)) FROM {TRIPS}"


def assert_rebuilt_by(db, query, change):
    db.sql(f"CREATE MATERIALIZED VIEW v AS {query}")
    assert scanned(db, query) == 0
    before = db.sql("FROM v").fetchall()
    db.sql(change) if isinstance(change, str) else change()
    assert scanned(db, query) >= 3 * ROWS
    assert "something other than their files" in use_of(db)["note"]
    assert sorted(db.sql("FROM v").fetchall(), key=repr) != sorted(before, key=repr)
    assert refreshed(db, query) == 0


@pytest.mark.parametrize(
    ("setup", "query", "change"),
    [
        ("CREATE TABLE cities AS SELECT 1 AS city, 0 AS zone", ZONES, "UPDATE cities SET zone = NULL"),
        (
            "CREATE VIEW cities AS SELECT 1 AS city, 0 AS zone",
            ZONES,
            "CREATE OR REPLACE VIEW cities AS SELECT 2 AS city, 0 AS zone",
        ),
        (
            "COPY (SELECT 1 AS city, 0 AS zone) TO 'c.csv'; CREATE VIEW cities AS FROM 'c.csv'",
            ZONES,
            "COPY (SELECT 2 AS city, 0 AS zone) TO 'c.csv'",
        ),
        ("CREATE MACRO price(x) AS x + 1", PRICED, "CREATE OR REPLACE MACRO price(x) AS x + 2"),
        ("SET VARIABLE n = 1", f"SELECT sum(fare + getvariable('n')) FROM {TRIPS}", "SET VARIABLE n = 2"),
        (
            "SET TimeZone = 'UTC'",
            f"SELECT max(to_timestamp(fare)::VARCHAR) FROM {TRIPS}",
            "SET TimeZone = 'Asia/Tokyo'",
        ),
        (
            "RESET default_order",
            f"SELECT first(fare ORDER BY fare) FROM {TRIPS}",
            "SET default_order = 'desc'",
        ),
        (
            "CREATE TABLE t AS VALUES (1), (2)",
            f"SELECT sum(fare * (FROM t LIMIT 1)) FROM {TRIPS}",
            "CREATE OR REPLACE TABLE t AS VALUES (2), (1)",
        ),
    ],
)
def test_a_change_in_sql(plain_db, setup, query, change):
    plain_db.sql(setup)
    assert_rebuilt_by(plain_db, query, change)


def test_a_registered_frame(plain_db):
    plain_db.register("cities", pa.table({"city": [1], "zone": [0.0]}))
    assert_rebuilt_by(
        plain_db, ZONES, lambda: plain_db.register("cities", pa.table({"city": [2], "zone": [0.0]}))
    )


@pytest.mark.slow
def test_a_table_of_another_database(plain_db):
    other = sqlite3.connect("other.db", isolation_level=None)
    other.executescript("CREATE TABLE c (city INTEGER, zone TEXT); INSERT INTO c VALUES (1, 'a')")
    plain_db.sql("CREATE VIEW cities AS FROM sqlite_scan('other.db', 'c')")
    assert_rebuilt_by(plain_db, ZONES, lambda: other.execute("UPDATE c SET zone = 'b'"))
    other.close()


def test_what_the_states_do_not_read_may_change(plain_db):
    plain_db.sql("CREATE TABLE cities AS SELECT 1 AS city, 0 AS zone, 0 AS size; CREATE MACRO shown(x) AS x")
    query = f"SELECT shown(zone) FROM ({ZONES})"
    plain_db.sql(f"CREATE MATERIALIZED VIEW v AS {query}")
    plain_db.sql("UPDATE cities SET size = 1; CREATE OR REPLACE MACRO shown(x) AS x + 1; SET workers = 2")
    assert scanned(plain_db, query) == 0


@dataclass
class Tariff:
    base: int


@pytest.mark.parametrize(
    ("held", "body", "change"),
    [
        ("1", "x + held", "held = 2"),
        ("{0: 1}", "x + held[0]", "held[0] = 2"),
        ("[[1]]", "x + held[0][0]", "held[0][0] = 2"),
        ("{1}", "x + len(held)", "held.add(2)"),
        ("np.zeros(5000, int)", "x + int(held[2500])", "held[2500] = 2"),
        ("Tariff(1)", "x + held.base", "held.base = 2"),
        ("{0: 1}.get", "x + held(0)", "held.__self__[0] = 2"),
        ("lambda x: x + 1", "held(x)", "held = lambda x: x - 1"),
        ("re.compile('1')", "len(held.findall(str(x)))", "held = re.compile('[12]')"),
        ("ModuleType('own'); held.FEE = 1; fee = lambda m: m.FEE", "x + fee(held)", "held.FEE = 2"),
        ("0", "x", "def price(x: int) -> int: return -x\ndb.function(price, compile=False)"),
    ],
)
def test_a_python_function_and_what_it_reads(plain_db, held, body, change):
    plain_db.sql("SET executor = 'threads'")
    names = {
        "np": np,
        "re": re,
        "Tariff": Tariff,
        "ModuleType": ModuleType,
        "db": plain_db,
        "__name__": "__main__",
    }
    exec(f"held = {held}\ndef price(x: int) -> int: return {body}\ndb.function(price, compile=False)", names)
    assert_rebuilt_by(plain_db, PRICED, lambda: exec(change, names))


@pytest.mark.parametrize(
    ("body", "options", "reason"),
    [
        ("x + int(time.time())", {}, "it reads the clock"),
        ("x + dt.date.today().day", {}, "the clock"),
        ("x + len(os.environ.get('FEE', ''))", {}, "the environment"),
        ("x + random.randrange(9)", {}, "row after row"),
        ("x", {"remote": True}, "it is remote"),
    ],
)
def test_a_python_function_that_varies_is_refused(plain_db, body, options, reason):
    names = {"time": time, "dt": dt, "os": os, "random": random, "__name__": "__main__"}
    exec(f"def price(x: int) -> int: return {body}", names)
    plain_db.function(names["price"], compile=False, **options)
    with pytest.raises(
        pelton.NotSupportedError, match=f'the function "price" may give other values: .*{reason}'
    ):
        plain_db.sql(f"CREATE MATERIALIZED VIEW v AS {PRICED}")
