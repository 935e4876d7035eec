"""JSON Lines and JSON arrays."""

import datetime as dt
import gzip
import json

import pytest
from oracle import assert_same_answer
from text_samples import assert_damage_gives_rows_or_a_clear_error

import pelton

pytestmark = pytest.mark.filterwarnings("error::pelton.DataWarning")

RECORDS = [
    {
        "id": 1,
        "né": 'Zoë "Z" \\ 👩‍🔬',
        "km": 1.5,
        "day": "2026-03-14",
        "tags": ["a]"],
        "at": {"x": 1, "y": "}"},
    },
    {"id": 2, "né": "two\nlines", "km": 2, "day": None, "tags": [], "at": {"x": 2}},
    {"km": -1e-3, "id": 3, "at": None},
]
ROWS = [
    (1, RECORDS[0]["né"], 1.5, dt.date(2026, 3, 14), ["a]"], {"x": 1, "y": "}"}),
    (2, "two\nlines", 2.0, None, [], {"x": 2, "y": None}),
    (3, None, -0.001, None, None, None),
]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
ESCAPED = "\n".join(map(json.dumps, RECORDS))
WAYS = {
    "lines": LINES,
    "escapes": ESCAPED,
    "CRLF and blank lines": "\r\n" + LINES.replace("\n", "\r\n \r\n"),
    "CR": LINES.replace("\n", "\r"),
    "BOM": LINES.encode("utf-8-sig"),
    "UTF-16": LINES.encode("utf-16"),
    "gzip": gzip.compress(LINES.encode()),
    "array": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent=2) + "\n",
    "array of lines": "[\n" + LINES.replace("\n", ",\n") + "]",
    "indented values": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "values on one line": LINES.replace("\n", ""),
    "last commas": LINES.replace("}\n", ",}\n"),
    "dates day first": LINES.replace("2026-03-14", "14/03/2026"),
}


@pytest.fixture
def read(plain_db, file):
    return lambda content, options="", columns="*": plain_db.sql(
        f"SELECT {columns} FROM read_json(?{', ' * bool(options)}{options})", [file(content, "data.json")]
    )


@pytest.mark.parametrize("way", WAYS)
def test_file_as_people_save_it_gives_the_clean_result(read, small_chunks, way):
    result = read(WAYS[way])
    assert (result.columns, result.fetchall()) == (list(RECORDS[0]), ROWS)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (LINES, ""),
        ('{"a": 1, "b": [], "c": {}, "d": true}\n{"a": "x", "A": 2, "d": false}', ""),
        ('{"a": "2024-01-01T10:00:00Z", "b": "10:00:00", "c": "2024-01-01 10:00:00", "d": "1"}', ""),
        ('{"a": "5b2c1d3e-0000-4000-8000-000000000000", "b": 18446744073709551615, "c": NaN}', ""),
        ('{"a": [{"b": [1, null]}, {"c": "2024-01-01"}], "d": [[1.5], [2]], "e": [1, "x"]}', ""),
        ('{"a": 1}\nnull\n', ""),
        ("[1, 2]", ""),
        ('"a"\n"b"', ""),
        ("[1]\n[2, 3]", ""),
        ("[]", ""),
        ("", ""),
        (
            LINES,
            "columns = {'id': 'VARCHAR', 'at': 'STRUCT(y VARCHAR)', 'none': 'INT', 'km': 'DECIMAL(9,3)'}",
        ),
        ('{"a": 1, "b": "x"}', "records = false"),
        ('{"a": {"b": {"c": 1}}}', "maximum_depth = 2"),
        ("[1, 2]", "format = 'newline_delimited'"),
        ('{"a": "03/04/2026"}', "dateformat = '%m/%d/%Y'"),
    ],
)
def test_as_duckdb_reads_it(db, file, content, options):
    sql = f"FROM read_json('{file(content, 'data.json')}'{', ' * bool(options)}{options})"
    assert_same_answer(db, sql, ordered=True, names=True)


def test_ambiguous_dates_stay_text_with_a_warning(read):
    with pytest.warns(pelton.DataWarning, match="ambiguous.*dateformat"):
        assert read('{"a": "03/04/2026"}').fetchall() == [("03/04/2026",)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1}\n{"a": 2\n{"a": 3}', "line 2.*malformed"),
        ('{"a": 1}\n{"a": "\\x"}', "line 2.*malformed"),
        ('{"a": 1}\n{"a": 1 "b": 2}', "line 2.*malformed"),
        ('{"a": 1}\n{"a": 1}}', "line 2.*malformed"),
        ('[\n{"a": 1},\n{"a": 2}\n', "cut short"),
        ('[\n{"a": 1},\n{"a": [}\n]', "line 3.*malformed"),
        ('{"a": 1, "a": 2}', "line 1.*'a' is there twice"),
    ],
)
def test_bad_input_is_named(read, content, message):
    with pytest.raises(pelton.DataError, match=f"data.json.*{message}"):
        read(content).fetchall()


USUAL = {"n": 1, "at": {"x": 1}, "pad": "some more text"}


@pytest.mark.parametrize(
    ("late", "message"),
    [
        ({"n": 1.5}, "column \"n\": could not convert '1.5'"),
        ({"at": {"x": 1.5}}, 'column "at"'),
        ({"at": {"x": 1, "y": 2}}, 'column "at"'),
        ({"new": 1}, "the key 'new'"),
    ],
)
@pytest.mark.in_turn
def test_late_row_that_breaks_a_guess_is_never_rounded_or_dropped(db, file, late, message):
    lines = [json.dumps(USUAL)] * 120_000
    lines[64_765] = json.dumps(late)
    path = file("\n".join(lines), "data.jsonl")
    with pytest.raises(pelton.DataError, match=f"line 64766[,:] {message}.*sample_size"):
        db.sql("FROM ?", [path]).to_arrow_table()
    rows = (
        db.sql("FROM read_json(?, sample_size = -1) LIMIT 1 OFFSET 64765", [path])
        .to_arrow_table()
        .to_pylist()
    )
    assert {key: value for key, value in rows[0].items() if value is not None} == late
    result = db.sql("SELECT count(*) FROM read_json(?, ignore_errors = true)", [path])
    with pytest.warns(pelton.DataWarning, match="1 row was rejected.*line 64766"):
        assert result.fetchall() == [(119_999,)]


def test_large_array(db, file):
    path = file(json.dumps([{"n": n, "s": '}],"' * (n % 9)} for n in range(250_000)]), "data.json")
    assert_same_answer(db, f"FROM '{path}'", ordered=True)


def test_files_have_the_keys_of_all(plain_db, file, tmp_path):
    file('{"a": 1}', "1.json"), file("", "2.json"), file('[{"a": 1.5, "b": "x"}]', "3.json")
    assert plain_db.sql("FROM ?", [tmp_path]).fetchall() == [(1.0, None), (1.5, "x")]


def test_damaged_files_give_rows_or_a_clear_error(read):
    assert_damage_gives_rows_or_a_clear_error(read, WAYS.values(), 25, "data.json")


@pytest.mark.parametrize(
    ("values", "type", "distinct"),
    [
        (["9007199254740993", "9007199254740992", "0.5"], "DECIMAL(38,9)", 3),
        (["1700000000.000000111", "1700000000.000000222"], "DECIMAL(38,9)", 2),
        (["1700000000.25", "1e-20"], "DOUBLE", 2),
        (["1" * 35, "1" * 34 + "2", "0.5"], "JSON", 3),
        (['"2025-02-03T04:05:06.000000111Z"', '"2025-02-03T04:05:06.000000222Z"'], "TIMESTAMPTZ_NS", 2),
    ],
)
def test_long_numbers_and_nanoseconds_keep_their_digits(read, values, type, distinct):
    content = "".join(f'{{"a": {value}, "b": [{value}]}}\n' for value in values)
    asked = "min(typeof(a)), count(DISTINCT a), count(DISTINCT b)"
    assert read(content, columns=asked).fetchall() == [(type, distinct, distinct)]


def test_dates_that_lack_their_century_stay_text(read):
    assert read('{"a": "14/03/65"}').fetchall() == [("14/03/65",)]


def test_other_encoding_needs_the_option(read):
    content = '{"a": 1}\n{"né": "Zoë"}'.encode("cp1252")
    with pytest.raises(pelton.DataError, match=r"line 2 is not valid UTF-8.*encoding = 'cp1252'"):
        read(content, columns="né")
    assert read(content, "encoding = 'cp1252'").fetchall() == [(1, None), (None, "Zoë")]
