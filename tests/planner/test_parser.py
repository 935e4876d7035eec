"""The parser alone: tokens, where errors point, what is refused by name, and its trees."""

import duckdb
import pytest

import pelton
from pelton.planner.errors import NotSupportedError, ProgrammingError
from pelton.planner.parser import is_complete, parse, syntax

STRINGS = [
    r"'it''s \n'",
    "n'a''b'",
    r"e'\a\b\f\n\r\t\v\\\'''\z'",
    r"E'\x41\x4\101\7\xC3\xA9é\xzz'",
    r"e'\\'",
    "$$it's $1, $a$ -- /* $$",
    "$tag$ $$ 'x $other$ $tag$",
    "$$$$",
    "'$1 $name'",
    "'one' -- and\n 'two'",
]


def node_of(sql):
    (parsed,) = parse(sql)
    return parsed.node


@pytest.mark.parametrize("written", STRINGS)
def test_a_string_means_what_it_does_in_duckdb(written):
    first, second = node_of(f"SELECT {written}, /* a /* b */ */ {written}").expressions
    with duckdb.connect() as oracle:
        assert [(first.name, second.name)] == oracle.sql(f"SELECT {written}, {written}").fetchall()


@pytest.mark.parametrize(
    "items", ["1e, 2ea, 3E-1, 4.e1", "1_0.2_5, 1_a, 1e1_0", "1 /*/ */ -- /*\r+ 1", "1\u00a0+ 2"]
)
def test_numbers_and_comments_end_where_they_do_in_duckdb(items):
    with duckdb.connect() as oracle:
        assert pelton.sql(f"SELECT {items}").fetchall() == oracle.sql(f"SELECT {items}").fetchall()


@pytest.mark.parametrize(
    ("sql", "names"),
    [
        ("SELECT ($1,$2),$1+$2,$3||$1", ["1", "2", "1", "2", "3", "1"]),
        ("SELECT [$a,$b],$Order::int,$a.abs()", ["a", "b", "Order", "a"]),
        ("SELECT ?, ?5, ?::int, ?, '?', a$1", ["1", "5", "6", "7"]),
        ('SELECT $"a b", $$ $1 $$', ["a b"]),
    ],
)
def test_parameters_are_told_from_quotations(sql, names):
    (parsed,) = parse(sql)
    assert [node.name for node in parsed.node.find_all(syntax.Parameter)] == names
    assert parsed.parameter_names == {name.lower() for name in names}


def test_underscores_join_digits_only_one_at_a_time():
    assert node_of("SELECT 1_000.0_1").expressions[0].name == "1_000.0_1"
    with pytest.raises(ProgrammingError, match="Syntax error"):
        parse("SELECT (1__0)")


def test_each_statement_numbers_its_own_parameters():
    assert [parsed.parameter_names for parsed in parse("SELECT ?, ?;; SELECT ?")] == [{"1", "2"}, {"1"}]


def caret_of(error):
    """The rest of the quoted line, from where the caret is."""
    *_, line, caret = str(error).splitlines()
    return line[caret.index("^") :]


@pytest.mark.parametrize(
    ("sql", "rest"),
    [
        ("SELECT 1,, 2", ", 2"),
        ("SELECT 1 AS", "AS"),
        ("SELECT (1 + 2", "2"),
        ("SELECT 1 < 2 < 3", "< 3"),
        ("SELECT 1; SELECT FROM t", "FROM t"),
        ("FROM t JOIN u WHERE true", "WHERE true"),
        ("FROM t ORDER BY a WHERE true", "WHERE true"),
        ("FROM t GROUP BY a WHERE true", "WHERE true"),
        ("FROM t LIMIT 1 LIMIT 2", "LIMIT 2"),
        ("FROM t ORDER BY ALL, a", ", a"),
        ("SELECT 1 LIMIT 1 UNION SELECT 2", "UNION SELECT 2"),
        ("SELECT 1, 'open", "'open"),
        ("SELECT 1, $$open", "$$open"),
        ("SELECT 1 /* open", "/* open"),
        (r"SELECT e'\xff'", r"e'\xff'"),
    ],
)
def test_a_syntax_error_points_at_the_first_wrong_token(sql, rest):
    with pytest.raises(duckdb.ParserException):
        duckdb.extract_statements(sql)
    with pytest.raises(ProgrammingError, match="Syntax error") as caught:
        parse(sql)
    assert caret_of(caught.value) == rest


@pytest.mark.parametrize(
    ("sql", "construct"),
    [
        ("FROM t AT (VERSION => 1)", "Time travel"),
        ("FROM t JOIN u NEAREST 1 BY DISTANCE t.a - u.a", "A NEAREST join"),
        ("FROM a.b.c.d", "A name of more than three parts"),
        ("FROM t FOR UPDATE", "Locking rows"),
        ("SELECT 1 INTO t", "INTO"),
        ("WITH c AS (DELETE FROM t) FROM c", "DELETE within a query"),
        ("WITH RECURSIVE c AS (SELECT 1) CYCLE n SET o USING p FROM c", "SEARCH or CYCLE"),
    ],
)
def test_a_missing_construct_is_refused_by_name(sql, construct):
    with pytest.raises(NotSupportedError, match=f"^{construct} is not supported"):
        parse(sql)


def test_every_beginning_of_a_statement_parses_or_is_a_syntax_error():
    sql = """
        WITH c(n) AS (VALUES (1)) SELECT DISTINCT ON (a) x: [y FOR y IN l IF y > .5][1:],
        {'a': MAP {1: $1}}.a, sum(a ORDER BY b) FILTER (c) OVER (w ROWS 1 PRECEDING),
        CASE WHEN a NOT IN (1, 2) THEN DATE 'x' END::int[]
        FROM (t JOIN u USING (a)) PIVOT (max(a) FOR b IN (1)), f(x := 1)
        GROUP BY CUBE (a) WINDOW w AS () LIMIT 5%
    """
    parse(sql)
    for length in range(len(sql)):
        try:
            parse(sql[:length])
        except ProgrammingError as error:
            assert "Syntax error" in str(error) or '"w" was not found' in str(error)


def test_completeness_ignores_semicolons_in_quotes_and_comments():
    assert is_complete("SELECT ($1,$2); /* ; */")
    assert not any(map(is_complete, ["", "SELECT $$;", "SELECT 1 -- ;", r"SELECT e'\';"]))


def test_a_copy_shares_no_node_and_keeps_its_places():
    tree = node_of(" UNION ".join(["SELECT f(a, 1)"] * 5000))
    copy = tree.copy()
    pairs = list(zip(tree.walk(), copy.walk(), strict=True))
    assert all(old is not new and (type(old), old.place) == (type(new), new.place) for old, new in pairs)
    assert list(pairs[-1][1].lineage())[-1] is copy
