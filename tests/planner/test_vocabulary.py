"""What DuckDB has and Pelton lacks is refused as such, and is never taken for a misspelling."""

import duckdb
import pytest
from duckdb_names import MODULES, OFFLINE, function_names, of_extensions

import pelton


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.stem)
def test_generated_list_is_current(path, regenerate):
    if regenerate:
        path.write_text(MODULES[path](), "utf-8")
    assert path.read_text("utf-8") == MODULES[path](), "Run pytest --regenerate"


def test_duckdb_confirms_the_functions_of_its_extensions():
    names = of_extensions(are_tables=True) | of_extensions(are_tables=False)
    assert {"delta_scan", "iceberg_scan", "read_xlsx", "st_area", "stem"} <= names
    with duckdb.connect(config=OFFLINE) as rival:
        loaded = {
            name.lower() for (name,) in rival.sql("SELECT function_name FROM duckdb_functions()").fetchall()
        }
        for name in names - loaded:
            with pytest.raises(duckdb.CatalogException, match=r"exists in the \w+ extension"):
                rival.sql(f'SELECT "{name}"(), * FROM "{name}"()')


@pytest.mark.parametrize("query", ['SELECT "{}"(x) FROM range(1) t(x)', 'FROM "{}"(1, 2, 3, 4, 5)'])
def test_no_function_of_duckdbs_is_taken_for_a_misspelling(plain_db, query):
    unknown = []
    for name in function_names(are_tables=query.startswith("FROM")):
        try:
            plain_db.sql(query.format(name))
        except pelton.Error as error:
            unknown += [name] * (
                f'"{name}" not found' in str(error) or f'"{name}" was not found' in str(error)
            )
    assert unknown == []


@pytest.mark.parametrize(
    "query", ["FROM iceberg_snapshots('t')", "FROM read_avro('a.avro')", "SELECT st_area(1)"]
)
def test_a_lacking_function_is_not_supported(plain_db, query):
    with pytest.raises(pelton.NotSupportedError, match="is not supported"):
        plain_db.sql(query)


def test_a_misspelling_still_gets_a_suggestion(plain_db):
    with pytest.raises(pelton.ProgrammingError, match='Did you mean "read_parquet"'):
        plain_db.sql("FROM read_parqet('a')")
