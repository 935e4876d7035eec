"""A guess about a CSV file never drops or changes data: a line stays a row, or the error names an option."""

import datetime as dt
import gzip
import re
from decimal import Decimal

import pytest
from text_samples import with_late_row

import pelton
from pelton.io.text import samples

pytestmark = pytest.mark.filterwarnings("ignore::pelton.DataWarning")

TABLE, ROWS = "name,city,n\nAda,Oslo,1\nBo Li,Lund,2\n", [("Ada", "Oslo", 1), ("Bo Li", "Lund", 2)]
WORDS = "name,city\nAda,Oslo\nBo,Lund\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("content", "count"),
    [
        # Sparse rows are no title.
        ("who,,,\nAda,x,,\nBo,y,,\nCy,z,none,red\nDi,w,4,blue\n", 4),
        ("who,,\n" + "Ada,,\n" * 35 + "Bo,x,y\nCy,z,w\n", 37),
        ("who,,,\nAda,x,,\nBo,y,,\nCy,z,open,red\nDi,w,4,blue\n", 4),
        (",a,b\nr1,open,open\nr2,1,2\nr3,3,4\n", 3),
        ("id,Which?,,Age,\n,apple,pear,Years,Count\n1,apple,,30,2\n2,,pear,41,3\n", 3),
        ("Ada,,\nBo,1,2\nCy,3,4\n", 3),
        # Only known units are units.
        ("profit,change\n(120),(5.5)\n300,2.5\n", 2),
        ("a,b\n[deleted],(n/a)\n1,2\n3,4\n", 3),
        ("size,n\nm,\nxl,2\ns,3\n", 3),
        ("speed,heat\nkm/h,[°C]\n1,2\n3,4\n", 2),
        # Totals must add up.
        ("company,revenue,ticker\nAlder,380,ALD\nBirch,240,BIR\nTotal,260,\n", 3),
        ("id,n\n1,5\n2,6\nTotal,12\n", 3),
        ("what,n\na,0\nb,0\nTotal,0\n", 3),
        ("what,n\nfixed,1\nvaried,2\nTotal,3\n", 2),
        ("n,what\n0.1,a\n0.2,b\n,\n0.3,Grand total:\n,\n", 2),
        ("what,n\na,1\nb,2\nTotal,3\n,\n# Made by the till\n", 2),
        ("what;n\na;1.000,25\nb;(0,5)\nSumme;999,75\n", 2),
        ("what,n,mean\na,10,1.5\nb,20,2.5\nc,30,2\nTOTAL,60,2.1\n", 3),
        # Bare delimiters are NULLs, but at the end and in a spreadsheet's file.
        ("a,b\n1,2\n,\n3,4\n", 3),
        ("a;b\n;\n1;2\n;\n;\n\n", 2),
        (",\n1,2\n3,4\n", 3),
        ('a,b\n1,2\n"",\n', 2),
        ("a,b\n1,x\n, \n", 2),
        ("\ufeffa,b\n1,2\n,\n3,4\n", 2),
        ("Sales report\na,b\n1,2\n,\n3,4\n", 2),
        ("# From the shop\na,b\n1,2\n,\n3,4\n", 3),
        ("a,b\n1,2\n" + ",\n" * 20_000, 1),
        # These first lines are rows.
        ("3,?,88.6\n1,164,94.5\n2,?,99.8\n", 3),
        ("Ada,?\nBo,5\nCy,?\n", 3),
        ("x,1,open\ny,2,5\nz,3,open\nw,4,6\n", 4),
        ("red,y,?\nblue,?,n\nred,y,?\n", 2),
        ("red,y,?\nblue,?,?\nred,y,n\n", 3),
        ("a,1,\nb,2,\n", 2),
        ("1,2,\n3,4\n5,6\n", 3),
        ("bolt,1999,2005\nnut,1200,850\n", 2),
        ("7,2020,2021\n8,5,6\n", 2),
        ("ada@example.org,Ada\nbo@example.org,Bo\n", 2),
        ("SKU001,bolt\nSKU002,nut\n", 2),
        # And these are headers.
        ("land,2019,2020,2021\nSE,1,2,3\n", 1),
        ("id,2021\n1,5\n2,6\n", 2),
        (",0,1\n0,5,6\n1,7,8\n", 2),
        ('"","16.5","17"\n"71",0,2\n"70",1,3\n', 2),
        ('"","Content"\n"V1","Do you?"\n"V2","Would you?"\n', 2),
        ("```csv\nn\n1\n2\n```\n", 2),
        ("a,b\n1,2\na,b\n3,4\n", 3),
        ("# of items,name\n1,a\n2,b\n", 2),
        ("# Made by NumPy\n# x,y\n1,2\n3,4\n", 2),
    ],
)
def test_how_many_rows_there_are(read, content, count, line_end):
    assert len(read(content.replace("\n", line_end)).fetchall()) == count


@pytest.mark.parametrize(
    "title",
    [
        "Sales\n",
        "Sales, by region\n",
        "Sales report\nQ1 2026\n\n",
        "Sales report,,\n",
        "Sales,,\n,,\n",
        ",Sales report,\n,,\n",
        "Sales report,,\nAll shops of the north,,\nIn thousands of crowns,,\n,,\n",
        "Account:,DE12,\nFrom:,2026-01-01,\n,,\n",
        "# Exported,,\n",
        "# a note\n" * 3000,
        ",,\n,,\n",
    ],
)
def test_title_is_left_out(read, title):
    assert read(title + TABLE).fetchall() == ROWS


@pytest.mark.parametrize("title", ["Our people\n", "People\n\n", "Our people,\n,\n", "# People\n"])
def test_title_above_nothing_but_words(read, title):
    assert read(title + WORDS).fetchall() == [("Ada", "Oslo"), ("Bo", "Lund")]


@pytest.mark.parametrize(
    ("content", "counts"),
    [
        ("who,,\nAda,x,open\nBo,y,2\nCy,z,3\n", {"skip = 1": 2, "skip = 0, header = true": 3}),
        ("a,b\nx,1\ny,2\n\nid,name,n\n1,a,2\n", {"skip = 4": 1}),
        ("People,\nname,city\nAda,Oslo\n", {"skip = 1": 1, "skip = 0": 2}),
        ("Sales report,\n,\nAda,1\nBo,2\n", {"skip = 2": 2, "header = false": 4}),
        ("Tag list\na;b\nc;d\n", {"skip = 1": 1, "skip = 0": 2}),
        ("name,city\nAda,Oslo\nCy,Graz,open\nDi,Bern,8\nEd,Pau,9\n", {"null_padding = true": 4}),
        ("state,2021\nA,-2.5\nB,8.5\n", {"header = true": 2, "header = false": 3}),
        ("Ada,1990,2005\nBo,15,20\n", {"header = true": 1, "header = false": 2}),
        ("3,open,88.6\n1,164,94.5\n", {"header = true": 1, "header = false": 2}),
        ("red\nblue\nred\n", {"header = true": 2, "header = false": 3}),
        ("1,5;2\n3,5;4\n", {"delim = ','": 2, "delim = ';'": 2}),
        ("a,n\nx,5\nTotal,5\n", {"skip_totals = true": 1, "skip_totals = false": 2}),
        ("a,n,rank\nx,5,1\ny,7,2\nTotal,9,3\n", {"skip_totals = true": 2, "skip_totals = false": 3}),
        ("t,v\n1,2\n# restart, cold\n3,4\n", {"comment = '#'": 2, "comment = ''": 3}),
        ("id,a,b\n#1,2,3\n#2\n#3,4,5\n", {"comment = '#'": 0}),
        ('a\tb\n1\t"\n2\t"\n3\tx\n', {"quote = ''": 3, "quote = '\"'": 2}),
    ],
)
def test_two_readings_name_the_option_that_settles_them(read, content, counts):
    with pytest.raises(pelton.DataError, match=rf'data\.csv".*{next(iter(counts)).split()[0]}'):
        read(content).fetchall()
    assert {options: len(read(content, options).fetchall()) for options in counts} == counts


@pytest.mark.parametrize(("options", "count"), [("header = false", 9), ("all_varchar = true", 8)])
def test_options_that_keep_every_row(read, options, count):
    content = "\ufeffSales report,\n,\nwhat,n\n,kg\na,1\n,\nb,2\nTotal,3\n,\n"
    assert read(content).fetchall() == [("a", 1), ("b", 2)]
    assert len(read(content, options).fetchall()) == count


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        ("1,A,x|y\n2,B,z|w\n", "", [(1, "A", "x|y"), (2, "B", "z|w")]),
        ("1,A,3;4;5;6\n2,B,7;8;9;1\n", "", [(1, "A", "3;4;5;6"), (2, "B", "7;8;9;1")]),
        ("id,a;b\n1,x;y\n", "", [(1, "x;y")]),
        ("id,n,tags\n1,2,a|b\n3,c|d\n", "null_padding = true", [(1, "2", "a|b"), (3, "c|d", None)]),
        ("Ada;1,5\nBo;2,5\n", "", [("Ada", 1.5), ("Bo", 2.5)]),
        ("1|Smith, John\n2|Doe, Jane\n", "", [(1, "Smith, John"), (2, "Doe, Jane")]),
        ("tags\nred\nblue;green\nred;pink\n", "", [("red",), ("blue;green",), ("red;pink",)]),
        ("tags\na|b\nc|d\n", "", [("a|b",), ("c|d",)]),
        # Quotes that are part of a value stay.
        ("a,n\n'x',1\n'y',2\n", "", [("'x'", 1), ("'y'", 2)]),
        ('a,n\n"x" and "y",1\n', "", [('"x" and "y"', 1)]),
        ('a,n\n"x "y" z",1\n', "strict_mode = false", [('x "y" z', 1)]),
        ('a,n\n"C:\\",1\n"a\\""b",2\n', "", [("C:\\", 1), ('a\\"b', 2)]),
        ("a,b\n1,2\n3,4,5\n6,7\n", "strict_mode = false", [(1, 2), (3, 4), (6, 7)]),
        # Comments.
        ("t,v\n1,2\n# restart\n#again\n## a, b, c\n3,4\n# end\n", "", [(1, 2), (3, 4)]),
        ("id,v\n#1,2\n#2,4\n", "", [("#1", 2), ("#2", 4)]),
        ('%a,"b\nt,v%x\r\n1,"%"% y,"\n  % z\n%\n3,b%', "comment = '%'", [(1, "%"), (3, "b")]),
        ("# a\nn\n1\n# b\n\n2 # c\n", "comment = '#'", [(1,), (None,), (2,)]),
        # Columns with no name.
        ("a,b,,\n1,2\n3,4,,\n", "", [(1, 2), (3, 4)]),
        ("a,,\n" + "1,,\n" * 300 + "2,x,\n", "", [(1, None)] * 300 + [(2, "x")]),
    ],
)
def test_how_lines_are_cut(read, content, options, rows):
    assert read(content, options).fetchall() == rows


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ('a,b\n2,1.250\n"2,4",2.375\n', [("2", 1.25), ("2,4", 2.375)]),
        ("a\tb\n1.250\t1,2\n0.5\t3,4\n", [(1.25, "1,2"), (0.5, "3,4")]),
        ("a\tb\n1.250\t1,05\n", [(1250, 1.05)]),
        ("a;b\n1.250;12,50\n2.375;3,99\n", [(1250, 12.5), (2375, 3.99)]),
        ('a\n"1.234,5"\n"2,5"\n', [(1234.5,), (2.5,)]),
        ('a\n"100,200,300"\n"250,750"\n', [("100,200,300",), ("250,750",)]),
        ('a\n"100,000"\n"250,750"\n', [(100_000,), (250_750,)]),
        ("a\n1985\n1990-\n", [("1985",), ("1990-",)]),
        ("a\n19.5\n1990-\n", [(19.5,), (-1990,)]),
        ("a,b\nNO,F\nNO,F\n", [("NO", "F")] * 2),
        ("a,b\nNO,t\nyes,no\n", [(False, "t"), (True, "no")]),
        ("a\n14/03/99\n14/03/26\n", [(dt.date(1999, 3, 14),), (dt.date(2026, 3, 14),)]),
        ("a\n14/03/99\n14/03/65\n", [("14/03/99",), ("14/03/65",)]),
        ("a,b\nNan,Infinity\n", [("Nan", "Infinity")]),
        ("a\n89470000000000000011\n8.947E+19\n", [("89470000000000000011",), ("8.947E+19",)]),
        ("a\n9007199254740993\n1e3\n", [("9007199254740993",), ("1e3",)]),
        ("a\n9007199254740993\n0.5\n", [(9007199254740993,), (Decimal("0.5"),)]),
        ("a\n999999999999998592\n1e-3\n", [(999999999999998592.0,), (0.001,)]),
        ("a\n1700000000.123456789\n", [(Decimal("1700000000.123456789"),)]),
        ("a\n2025-02-03 04:05:06.123456000\n", [(dt.datetime(2025, 2, 3, 4, 5, 6, 123456),)]),
        ("a\n2025-02-03 04:05:06.1234567891\n", [("2025-02-03 04:05:06.1234567891",)]),
        ("a\n1500-02-03 04:05:06.000000001\n", [("1500-02-03 04:05:06.000000001",)]),
    ],
)
def test_values_keep_their_meaning(read, content, rows):
    assert read(content).fetchall() == rows


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("a\tb\n1.250\t1,2\n", {"decimal_separator = ','": 1250, "thousands = ','": 1.25}),
        ("a;b\n1.250;x\n", {"decimal_separator = ','": 1250, "decimal_separator = '.'": 1.25}),
        ("a\tb\n1,2\tx\n", {"decimal_separator = ','": 1.2, "decimal_separator = '.'": "1,2"}),
        ('a,b\n"12,50",x\n', {"decimal_separator = ','": 12.5, "decimal_separator = '.'": "12,50"}),
        ("a,b\n65-,x\n20,y\n", {"types = {'a': 'BIGINT'}": -65, "types = {'a': 'VARCHAR'}": "65-"}),
    ],
)
def test_ambiguous_numbers_name_their_option(read, content, values):
    with pytest.raises(pelton.DataError, match=f'column "a".*ambiguous.*{next(iter(values)).split()[0]}'):
        read(content, columns="a").fetchall()
    assert {options: read(content, options, "a").fetchone()[0] for options in values} == values


@pytest.mark.parametrize(
    ("form", "type"),
    [
        ("2025-02-03 04:05:06.000000{}", "TIMESTAMP_NS"),
        ("2025-02-03T04:05:06.000000{}+02:00", "TIMESTAMPTZ_NS"),
        ("04:05:06.000000{}", "TIME_NS"),
    ],
)
def test_nanoseconds_are_kept_or_refused_when_late(read, form, type):
    content = f"t\n{form.format(111)}\n{form.format(222)}\n"
    assert read(content, columns="count(DISTINCT t), min(typeof(t))").fetchall() == [(2, type)]
    with pytest.raises(pelton.DataError, match=r"could not convert.*sample_size"):
        read(with_late_row(form.format(""), form.format(111).encode())[0], columns="max(v)").fetchall()


@pytest.mark.parametrize(
    ("usual", "late", "message"),
    [
        ('"Al"', b'"Al \\"Ace\\" Field"', re.escape("escape = '\\'")),
        ('"Al"', b'"5\\""', re.escape("escape = '\\'")),
        ("0.5", b"9007199254740993", "could not convert"),
    ],
)
def test_what_first_shows_beyond_the_sample_is_named(read, usual, late, message):
    content, line = with_late_row(usual, late)
    with pytest.raises(pelton.DataError, match=f"(?i)line {line}.*({message}|max_line_size)"):
        read(content, columns="max(v)").fetchall()


def test_what_first_shows_late_in_a_large_file(read):
    content, line = with_late_row("7", b"LATE")
    note = content.replace(b"0,LATE,x", b"# restart")
    assert read(note, columns="count(*)").fetchall() == [(399_999,)]
    unnamed = content.replace(b"n,v,w", b"n,v,w,", 1).replace(b"LATE,x", b"7,x,note")
    with pytest.raises(pelton.DataError, match=f"line {line}: .*column with no name.*sample_size"):
        read(unnamed).fetchall()
    assert read(unnamed, "sample_size = -1", "max(#4)").fetchall() == [("note",)]
    for quotes in (b'"7\tx', b'7\t"\n1\t7\t"'):
        tabbed = content.replace(b",", b"\t").replace(b"LATE\tx", quotes)
        with pytest.raises(pelton.DataError, match=f"(?i)line {line}.*quote"):
            read(tabbed, columns="count(*)").fetchall()


@pytest.mark.parametrize(
    ("usual", "late", "value"),
    [
        ('1,"a long enough name"\n', '2,"Al \\"Ace\\""\n', 'Al "Ace"'),
        ("1\ta long enough name\n", '2\t"Al\n', '"Al'),
    ],
)
def test_quoting_is_told_from_the_whole_sample(read, usual, late, value):
    content = f"n{usual[1]}name\n{usual * 5000}{late}{usual}"
    assert read(content, columns="count(*), arg_max(name, n)").fetchall() == [(5002, value)]


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda content: content.decode().encode("utf-32-le")])
@pytest.mark.parametrize(
    ("ending", "more"),
    [("", 0), (",\n" * 400, 0), ("Total,500500\n,\n", 0), ("Total,7\n", 1), (",\n" * 400 + "x,0\n", 401)],
)
def test_end_of_a_file_beyond_its_sample(db, file, small_chunks, monkeypatch, pack, ending, more):
    monkeypatch.setattr(samples, "_ALL_FILES_BYTES", 1)
    path = file(pack(("what,n\n" + "".join(f"a row,{n}\n" for n in range(1, 1001)) + ending).encode()))
    encoding = "utf-8" if pack in (bytes, gzip.compress) else "utf-32-le"
    sql = "SELECT count(*) FROM read_csv(?, encoding = ?)"
    assert db.sql(sql, [path, encoding]).fetchall() == [(1000 + more,)]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a,b\n1,Łódź\n".encode("cp1250"), "", "line 2.*not valid UTF-8.*encoding = 'cp1252'"),
        ("Größe,b\n1,2\n".encode("cp1252"), "", "line 1.*not valid UTF-8.*encoding = 'cp1252'"),
        ("März\n\na,b\n1,2\n".encode("cp1252"), "ignore_errors = true", "line 1.*not valid UTF-8"),
        (b"a,b\n1,2\n3,\x81\n", "encoding = 'cp1252'", "line 3.*not valid cp1252"),
        ("a,b\n1,2\n".encode("utf-16-le"), "", "line 1.*encoding = 'utf-16-le'"),
        ("a,b\n1,2\n".encode("utf-16-be"), "encoding = 'utf-16'", "line 1.*utf-16-be"),
        ("a\nx\ry\n", "new_line = '\\n'", "line 2.*another line end"),
    ],
)
def test_bytes_that_break_the_encoding_or_an_option(read, content, options, message):
    with pytest.raises(pelton.DataError, match=message):
        read(content, options).fetchall()


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        (
            "SELECT code::VARCHAR, CAST(day AS TEXT), TRY_CAST(ok AS STRING) FROM t LIMIT 1",
            [("1.10", "14.03.2026", "NO")],
        ),
        ("SELECT code, code::VARCHAR FROM t WHERE code > 1 ORDER BY day", [(1.1, "1.10"), (1.1, "1.1")]),
        ("SELECT count(DISTINCT code::VARCHAR), count(DISTINCT code) FROM t", [(2, 1)]),
        ("SELECT ok FROM (SELECT code AS c, ok FROM t) WHERE c::VARCHAR = '1.10'", [(False,)]),
        ("WITH c AS (FROM t) SELECT b.code::VARCHAR FROM c a JOIN c b ON a.day > b.day", [("1.10",)]),
        ("SELECT (SELECT t.code::VARCHAR) FROM t ORDER BY day", [("1.10",), ("1.1",)]),
        (
            "SELECT min(x::TEXT), max(x::TEXT) FROM (SELECT code x FROM t UNION ALL SELECT 0.50::DOUBLE)",
            [("0.5", "1.10")],
        ),
        ("CREATE TABLE u (s TEXT); INSERT INTO u SELECT code FROM t; FROM u", [("1.10",), ("1.1",)]),
        # These are no longer the file's values.
        ("SELECT max(code)::VARCHAR, max((code + 0)::VARCHAR) FROM t", [("1.1", "1.1")]),
        ("SELECT DISTINCT code || '' FROM t", [("1.1",)]),
        ("PIVOT (SELECT code FROM t) ON code IN (1.1) USING count(*)", [(2,)]),
    ],
)
@pytest.mark.parametrize("options", ["", ", ignore_errors = true"])
@pytest.mark.in_turn
def test_cast_to_text_gives_the_file_s_text(db, file, sql, rows, options):
    path = file("code,day,ok\n1.10,14.03.2026,NO\n1.1,15.03.2026,yes\n")
    db.sql(f"CREATE VIEW t AS FROM read_csv('{path}'{options})")
    assert db.sql(sql).fetchall() == rows


def test_cast_to_text_needs_no_option_and_changes_no_output(plain_db, file, tmp_path):
    path = file("day;n\n03/04/2026;1,50\n")
    assert plain_db.sql("SELECT day::VARCHAR FROM ?", [path]).fetchall() == [("03/04/2026",)]
    plain_db.sql("SELECT n FROM ?", [path]).write_csv(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "n\n1.5\n"
    part = plain_db.sql("SELECT n::VARCHAR, count(*) FROM ? GROUP BY ALL", [path]).partial()
    assert plain_db.finalize([part]).fetchall() == [("1,50", 1)]


@pytest.mark.parametrize(
    "options", [{}, {"compression": "gzip"}, {"delim": ";", "new_line": "\r\n"}, {"header": False}]
)
@pytest.mark.parametrize("values", [3, 0])
def test_own_rows_of_nulls_read_back(plain_db, tmp_path, options, values):
    path = tmp_path / "t.csv"
    rows = f"SELECT if(n < {values}, 'x', NULL) AS s, if(n < {values}, n, NULL) AS n FROM range(300000) t(n)"
    plain_db.sql(rows).write_csv(path, **options)
    given = ", header = false" * (not values and "header" in options)
    found = plain_db.sql(f"SELECT count(*), count(#2) FROM read_csv(?{given})", [path]).fetchall()
    assert found == [(300_000, values)]
