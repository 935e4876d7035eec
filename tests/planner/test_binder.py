"""The binder alone: names and types against DuckDB's, parameters, statements, errors and large input."""

import itertools

import duckdb
import pytest
from planning import TABLES, Catalog

from pelton.planner import types
from pelton.planner.binder import bind
from pelton.planner.errors import NotSupportedError, ProgrammingError
from pelton.planner.logical.expressions import InList
from pelton.planner.logical.plan import Let, Ref, UnionAll
from pelton.planner.logical.statements import Drop, Explain, Reset, Set
from pelton.planner.optimizer.rules import rewrite
from pelton.planner.parser import parse

SELECT_LISTS = [
    "a + 1, -a, +a, -1, - 1.5, -(-1), (a), T.A, A + 1, t.a + 1, a ** 2, a ^ 2, a // 2, a % 2, a << 1",
    "1.50, 1e3, .5, 1., 1_000, 00.5, 007, -2147483648, 2147483648, -9223372036854775808, 'it''s', NULL, true",
    "a == 1, a <> 1, a ISNULL, a NOT NULL, NOT a = 1, f IS TRUE, f IS NOT FALSE, a IS DISTINCT FROM 1",
    "a IN (1, 2), a NOT IN (1), a NOT BETWEEN 1 AND 2, s LIKE 'a', s NOT ILIKE 'a', s LIKE 'a' ESCAPE '!'",
    "f AND (f AND f), f OR f AND f, 1 = 1 IS NULL, true = 1 IN (1), 1 | 2 & 4, ~1 + 1, 2 ** 3 ** 2, -2 ** 2",
    "CASE WHEN f THEN 1 END, CASE a WHEN 1 THEN 2 ELSE 3.5 END, if(f, 1, 2), ifnull(a, 1), nullif(a, 1.5)",
    "a::int, TRY_CAST(a AS text), a::decimal, a::numeric(5, 2), a::double precision, a::float(30), a::int8",
    "d::timestamp(3), d::datetime, DATE '2020-01-01', INTERVAL 1 DAY, INTERVAL '1 day', INTERVAL (a) MONTHS",
    "extract(YEARS FROM d), extract(Doy FROM d), substring(s FOR 2), trim(LEADING 'a' FROM s), UPPER(s)",
    "position('a' IN s), left(s, 1), s || 'x', current_date",
    "count(*), count(), COUNT(DISTINCT a), sum(a) FILTER (WHERE f), avg(n), min(NULL), sum(NULL)",
    "(SELECT max(z) AS m FROM u x GROUP BY a HAVING true ORDER BY 1 DESC NULLS LAST LIMIT 1), (VALUES (1))",
    "EXISTS (FROM u JOIN u w USING (z)), a NOT IN (SELECT z FROM u), a > ALL (SELECT 1 UNION SELECT 2)",
    "1::TINYINT + 1, 1::TINYINT + 1000, 1::TINYINT + (1 + 1), 1::UBIGINT + a, 1::UTINYINT + 1::TINYINT",
    "n + 1, n * a, n / 2, 1::FLOAT + n, '1' * 2, d + 1, d < '2020-01-01'",
    "NULL + 1, NULL + NULL, n + NULL, NULL || 'a', upper(NULL), d - NULL, coalesce(NULL, NULL)",
    "coalesce(1, 1::TINYINT), coalesce(1, 2, 1::TINYINT), coalesce(a, '1'), coalesce(a, f), coalesce(n, 1)",
]
QUERIES = [
    *[f"SELECT {items} FROM t" for items in SELECT_LISTS],
    "FROM t JOIN u USING (a)",
    "FROM t RIGHT JOIN u USING (a)",
    "SELECT *, t.a, u.* FROM t NATURAL FULL JOIN u",
    "FROM t x(p, q) SEMI JOIN u ON true",
    "FROM (t JOIN u ON true) j",
    "FROM (SELECT 1 a, 2 a, 3 A, 4 a_1)",
    'SELECT "a b" + 1, x.year + 1, map, 1 AS order FROM (SELECT 1 "a b", 2 AS year, 3 AS map) x',
    "VALUES (1::TINYINT, 1, NULL), (1, 1.5, NULL)",
]
TYPES = [*types.INTEGERS, *types.FLOATS, *types.TIMESTAMPS, types.DATE, types.BOOLEAN, types.VARCHAR]
TYPES += [types.decimal(4, 1), types.decimal(38, 30), types.decimal(38, 0), types.BLOB, types.INTERVAL]


@pytest.fixture
def catalog():
    return Catalog()


@pytest.fixture(scope="module")
def oracle():
    with duckdb.connect() as connection:
        for name in ("t", "u"):
            connection.sql(f"CREATE TABLE {name}({', '.join(f'{f.name} {f.type}' for f in TABLES[name])})")
        yield connection


def our_schema(query):
    return [(name, column.type.name) for name, column in zip(query.names, query.plan.columns, strict=True)]


def their_schema(relation):
    return [(name, str(type).strip('"')) for name, type in zip(relation.columns, relation.types, strict=True)]


@pytest.mark.parametrize("sql", QUERIES)
def test_names_and_types_are_duckdbs(catalog, oracle, sql):
    assert our_schema(catalog.bind(sql)) == their_schema(oracle.sql(sql))


def test_types_meet_as_in_duckdb(catalog, oracle):
    for one, other in itertools.combinations(TYPES, 2):
        sql = f"SELECT coalesce(NULL::{one}, NULL::{other}) AS met"
        try:
            expected = their_schema(oracle.sql(sql))
        except duckdb.BinderException:
            with pytest.raises(ProgrammingError, match="Cannot mix"):
                catalog.bind(sql)
        else:
            assert our_schema(catalog.bind(sql)) == expected, sql


def test_parameters_by_position_and_by_name(catalog):
    query = catalog.bind("SELECT ?, ?::TINYINT, $1 + 1::TINYINT, d < ? FROM t", [7, 8, "2020-01-01"])
    assert [type for _, type in our_schema(query)] == ["INTEGER", "TINYINT", "INTEGER", "BOOLEAN"]
    assert catalog.bind("FROM t LIMIT $Rows OFFSET $rows", {"rows": 3}).plan.offset == 3
    assert catalog.bind("SELECT u.z FROM ?", ["data/u.parquet"]).names == ("z",)


@pytest.mark.parametrize(
    ("sql", "parameters", "message"),
    [
        ("SELECT ?, ?", [1], r"No value was given for \$2"),
        ("SELECT $x", None, r"No value was given for \$x"),
        ("SELECT $x", {"x": 1, "y": 2}, r"Unused: \$y"),
        ("SELECT ?", "1", "must be a list"),
        ("FROM t ORDER BY ?", [1], "bare parameter"),
        ("CREATE VIEW v AS SELECT ?", [1], "can't have parameters"),
    ],
)
def test_parameters_must_match(catalog, sql, parameters, message):
    with pytest.raises(ProgrammingError, match=message):
        catalog.bind(sql, parameters)


def test_a_parsed_statement_can_be_bound_again(catalog):
    (parsed,) = parse("WITH c AS (SELECT ? AS x) FROM c")
    assert our_schema(bind(parsed, catalog, [1])) == [("x", "INTEGER")]
    assert our_schema(bind(parsed, catalog, ["one"])) == [("x", "VARCHAR")]


def test_table_functions_get_python_values(catalog):
    catalog.bind("FROM read_parquet(['a', ?], filename = true, Skip := 1 + 1)", ["b"])
    assert catalog.calls == [("read_parquet", [["a", "b"]], {"filename": True, "skip": 2})]


def test_commands_bind_without_a_warning(catalog, caplog):
    assert catalog.bind("SET GLOBAL fusion TO never") == Set("fusion", "never")
    assert catalog.bind("SET workers = DEFAULT") == catalog.bind("RESET workers") == Reset("workers")
    assert catalog.bind("DROP VIEW IF EXISTS main.v") == Drop("v", kind="view", if_exists=True)
    explain = catalog.bind("EXPLAIN ANALYZE FROM u")
    assert isinstance(explain, Explain) and explain.analyze
    with pytest.raises(NotSupportedError, match="CREATE"):
        catalog.bind("CREATE SECRET (TYPE s3)")
    assert not caplog.records


def test_an_error_points_at_its_place(catalog):
    with pytest.raises(ProgrammingError) as caught:
        catalog.bind("SELECT a,\n       zz\nFROM u")
    assert str(caught.value).splitlines() == [
        'Column "zz" not found. Did you mean "z"?',
        "",
        "LINE 2:        zz",
        "               ^",
    ]


def test_a_column_of_an_unsupported_type_may_only_be_passed_over(catalog):
    assert catalog.bind("SELECT id FROM (FROM nested) WHERE EXISTS (FROM nested)").names == ("id",)
    for sql in (
        "FROM nested",
        "SELECT count(tags) FROM nested",
        "SELECT id FROM (SELECT DISTINCT * FROM nested)",
    ):
        with pytest.raises(NotSupportedError, match=r'VARCHAR\[\] of column "tags"'):
            catalog.bind(sql)


@pytest.mark.parametrize(
    ("sql", "lets", "refs"),
    [
        ("WITH c AS (FROM u) FROM c", 0, 0),
        ("WITH c AS MATERIALIZED (FROM u) FROM c", 1, 1),
        ("WITH c AS (FROM u) FROM c x, c y", 1, 2),
        ("SELECT (WITH c AS (SELECT a) SELECT 1 FROM c x, c y) FROM t", 0, 0),
    ],
)
def test_a_cte_is_shared_only_when_it_must_be(catalog, sql, lets, refs):
    kinds = [type(node) for node in catalog.bind(sql).plan.walk()]
    assert (kinds.count(Let), kinds.count(Ref)) == (lets, refs)


def planned(catalog, sql):
    return list(rewrite(catalog.bind(sql).plan, catalog.functions).walk())


def test_long_lists_and_chains_stay_flat(catalog):
    nodes = planned(catalog, f"SELECT a IN ({', '.join(map(str, range(20_000)))}) FROM u")
    assert [len(value.values) for value in nodes[0].expressions if isinstance(value, InList)] == [20_000]
    nodes = planned(catalog, f"FROM u WHERE {' OR '.join(f'a = {n} AND z > {n}' for n in range(2000))}")
    assert len(nodes[0].predicate.terms) == 2000
    nodes = planned(catalog, " UNION ALL ".join(f"SELECT {n}" for n in range(1000)))
    assert isinstance(nodes[0], UnionAll) and len(nodes[0].branches) == 1000


@pytest.mark.parametrize(
    "sql", ["SELECT " + "(" * 2000 + "1" + ")" * 2000, "FROM u SELECT a" + " + a" * 5000]
)
def test_deep_nesting_is_refused(catalog, sql):
    with pytest.raises(ProgrammingError, match="nested too deeply"):
        planned(catalog, sql)
