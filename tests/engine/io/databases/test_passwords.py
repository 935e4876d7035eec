"""A PostgreSQL password shows nowhere."""

import logging
import socket
import traceback

import pytest
from postgres_server import PASSWORD, USER

import pelton

ADDRESSES = [
    "postgresql://me:sesame@127.0.0.1:{port}/shop",
    "postgres://me@127.0.0.1:{port}/shop?password=sesame",
    "postgresql://me:open sesame@127.0.0.1:{port}/shop",
    "postgresql://me:open%zzsesame@127.0.0.1:{port}/shop",
    "postgresql://me:open@sesame@127.0.0.1:{port}/shop",
    "postgresql://me:sesame/sesame@127.0.0.1:{port}/shop",
    "postgresql://me:123/sesame@127.0.0.1:{port}/shop",
    "postgresql://me:open?sesame@127.0.0.1:{port}/shop",
    "postgresql://me:open''sesame@127.0.0.1:{port}/shop",
    "postgresql+psycopg://me:sesame@127.0.0.1:{port}/shop",
    "host=127.0.0.1 port={port} password=sesame user=me",
    "password = sesame host=127.0.0.1 port={port}",
    "host=127.0.0.1 port={port} password=''open \\'' port=sesame''",
    "host=127.0.0.1 port={port} password=open sesame",
]


@pytest.fixture
def closed_port():
    """A port that this test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def all_told(error):
    told = "".join(traceback.format_exception(error))
    while error:
        told, error = told + repr(error), error.__cause__ or error.__context__
    return told


@pytest.mark.parametrize("address", ADDRESSES)
@pytest.mark.parametrize(
    "statement",
    [
        "ATTACH '{}' AS p (TYPE postgres)",
        "ATTACH '{}' (TYPE postgres)",
        "ATTACH '{}' AS temp (TYPE postgres)",
        "ATTACH '{}' oops",
        "FROM postgres_scan('{}', 'public', 't')",
        "FROM postgres_scan('{}', none, 't')",
        "FROM postgres_scan(1 '{}')",
    ],
)
def test_no_error_has_it(plain_db, closed_port, address, statement):
    with pytest.raises(pelton.Error) as raised:
        plain_db.sql(statement.format(address.format(port=closed_port)))
    assert "sesame" not in all_told(raised.value)


def test_a_refused_connection_is_explained(plain_db, closed_port):
    with pytest.raises(pelton.IOException, match=rf"(?s)port {closed_port}.*refused"):
        plain_db.sql("FROM postgres_scan(?, 'public', 't')", [ADDRESSES[0].format(port=closed_port)])


@pytest.mark.slow
@pytest.mark.parametrize("form", ["uri", "pairs"])
def test_nothing_that_is_shown_has_it(pg, plain_db, caplog, form):
    caplog.set_level(logging.DEBUG, "pelton")
    pg.run("CREATE TABLE t AS SELECT 1 AS c")
    pairs = f"host=127.0.0.1 port={pg.server.port} user={USER} password={PASSWORD} dbname={pg.name}"
    address, db = pg.address if form == "uri" else pairs, plain_db
    scan = f"postgres_scan('{address}', 'public', 't')"
    db.sql(f"ATTACH '{address}' AS p (TYPE postgres); CREATE VIEW v AS FROM {scan}")
    shown = []
    for text in [
        *(f"EXPLAIN ANALYZE FROM {table}" for table in (scan, "p.t", "v")),
        *(f"FROM {listing}" for listing in ("duckdb_databases()", "duckdb_views()", "pragma_database_list")),
        f"SELECT (FROM {scan})",
    ]:
        result = db.sql(text)
        shown += [result.fetchall(), repr(result), result.columns, result.stats]
    for text in (f"SELECT none FROM {scan}", f"FROM {scan.replace(PASSWORD, PASSWORD + 'x')}", "FROM p.none"):
        with pytest.raises(pelton.Error) as raised:
            db.sql(text)
        shown.append(all_told(raised.value))
    assert "authentication failed" in str(shown)
    assert PASSWORD not in str(shown) + caplog.text
