"""Reflection of what SQLAlchemy's suite doesn't know: Pelton's own types, databases and ALTER."""

import pytest
import sqlalchemy as sa
from sqlalchemy import text

from pelton.sqlalchemy import types

pytestmark = pytest.mark.filterwarnings("error")

VALUES = {
    **dict.fromkeys(["TINYINT", "SMALLINT", "INT", "BIGINT", "UINT8", "UINT16", "UINT32", "UINT64"], "100"),
    **dict.fromkeys(["HUGEINT", "UHUGEINT", "DECIMAL(38, 2)"], f"'{2**100}'"),
    **dict.fromkeys(["FLOAT", "DOUBLE", "VARCHAR", "BLOB", "JSON"], "'0.1'"),
    **dict.fromkeys(
        ["DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS", "TIMESTAMPTZ", "TIMESTAMPTZ_NS"],
        "'2026-03-01 10:20:30'",
    ),
    **dict.fromkeys(["TIME", "TIME_NS", "TIMETZ"], "'10:20:30'"),
    "BOOLEAN": "true",
    "BIT": "'0110'",
    "INTERVAL": "'3 days'",
    "UUID": "uuid()",
    "ENUM('a', 'it''s')": "'it''s'",
    "INT[2][]": "[[1, NULL], NULL]",
    "JSON[]": """['{"a": 1}', '[2]']""",
    'STRUCT("a b" DECIMAL(4, 1), "select" STRUCT(j JSON)[])': """(1.5, [{j: '"x"'}])""",
    "MAP(VARCHAR, INT[])": "MAP {'key': [1], 'KEY': [], 'value': [2]}",
    "MAP(INT[], VARCHAR)": "MAP {[1]: 'a'}",
    "UNION(n INT, t VARCHAR)": "'x'",
}


def run(engine, script):
    with engine.begin() as connection:
        connection.exec_driver_sql(script)


@pytest.mark.parametrize("type", VALUES)
def test_a_reflected_table_is_copied_with_its_types_and_values(engine, type):
    run(
        engine,
        f"CREATE TABLE t (c {type}); INSERT INTO t VALUES ({VALUES[type]}); INSERT INTO t VALUES (NULL)",
    )
    table = sa.Table("t", sa.MetaData(), autoload_with=engine)
    copy = table.to_metadata(table.metadata, name="copy")
    with engine.begin() as connection:
        copy.create(connection)
        connection.execute(copy.insert(), [{"c": value} for value in connection.scalars(table.select())])
        old, new = (connection.execute(text(f"SELECT typeof(c), c FROM {t}")).all() for t in ("t", "copy"))
    if "JSON" in type:
        old, new = ([(name, str(value).replace(" ", "")) for name, value in each] for each in (old, new))
        old, new = old[:1], new[:1]  # SQLAlchemy writes None as JSON's null.
    assert new == old


def test_nested_types_convert_their_parts_and_are_cached(engine):
    type = types.Struct(
        {"tags": types.Map(sa.String, sa.JSON), "sizes": sa.ARRAY(sa.Numeric(asdecimal=False))}
    )
    table = sa.Table("t", sa.MetaData(), sa.Column("s", type))
    value = {"tags": {"a": {"b": [1]}}, "sizes": [0.5, None]}
    with engine.begin() as connection:
        table.create(connection)
        connection.execute(table.insert().values(s=value))
        assert [connection.scalar(sa.select(sa.cast(table.c.s, type))) for _ in range(2)] == [value, value]


def test_declared_names_and_lengths_follow_alter(engine):
    run(
        engine,
        """
        CREATE TABLE t (a INT CONSTRAINT gone CHECK (a > 0), b CHAR(2), c VARCHAR(3) CONSTRAINT one UNIQUE,
            d VARCHAR(4), e INT CONSTRAINT small CHECK (e < 9));
        ALTER TABLE t DROP a; ALTER TABLE t RENAME e TO z; ALTER TABLE t ALTER d TYPE TEXT;
        ALTER TABLE t ADD f VARCHAR(5); ALTER TABLE t ADD CONSTRAINT "The key" PRIMARY KEY (z)
        """,
    )
    inspector = sa.inspect(engine)
    listed = [str(column["type"]) for column in inspector.get_columns("T")]
    assert listed == ["CHAR(2)", "VARCHAR(3)", "VARCHAR", "INTEGER", "VARCHAR(5)"]
    assert inspector.get_check_constraints("t") == [{"name": "small", "sqltext": "(z < 9)"}]
    assert inspector.get_unique_constraints("t") == [{"name": "one", "column_names": ["c"]}]
    assert inspector.get_pk_constraint("t") == {"name": "The key", "constrained_columns": ["z"]}


def test_other_databases_are_schemas_with_a_dot(engine):
    run(
        engine,
        """
        ATTACH ':memory:' AS lake; CREATE SCHEMA lake.raw; CREATE SCHEMA raw; CREATE TABLE lake.top (n INT);
        CREATE TABLE lake.raw.p (id INT PRIMARY KEY); CREATE TABLE lake.raw.c (p INT REFERENCES lake.raw.p)
        """,
    )
    inspector, metadata = sa.inspect(engine), sa.MetaData()
    assert inspector.get_schema_names() == ["lake.main", "lake.raw", "main", "raw"]
    names = [inspector.get_table_names(schema) for schema in (None, "raw", "lake", "lake.raw")]
    assert names == [[], [], ["top"], ["c", "p"]]
    child = sa.Table("c", metadata, schema="lake.raw", autoload_with=engine)
    with engine.connect() as connection:
        assert connection.execute(child.join(metadata.tables["lake.raw.p"]).select()).all() == []


def test_a_temporary_table_hides_another_and_a_broken_view_is_listed(engine):
    with engine.connect() as connection:
        connection.exec_driver_sql("""
            CREATE TABLE t (kept INT); CREATE TEMP TABLE t (hiding INT);
            CREATE TABLE u (n INT); CREATE VIEW broken AS FROM u; DROP TABLE u
        """)
        inspector = sa.inspect(connection)
        assert inspector.get_view_names() == ["broken"]
        assert [inspector.get_columns("t", schema)[0]["name"] for schema in (None, "main")] == [
            "hiding",
            "kept",
        ]
