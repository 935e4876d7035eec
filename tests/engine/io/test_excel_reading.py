"""Workbooks as people and programs save them."""

import datetime as dt
import sys
import zipfile
from functools import partial

import openpyxl
import pytest
import xlsxwriter
from openpyxl.utils.datetime import CALENDAR_MAC_1904

import pelton
from pelton.io.table_functions import table_function
from pelton.kernels.compiler.store import CompileTally

pytestmark = pytest.mark.filterwarnings("error::pelton.DataWarning")

HEADER, ROWS = ["shop", "units", "price"], [("north", 3, 1.5), ("south", 4, 2.25), ("west", 9, 4.0)]
TABLE = [HEADER, *ROWS]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def book_of(rows, merges=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merges:
        book.active.merge_cells(cells)
    return book


def save(rows, merges=(), name="book.xlsx"):
    book_of(rows, merges).save(name)


def query(db, options="", path="book.xlsx"):
    return db.sql(f"FROM read_xlsx('{path}'{', ' * bool(options)}{options})")


def read(db, options="", path="book.xlsx"):
    result = query(db, options, path)
    return [result.columns, *result.fetchall()]


def warned(db, match, options=""):
    with pytest.warns(pelton.DataWarning, match=match):
        return read(db, options)


def edit_sheet(old, new):
    with zipfile.ZipFile("book.xlsx") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts["xl/worksheets/sheet1.xml"]
    parts["xl/worksheets/sheet1.xml"] = parts["xl/worksheets/sheet1.xml"].replace(old, new)
    with zipfile.ZipFile("book.xlsx", "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


@pytest.mark.parametrize("name", ["book.xlsx", "Book.XLSM"])
def test_by_name(db, name):
    save(TABLE, name=name)
    assert db.sql(f"FROM '{name}'").fetchall() == ROWS
    assert db.sql(f"SELECT sum(units), count(*) FROM '{name}' WHERE price > 2").fetchall() == [(13, 2)]
    assert db.sql(f"SELECT count(*) FROM '{name}'").fetchall() == [(3,)]


@pytest.mark.parametrize("is_1904", [False, True])
def test_types(plain_db, is_1904):
    day, noon = dt.date(2026, 3, 1), dt.datetime(2026, 3, 1, 12, 0, 0, 250_000)
    columns = {
        "BIGINT": [1, -(2**53)],
        "DOUBLE": [1, 0.5],
        "BOOLEAN": [True, False],
        "DATE": [day, dt.date(9999, 12, 31)],
        "TIMESTAMP": [noon, dt.datetime(2026, 3, 2)],
        "TIME": [dt.time(0), dt.time(23, 59, 59)],
        "INTERVAL": [dt.timedelta(hours=30), dt.timedelta(minutes=-5)],
        "VARCHAR": ["007", "12"],
    }
    book = book_of([list(columns), *zip(*columns.values(), strict=True)])
    if is_1904:
        book.epoch = CALENDAR_MAC_1904
    book.save("book.xlsx")
    result = query(plain_db)
    assert list(map(str, result.types)) == list(columns)
    assert result.fetchall() == list(zip(*columns.values(), strict=True))
    texts = ("1", "1", "true", "2026-03-01", "2026-03-01 12:00:00.250000", "00:00:00", "30:00:00", "007")
    assert read(plain_db, "all_varchar = true")[1] == texts


@pytest.mark.parametrize(
    ("above", "merges"),
    [
        ([[], []], []),
        ([["Sales by shop"]], []),
        ([["Sales"], *[[]] * 300], []),
        ([["Sales by shop"], ["Printed:", dt.date(2026, 3, 1)], []], []),
        ([[], ["Sales by shop"], ["All amounts in euros"]], ["A2:C2", "A3:C3"]),
    ],
)
@pytest.mark.parametrize("offset", [0, 2])
def test_title_and_offset(plain_db, above, merges, offset):
    save([*above, *([None] * offset + list(row) for row in TABLE)], merges)
    assert read(plain_db) == TABLE


def test_title_in_doubt_names_the_ranges(plain_db):
    rows = [["Staff"], ["name", "town"], ["Ann", "Oslo"], ["Bo", "Rome"]]
    save(rows)
    with pytest.raises(pelton.DataError, match=r"row 1: 'Staff' may be a title. Set range = 'A2:B' if"):
        read(plain_db)
    wanted = [["name", "town"], ("Ann", "Oslo"), ("Bo", "Rome")]
    assert read(plain_db, "range = 'A2:B'") == wanted
    assert read(plain_db, "range = 'A1:B'") == [["Staff", "B"], ("name", "town"), *wanted[1:]]
    save(rows, ["A1:B1"])
    assert read(plain_db) == wanted


def test_header_or_row(plain_db):
    save(ROWS)
    assert read(plain_db) == [["A", "B", "C"], *ROWS]
    assert read(plain_db, "header = true") == [["north", "3", "1.5"], *ROWS[1:]]
    save([["north", "n/a"], ["south", 4], ["west", 5]])
    with pytest.raises(pelton.DataError, match="header = true or header = false"):
        read(plain_db)
    save([["shop", "7"], ["north", 4], ["south", 5]])
    assert read(plain_db)[0] == ["shop", "7"]
    save([["shop", 2024, 2025, 2026], ["north", 4, 5, 1], ["south", 6, 7, 2]])
    assert read(plain_db)[0] == ["shop", "2024", "2025", "2026"]


def test_names(plain_db):
    save([[" Unit Price ", None, "a", "A", "two\nlines"], [1, 2, 3, 4, 5], [6, 7, 8, 9, 0]])
    assert read(plain_db)[0] == ["Unit Price", "B", "a", "A_1", "two\nlines"]
    assert read(plain_db, "normalize_names = true")[0][::4] == ["unit_price", "two_lines"]


def test_letter_takes_no_name_from_the_header(plain_db):
    save([[None, "a"], [0, 5], [1, 6]])
    assert read(plain_db)[0] == ["A_1", "a"]


def test_name_that_was_never_calculated(plain_db):
    save([["n", '="m"'], [1, 5], [2, 6]])
    with pytest.raises(pelton.DataError, match="B1 has a formula"):
        read(plain_db)
    assert read(plain_db, "ignore_errors = true") == [["n", "B"], (1, 5), (2, 6)]


def test_header_of_merged_rows(plain_db):
    save([["shop", "sold"], [None, "units", "price"], *ROWS], ["A1:A2", "B1:C1"])
    assert read(plain_db) == [["shop", "sold units", "sold price"], *ROWS]


def test_merged_values(plain_db):
    save([["area", "units"], ["north", 1], [None, 2], ["south", 3]], ["A2:A3"])
    assert warned(plain_db, r"A2:A3.*fill_merged")[2] == read(plain_db, "fill_merged = false")[2] == (None, 2)
    assert read(plain_db, "fill_merged = true")[2] == ("north", 2)


def test_units(plain_db):
    save([HEADER, [None, "pcs", "(EUR)"], *ROWS])
    assert warned(plain_db, "row 2: a row of units") == TABLE


@pytest.mark.parametrize("gap", [[], [[]]])
def test_totals(plain_db, gap):
    save([*TABLE, *gap, ["Total", 16, 7.75]])
    assert warned(plain_db, "is totals and is left out") == TABLE
    assert read(plain_db, "skip_totals = true") == TABLE
    assert read(plain_db, "skip_totals = false") == [*TABLE, ("Total", 16, 7.75)]
    save([*TABLE, *gap, ["Total", 5, 1.0]])
    assert warned(plain_db, "is kept") == [*TABLE, ("Total", 5, 1.0)]


def test_totals_that_were_never_calculated(plain_db):
    save([*TABLE, ["Total", "=SUM(B2:B4)"]])
    with pytest.raises(pelton.DataError, match="skip_totals"):
        read(plain_db)
    assert read(plain_db, "skip_totals = true") == TABLE


def test_note_below_the_totals_stays(plain_db):
    save([*TABLE, ["Total", 16, 7.75], [], ["Source: the tills"]])
    with pytest.warns(pelton.DataWarning) as caught:
        assert read(plain_db) == [*TABLE, ("Source: the tills", None, None)]
    assert ["stop_at_empty" in str(each.message) for each in caught] == [False, True]
    assert warned(plain_db, "is totals", "stop_at_empty = true") == TABLE


def test_empty_rows(plain_db):
    save([*TABLE[:2], [], *TABLE[2:]])
    assert read(plain_db) == TABLE
    assert read(plain_db, "stop_at_empty = true") == TABLE[:2]
    with_nulls = [*TABLE[:2], (None,) * 3, *TABLE[2:]]
    assert read(plain_db, "stop_at_empty = false") == read(plain_db, "skip_empty_rows = false") == with_nulls
    save([["n"], [1], [], [3]])
    assert read(plain_db) == [["n"], (1,), (None,), (3,)]


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        ("B2:C4", [["shop", "units"], ("north", 3), ("south", 4)]),
        ("$c$2:d", [["units", "price"], *(row[1:] for row in ROWS)]),
        ("C:C", [["units"], (3,), (4,), (9,)]),
        ("2:3", TABLE[:2]),
        ("C3", [["C"], (3,)]),
        ("D2:E3", [["price", "E"], (1.5, None)]),
        ("A2:B3", [["A", "shop"], (None, "north")]),
        ("X90:Y99", [["X", "Y"]]),
    ],
)
def test_range(plain_db, cells, wanted):
    save([[], *([None, *row] for row in TABLE)])
    assert read(plain_db, f"range := '{cells}'") == wanted


@pytest.mark.parametrize("cells", ["", ":", "A0", "C1:A5", "A5:B1", "A1:ZZZ3", "Sheet!A1"])
def test_bad_range(plain_db, cells):
    with pytest.raises(pelton.BinderException, match="option range"):
        read(plain_db, f"range := '{cells}'")


def test_mixed_columns_lose_nothing(plain_db):
    save([["id", "code"], *([n, n] for n in range(3000)), [3000, "007"], [3001, 1.5], [3002, True]])
    assert [code for _, code in warned(plain_db, "B3002 has '007'")[-4:]] == ["2999", "007", "1.5", "true"]
    assert plain_db.sql("SELECT max(id) FROM 'book.xlsx'").fetchall() == [(3002,)]
    assert read(plain_db, "all_varchar = true")[-3] == ("3000", "007")
    assert warned(plain_db, "it is text", "ignore_errors = true")[-3] == (3000, "007")


@pytest.mark.parametrize("odd", ["#N/A", "#DIV/0!", "n/a"])
def test_errors_and_words_among_numbers(plain_db, odd):
    save([["id", "n"], [1, 5], [2, odd], [3, 6]])
    assert warned(plain_db, "B3 has .*nullstr")[1:] == [(1, "5"), (2, odd), (3, "6")]
    numbers = [(1, 5), (2, None), (3, 6)]
    assert warned(plain_db, "1 cell is read as NULL", "ignore_errors = true")[1:] == numbers
    assert read(plain_db, f"nullstr = '{odd}'")[1:] == numbers


def test_empty_columns_and_sheets(plain_db):
    save([["n", "note"], [1], [2]])
    assert list(map(str, query(plain_db).types)) == ["BIGINT", "VARCHAR"]
    assert list(map(str, query(plain_db, "empty_as_varchar = false").types)) == ["BIGINT", "DOUBLE"]
    save([HEADER])
    assert read(plain_db) == [HEADER]
    save([])
    assert read(plain_db) == [["A"]]


def test_formula_that_was_never_calculated(plain_db):
    save([["n", "twice"], [1, "=A2*2"], [2, "=A3*2"]])
    with pytest.raises(pelton.DataError, match=r'column "twice": B2 has a formula.*ignore_errors'):
        read(plain_db)
    assert plain_db.sql("SELECT n FROM 'book.xlsx'").fetchall() == [(1,), (2,)]
    assert warned(plain_db, "2 cells", "ignore_errors = true")[1:] == [(1, None), (2, None)]


@pytest.mark.parametrize("results", [(0, 4), (0, 0)])
def test_zeros_that_stand_in_for_results(plain_db, results):
    with xlsxwriter.Workbook("book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["n", "twice"])
        for row, result in enumerate(results, 1):
            sheet.write(row, 0, 2 * row - 2)
            sheet.write_formula(row, 1, f"=A{row + 1}*2", None, result)
    if any(results):
        assert read(plain_db)[1:] == [(0, 0), (2, 4)]
    else:
        with pytest.raises(pelton.DataError, match="never calculated"):
            read(plain_db)


def test_formula_that_shows_nothing(plain_db):
    save([["n", "m"], [1, 5], [2, "=X"], [None, "=X"]])
    edit_sheet(b"><f>X</f><v /></c>", b' t="str"><f>X</f><v></v></c>')
    assert read(plain_db)[1:] == [(1, 5), (2, None)]


def test_date_before_1900_is_not_midnight(plain_db):
    save([["n", "born"], [1, dt.date(1950, 1, 1)], [-2, dt.date(1850, 1, 1)]])
    with pytest.raises(pelton.DataError, match="B3 has a date before 1900"):
        read(plain_db)


def test_sheets(plain_db):
    book = book_of([["secret"], [1]])
    book.active.sheet_state = "hidden"
    book.create_sheet("Blank")
    for name in ("Sales", "Costs"):
        book.create_sheet(name).append([name])
    book.active = 2
    book.save("book.xlsx")
    assert warned(plain_db, '"Sales" is read, but "Costs"') == [["Sales"]]
    assert read(plain_db, "sheet := 'costs'") == [["Costs"]]
    assert read(plain_db, "sheet := 'Sheet'") == [["secret"], (1,)]
    with pytest.raises(pelton.BinderException, match='Did you mean "Sales"'):
        read(plain_db, "sheet := 'Sale'")


def test_many_workbooks(db, tmp_path):
    save([["id", "code", "n"], [1, 7, 1]], name="a.xlsx")
    save([["Export of March"], [], ["n", "id", "code"], [0.5, 2, "x"]], name="b.xlsx")
    save([], name="c.xlsx")
    (tmp_path / "~$a.xlsx").write_bytes(b"\x03Ann")
    wanted = [(1, "7", 1.0), (2, "x", 0.5)]
    assert db.sql("FROM '*.xlsx'").fetchall() == db.sql(f"FROM '{tmp_path}'").fetchall() == wanted
    save([["id", "more"], [3, True]], name="d.xlsx")
    with pytest.raises(pelton.DataError, match="union_by_name"):
        db.sql("FROM '*.xlsx'").fetchall()
    last = read(db, "union_by_name = true, filename = true", "*.xlsx")[-1]
    assert last == (3, None, None, True, "d.xlsx")


def test_workbook_beside_other_data_is_neither_read_nor_replaced(plain_db, tmp_path):
    plain_db.sql("COPY (SELECT 1 AS k, 2 AS n) TO 'out' (FORMAT csv, PARTITION_BY k)")
    save(TABLE, name="out/k=1/budget.xlsx")
    with pytest.warns(pelton.DataWarning, match="budget.xlsx"):
        assert plain_db.sql("FROM 'out'").fetchall() == [(2, 1)]
    with pytest.raises(pelton.Error, match=r"budget\.xlsx"):
        plain_db.sql("COPY (SELECT 1 AS k, 2 AS n) TO 'out' (FORMAT xlsx, PARTITION_BY k, OVERWRITE)")


def test_open_document(plain_db):
    def cell(value):
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        return f"<table:table-cell office:value-type={kind}><text:p>{value}</text:p></table:table-cell>"

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in TABLE)
    with zipfile.ZipFile("book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<office:body><table:table table:name="S">{rows}</table:table></office:body>'
        )
    assert plain_db.sql("FROM 'book.ods'").fetchall() == ROWS


@pytest.mark.parametrize("damage", ["empty", "text", "cut", "lost part", "markup", "far"])
def test_damage(plain_db, tmp_path, damage):
    save(TABLE)
    whole = (path := tmp_path / "book.xlsx").read_bytes()
    path.write_bytes({"empty": b"", "text": b"a,b\n1,2\n", "cut": whole[:-99]}.get(damage, whole))
    if damage == "lost part":
        path.write_bytes(b"xl/stylez.xml".join(whole.rsplit(b"xl/styles.xml", 1)))
    if damage == "markup":
        edit_sheet(b"</sheetData>", b"<row><c")
    if damage == "far":
        edit_sheet(b'r="C4"', b'r="XFD1048576"')
    with pytest.raises(pelton.DataError, match=r'book\.xlsx" '):
        read(plain_db)


def test_each_run_sees_the_workbook_as_it_is(plain_db):
    save(TABLE)
    result = query(plain_db)
    assert result.fetchall() == ROWS
    save(TABLE[:2])
    assert result.fetchall() == ROWS[:1]


def test_copy_from(plain_db):
    save([["Sales by shop"], [], *TABLE])
    plain_db.sql("INSTALL excel; LOAD excel; CREATE TABLE t(a TEXT, b TEXT, c DECIMAL(5, 2))")
    plain_db.sql("COPY t FROM 'book.xlsx'; COPY t(a, b) FROM 'book.xlsx' (FORMAT xlsx, RANGE 'A4:B4')")
    wanted = [(shop, str(units), price) for shop, units, price in ROWS]
    assert plain_db.sql("FROM t").fetchall() == [*wanted, ("north", "3", None)]
    with pytest.raises(pelton.DataError, match="3 columns, but COPY needs 2"):
        plain_db.sql("COPY t(a, b) FROM 'book.xlsx'")


def test_copy_from_takes_no_row_of_text_for_a_header(plain_db):
    save([["Ann", "Oslo"], ["Bo", "Rome"]])
    plain_db.sql("CREATE TABLE t(name TEXT, town TEXT)")
    with pytest.raises(pelton.Error, match="HEADER false"):
        plain_db.sql("COPY t FROM 'book.xlsx'")
    plain_db.sql("COPY t FROM 'book.xlsx' (HEADER false)")
    assert plain_db.sql("FROM t").fetchall() == [("Ann", "Oslo"), ("Bo", "Rome")]


def test_fingerprint_is_of_the_rows_that_are_read(plain_db):
    def fingerprint(cells):
        read = partial(table_function, "read_xlsx", ["book.xlsx"], {"range": cells})
        return plain_db._session.planning(CompileTally(), read).fingerprint()

    save(TABLE)
    before = fingerprint("B2:B3")
    save(TABLE)
    assert before == fingerprint("B2:B3") != fingerprint("B3:B4")


def test_columns_that_may_mislead(plain_db):
    save(
        [
            ["units", "zip", "sent", "due_date"],
            ["9", "01067", "10/03/2026", 46091],
            ["10", "80331", "11/03/2026", 46092],
        ]
    )
    with pytest.warns(pelton.DataWarning) as caught:
        assert read(plain_db)[1] == ("9", "01067", "10/03/2026", 46091)
    assert [str(each.message).split('"')[5] for each in caught] == ["units", "sent", "due_date"]


def test_numbers_that_are_mostly_text(plain_db):
    save([["id", "price"], [1, "1,5"], [2, "2,25"], [3, 4]])
    assert warned(plain_db, "'1,5' are stored as text")[1:] == [(1, "1,5"), (2, "2,25"), (3, "4")]


def test_comments_above_a_table_of_text(plain_db):
    save(
        [
            ["# Exported: 2026-03-01"],
            ["# Source: the tills"],
            ["name", "town"],
            ["#1 Ann", "Oslo"],
            ["# 2", "Rome"],
        ]
    )
    assert read(plain_db) == [["name", "town"], ("#1 Ann", "Oslo"), ("# 2", "Rome")]
    save([["# of shops", "town"], [1, "Oslo"], [2, "Rome"]])
    assert read(plain_db) == [["# of shops", "town"], (1, "Oslo"), (2, "Rome")]


@pytest.mark.parametrize("name", ["excel", "httpfs", "sqlite", "postgres", "delta", "iceberg"])
def test_extensions_are_built_in(plain_db, name):
    assert plain_db.sql(f"INSTALL {name}; LOAD {name}; SELECT 1").fetchall() == [(1,)]


def test_missing_extra(plain_db, monkeypatch):
    save(TABLE)
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(pelton.NotSupportedError, match=r"pelton\[excel\]"):
        read(plain_db)
