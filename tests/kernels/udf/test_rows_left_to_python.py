"""A function compiles although some of its rows need Python."""

import unicodedata
from urllib.parse import urlparse

import pytest

import pelton

ROWS = 300_000


def host(url: str) -> str | None:
    if "@" in url:
        return urlparse(url).hostname
    return url.partition("//")[2].partition("/")[0].lower()


def test_only_the_rows_that_reach_a_call_go_to_python(db):
    db.function(host)
    urls = "'http://' || CASE WHEN range % 100 = 7 THEN 'me@' ELSE '' END || 'Host-' || range || '.example/a'"
    result = db.sql(
        f"SELECT count(*) FILTER (host({urls}) = 'host-' || range || '.example') FROM range(20000)"
    )
    assert result.fetchall() == [(20_000,)]
    assert result.stats.rows_left_to_python == 200
    line = host.__code__.co_firstlineno + 2
    assert (
        f"compiled, but for rows that come to calling urllib.parse.urlparse, in line {line} of host;"
        in result.explain()
    )


def folded(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKD", text)


def test_the_compiled_form_rests_while_most_rows_need_python():
    with pelton.connect(workers=1, executor="threads") as db:
        db.function(folded)
        texts = "CASE WHEN range % 10 = 0 THEN 'e' ELSE 'é' END || range % 2"
        result = db.sql(f"SELECT sum(length(folded({texts}))) FROM range({ROWS})")
        assert result.fetchall() == [(ROWS * 29 // 10,)]
        assert 0.95 * ROWS < result.stats.rows_left_to_python < ROWS


def test_a_row_that_raises_is_named(db):
    @db.function(compile=True)
    def second(text: str) -> str:
        return text.split()[1].upper() * 9

    with pytest.raises(pelton.FunctionError, match=r"IndexError: list index out of range, for \('b'\)"):
        db.sql("SELECT second(t) FROM (VALUES ('a a'), (NULL), ('b'), ('c d')) v(t)").fetchall()


def test_a_row_gets_more_memory_until_python_would_do_better():
    with pelton.connect(workers=1, executor="threads", memory_limit="400MB") as db:

        @db.function(compile=True)
        def longest(n: int) -> str:
            return max([str(number) * 3 for number in range(n)] + ["-"], key=len) + "!" * (n // 10)

        result = db.sql("SELECT longest(n) FROM (VALUES (0), (100000), (3), (3000000), (11)) v(n)")
        assert result.fetchall() == [(longest(n),) for n in (0, 100_000, 3, 3_000_000, 11)]
        assert result.stats.rows_left_to_python == 1
        assert result.stats.peak_memory_bytes > 1 << 26


def test_a_copy_of_state_is_never_read_as_a_constant():
    seen = []

    def tally(n: int) -> int:
        if n == 0:
            seen.append(n)
        return len(seen)

    with pelton.connect(workers=1) as db:
        db.function(tally, parallel=True)
        assert db.sql("SELECT min(tally(range)) FROM range(5000)").fetchall() == [(1,)]
