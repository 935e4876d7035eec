"""A compiled function gives what Python would, or an error."""

import datetime as dt
import functools
import inspect
import itertools
import math
import random
import re
import typing
import warnings

import numba
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from python_samples import SAMPLES

import pelton

LARGEST = 2**63 - 1
EXTREME_FLOATS = [1e-320, 2.0**53, 2.0**63, 1e308, math.inf, -math.inf, math.nan]
LONG_TEXTS = ["a rather long name", "🙂 and a tail that is not inline 🙂"]
VALUES = {
    int: [0, 1, -1, 2, 3, -3, 7, 12, 29, 64, -100, 1000, 2**31, 2**53 + 1, 3037000500, LARGEST, -LARGEST - 1],
    float: [*(0.0, -0.0, 1.0, -1.0, 0.5, 2.5, -3.5, 0.1, 2.675, 7.0), *EXTREME_FLOATS],
    bool: [False, True],
    str: ["", "a", "tea", "año", "ño", " tea\n", "\u2003é\xa0", "A B", "-042", "٣", "1_0", *LONG_TEXTS],
    bytes: [b"", b"a", b" \xff\x00 ", b"\x02 a blob that is not inline\t"],
    dt.date: [dt.date.min, dt.date.max, dt.date(1969, 12, 31), dt.date(2000, 2, 29), dt.date(2026, 12, 25)],
    dt.datetime: [
        dt.datetime.min,
        dt.datetime.max,
        dt.datetime(1969, 12, 31, 23, 59, 59, 5),
        dt.datetime(2024, 3, 2, 7),
    ],
}
ARROW = {int: "int64", float: "float64", bool: "bool", str: "string", bytes: "binary", dt.date: "date32"}
ORDINARY = {
    int: lambda draw: draw.randint(1, 12),
    float: lambda draw: draw.choice([draw.uniform(0, 1), draw.uniform(0, 1), round(draw.uniform(0, 50), 3)]),
    str: lambda draw: draw.choice(["tea", "12", "tea", "teatime 12345 tea"]),
    bytes: lambda draw: draw.randbytes(14),
    dt.date: lambda draw: dt.date(2020, 1, 1) + dt.timedelta(draw.randint(0, 999)),
    dt.datetime: lambda draw: dt.datetime(2020, 1, 1) + dt.timedelta(seconds=draw.uniform(0, 1e8)),
    bool: lambda draw: draw.random() < 0.5,
}


@pytest.fixture(scope="module")
def threads():
    with pelton.connect(workers=1, executor="threads", fusion="never") as connection:
        yield connection


def parameters_of(function):
    annotations = [parameter.annotation for parameter in inspect.signature(function).parameters.values()]
    return [(next(iter(typing.get_args(each)), each), bool(typing.get_args(each))) for each in annotations]


def in_python(function, row):
    """What SQL should show, where every error is NULL."""
    result = inspect.signature(function).return_annotation
    try:
        # Each NaN is an object of its own, as it is in a query.
        value = function(*(each + 0.0 if each != each else each for each in row))
        value = int(value) if result is int else value
        value = float(value) if float in (result, *typing.get_args(result)) and value is not None else value
    except Exception:
        return None
    return None if isinstance(value, int) and not -LARGEST - 1 <= value <= LARGEST else value


def assert_as_python(db, function, rows):
    columns = zip(parameters_of(function), zip(*rows, strict=True), strict=True)
    arrays = [pa.array(values, ARROW.get(kind, "timestamp[us]")) for (kind, _), values in columns]
    db.register("t", pa.table(arrays, [f"c{at}" for at in range(len(arrays))]))
    db.function(function, name="f", compile=True, on_error="null")
    with warnings.catch_warnings(action="ignore"):
        result = db.sql(f"SELECT f({', '.join(f'c{at}' for at in range(len(arrays)))}) FROM t")
        got = result.fetchall()
        wanted = [in_python(function, row) for row in rows]
    spelled = lambda value: repr(int(value) if isinstance(value, bool) else value)  # noqa: E731
    wrong = [(row, g, w) for row, (g,), w in zip(rows, got, wanted, strict=True) if spelled(g) != spelled(w)]
    assert not wrong
    return wanted, result.stats.rows_left_to_python


@pytest.mark.parametrize("function", SAMPLES, ids=lambda function: function.__name__)
def test_sample_agrees_with_python_to_the_bit(threads, function):
    kinds, draw = parameters_of(function), random.Random(1)
    choices = [range(function.choices)] if hasattr(function, "choices") else []
    rest = kinds[len(choices) :]
    rows = itertools.product(*choices, *(VALUES[kind] + [None] * optional for kind, optional in rest))
    assert_as_python(threads, function, list(rows))

    for choice in itertools.product(*choices):
        rows = [(*choice, *(ORDINARY[kind](draw) for kind, _ in rest)) for _ in range(1500)]
        wanted, rerun = assert_as_python(threads, function, rows)
        # Giving up on every row would be right too.
        assert len(rows) - rerun > sum(value is not None for value in wanted) / 4, choice


def _expression(children):
    binary = st.tuples(
        children,
        st.sampled_from(["+", "-", "*", "/", "//", "%", "<", "==", "&", "|", ">>", "and", "or"]),
        children,
    )
    return (
        binary.map(lambda parts: "({} {} {})".format(*parts))
        | st.tuples(
            st.sampled_from(["abs", "-", "int", "float", "round", "not ", "math.sqrt"]), children
        ).map(lambda parts: "({}({}))".format(*parts))
        | st.tuples(children, children, children).map(lambda parts: "({} if {} else {})".format(*parts))
        | st.tuples(st.sampled_from(["min", "max"]), children, children).map(
            lambda p: "{}({}, {})".format(*p)
        )
    )


EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "b", "x", "v", "0", "3", "-7", "2.5", "True", "T[a]"]), _expression, max_leaves=7
)


def check_random_function(db, first, condition, second, last):
    namespace = {"math": math, "T": np.array([3, -2, 90], np.int16)}
    exec(
        f"""def f(a: int, b: int, x: float) -> float:
            v = 1
            v = {first}
            for i in range(b % 3):
                if {condition}:
                    v = {second}
            return {last}""",
        namespace,
    )
    rows = list(itertools.product(VALUES[int][::2], VALUES[int][1::2], VALUES[float][::2]))
    try:
        assert_as_python(db, namespace["f"], rows)
    except pelton.ProgrammingError as error:  # Such as a float shifted, which Python refuses too.
        assert " of " in str(error) and "reading it raised" not in str(error)


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(EXPRESSIONS, EXPRESSIONS, EXPRESSIONS, EXPRESSIONS)
def test_random_functions(threads, first, condition, second, last):
    check_random_function(threads, first, condition, second, last)


@pytest.mark.slow
@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(EXPRESSIONS, EXPRESSIONS, EXPRESSIONS, EXPRESSIONS)
def test_many_random_functions(threads, first, condition, second, last):
    check_random_function(threads, first, condition, second, last)


RATE = 2
TABLE = np.array([10, 20])


def helper(value):
    return value + 1


def test_nothing_is_stale(db, monkeypatch):
    offset = 0

    @db.function(compile=True)
    def price(n: int) -> int:
        return helper(n * RATE) + TABLE[1] + offset

    result = db.sql("SELECT price(range) FROM range(1, 2)")
    assert result.fetchall() == [(23,)]
    monkeypatch.setitem(globals(), "RATE", 3)
    assert result.fetchall() == [(24,)]
    monkeypatch.setitem(globals(), "helper", lambda value: -value)
    monkeypatch.setitem(globals(), "TABLE", np.array([0, 0]))
    TABLE[1] = 50
    offset = 1000
    assert result.fetchall() == [(1047,)]
    price.__code__ = (lambda n: n + offset).__code__
    assert result.fetchall() == [(1001,)]


def test_a_repeated_query_compiles_nothing_even_if_its_tables_and_texts_change(plain_db):
    compiled = []
    for table, word in ((np.array([1.0, 2.0]), "abc"), (np.array([5.0, 6.0]), "xyz")):

        @plain_db.function(compile=True)
        def weigh(n: int, text: str, table=table, word=word) -> float:
            return table[n] * (text == word)

        result = plain_db.sql("SELECT weigh(1, 'xyz')")
        compiled.append((result.fetchall(), result.stats.kernels_compiled))
    assert compiled[0][0] == [(0.0,)] and compiled[1] == ([(6.0,)], 0)


def test_users_text_stays_out_of_generated_code(plain_db):
    def suspicious(secret_name: str) -> str:
        return "'); secret_text #\n" if secret_name else "other"

    plain_db.function(suspicious, name='secret"function', compile=True)
    result = plain_db.sql("""SELECT "secret""function"('x')""")
    assert result.fetchall() == [("'); secret_text #\n",)]
    (call,) = result._bound.statement.plan.outputs[0][1].definitions
    assert "secret" not in call.translation.source


def test_helpers_may_be_jitted_already(plain_db):
    cube = numba.njit(lambda x: x * x * x)
    plain_db.create_function("f", lambda x: cube(x) + 1, ["DOUBLE"], "DOUBLE", compile=True)
    assert plain_db.sql("SELECT f(2)").fetchall() == [(9.0,)]
    whole = numba.njit("int64(float64)")(lambda x: x / 2)
    plain_db.remove_function("f").create_function("f", lambda x: whole(x), ["DOUBLE"], "DOUBLE")
    assert plain_db.sql("SELECT f(3)").fetchall() == [(1.0,)]


COUNTER = 0


def counts(n: int) -> int:
    global COUNTER
    COUNTER += 1
    return n


def prints(n: int) -> int:
    if n < 0:
        print(n)
    return n


def draws(n: int) -> int:
    return random.randint(n, n)


def hashes(n: int) -> int:
    return n & 0xFFFF_FFFF_FFFF_FFFF


def matches(n: int) -> int:
    return n if re.fullmatch(f"a{{{n}}}", "aa") else 0


def walks_a_set(n: int) -> int:
    return [each for each in {n, n + 8}][0]  # noqa: C416, RUF015


def adds_numpy_booleans(n: int) -> int:
    return (TABLE[n % 2] > 1) + (TABLE[0] > n) + 1


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (counts, "assigning to a global, in line"),
        (prints, "calling print, in line"),
        (draws, "calling random.Random.randint, in line"),
        (hashes, "an integer of more than 64 bits"),
        (adds_numpy_booleans, "numpy.bool + numpy.bool"),
        (matches, "a pattern that isn't constant, in line"),
        (walks_a_set, "iterating over a set without sorted(), in line"),
    ],
)
def test_what_cannot_compile_runs_as_python_and_says_why(threads, function, reason):
    with pytest.raises(pelton.ProgrammingError, match=f"compile=True.*{re.escape(reason)}.*leave out"):
        threads.function(function, compile=True)
    threads.function(function, name="f")
    result = threads.sql("SELECT f(2)")
    assert result.fetchall() == [(function(2),)]
    assert "Function f: plain Python, since" in result.explain() and reason in result.explain()


class Settings:
    __slots__ = ("__dict__", "slotted")
    shared = 1

    def doubled(self, n):
        return 2 * n


def test_a_translation_is_kept_until_anything_that_it_read_changes(threads, monkeypatch):
    own, nested, array = Settings(), {"a": [(1, [2, 3])]}, np.array([1, 2])
    own.slotted = own.plain = 1
    scaled = functools.partial(lambda n, *, by=1, plus=0: n * by + plus, by=2)

    def total(n: int) -> int:
        parts = own.slotted + own.plain + own.shared + own.doubled(n) + nested["a"][n][1][n] + array[n]
        return parts + scaled(n + 1) + abs(n) + math.floor(math.pi)

    def translation():
        result = threads.sql("SELECT total(range) FROM range(1)")
        assert result.fetchall() == [(total(0),)]
        return result._bound.statement.plan.outputs[0][1].function.definition.translation

    threads.function(total, compile=True)
    changes = [
        lambda: setattr(own, "slotted", 5),
        lambda: setattr(own, "plain", 7),
        lambda: monkeypatch.setattr(Settings, "shared", 9),
        lambda: setattr(own, "shared", 20),
        lambda: monkeypatch.setattr(Settings, "doubled", lambda self, n: 31),
        lambda: nested["a"][0][1].reverse(),
        lambda: array.fill(40),
        lambda: scaled.keywords.update(by=3),
        lambda: scaled.func.__kwdefaults__.update(plus=8),
        lambda: monkeypatch.setitem(globals(), "abs", lambda n: 70),
        lambda: monkeypatch.setattr(math, "pi", 4.0),
    ]
    for change in changes:
        before, answer = translation(), total(0)
        assert translation() is before
        change()
        assert total(0) != answer and translation() is not before
