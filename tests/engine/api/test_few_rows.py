"""A result's first rows become tuples without Arrow, and must be just what the later ones are."""

import duckdb
import pytest

VALUES = [
    *(f"(n - 3)::{type}" for type in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE")),
    *(f"(250 + n % 5)::{type}" for type in ("UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT")),
    *(f"((n - 3) / 4)::DECIMAL({digits}, 2)" for digits in (4, 9, 18, 38)),
    "(n - 3) * 9999999999999999999999999::HUGEINT",
    "18446744073709551615::UBIGINT - n::UBIGINT",
    "n % 3 = 0",
    "repeat('é', n)",
    "encode(repeat('é', n))",
    "to_json([n])",
    "if(n = 2, 'infinity'::DATE, DATE '1969-12-30' + n::INTEGER)",
    "TIMESTAMP '1969-12-31 23:59:59.999998' + to_microseconds(n)",
]


@pytest.mark.parametrize("value", VALUES)
@pytest.mark.parametrize("clause", ["LIMIT 20", "LIMIT 9 OFFSET 11", "LIMIT 1200"])
def test_first_rows_are_duckdbs(plain_db, value, clause):
    numbers = "(SELECT range % 30 AS n FROM range(1500))"
    sql = f"SELECT {value}, if(n % 4 = 1, NULL, {value}) FROM {numbers} {clause}"
    with duckdb.connect() as oracle:
        assert repr(plain_db.sql(sql).fetchall()) == repr(oracle.sql(sql).fetchall())


def test_a_cursor_can_change_its_way_of_fetching_among_the_first_rows(plain_db):
    plain_db.execute("SELECT range AS n, 'a' || range AS s FROM range(5)")
    assert [plain_db.fetchone(), *plain_db.fetchmany(2)] == [(0, "a0"), (1, "a1"), (2, "a2")]
    assert plain_db.to_arrow_table().to_pydict() == {"n": [3, 4], "s": ["a3", "a4"]}
    assert plain_db.fetchall() == []
