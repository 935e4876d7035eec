"""Runs a function compiled, and in Python, and compares the two."""

import inspect
import warnings

import pyarrow as pa

from pelton.udf.signatures import signature_of


def register(db, function, rows, **options):
    """Declare the function as `f`, and its arguments as the table `t`. Returns the call's SQL."""
    kinds = [each.type for each in signature_of(function).parameters]
    columns = zip(kinds, zip(*rows, strict=True), strict=True)
    arrays = [
        pa.array(values, db.sql(f"SELECT NULL::{kind}").to_arrow_table().schema[0].type)
        for kind, values in columns
    ]
    names = list(inspect.signature(function).parameters)
    db.register("t", pa.table(arrays, names))
    db.function(function, name="f", on_error="null", **options)
    return f"SELECT f({', '.join(names)}) FROM t"


def compare_with_python(db, function, rows):
    """Assert that compiling changes no answer. Returns how many aren't NULL, and how many Python gave."""
    with warnings.catch_warnings(action="ignore"):
        wanted = db.sql(register(db, function, rows, compile=False)).fetchall()
        result = db.sql(register(db, function, rows, compile=True))
        got = result.fetchall()
    wrong = [(row, g, w) for row, g, w in zip(rows, got, wanted, strict=True) if repr(g) != repr(w)]
    assert not wrong, wrong[:5]
    return sum(value is not None for (value,) in wanted), result.stats.rows_left_to_python
