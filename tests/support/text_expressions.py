"""Turns a list of expressions into one compiled function, and compares it with Python."""

import calendar
import datetime as dt
import itertools
import string
import unicodedata

import numpy as np
from compiled import register

NAMES = {"calendar": calendar, "dt": dt, "np": np, "string": string, "unicodedata": unicodedata}
CAUGHT = ["UnicodeEncodeError", "UnicodeDecodeError", "ValueError", "IndexError"]


def function_of(parameters, expressions, **names):
    """A function that gives the text of the expression that its first argument picks, or its error's name."""
    lines = [f"def f(choice: int, {parameters}) -> str:", "  try:"]
    lines += [f"    if choice == {at}: return str({each})" for at, each in enumerate(expressions)]
    lines += [f"  except {name}: return '<{name}>'" for name in CAUGHT]
    exec("\n".join(lines), namespace := NAMES | names)
    return namespace["f"]


def _in_python(function, row):
    try:
        result = function(*row)
        result.encode()
    except Exception:
        return None
    return result


def rows_given_up(db, parameters, expressions, arguments, **names):
    """Assert that each expression is as in Python. Returns how many rows Python ran without an error."""
    function = function_of(parameters, expressions, **names)
    rows = [(choice, *each) for choice, each in itertools.product(range(len(expressions)), arguments)]
    result = db.sql(register(db, function, rows, compile=True))
    got, wanted = result.fetchall(), [_in_python(function, row) for row in rows]
    wrong = [
        (expressions[r[0]], *r[1:], g, w) for r, (g,), w in zip(rows, got, wanted, strict=True) if g != w
    ]
    assert not wrong[:5]
    return result.stats.rows_left_to_python - wanted.count(None)
