"""Regular expressions, digests, encodings, similarity and formatting, against DuckDB."""

import random
import unicodedata

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from oracle import assert_same_answer

import pelton

TEXTS_AND_PATTERNS = r"""
    (VALUES (''), ('abc'), ('aéb B'), (NULL), ('a.b(c'), (E'a\nb')) t(s),
    (VALUES (''), ('b*'), ('^a'), ('\bb'), ('(x)|(b)'), ('[(](?P<n>c)'),
        ('\Q.b('), ('a.b'), ('a[!c]?'), (NULL)) u(p)
"""
EVERY_LENGTH = "(SELECT i, left(repeat('a b/é~', 30), i) AS s FROM range(140) t(i))"
NEAR_MISSES = """(
    SELECT i, translate(left(to_base((hash(i) >> 2)::BIGINT, 4), 1 + i % 9), '3', 'é') AS a,
        translate(left(to_base((hash(-i) >> 2)::BIGINT, 4), 1 + i % 7), '3', 'é') AS b
    FROM range(3000) t(i)
)"""
CLUSTERS = """
    (VALUES ('ae' || chr(769) || '🇳🇴🇳🇴é👨‍👩‍👧'),
        ('क्षि한\u1112\u1161'), (''), (NULL)) t(s), range(-4, 5) u(i)
"""
NUMBERS = "(VALUES (0, 0.125::DOUBLE), (-1234567, -1e20), (255, 1234.5678), (NULL, 1)) t(i, x)"
CASES = [
    (
        "regexp_matches(s, p), regexp_matches(s, p, 'ls'), regexp_full_match(s, p, 'is'), s GLOB p",
        TEXTS_AND_PATTERNS,
    ),
    (r"regexp_replace(s, p, '<\0>'), regexp_replace(s, p, s, 'g'), regexp_escape(p)", TEXTS_AND_PATTERNS),
    (
        r"regexp_replace(s, '(b)(x)?', '\2-\1\\'), regexp_extract(s, p, 1), regexp_extract(s, p, 'k')",
        TEXTS_AND_PATTERNS,
    ),
    (
        "regexp_extract_all(s, p), regexp_extract_all(s, '(x)?(.)', 1), string_split_regex(s, p)",
        TEXTS_AND_PATTERNS,
    ),
    ("regexp_extract(s, '(a)(.)', ['x', 'y']), concat_ws(p, s, [s, NULL, p], []::INT[])", TEXTS_AND_PATTERNS),
    ("md5(s), sha1(s), sha256(s), hash(s), hash(i, NULL, i / 3, to_hours(i * -100))", EVERY_LENGTH),
    ("hex(s), bin(s), unhex(hex(s)[2:]), unbin(bin(s)[3:]), hex(i - 5), bin((i - 5)::HUGEINT)", EVERY_LENGTH),
    (
        "base64(encode(s)), decode(from_base64(base64(encode(s)))), url_encode(s), url_decode(s || '%41%')",
        EVERY_LENGTH,
    ),
    (
        "gcd(i - 50, i * i % 77), lcm(i - 50, 6), binom(120, i::INT), bit_count(50 - i), even(i / 3 - 9)",
        EVERY_LENGTH,
    ),
    ("bar(i, 5, 100, 7), format_bytes(i * i * i * i - 99), parse_path(s), parse_dirpath(s)", EVERY_LENGTH),
    (
        "levenshtein(a, b), damerau_levenshtein(a, b), jaccard(a, b), jaro_winkler_similarity(a, b, 0.6)",
        NEAR_MISSES,
    ),
    ("split_part(a, left(b, i % 3), i % 7 - 3), translate(a, left(b, 3), left('xÿ', i % 3))", NEAR_MISSES),
    ("reverse(s), length_grapheme(s), strip_accents(s), nfc_normalize(s)", CLUSTERS),
    ("left_grapheme(s, i), right_grapheme(s, i), substring_grapheme(s, i, 2)", CLUSTERS),
    ("printf('%5d|%-9x|%+08.2f|%e|%g|%,d|%.3s|%%', i, i, x, x, x, i, 'éclair')", NUMBERS),
    ("printf('%s: %05d, %.2f', i::VARCHAR, i, x), format('{} {:09} {:.0f}', i, i, x)", NUMBERS),
    ("format('{0:*^12}|{0:,}|{0:#b}|{1}|{1:.3}|{1:,.2f}|{{}}', i, x)", NUMBERS),
]


@pytest.mark.parametrize(
    ("expressions", "source"),
    [CASES[0], *[pytest.param(*case, marks=pytest.mark.slow) for case in CASES[1:]]],
)
def test_agrees_with_duckdb(plain_db, expressions, source):
    assert_same_answer(plain_db, f"SELECT {expressions} FROM {source}")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("regexp_matches('a', '(')", "missing"),
        ("regexp_matches('a', 'a', 'g')", "not an option"),
        (r"regexp_replace('a', 'a', '\1')", "one of the groups"),
        ("printf('%s', 1)", "doesn't suit"),
        ("format('{} {}', 1)", "a value for each"),
        ("strftime(DATE '2020-01-01', '%F')", "unknown specifier"),
    ],
)
def test_faults_are_named(plain_db, call, message):
    with pytest.raises((pelton.DataError, pelton.ProgrammingError), match=message):
        plain_db.sql(f"SELECT {call}").fetchall()


@pytest.mark.slow
def test_random_values_never_repeat(db):
    query = (
        "SELECT count(DISTINCT random()), count(DISTINCT uuid()), round(avg(random()), 1) FROM range(400000)"
    )
    assert db.sql(query).fetchall() == [(400_000, 400_000, 0.5)]


@settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.floats(allow_nan=False, allow_infinity=False) | st.integers(-999, 999).map(lambda n: n / 8),
        min_size=1,
    ),
    st.sampled_from(["", "-", "+0"]),
    st.integers(0, 25),
    st.sampled_from("feEgG"),
)
def test_floats_are_printed_as_c_prints_them(plain_db, numbers, flags, precision, kind):
    template = f"%{flags}14.{precision}{kind}"
    rows = (
        plain_db.register("t", pa.table({"x": numbers}))
        .sql(f"SELECT printf('{template}', x) FROM t")
        .fetchall()
    )
    assert [text for (text,) in rows] == [template % number for number in numbers]


@pytest.mark.parametrize(
    "expressions",
    [
        "printf(['%d', '%5x|', NULL][i % 3 + 1], i), format('{:>{}}|{:,}', s, i % 9, i * i)",
        "upper(s), lower(s || s || s), s ILIKE '%É%', reverse(s), right_grapheme(s, i % 5 - 2)",
        "parse_path(s), parse_dirname(s), parse_dirpath(s), parse_filename(s, true), format_bytes(i * i * i)",
        "strftime(d, '%a %d %B %Y'), strftime(d::TIMESTAMP + to_hours(i), '%Y-%V'), d::VARCHAR || s",
    ],
)
def test_many_rows_agree(db, expressions):
    words = "['a/b.c', '/Éa', 'ǆɐȺ/x.', 'e' || chr(769) || 'Я🇳🇴', NULL, 'a rather longer name']"
    columns = f"range AS i, {words}[i % 7] AS s, DATE '1969-12-01' + nullif(i % 90, 3)::INTEGER AS d"
    assert_same_answer(db, f"SELECT {expressions} FROM (SELECT {columns} FROM range(2000))", ordered=True)


@pytest.mark.parametrize(
    "subject", ["i - 20", "'a rather long name ' || i", "i::VARCHAR", "DATE '1970-01-01' - i"]
)
def test_many_constants_are_searched(db, subject):
    def constant(number):
        return (
            f"({subject})".replace("i -", f"{number} -")
            .replace(" i)", f" {number})")
            .replace("i::", f"{number}::")
        )

    keys = [constant(number) for number in (*range(0, 60, 3), 3)]
    texts, numbers = (
        " ".join(f"WHEN {key} THEN {form.format(at)}" for at, key in enumerate(keys))
        for form in ("'n{}'", "{}")
    )
    cases = f"CASE {subject} {texts} END, CASE {subject} {numbers} ELSE -1 END"
    outputs = f"{cases}, ({subject}) IN ({', '.join(keys)})"
    rows = "SELECT nullif(range - 9, 6)::INTEGER AS i FROM range(90)"
    assert_same_answer(db, f"SELECT {outputs}, if(i < 5, 'low', NULL) FROM ({rows})", ordered=True)


@settings(max_examples=15, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.text("abc~", min_size=1, max_size=9) | st.text("ab", min_size=62, max_size=66),
        min_size=1,
        max_size=8,
    )
)
def test_distances_between_plain_texts_agree(plain_db, texts):
    calls = "levenshtein(a.s, b.s), jaccard(a.s, b.s), jaro_similarity(a.s, b.s, 0.8)"
    assert_same_answer(plain_db, f"SELECT a.s, b.s, {calls} FROM t a, t b", {"t": pa.table({"s": texts})})


def test_normal_form_c_agrees_with_unicode(db):
    changing = [
        each
        for each in map(chr, range(0x110000))
        if unicodedata.combining(each) or unicodedata.decomposition(each)
    ]
    marks = [each for each in changing if unicodedata.combining(each)]
    pools = (
        changing,
        marks,
        "aeo\0\u0300\u0301\u0323\u0328",
        "\u1100\u1161\u11a7\u11a8\uac00\uac01\u0b47\u0b3e",
    )
    draw = random.Random(1)
    texts = [*changing, *(unicodedata.normalize("NFD", each) for each in changing), "a" + "".join(marks) * 9]
    texts += [
        "".join(draw.choice(draw.choice(pools)) for _ in range(draw.randrange(9))) for _ in range(20_000)
    ]
    db.register("t", pa.table({"s": texts}))
    found = db.sql("SELECT nfc_normalize(s) FROM t").to_arrow_table().column(0).to_pylist()
    assert found == [unicodedata.normalize("NFC", text) for text in texts]


def test_digits_become_bytes_at_every_length(db):
    source = "(SELECT right(bin((7919 * range + 99999)::VARCHAR), range) AS s FROM range(40))"
    assert_same_answer(
        db, f"SELECT unbin(s), unhex(s), unhex(replace(s, '0', 'c')) FROM {source}", ordered=True
    )
    with pytest.raises(pelton.DataError, match="not a digit"):
        db.sql("SELECT unbin('0101010121010101')").fetchall()


def test_the_version_of_a_uuid_may_be_any_digit(db):
    uuid = "('019482e4-1441-' || hex(range) || 'aad-8127-eec99573b0a0')::UUID"
    assert_same_answer(db, f"SELECT uuid_extract_version({uuid}) FROM range(16)", ordered=True)


def test_jaro_agrees_on_either_side_of_a_word_of_places(db):
    draw = random.Random(2)
    lengths = [1, 2, 5, 31, 32, 33, 63, 64, 65, 150]
    texts = pa.table({"s": ["".join(draw.choices("abcde", k=length)) for length in lengths * 2]})
    sql = "SELECT a.s, b.s, jaro_similarity(a.s, b.s), jaro_winkler_similarity(a.s, b.s) FROM t a, t b"
    assert_same_answer(db, sql, {"t": texts})
