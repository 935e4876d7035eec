"""CSV as people save it."""

import codecs
import csv
import datetime as dt
import gzip
import io
import os
import re
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from oracle import assert_same_answer
from text_samples import assert_damage_gives_rows_or_a_clear_error, with_late_row

import pelton

pytestmark = pytest.mark.filterwarnings("error::pelton.DataWarning")

NAMES = ["id", "name", "amount", "day", "paid", "zip"]
ROWS = [
    (1, "Ana Müller", 1234.5, dt.date(2026, 3, 14), True, "01234"),
    (2, 'O\'Brien, "Pat"; Jr', -20.25, dt.date(2026, 1, 2), False, "99501"),
    (3, "two\nlines €", 1000000.75, dt.date(2025, 12, 31), True, "00501"),
    (1500, "Li", None, dt.date(2026, 7, 4), False, "75001"),
]

UNPADDED = "%#" if os.name == "nt" else "%-"


def saved(number=str, day="%Y-%m-%d", **style):
    out = io.StringIO()
    writer = csv.writer(out, **{"lineterminator": "\n"} | style)
    writer.writerow(NAMES)
    for id, name, amount, date, paid, zip in ROWS:
        writer.writerow(
            [
                id,
                name,
                "" if amount is None else number(amount),
                date.strftime(day.replace("%-", UNPADDED)),
                paid,
                zip,
            ]
        )
    return out.getvalue()


def marks(point, group):
    return lambda amount: f"{amount:,}".translate({ord("."): point, ord(","): group})


def after_header(text, line):
    return text.replace("\n", f"\n{line}\n", 1)


CLEAN = saved()
WAYS = {
    "clean": CLEAN,
    **{f"delimiter {each!r}": saved(delimiter=each) for each in ";\t|"},
    "CRLF": saved(lineterminator="\r\n"),
    "CR": saved(lineterminator="\r", quoting=csv.QUOTE_NONNUMERIC),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "backslashes": saved(doublequote=False, escapechar="\\", quoting=csv.QUOTE_NONNUMERIC),
    "single quotes": saved(quotechar="'", quoting=csv.QUOTE_ALL),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": saved(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "UTF-16, big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "UTF-32": CLEAN.encode("utf-32"),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip of two members": gzip.compress(CLEAN[:50].encode()) + gzip.compress(CLEAN[50:].encode()),
    "gzip of UTF-16": gzip.compress(CLEAN.encode("utf-16")),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "title": "Sales report\n\n" + CLEAN,
    "title with no gap": "Sales\n" + CLEAN,
    "title as a sheet saves it": "Sales,,,,,\n,,,,,\n" + CLEAN,
    "title with a comma": "Sales, by region\n" + saved(delimiter=";"),
    "details above": "Exported,2026-03-01\nBy,Ana\n\n" + CLEAN,
    "comments above": '# From "the" shop\n# 2026\n' + CLEAN,
    "names of groups above": "Who,,What,,,\n" + CLEAN,
    "sep line": "sep=;\r\n" + saved(delimiter=";"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "blank lines": "\n" + after_header(CLEAN, "  \n") + "\n\n",
    "a sheet's empty rows": "\ufeff" + after_header(saved(delimiter=";"), ";;;;;") + ";;;;;\n",
    "end-of-file byte": CLEAN + "\x1a",
    "delimiter ends each line": re.sub(r"(\d|zip)\n", "\\1,\n", CLEAN),
    "delimiter ends each row": re.sub(r"(\d)\n", "\\1,\n", CLEAN),
    "space after delimiter": saved(delimiter="|").replace("|", "| "),
    "spaces around names": CLEAN.replace("id,name,", " id ,name ,"),
    "decimal comma": saved(marks(",", None), delimiter=";"),
    "thousands commas": saved(marks(".", ",")),
    "thousands points": saved(marks(",", "."), delimiter=";"),
    "thousands apostrophes": saved(marks(".", "'"), delimiter=";"),
    **{f"thousands {space!r}": saved(marks(",", space), delimiter=";") for space in " \xa0\u202f"},
    "exponents": saved("{:.9E}".format),
    **{f"negative as {way}": CLEAN.replace("-20.25", way) for way in ("(20.25)", "20.25-", "−20.25")},
    **{
        f"dates as {way}": saved(day=way)
        for way in ("%d/%m/%Y", "%-m/%-d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%-d %b %Y", "%d-%b-%y", "%B %-d, %Y")
    },
    "all at once": (
        "Umsatz 2026;;;;;\r\n;;;;;\r\n"
        + saved(marks(",", "."), "%d.%m.%Y", delimiter=";", lineterminator="\r\n")
    ).encode("utf-8-sig"),
}


@pytest.mark.parametrize("way", WAYS)
def test_file_as_people_save_it_gives_the_clean_result(read, way):
    result = read(WAYS[way])
    assert (result.columns, result.fetchall()) == (NAMES, ROWS)
    assert result.schema == read(CLEAN).schema


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "Total,,1001215,,,\n", "totals and is left out"),
        (after_header(CLEAN, ",,(EUR),,,"), "line 2: a row of units"),
        (after_header(CLEAN, "-,-,$,-,,"), "line 2: a row of units"),
        (CLEAN + ",,,,,\n,,,,,\n", "2 empty rows"),
        (saved(delimiter="\t") + "\t\t\t\t\t\n" * 2, "2 empty rows"),
    ],
)
def test_rows_that_are_no_data_are_left_out_with_a_warning(read, content, message):
    with pytest.warns(pelton.DataWarning, match=message) as caught:
        assert read(content).fetchall() == ROWS
    assert caught[0].filename == __file__


def test_row_that_may_be_totals_is_kept_until_an_option_says(read):
    content = "what,n\nfixed,1\nvaried,2\nTotal,4\n"
    with pytest.warns(pelton.DataWarning, match="is kept.*skip_totals = true"):
        assert len(read(content).fetchall()) == 3
    assert [len(read(content, f"skip_totals = {skips}").fetchall()) for skips in (True, False)] == [2, 3]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ('a,b\n1, x \n2,""\n,\n3,y\n', ""),
        ("a\n1\n\n2\n", ""),
        ("a\r\n1\r\n\r\n2\r\n", ""),
        ("", ""),
        ("a,b\n", ""),
        ("1,2\n3,4\n", ""),
        ("no,t\n1,2\n", ""),
        ("x,,\ny,1,2\nz,3,4\n", ""),
        (",\n1,2\n", "header = false"),
        ("text\nhello, world\nfoo\nbar\n", ""),
        ("a\n2024-01-01 10:00:00 UTC\n", ""),
        ("a,b\nc,d\n", ""),
        ("a,,A\n1,2,3\n", ""),
        (",".join("1" * 11), ""),
        ("a,b,c\n12345678901234567890123,9223372036854775807,-9223372036854775808\n", ""),
        ("a,b,c,d\nyes,t,0,TRUE\nno,f,1,False\n", ""),
        (
            "a,b\n0.1,1e-320\n-0.0,1.7976931348623157e308\n0.30000000000000004,nan\n123456789.12345678,.5\n",
            "",
        ),
        ("a,b,c\n10:30,2024-01-01T10:00:00,2024-02-29\n23:59:59.5,2024-01-01 10:00:00.25,2024-01-01\n", ""),
        ("a\n2024-01-01T10:00:00Z\n2024-01-01 10:00:00+02:00\n", ""),
        ("ip,phone\n10.200.100.100,555 123 456\n192.168.100.200,555 654 321\n", ""),
        ('a,b\n5" disk,1\nx"y"z,2\n', ""),
        ("a,b\n1,2\n3\n4,5\n", "null_padding = true"),
        ("a,b\n1.5,2\n", "types = {'a': 'INT'}"),
        ("a,b\n1.25,2\n", "types = ['DECIMAL(9,2)', 'VARCHAR']"),
        ('a,b\n"[1, 2]",1 day\n', "types = ['INT[]', 'INTERVAL']"),
        ("a,b\n1,2\n", "names = ['x']"),
        ("1,2\n", "columns = {'x': 'INT', 'y': 'TEXT'}"),
        ("a,b\n1,2\n", "columns = {'x': 'INT', 'y': 'TEXT'}"),
        ("1;2\n", "columns = {'x': 'INT', 'y': 'TEXT'}, auto_detect = false, delim = ';'"),
        ("a,b\n1,\n2,NA\n", "nullstr = 'NA'"),
        ("a,b\n1,-\nNA,x\n", "nullstr = ['NA', '-']"),
        ('a,b\n1,""\n2,\n', "allow_quoted_nulls = false"),
        ("junk\nmore, junk\na,b\n1,2\n", "skip = 2"),
        ("a,b\n1,2\n", "all_varchar = true, header = false"),
        ("1,2\n3,4\n", "header = true"),
        ("a:b\n1:2\n", "delim = ':'"),
        ("a b\n1 2\n", "sep = ' '"),
        ('a,b\n"x,1\ny",2\n', "quote = ''"),
        ("a;b\n1,5;2\n", "decimal_separator = ',', delim = ';'"),
        ('a,b\n"1,234",2\n', "thousands = ','"),
        ("a,b\n03/04/2026,20260131\n", "dateformat = '%m/%d/%Y'"),
        ("a\n20260131\n", "dateformat = '%Y%m%d'"),
        ("a\n03/04/2026 10.30\n", "timestampformat = '%d/%m/%Y %H.%M'"),
        ("a\nJosé\n".encode("latin-1"), "encoding = 'latin-1'"),
    ],
)
def test_as_duckdb_reads_it(db, file, content, options):
    assert_same_answer(
        db, f"FROM read_csv('{file(content)}'{', ' * bool(options)}{options})", ordered=True, names=True
    )


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("a\n007\n12\n", [("007",), ("12",)]),
        ("a\n1.2.10\n3.4.11\n", [("1.2.10",), ("3.4.11",)]),
        ('a\n"1,234"\n12\n', [(1234,), (12,)]),
        (",a\n0,x\n", [(0, "x")]),
        ("a\n+4712345678\n", [("+4712345678",)]),
        (f"a\n{'9' * 45}\n", [("9" * 45,)]),
        ("a\n9007199254740993\n", [(9007199254740993,)]),
        ("name\nSmith, John\nDoe, Jane\n", [("Smith, John",), ("Doe, Jane",)]),
        ("full name\nSmith, John\nDoe, Jane\n", [("Smith, John",), ("Doe, Jane",)]),
        ("Report\nland,2020,2021\nSE,1.5,2\n", [("SE", 1.5, 2)]),
        ("ip;n\n192.168.100.200;0,5\n", [("192.168.100.200", 0.5)]),
        ("amount\n1,5\n2,25\n", [(1.5,), (2.25,)]),
        ('a\tb\n"no end\t1\nx\t2\n', [('"no end', 1), ("x", 2)]),
        ("a;b\n1.234;0,5\n", [(1234, 0.5)]),
        ('a,b\n"1,2",0.5\n', [("1,2", 0.5)]),
        ("a,b\n03/04/2026,13/04/2026\n", [(dt.date(2026, 4, 3), dt.date(2026, 4, 13))]),
        (
            "a\n3/14/2026 1:05 PM\n3/4/2026\n",
            [(dt.datetime(2026, 3, 14, 13, 5),), (dt.datetime(2026, 3, 4),)],
        ),
        ("a,b\n1:05 PM,1\n", [(dt.time(13, 5), 1)]),
    ],
)
def test_values_stay_what_they_were(read, content, rows):
    assert read(content).fetchall() == rows


def test_given_type_takes_the_file_s_spelling(read):
    result = read("a;b\n1.234,56;31.01.2026\n", "types = {'a': 'DECIMAL(9,2)', 'B': 'TIMESTAMP'}")
    assert result.fetchall() == [(Decimal("1234.56"), dt.datetime(2026, 1, 31))]


@pytest.mark.parametrize(
    ("content", "option", "value"),
    [
        ("a,b\n03/04/2026,1\n05/06/2026,2\n", "dateformat = '%d/%m/%Y'", dt.date(2026, 4, 3)),
        ("a,b\n03/04/2026 10:30,1\n", "timestampformat = '%m/%d/%Y %H:%M'", dt.datetime(2026, 3, 4, 10, 30)),
        ("a;b\n1,234;1\n", "decimal_separator = ','", 1.234),
        ("a;b\n1,234;1\n", "thousands = ','", 1234),
    ],
)
def test_ambiguous_column_names_the_option_that_settles_it(read, content, option, value):
    with pytest.raises(pelton.DataError, match=f'data.csv", column "a".*ambiguous.*{re.escape(option)}'):
        read(content).fetchall()
    assert read(content, columns="b").fetchone() == (1,)
    assert read(content, option).fetchone() == (value, 1)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1", "n/a"], r"nullstr = \['', 'n/a'\] it would be BIGINT"),
        (["1.5", "#DIV/0!"], "it would be DOUBLE"),
        (["$5", "$6.50"], "units or signs"),
        (["1", "2", "about 3", "4"], "'about 3' among its numbers"),
        (["2026-02-28", "2026-02-30"], "don't exist"),
        (["46095", "46096"], "serial number"),
    ],
)
def test_column_that_may_mislead_is_warned_of_when_it_is_read(read, values, message):
    content = "due_date,b\n" + "".join(f"{value},0\n" for value in values)
    with pytest.warns(pelton.DataWarning, match=f'column "due_date".*{message}'):
        assert [str(value) for value, _ in read(content).fetchall()] == values
    assert read(content, columns="b").fetchone() == (0,)


@pytest.mark.parametrize(
    ("content", "options", "error", "message"),
    [
        ("a,b\n1,2\n3\n4,5\n", "", pelton.DataError, "line 3.*'3' has 1 field, where 2.*null_padding"),
        ('a,b\r\n"x\r\ny",2\r\n3,4,5\r\n4,5\r\n', "", pelton.DataError, "line 4.*has 3 fields"),
        ("a,b\nx,1,2\ny,3,4\n", "", pelton.DataError, "line 2.*has 3 fields"),
        ('a,b\n1,2\n3,"cut sh', "", pelton.DataError, "line 3: a quote is never closed"),
        ('a,b\n"x,1\ny,2\n"z",3\n', "", pelton.DataError, "line 2: a quote is never closed"),
        (
            "a\n1\nx\n",
            "types = ['INT']",
            pelton.DataError,
            "line 3, column \"a\": could not convert 'x' to INTEGER",
        ),
        ('a,b\n2,x\n"2,4",y\n', "types = ['DOUBLE']", pelton.DataError, "line 3.*could not convert '2,4'"),
        ("a\nПривет мир\n".encode("cp1251"), "", pelton.DataError, "line 2.*not valid UTF-8.*encoding"),
        ("a\nMüller\n".encode() + b"Jos\xe9\n", "", pelton.DataError, "line 3.*not valid UTF-8"),
        (CLEAN.encode("utf-16")[:-1], "", pelton.DataError, "line 6.*not valid utf-16"),
        (gzip.compress(CLEAN.encode())[:-20], "", pelton.DataError, "damaged or cut short"),
        ("\n" * 6000 + CLEAN, "", pelton.DataError, "empty lines.*skip"),
        (b"PK\x03\x04....", "", pelton.NotSupportedError, "Excel workbook"),
        (CLEAN, "delimeter = ';'", pelton.ProgrammingError, 'Did you mean "delimiter"'),
        (CLEAN, "delim = ''", pelton.ProgrammingError, "one ASCII character"),
        (CLEAN, "encoding = 'rot13'", pelton.ProgrammingError, "name of an encoding"),
        (CLEAN, "types = {'nmae': 'INT'}", pelton.ProgrammingError, 'Did you mean "name"'),
        (CLEAN, "types = {'id': 'INTT'}", pelton.ProgrammingError, "INTT"),
        (CLEAN, "rejects_limit = 1", pelton.NotSupportedError, "rejects_limit"),
    ],
)
def test_bad_input_is_named(read, content, options, error, message):
    with pytest.raises(error, match=message):
        read(content, options).fetchall()


def test_other_encodings_by_name(read):
    assert read("a;b\nПривет;1\n".encode("cp1251"), "encoding = 'windows-1251'").fetchall() == [("Привет", 1)]
    assert read("a,b\n表示,1\n".encode("shift_jis"), "encoding = 'shift_jis'").fetchall() == [("表示", 1)]


@pytest.mark.parametrize(
    ("usual", "late", "widened"),
    [
        ("7", "1.5", 1.5),
        ("7", "007", "007"),
        ("7", "1" * 25, int("1" * 25)),
        ("2026-01-31", "2026-01-31 10:00:00", dt.datetime(2026, 1, 31, 10)),
        ("31/01/2026", "31/01/26", "31/01/26"),
        ("10:00:00", "2026-01-31 10:00:00", "2026-01-31 10:00:00"),
    ],
)
def test_late_row_that_breaks_a_guess_fails_with_its_place_or_widens(db, file, usual, late, widened):
    content, line = with_late_row(usual, late.encode())
    path = file(content)
    with pytest.raises(
        pelton.DataError, match=f"""data.csv", line {line}, column "v": .*'{late}'.*sample_size"""
    ):
        db.sql("SELECT max(v) FROM read_csv(?)", [path]).fetchall()
    assert len(db.sql("FROM read_csv(?) LIMIT 3", [path]).fetchall()) == 3
    assert db.sql("SELECT v FROM read_csv(?, sample_size = -1) WHERE w = 'x'", [path]).fetchall() == [
        (widened,)
    ]


def test_late_offset_is_not_dropped(read):
    with pytest.raises(pelton.DataError, match=r"\+02:00"):
        read(with_late_row("2026-01-31 10:00:00", b"2026-01-31 10:00:00+02:00")[0]).fetchall()


def test_late_accent_in_windows_1252_needs_the_option(db, file):
    content, line = with_late_row("Jose", b"Jos\xe9")
    sql = f"SELECT DISTINCT v FROM read_csv('{file(content)}'{{}}) ORDER BY v"
    with pytest.raises(pelton.DataError, match=f"line {line}: .*not valid UTF-8.*encoding = 'cp1252'"):
        db.sql(sql.format("")).fetchall()
    assert db.sql(sql.format(", encoding = 'cp1252'")).fetchall() == [("Jose",), ("José",)]


@pytest.mark.parametrize("compress", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_rejected_rows_are_counted_warned_of_and_kept(db, file, compress):
    lines = [f"{n},row number {n}" for n in range(300_000)]
    bad = {5: "x,a", 100_000: "1", 200_000: "1,b,c", 299_990: '1,"open', 299_999: "1.5e,d"}
    path = file(compress("\n".join(["n,s", *(bad.get(at, line) for at, line in enumerate(lines))]).encode()))
    for asked in ("count(*)", "count(n)"):
        result = db.sql(
            f"SELECT {asked} FROM read_csv(?, types = {{'n': 'INT'}}, ignore_errors = true)", [path]
        )
        with pytest.warns(pelton.DataWarning, match='5 rows were rejected.*line 7, column "n"'):
            assert result.fetchall() == [(299_995,)]
    assert result.stats.rows_rejected == 5
    kept = "SELECT line, csv_line, error_type FROM reject_errors WHERE file_path = ?"
    kinds = ["CAST", "MISSING COLUMNS", "TOO MANY COLUMNS", "UNQUOTED VALUE", "CAST"]
    assert db.sql(kept, [path.as_posix()]).fetchall() == [
        (at + 2, bad[at], k) for at, k in zip(bad, kinds, strict=True)
    ]
    assert result.rejects["column_name"].to_pylist() == ["n", None, None, None, "n"]


def test_with_ignore_errors_a_late_word_is_rejected_rather_than_making_its_column_text(read):
    result = read("n\n" + "1\n" * 30_000 + "oops\n", "store_rejects = true", "sum(n)")
    with pytest.warns(pelton.DataWarning, match="1 row was rejected"):
        assert result.fetchall() == [(30_000,)]


@pytest.mark.parametrize("form", ["plain", "gzip", "zstd", "utf-16"])
def test_large_file_with_quoted_line_breaks(db, file, form):
    notes = ["plain", 'say "hi"\n7,looks like a row\n', "", "é, ü", "\r\n"]
    out = io.StringIO()
    csv.writer(out).writerows([("n", "note"), *((n, notes[n % 5] * (n % 7)) for n in range(300_000))])
    content = out.getvalue().encode("utf-16" if form == "utf-16" else "utf-8")
    result = db.sql(
        "FROM read_csv(?)", [file(pa.compress(content, form) if form in ("gzip", "zstd") else content)]
    )
    rows = result.to_arrow_table().to_pydict()
    assert rows == {
        "n": list(range(300_000)),
        "note": [notes[n % 5] * (n % 7) or None for n in range(300_000)],
    }
    assert result.stats.workers_used > 1 or db._session.settings.workers == 1 or form == "zstd"


def test_large_file_is_read_in_little_memory(file):
    path = file(b"n,s\n" + b"1,some text that is not so short\n" * 2_000_000)
    with pelton.connect(workers=2, memory_limit="48MB") as db:
        assert db.sql("SELECT sum(n), max(s) FROM read_csv(?)", [path]).fetchone()[0] == 2_000_000


def test_quoted_value_longer_than_the_limit_is_refused_rather_than_cut(read):
    content = "n,s\n" + "1,a\n" * 20 + '2,"' + "3,looks like a row\n" * 400_000 + '"\n4,b\n'
    with pytest.raises(pelton.DataError, match=r"Line 22 .*max_line_size"):
        read(content).fetchall()
    assert read(content, "max_line_size = 10000000", "sum(n)").fetchall() == [(26,)]


@settings(max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.tuples(*[st.text('ab,"\n\r é', max_size=12)] * 3), min_size=1, max_size=60),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([94, 2_000_000]),
)
def test_any_table_comes_back_however_it_is_split(small_chunks, read, rows, quoting, longest):
    out = io.StringIO()
    csv.writer(out, quoting=quoting).writerows([("a", "b", "c"), *rows])
    options = "all_varchar = true, header = true, delim = ',', skip = 0, skip_empty_rows = false"
    options += f", max_line_size = {longest}"
    assert read(out.getvalue(), options).fetchall() == [tuple(cell or None for cell in row) for row in rows]


def test_damaged_files_give_rows_or_a_clear_error(read):
    assert_damage_gives_rows_or_a_clear_error(read, WAYS.values(), 12, "data.csv")
