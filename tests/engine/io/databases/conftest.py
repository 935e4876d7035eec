"""Fixtures for the tests of SQLite and PostgreSQL."""

import itertools
import logging
import sqlite3
from contextlib import closing

import pytest
from postgres_server import postgres_server

_databases = itertools.count()


class SqliteFile:
    type, schema = "sqlite", "main"

    def __init__(self, path):
        self.path, self.address = path, str(path)

    def run(self, script):
        with closing(sqlite3.connect(self.path)) as connection:
            connection.executescript(script)

    def rows(self, query):
        with closing(sqlite3.connect(self.path)) as connection:
            return connection.execute(query).fetchall()

    def lines(self, query):
        return ["|".join("" if value is None else str(value) for value in row) for row in self.rows(query)]

    def scan(self, table, options=""):
        return f"sqlite_scan('{self.path}', '{table}'{options})"


class PostgresDatabase:
    type, schema = "postgres", "public"

    def __init__(self, server, options=""):
        self.server, self.name = server, f"test{next(_databases)}"
        server.run(f"CREATE DATABASE {self.name} {options}")
        self.address = server.uri(self.name)

    def run(self, script):
        return self.server.run(script, self.name)

    lines = run

    def scan(self, table, options=""):
        return f"postgres_scan('{self.address}', 'public', '{table}'{options})"


@pytest.fixture(scope="session")
def server():
    with postgres_server() as running:
        yield running


@pytest.fixture
def lite(tmp_path):
    return SqliteFile(tmp_path / "shop.db")


@pytest.fixture
def new_pg(server):
    return lambda options="": PostgresDatabase(server, options)


@pytest.fixture
def pg(new_pg):
    return new_pg()


@pytest.fixture(params=["lite", pytest.param("pg", marks=pytest.mark.slow)])
def remote(request):
    """An empty database of each kind."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def attached(plain_db):
    """Attaches a database as `r`, and gives the connection."""

    def attach(database, options=""):
        plain_db.sql(f"ATTACH '{database.address}' AS r (TYPE {database.type}{options})")
        return plain_db

    return attach


@pytest.fixture
def sent(caplog):
    """Gives the last query that a scan has sent."""
    caplog.set_level(logging.INFO, "pelton")
    return lambda: [line for line in caplog.messages if line.startswith("Sent to the database")][-1]
