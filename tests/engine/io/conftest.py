"""Fixtures for the tests of CSV and JSON files."""

import pytest

from pelton.io.text import chunks, table


@pytest.fixture
def file(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(plain_db, file):
    return lambda content, options="", columns="*": plain_db.sql(
        f"SELECT {columns} FROM read_csv(?{', ' * bool(options)}{options})", [file(content)]
    )


@pytest.fixture
def small_chunks(monkeypatch):
    """So that a small file has many splits, and rows beyond its sample. It doesn't reach worker processes."""
    for module in (chunks, table):
        monkeypatch.setattr(module, "CHUNK_BYTES", 97)
    monkeypatch.setattr(chunks, "_FIRST_WINDOW_BYTES", 16)
