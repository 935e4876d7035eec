"""Workbooks that Pelton writes, as openpyxl and Pelton itself read them."""

import datetime as dt
import gc
import os
import sys
import tracemalloc

import openpyxl
import pytest

import pelton
from pelton.io.excel import writer

pytestmark = pytest.mark.filterwarnings("error::pelton.DataWarning")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(db, query, options="", parameters=None):
    db.sql(f"COPY ({query}) TO 'book.xlsx' {options}", parameters)
    return openpyxl.load_workbook("book.xlsx").active


def test_rows_keep_their_order(db):
    sheet = written(db, "SELECT range AS n, 'row ' || range AS word FROM range(40000)")
    assert list(sheet.values) == [("n", "word"), *((n, f"row {n}") for n in range(40_000))]


@pytest.mark.parametrize(
    ("value", "wanted"),
    [
        ("true", True),
        ("-999999999999999", -999_999_999_999_999),
        ("12.50::DECIMAL(38, 20)", 12.5),
        ("0.1::DOUBLE + 0.2::DOUBLE", 0.30000000000000004),
        ("1.7976931348623157e308", sys.float_info.max),
        ("0.1::FLOAT", 0.1),
        ("5::UHUGEINT", 5),
        ("DATE '1900-03-01'", dt.date(1900, 3, 1)),
        ("TIMESTAMP '9999-12-31 23:59:59.999'", dt.datetime(9999, 12, 31, 23, 59, 59, 999_000)),
        ("TIMESTAMP_NS '2026-03-01 09:30:00'", dt.datetime(2026, 3, 1, 9, 30)),
        ("TIME '23:59:59.5'", dt.time(23, 59, 59, 500_000)),
        ("INTERVAL '2 days 30 hours'", dt.timedelta(hours=78)),
        ("INTERVAL 1 DAY", dt.timedelta(days=1)),
        ("TIMESTAMPTZ '2026-03-01 09:30:00+00'", "2026-03-01 10:30:00+01"),
        ("TIMETZ '09:30:00+02'", "09:30:00+02"),
        ("[1, NULL]", "[1, NULL]"),
        ("{'a': 'x'}", "{'a': x}"),
        ("'\\xFF'::BLOB", "\\xFF"),
        ("NULL", None),
    ],
)
def test_values(plain_db, value, wanted):
    plain_db.sql("SET TimeZone = 'Europe/Oslo'")
    cell = written(plain_db, f"SELECT 1 AS n, {value} AS v")["B2"].value
    assert (cell.date() if type(wanted) is dt.date else cell) == wanted
    as_text = ", all_varchar = true" * isinstance(wanted, str)
    assert plain_db.sql(f"SELECT v FROM read_xlsx('book.xlsx'{as_text})").fetchall() == [(wanted,)]


@pytest.mark.parametrize(
    ("text", "type"),
    [
        ("1234567890123456", "BIGINT"),
        ("170141183460469231731687303715884105727", "HUGEINT"),
        ("0.1234567890123456", "DECIMAL(20, 16)"),
        ("nan", "DOUBLE"),
        ("-inf", "FLOAT"),
        ("1900-02-28", "DATE"),
        ("1999-01-01 (BC)", "DATE"),
        ("12000-01-01", "DATE"),
        ("infinity", "TIMESTAMP"),
        ("2026-03-01 09:30:00.000001", "TIMESTAMP"),
        ("24:00:00", "TIME"),
        ("1 month", "INTERVAL"),
        ("-01:00:00", "INTERVAL"),
    ],
)
def test_what_no_number_holds_is_text(plain_db, text, type):
    with pytest.warns(pelton.DataWarning, match='Column "v", cell A2: .* written as text'):
        assert written(plain_db, f"SELECT '{text}'::{type} AS v")["A2"].value == text


def test_text_stays_text(plain_db):
    texts = [
        "=1+1",
        "{=A1}",
        "+1",
        "@x",
        "007",
        "1e5",
        "TRUE",
        "#N/A",
        "http://127.0.0.1/",
        " a ",
        "<r>b</r>",
    ]
    sheet = written(plain_db, 'SELECT unnest(?) AS "=A1"', parameters=[texts])
    cells = [(cell.value, cell.data_type, cell.hyperlink) for cell in sheet["A"]]
    assert cells == [(text, "s", None) for text in ["=A1", *texts]]


def test_odd_characters_come_back(plain_db):
    texts = ["a\r\nb", "\0\x01", "_x0041_", "_x0041__x0042_", "😀" * 16_383, "", "x" * 32_767]
    written(plain_db, "SELECT 1 AS n, unnest(?) AS v", parameters=[texts])
    assert plain_db.sql("SELECT v FROM 'book.xlsx'").fetchall() == [(text,) for text in texts]


def test_options(plain_db):
    sheet = written(plain_db, "SELECT 1 AS n", "(FORMAT xlsx, SHEET 'März & co', HEADER false)")
    assert (sheet.title, list(sheet.values)) == ("März & co", [(1,)])
    assert list(written(plain_db, "SELECT 1 AS n WHERE false").values) == [("n",)]


def test_row_of_nulls_is_warned_of(plain_db):
    with pytest.warns(pelton.DataWarning, match="Row 3 of the sheet"):
        written(plain_db, "FROM (VALUES (0, false), (NULL, NULL))")


def test_partitions(plain_db):
    for _ in range(2):
        plain_db.sql(
            "COPY (SELECT range % 2 AS k, range AS n FROM range(4)) TO 'out' "
            "(FORMAT xlsx, PARTITION_BY k, OVERWRITE)"
        )
    assert plain_db.sql("FROM 'out'").fetchall() == [(0, 0), (2, 0), (1, 1), (3, 1)]


@pytest.mark.parametrize(
    ("statement", "error", "message"),
    [
        ("(SELECT repeat('x', 32768) AS v) TO 'book.xlsx'", pelton.DataError, '"v", cell A2.*32,767'),
        ("(SELECT repeat('😀', 16384)) TO 'book.xlsx'", pelton.DataError, "32,767"),
        ("(SELECT '_x0041_x0042_') TO 'book.xlsx'", pelton.DataError, "other text"),
        ("(SELECT NULL FROM range(1048576)) TO 'book.xlsx'", pelton.DataError, "1,048,576 rows"),
        (
            "(SELECT if(range < 200000, NULL, error('late')) FROM range(300000)) TO 'book.xlsx'",
            pelton.Error,
            "late",
        ),
        ("(SELECT 1) TO 'book.xlsx' (SHEET 'a/b')", pelton.BinderException, "option sheet"),
        (f"(SELECT 1) TO 'book.xlsx' (SHEET '{'x' * 32}')", pelton.BinderException, "option sheet"),
        ("(SELECT 1) TO 'book.xlsx' (FILE_SIZE_BYTES 9)", pelton.NotSupportedError, "file_size_bytes"),
        ("(SELECT 1) TO 'book.xls'", pelton.NotSupportedError, "written as .xlsx"),
        ("(SELECT 1) TO 'book.xlsx.gz'", pelton.NotSupportedError, "written as .xlsx"),
    ],
)
def test_failure_changes_nothing(plain_db, tmp_path, statement, error, message):
    (tmp_path / "temp").mkdir()
    (tmp_path / "book.xlsx").write_bytes(b"old")
    plain_db.sql(f"SET temp_directory = '{tmp_path / 'temp'}'")
    with pytest.raises(error, match=message):
        plain_db.sql(f"COPY {statement}")
    gc.collect()
    assert (sorted(os.listdir()), os.listdir("temp")) == (["book.xlsx", "temp"], [])
    assert (tmp_path / "book.xlsx").read_bytes() == b"old"


def test_last_row_of_a_sheet_is_used(plain_db):
    with pytest.warns(pelton.DataWarning, match="only NULLs"):
        plain_db.sql("COPY (SELECT if(range = 1048574, 7, NULL) AS n FROM range(1048575)) TO 'book.xlsx'")
    assert openpyxl.load_workbook("book.xlsx").active["A1048576"].value == 7


def test_interrupt_does_not_wait_for_queued_rows(plain_db, monkeypatch):
    chunks, added = [], writer._Workbook.added

    def interrupting(book, size, rows):
        chunks.append(added(book, size, rows))
        if len(chunks) == 2:
            plain_db.interrupt()
        return b""

    monkeypatch.setattr(writer._Workbook, "added", interrupting)
    with pytest.raises(pelton.InterruptException):
        plain_db.sql("COPY (FROM range(1000000)) TO 'book.xlsx'")
    assert len(chunks) < 10 and os.listdir() == []


def test_too_many_columns(plain_db, monkeypatch):
    monkeypatch.setattr(writer, "MOST_COLUMNS", 2)
    with pytest.raises(pelton.DataError, match="2 columns, but there are 3"):
        written(plain_db, "SELECT 1, 2, 3")


@pytest.mark.slow
def test_memory_does_not_grow_with_the_rows(plain_db):
    def peak(rows):
        tracemalloc.start()
        try:
            plain_db.sql(f"COPY (SELECT 'row ' || range FROM range({rows})) TO 'book.xlsx'")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(100_000) < 1.5 * peak(35_000)


def test_missing_extra(plain_db, monkeypatch):
    monkeypatch.setitem(sys.modules, "xlsxwriter", None)
    with pytest.raises(pelton.NotSupportedError, match=r"pelton\[excel\]"):
        written(plain_db, "SELECT 1")
