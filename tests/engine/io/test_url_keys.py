"""A URL's keys are in nothing that is shown or saved."""

import logging
import socket
from pathlib import PurePath

import pytest
from s3_server import bucket, s3, server, url  # noqa: F401  Fixtures.

import pelton

# None of the statements that use these gets as far as to connect.
URLS = [
    "s3://hushid:hush123@bucket/x.parquet?endpoint_override=127.0.0.1:9&region=r",
    f"s3://hushid:{'hush/' * 30}@bucket/a b.csv?endpoint_override=http://127.0.0.1:9&region=r",
    "abfss://box@account.dfs.core.windows.net/x.csv?sv=1&sig=hush/hush%3D",
    "abfs://account:hush@box/x.csv",
    "https://me:hu''sh@hush@127.0.0.1:9/x.csv?X-Amz-Signature=hush",
]


def told_by(error):
    """With every error that is chained to it, shown or not."""
    if error is None:
        return ""
    return repr([error, getattr(error, "__notes__", "")]) + told_by(error.__cause__ or error.__context__)


@pytest.mark.parametrize("address", URLS)
@pytest.mark.parametrize(
    "sql",
    [
        "COPY (SELECT nope) TO '{}'",
        "SELECT FROM WHERE '{}'",
        "SELECT 1 2 '{}'",
        "FROM t AS u '{}'",
        "SELECT '{}' || nope",
        "FROM '{}",
        "FROM {}",
        "SELECT '{}'::INT",
        "SELECT ['{}']::DATE[]",
        'SELECT "{}"',
        "FROM read_cvs('{}')",
        "FROM read_csv('a.csv', header = '{}')",
        "COPY t FROM '{}'",
        "ATTACH '{}'",
        "SET workers = '{}'",
        "FROM query('SELECT 1 2 ''{}''')",
    ],
)
def test_errors(plain_db, sql, address):
    with pytest.raises(pelton.Error) as caught:
        plain_db.sql(sql.format(address)).fetchall()
    assert "hush" not in told_by(caught.value)


def test_caret_stays_under_the_fault(plain_db):
    with pytest.raises(pelton.ProgrammingError) as caught:
        plain_db.sql("SELECT 's3://id:secret@b/x?region=r', nope")
    line, caret = str(caught.value).splitlines()[-2:]
    assert (line, line[caret.index("^") :]) == ("LINE 1: SELECT 's3://***@b/x?***', nope", "nope")


@pytest.mark.parametrize(
    "path",
    [
        "s3://hushid:hush@bucket/x.csv?region=r&endpoint_override=127.0.0.1:9&nope=hush hush",
        "nowhere://me:hush@host/x.csv?token=hush",
        PurePath("s3://hushid:hush@bucket/x.csv"),
    ],
)
def test_url_that_leads_nowhere(plain_db, path):
    with pytest.raises(pelton.Error) as caught:
        plain_db.sql("FROM ?", [path])
    assert "hush" not in told_by(caught.value)


def test_web_server_that_is_not_listening(plain_db):
    plain_db.sql("SET http_retries = 0")
    with socket.socket() as unused, pytest.raises(pelton.IOException, match="connecting failed") as caught:
        unused.bind(("127.0.0.1", 0))
        plain_db.sql("FROM ?", [f"https://me:hush@127.0.0.1:{unused.getsockname()[1]}/x.csv?signature=hush"])
    assert "hush" not in told_by(caught.value)


@pytest.mark.parametrize("source", ["'{}'", "read_csv('{}')", "read_csv(['{}'])"])
def test_names_plans_logs_and_files(plain_db, url, tmp_path, caplog, source):  # noqa: F811
    caplog.set_level(logging.DEBUG, "pelton")
    plain_db.sql("SELECT 1 AS n").write_csv(url("t.csv"))
    subquery = f"(SELECT max(n) FROM {source.format(url('t.csv'))})"
    result = plain_db.sql(f"SELECT {subquery}, len('{url('t.csv')}') > 0")
    result.write_csv(tmp_path / "out.csv")
    total = plain_db.sql(f"SELECT sum(range + {subquery}) FROM range(3) GROUP BY range < {subquery}")
    total.partial().save(tmp_path / "state")
    plain_db.merge([tmp_path / "state", url("state")], on_conflict="drop").save(tmp_path / "merged")
    shown = [result.columns, repr(result), result.explain(True, trace_rules=True), caplog.text]
    assert "hush" not in repr(shown + [path.read_bytes() for path in tmp_path.iterdir()])
    assert "s3://***@bucket" in result.columns[0]
    assert result.fetchall() == [(1, True)]


def test_values_and_ordinary_addresses_are_left_alone(plain_db):
    result = plain_db.sql("SELECT 'https://example.com/a@b?q=1', 's3://id:secret@b/x' AS url")
    assert result.columns[0] == "'https://example.com/a@b?q=1'"
    assert result.fetchall() == [("https://example.com/a@b?q=1", "s3://id:secret@b/x")]
