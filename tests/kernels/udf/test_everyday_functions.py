"""Functions as people write them, and random ones, give the same compiled as in Python."""

import inspect
import random

import duckdb
import pytest
from compiled import compare_with_python
from everyday_data import rows_query
from everyday_functions import FUNCTIONS
from function_generator import TEXTS, awkward_rows, random_function
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import pelton

ONLY_IN_PYTHON = {"parsed_host": "calling urllib.parse.urlparse", "with_tax": "calling Decimal"}
# These are in `make test`, and the others are slow.
QUICK = {"tidy_name", "soundex", "without_accents", "request_summary", "parse_price", "parse_moment", "grade"}


@pytest.fixture(scope="module")
def threads():
    with pelton.connect(workers=1, executor="threads") as connection:
        yield connection


@pytest.fixture(scope="module")
def records():
    return duckdb.sql(rows_query(600)).to_arrow_table().to_pylist()


def test_nearly_all_compile(threads):
    refused = {}
    for function in FUNCTIONS:
        try:
            threads.function(function, compile=True)
        except pelton.InvalidInputException as error:
            refused[function.__name__] = str(error)
    assert len(FUNCTIONS) == 60 and refused.keys() == ONLY_IN_PYTHON.keys()
    for name, reason in ONLY_IN_PYTHON.items():
        assert f"{reason}, in line" in refused[name] and f" of {name}." in refused[name]


@pytest.mark.parametrize(
    "function",
    [
        pytest.param(each, id=each.__name__, marks=[] if each.__name__ in QUICK else pytest.mark.slow)
        for each in FUNCTIONS
        if each.__name__ not in ONLY_IN_PYTHON
    ],
)
def test_every_ordinary_row_stays_compiled(threads, records, function):
    parameters = inspect.signature(function).parameters
    rows = [tuple(record[name] for name in parameters) for record in records]
    answered, left = compare_with_python(threads, function, rows)
    assert answered > len(rows) / 10
    assert left == (
        sum(not name.isascii() for (name,) in rows) if function.__name__ == "without_accents" else 0
    )
    if all(each.annotation is str for each in parameters.values()):
        spliced = [
            tuple(each[:at] + text + each[at:] for each in row)
            for at, row in enumerate(rows[:30])
            for text in TEXTS
        ]
        compare_with_python(threads, function, [(text,) * len(parameters) for text in TEXTS] + spliced)


def check_random_function(db, seed):
    draw = random.Random(seed)
    source, function = random_function(draw)
    try:
        answered, left = compare_with_python(db, function, rows := awkward_rows(draw, 300))
    except AssertionError as error:
        error.add_note(source)
        raise
    return answered, left - (len(rows) - answered)


@settings(max_examples=5, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(st.integers(0, 10**6))
def test_random_functions(threads, seed):
    check_random_function(threads, seed)


@pytest.mark.slow
def test_many_random_functions_mostly_stay_compiled(threads):
    answered, needless = map(
        sum, zip(*(check_random_function(threads, seed) for seed in range(80)), strict=True)
    )
    assert needless < answered / 4
