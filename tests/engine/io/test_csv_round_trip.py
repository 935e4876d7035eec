"""Random tables, written by three writers, come back whole or with an error that names an option."""

import csv
import datetime as dt
import random
import re
import warnings

import pandas
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import pelton

NAMES = ["id", "name", "first name", "amount", "total", "note", "day", "f", "no", "# of items", "Size (kg)"]
WORDS = [
    *(
        "Total",
        "total",
        "Sum",
        "none",
        "N/A",
        "?",
        "-",
        "NO",
        "F",
        "kg",
        "%",
        "(none)",
        "nan",
        "unknown",
        "name",
    ),
    *("Ada", "Ada Lovelace", "Sales report", "Smith, John", "a,b", "x;y", "Drama|War", "a\tb", "two\nlines"),
    *(
        "# note",
        "#1",
        "sep=;",
        "```",
        'say "hi"',
        '"',
        "'quoted'",
        "it's",
        "C:\\",
        'a\\"b',
        " padded ",
        " ",
        "é€",
    ),
    *("1990-", "007", "+47 123", "1.2.3", "Note:"),
]
OPTION = re.compile(r"\b(skip|header|delim|quote|escape|comment|decimal_separator|skip_totals|types)\b")


def column_of(chance, rows, list_marks):
    def numbers():
        mark = chance.choice(list_marks)
        return lambda: mark.join(str(chance.randrange(30)) for _ in range(chance.randint(2, 3)))

    words = chance.sample(WORDS, chance.randint(1, 5))
    draw = chance.choice(
        [
            lambda: chance.randrange(-5, 50),
            lambda: chance.randrange(1990, 2030),
            lambda: chance.randrange(2**62),
            lambda: round(chance.uniform(-9, 9000), chance.randint(1, 3)),
            lambda: dt.date(2026, 1, 1) + dt.timedelta(chance.randrange(365)),
            lambda: chance.random() < 0.5,
            numbers(),
            lambda: chance.choice(words),
            lambda: chance.choice(words),
            lambda: chance.choice(WORDS),
        ]
    )
    share, sparse_rows = chance.choice([0, 0, 0.2, 0.7]), chance.choice([0, 0, chance.randrange(rows + 1)])
    return [None if at < sparse_rows or chance.random() < share else draw() for at in range(rows)]


def by_csv(db, table, path, delimiter, line_end):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator=line_end)
        writer.writerows([list(table), *zip(*table.values(), strict=True)])


def by_pandas(db, table, path, delimiter, line_end):
    frame = pandas.DataFrame(table, dtype=object)
    frame.to_csv(path, sep=delimiter, lineterminator=line_end, index=False)


def by_pelton(db, table, path, delimiter, line_end):
    db.register("t", pa.table(table))
    db.sql("FROM t").write_csv(path, mode="overwrite", delim=delimiter, new_line=line_end)


def outcome(db, folder, seed, writer):
    chance = random.Random(seed)
    delimiter, count = chance.choice(",,,;\t|"), chance.choice([1, 2, 3, 5, 8, 40])
    width = chance.randint(1, 5)
    # A lone `# of items` is a comment, and `1,5` a number if nothing or a semicolon parts the fields.
    names = chance.sample([name for name in NAMES if width > 1 or name[0] != "#"], width)
    list_marks = ",;|" if delimiter == "," or (width > 1 and delimiter != ";") else ";|"
    table = {name: column_of(chance, count, list_marks) for name in names}
    path = folder / f"{writer.__name__}-{seed}.csv"
    writer(db, table, path, delimiter, chance.choice(["\n", "\r\n"]))
    rows = list(zip(*table.values(), strict=True))
    while writer is not by_pelton and len(table) > 1 and rows and set(rows[-1]) == {None}:
        rows.pop()
    with warnings.catch_warnings(action="ignore", category=pelton.DataWarning):
        try:
            result = db.sql("FROM ?", [path])
            found = result.columns, result.fetchall()
        except pelton.DataError as error:
            assert OPTION.search(str(error))
            return "error"
    assert found == (list(table), rows), path.read_bytes()
    return "rows"


@pytest.mark.parametrize("writer", [by_csv, by_pandas, by_pelton])
@settings(max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(seed=st.integers(0, 2**32))
def test_table_comes_back_or_an_option_is_named(plain_db, tmp_path, writer, seed):
    assert outcome(plain_db, tmp_path, seed, writer) in ("rows", "error")


@pytest.mark.parametrize("count", [400, pytest.param(20_000, marks=pytest.mark.slow)])
def test_any_jumble_of_marks_gives_rows_or_a_clear_error(plain_db, tmp_path, count):
    chance, path, outcomes = random.Random(1), tmp_path / "jumble.csv", set()
    marks = [*",,,;|\t\n\n\n\r\"'\\# a1", "Total", "2020", "```", "1,5", "\ufeff", "\x1a"]
    options = ["header = false", "header = true", "null_padding = true", "comment = '#'", "skip = 1"]
    options += ["delim = ';'", "ignore_errors = true", "columns = {'a': 'TEXT', 'b': 'INT'}"]
    for _ in range(count):
        path.write_bytes("".join(chance.choices(marks, k=chance.randrange(1, 20))).encode())
        given = "".join(f", {option}" for option in chance.sample(options, chance.randrange(3)))
        with warnings.catch_warnings(action="ignore", category=pelton.DataWarning):
            try:
                plain_db.sql(f"FROM read_csv(?{given})", [path]).fetchall()
                outcomes.add("rows")
            except pelton.DataError as error:
                outcomes.add("error" if "jumble.csv" in str(error) else str(error))
    assert outcomes == {"rows", "error"}


@pytest.mark.slow
@pytest.mark.parametrize("writer", [by_csv, by_pandas, by_pelton])
def test_many_tables_come_back_and_few_are_refused(plain_db, tmp_path, writer):
    outcomes = [outcome(plain_db, tmp_path, seed, writer) for seed in range(4000)]
    assert outcomes.count("error") < len(outcomes) / 25
