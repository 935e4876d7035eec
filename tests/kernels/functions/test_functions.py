"""Tests that are derived from the declarations: their examples, NULL arguments and the reference page."""

import runpy
from pathlib import Path

import pytest
from differential import DUCKDB

from pelton.kernels.declarations.scalar import SCALARS
from pelton.kernels.functions.aggregate.declare import AGGREGATES
from pelton.kernels.library import Library
from pelton.planner import types
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.expressions import Literal

LIBRARY = Library()
ENTRIES = [*SCALARS.loaded().entries, *AGGREGATES.loaded().entries]
EXAMPLES = {sql: value for entry in ENTRIES for sql, value in entry.examples.items()}
SKIPPING_NULLS = {"concat", "concat_ws", "greatest", "least", "typeof", "hash", "can_cast_implicitly"}
SKIPPING_NULLS |= {"pg_typeof", "assert_true"}
TAKING_NULL = {("cast_to_type", 1), ("string_split_regex", 1)}
TEXTS = {
    **{(name, 0): "day" for name in ("date_part", "date_trunc", "date_diff", "date_sub")},
    ("timezone", 0): "UTC",
}
STAND_INS = {Wildcard.DECIMAL: types.decimal(4, 1), Wildcard.ANY: types.VARCHAR}


@pytest.mark.parametrize("sql", EXAMPLES)
def test_example_holds_here_and_in_duckdb(plain_db, sql):
    ours, theirs = plain_db.sql(f"SELECT {sql}"), DUCKDB.sql(f"SELECT {sql}")
    assert ours.fetchall() == theirs.fetchall() == [(EXAMPLES[sql],)]
    assert ours.to_arrow_table().schema.types == theirs.to_arrow_table().schema.types


def test_every_declaration_is_described_and_has_an_example():
    assert [entry.names for entry in ENTRIES if not (entry.description and entry.examples)] == []


def test_every_name_is_duckdbs():
    known = {
        name.lower() for (name,) in DUCKDB.sql("SELECT function_name FROM duckdb_functions()").fetchall()
    }
    assert {name for entry in ENTRIES for name in entry.names} <= known


def takes_plain_values(entry):
    """Functions of nested values, JSON and enums treat NULL in their own ways, and have their own tests."""
    parameters = entry.signatures[0].parameters
    types_taken = [STAND_INS.get(parameter, parameter) for parameter in parameters]
    module = getattr(entry.signatures[0].build, "__module__", "")
    is_plain = all(isinstance(type, types.SqlType) and not type.is_nested for type in types_taken)
    return bool(parameters) and is_plain and not {"nested", "json", "enums"} & set(module.split("."))


def sample(parameter, position, name):
    type = STAND_INS.get(parameter, parameter)
    if type.is_text:
        return Literal(TEXTS.get((name, position), "a") if type is types.VARCHAR else b"a", type)
    return Literal(1.0 if type in types.FLOATS else 1, type)


@pytest.mark.slow
@pytest.mark.parametrize(
    "entry",
    [
        entry
        for entry in SCALARS.entries
        if takes_plain_values(entry) and entry.names[0] not in SKIPPING_NULLS
    ],
    ids=lambda entry: entry.names[0],
)
def test_null_in_each_position_gives_null(entry):
    signature = entry.signatures[0]
    arguments = [sample(parameter, at, signature.name) for at, parameter in enumerate(signature.parameters)]
    for position, argument in enumerate(arguments):
        if (signature.name, position) not in TAKING_NULL:
            with_null = [*arguments[:position], Literal(None, argument.type), *arguments[position + 1 :]]
            assert LIBRARY.evaluate(signature.build(*with_null)).value is None


def test_reference_page_is_current(regenerate):
    reference = runpy.run_path(str(Path(__file__).parents[3] / "docs" / "function_reference.py"))
    if regenerate:
        reference["PAGE"].write_text(reference["render"](), "utf-8")
    assert reference["PAGE"].read_text("utf-8") == reference["render"](), "Run docs/function_reference.py"
