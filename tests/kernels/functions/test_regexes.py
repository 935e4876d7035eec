"""The backtracking matcher finds what DuckDB's RE2 does, and leaves to RE2 what it can't do."""

import itertools

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from oracle import assert_same_answer

import pelton
from pelton.kernels.functions.scalar.regexes.syntax import program_of

WORDS = ["".join(each) for size in range(4) for each in itertools.product("abé 1", repeat=size)]
TEXTS = {"t": pa.table({"s": [None, "K\u212ak\u017f", "A\nb-]", "ab" * 20 + "é1 a", *WORDS]})}
ATOMS = [*"abék. ^$", r"\d", r"\W", r"\b", r"\s", r"\x62", "[a-b]", "[^a]", r"[^\w-]", "[]1]"]
REPEATS = ["", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,2}", "{0,2}?", "{2,}"]


def patterns(inner):
    pieces = st.tuples(st.sampled_from(ATOMS) | inner, st.sampled_from(REPEATS)).map("".join)
    options = st.lists(st.lists(pieces, max_size=3).map("".join), min_size=1, max_size=2).map("|".join)
    return st.tuples(st.sampled_from(["(", "(?:", "(?i:", "(?s:"]), options).map(
        lambda parts: "".join(parts) + ")"
    )


@settings(max_examples=60, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(patterns(patterns(st.sampled_from(ATOMS))), patterns(st.sampled_from(ATOMS)))
def test_any_pattern_agrees(plain_db, first, second):
    p = f"'({first}){second}'"
    calls = rf"""regexp_matches(s, {p}), regexp_full_match(s, {p}), regexp_extract(s, {p}, 1),
        regexp_extract(s, {p}, 2), regexp_replace(s, {p}, '<\1\\>'), regexp_replace(s, {p}, '[\0]', 'g'),
        regexp_extract_all(s, {p}, 1), string_split_regex(s, {p})"""
    assert_same_answer(plain_db, f"SELECT {calls} FROM t", TEXTS, ordered=True)


@pytest.mark.parametrize("pattern", ["(a|aa)+c", "(ab?)*$", ".*.*.*c"])
def test_a_text_that_would_take_long_goes_to_re2(db, pattern):
    source = "(SELECT repeat('a', range * 20) || repeat('c', range % 2) AS s FROM range(20))"
    assert program_of(pattern)
    calls = f"regexp_matches(s, '{pattern}') AND length(s) > 0, regexp_replace(s, '{pattern}', '\\0\\0', 'g')"
    assert_same_answer(db, f"SELECT {calls} FROM {source}", ordered=True)


def test_patterns_may_differ_from_row_to_row(db):
    sql = r"""
        SELECT t, p, g, r, regexp_matches(t, p, 'i'), t ~ p, t GLOB p, regexp_extract(t, p, 1),
            regexp_replace(t, p, r, 'g'), regexp_replace(t, 'a(b)?', r), regexp_extract_all(t, p, g),
            regexp_extract_all(t, '(a)', g), string_split_regex(t, p)
        FROM (VALUES ('ab aB'), ('éa'), (''), (NULL)) a(t),
            (VALUES ('(a)(b)?'), ('(.*)'), ('(\pL)'), ('([é ])'), (NULL)) b(p),
            (VALUES (0, '-'), (1, '<\1>'), (NULL, NULL)) c(g, r)
    """
    assert_same_answer(db, sql)
    lacking = "SELECT regexp_extract_all(t, p, 1) FROM (VALUES ('a', '(a)'), ('a', '{}')) t(t, p)"
    assert db.sql(lacking.format("b")).fetchall() == [(["a"],), ([],)]
    with pytest.raises(pelton.DataError, match="no group 1"):
        db.sql(lacking.format("a")).fetchall()
    with pytest.raises(pelton.DataError, match="missing"):
        db.sql("SELECT regexp_matches('a', p) FROM (VALUES ('a'), ('(')) t(p)").fetchall()


@pytest.mark.parametrize("options", ["", "i", "l", "il"])
def test_varying_patterns_that_are_plain_text_agree(db, options):
    words = [
        "a",
        "ab",
        "Ab",
        "é",
        "É",
        "aéb",
        "aÉb",
        "k",
        "\u212a",
        "\u2c65",
        "\u023a",
        "a.",
        "a]}",
        "@",
        "`",
        "",
    ]
    tables = {
        "t": pa.table({"s": [*words, "abAB" * 30, "xaébab", None]}),
        "u": pa.table({"p": [*words, None]}),
    }
    calls = rf"""regexp_matches(s, p, '{options}'), regexp_full_match(s, p, '{options}'), s GLOB p,
        regexp_extract(s, p, 0, '{options}'), regexp_extract(s, p, 1, '{options}'),
        regexp_replace(s, p, '<\0>', 'g{options}'), regexp_extract_all(s, p, 0, '{options}'),
        string_split_regex(s, p, '{options}')"""
    # Through a function of both, the pattern has no dictionary.
    assert_same_answer(db, f"SELECT s, p, {calls} FROM (SELECT s, p || left(s, 0) AS p FROM t, u)", tables)


def test_empty_matches_within_a_character_are_counted(db):
    source = "unnest(['é', 'aéb', 'aé', 'éa', 'a€b', 'éé', 'a😀', 'a€ €', '']) t(s)"
    assert_same_answer(
        db, rf"SELECT s, regexp_extract_all(s, '\B'), regexp_extract_all(s, 'a|\B') FROM {source}"
    )
