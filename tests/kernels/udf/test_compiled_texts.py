"""Texts that compiled functions build and take apart are those of Python."""

import datetime as dt
import math
import random
import struct
import sys
from itertools import product

import pyarrow as pa
import pytest
from text_expressions import function_of, rows_given_up

import pelton

TEXTS = [
    *("", "a", "ab", "-7", "+", " ", "Tea for two", "they're MARY-ann's 2nd", "a,b,,c,", "aaaaa", "a\0b"),
    *("  a \t b\n", "\x1c a\x1f", "one\r\ntwo\rthree\n\nfour\x85five\u2028\v", "\ta\tbé\n\tc", "x_1", "٣²½"),
    *(
        "año",
        "éaé",
        "e\u0301\u0345",
        "Straße",
        "İı",
        "ΟΔΟΣ ΑΣ.Σ Σ Α\u0301Σ\u0301b",
        "ǆ ǅx",
        "ΐ ﬃ ŉ",
        "日本語",
    ),
    *("\u2003é\xa0b\u3000", "🙂 𐐀𐐨 🙂", 'it\'s "so" \\\x7f\xad\U000e0001', "a rather, long name " * 3),
]
LONG_TEXTS = ["Long, é " * 20_000, "plain Words, " * 9_000]
PARTS = ["", "a", ",", "aa", "é", "🙂", " a", "éa "]
BLOBS = [
    *(text.encode() for text in TEXTS),
    *(b"\xff", b"\x85\xa0a", b"\xc3", b"a\xe2\x82", b"\xed\xa0\x80", b"\xf0\x9f\x99x", b"\xf4\x90\x80\x80"),
    *(b"\xc0\x80", b"\xe0\x9f\x80", b"\xf0\x8f\x80\x80"),
]
LARGEST = 2**63 - 1
INTEGERS = [0, 1, -1, 7, -42, 999, 1000, -12345, 123456789, 2**53 + 1, LARGEST, -LARGEST - 1]
FLOATS = [
    *(0.0, -0.0, 0.5, 1.5, 2.5, -0.001, 0.125, 2.675, 0.1, 999.995, 9.9999999, -1234567.891, 1e-5, 1e-4),
    *(1e15, 1e16, 5e-324, math.inf, -math.inf, math.nan),
]
HUGE_FLOATS = [2.0**63, 1e22, 1e23, -1.7976931348623157e308]
MOMENTS = [
    *(dt.datetime(1969, 12, 31, 23, 59, 59, 5), dt.datetime(2024, 2, 29, 12), dt.datetime.max),
    *(dt.datetime(2021, 1, 3, 0, 7, 9, 120_000), dt.datetime(2018, 12, 31, 9, 30), dt.datetime(1066, 9, 6)),
]
CASES = [f"a.{name}()" for name in ("lower", "upper", "casefold", "title", "capitalize", "swapcase")]
TESTS = [f"a.{name}()" for name in dir(str) if name.startswith("is")]
TABLE = {ord("a"): "<long enough>", ord("é"): None, ord("🙂"): ord("e"), ord(" "): "日", "b": "x", -1: "y"}


@pytest.fixture(scope="module")
def threads():
    with pelton.connect(workers=1, executor="threads") as connection:
        yield connection


def listed(expression):
    return f"'|'.join({expression}) + str(len({expression}))"


def of_bytes(expressions):
    return [each for each in expressions if hasattr(bytes, each.removeprefix("a.").partition("(")[0])]


def test_cases_and_classes_of_characters(threads):
    assert not rows_given_up(threads, "a: str", CASES + TESTS, list(product(TEXTS + LONG_TEXTS)))


def test_one_text_is_edited(threads):
    expressions = [
        *("a.strip()", "a.rstrip('éb🙂 ')", "a[::-1]", "''.join(reversed(a))", "repr(a)", "ascii(a)"),
        *("a.translate(TABLE)", "a.translate(str.maketrans('ab', 'éa', string.punctuation))"),
        *("a.expandtabs(4)", "chr(ord(a[0]) + 1)", "unicodedata.category(a[-1])", "a == 1"),
        *("a.encode('latin-1')", "a.encode('ascii', errors='replace')", "len(a.encode())"),
        "'-'.join(c.upper() + '.' for c in a if c != ' ')",
    ]
    assert not rows_given_up(threads, "a: str", expressions, list(product(TEXTS + LONG_TEXTS)), TABLE=TABLE)


WITH_PARTS = [
    *("a + b + a", "len(a + b)", "b * n", "a.replace(b, a[:2], n)", "a.strip(b)", "a.zfill(n)"),
    *("a.center(n, b[0])", "a.rjust(n)", "b.join(a.partition(b))", "a.rpartition(b)[2]", "a[n::-2]"),
    *("a.find(b, n)", "a.rindex(b, 1, n)", "a.count(b, n, -1)", "a.endswith((b, a[1:3]), 0, n)"),
]
COUNTS = [-3, -1, 0, 1, 2, 5, 16]


def test_texts_with_parts_and_counts(threads):
    assert not rows_given_up(
        threads, "a: str, b: str, n: int", WITH_PARTS, list(product(TEXTS, PARTS, COUNTS))
    )


def test_splitting(threads):
    splits = [
        "a.split(b, n)",
        "a.rsplit(b, n)",
        "a.split(maxsplit=n)",
        "a.rsplit(None, n)",
        "a.splitlines(n)",
    ]
    arguments = [*product(TEXTS, PARTS, (-1, 0, 1, 2)), *product(LONG_TEXTS, ",", [-1])]
    expressions = [f"''.join([part + '|' for part in {each}])" for each in splits]
    expressions += [
        "a.split(',')[-2]",
        "a.split(b, n)[1]",
        "a.rsplit()[0]",
        "a.split('aa')[-1]",
        "a.split(b)[0]",
    ]
    assert not rows_given_up(threads, "a: str, b: str, n: int", expressions, arguments)


def test_bytes_are_decoded(threads):
    expressions = [
        *(
            f"a.decode('{name}', '{errors}')"
            for name in ("utf8", "ascii")
            for errors in ("ignore", "replace")
        ),
        *("a.decode()", "str(a, 'latin1')", "a.title()", "a.strip()", "a[::-1] + b'!'"),
    ]
    assert not rows_given_up(threads, "a: bytes", expressions, list(product(BLOBS)))


def test_appending_in_a_loop_takes_linear_memory(threads):
    expressions = ["doubled(a)"]

    def doubled(text):
        result = ""
        for character in text:
            result += character
            result += character.upper()
        return result

    assert not rows_given_up(threads, "a: str", expressions, list(product(LONG_TEXTS)), doubled=doubled)


NUMERALS = [
    *("", " ", "-", "0", "00", "007", "-0", "+5", "+-5", "- 5", " 12\n", "1_000", "1__0", "_1", "1_", "0_0"),
    *("٣٤", "\u2003１２\xa0", "²", "1\0", "\x1c1", "0x1F", "0X_f", "0x", "0b1", "0o17", "z", "0x__1", "1 2"),
    *("1.5", ".5", "5.", ".", "1e3", "1E-400", "1e", "1e+", "1_0.0_1e1_0", "1._5", "1_.5", "1e400", "1,5"),
    *("inf", "-Infinity", "+NaN", "infinit", "infinityy", "nan(1)", "0.1" + "0" * 30, "٣.٥", "1.2.3"),
    *("9223372036854775807", "-9223372036854775808", "2.2250738585072011e-308"),
]


def test_numbers_are_parsed(threads):
    expressions = ["int(a)", "float(a)", "int(a.encode())"]
    assert not rows_given_up(threads, "a: str", expressions, list(product(NUMERALS)))
    too_long = ["9223372036854775808", "0" * 5000]
    assert rows_given_up(threads, "a: str", expressions, list(product(too_long))) == 4


def test_integers_are_formatted(threads):
    specs = ["05d", "+,", "012,", "#_x", "é^9", "=+8", " #012_b", "X", ".1e"]
    expressions = [
        *(f"format(n, '{spec}')" for spec in specs),
        *("n", "n > 0", "hex(n)", "f'{n > 0:>3}{None}'", "f'{n:0{n % 9}}'", "int(str(n % 999), n % 38)"),
        *(
            "'%5.3d|%-6s|%#o%%' % (n, n, n)",
            "'%+0*d' % (n % 7, n)",
            "'{1}{0!r:>{w}.3}{{'.format(n, 'é', w=5)",
        ),
    ]
    assert not rows_given_up(threads, "n: int", expressions, list(product(INTEGERS)))


def test_floats_are_formatted(threads):
    specs = [",.2f", ".0f", "+z012,.1F", ".1%", "10", "e", ".3g", "#.3G", ".2", ".25f"]
    expressions = [*(f"format(x, '{spec}')" for spec in specs), "x", "'%08.3f' % x", "f'{x:.{len(str(x))}f}'"]
    assert not rows_given_up(threads, "x: float", expressions, list(product(FLOATS)))
    assert rows_given_up(threads, "x: float", expressions, list(product(HUGE_FLOATS))) < 5 * len(HUGE_FLOATS)


def test_times_are_written(threads):
    # On Windows, Python raises for %-d, and for %y of 1066.
    day, refused = ("%d", 1) if sys.platform == "win32" else ("%-d", 0)
    expressions = [
        f"t.strftime('%a %A %b %B %d %e %f %H %I %j %m %M %p %S %u %w %y %Y%z %% 年 {day}')",
        *("f'{t.date():%G-%V %U %W %c}'", "t", "t.date()", "t.isoformat(timespec='milliseconds')"),
        *("t - dt.datetime(2021, 1, 2)", "t.time()", "dt.datetime.combine(t.date(), dt.time(t.day))"),
        *(
            "'{0.year}'.format(t.replace(day=30))",
            "t.timetuple().tm_yday",
            "dt.timedelta(t.day / 7, 0.1, 2.5)",
        ),
    ]
    assert rows_given_up(threads, "t: dt.datetime", expressions, list(product(MOMENTS))) == refused
    early = [dt.datetime.min, dt.datetime(999, 1, 1)]
    assert rows_given_up(threads, "t: dt.datetime", expressions, list(product(early))) == 2 * len(early)


LAYOUTS = ["%Y-%m-%d %H:%M:%S", "%y%m%d", "%d %b %Y", "%A, %B %d %Y %I:%M%p", "%Y%j", "%H%M%S.%f", "%Y年%m月"]
STAMPS = [
    *(
        "",
        "2024-02-29 23:59:59",
        "2023-02-29 00:00:00",
        "2024-1-2 \t3:4:5",
        "2024-01- 2 3:4:60",
        "0000-01-01",
    ),
    *(
        "24111",
        "691231",
        "68131",
        "241310",
        "5 jAN 2020",
        " 5 Jan 2020",
        "31 Apr 2020",
        "5 Jan 2020 ",
        "5 Mär",
    ),
    *("monday, MAY 5 2020 12:05am", "Friday, June 5 2020 12:5PM", "2023366", "9999366", "20230", "123.5"),
    *("235959.1234567", "2024年7月", "2024-02-29", "2024-02-29T01:02", "2024-02-29 01:02:03.1234567", "n/a"),
]


def test_times_are_parsed(threads):
    expressions = [f"dt.datetime.strptime(a, '{layout}')" for layout in LAYOUTS]
    assert not rows_given_up(threads, "a: str", expressions, list(product(STAMPS)))
    expressions = ["dt.datetime.fromisoformat(a)", "dt.date.fromisoformat(a)"]
    assert rows_given_up(threads, "a: str", expressions, list(product(STAMPS))) < len(STAMPS) / 2


class Tagged:
    def __init__(self, text):
        self.text = text

    def __str__(self):
        return f"<{self.text}>"


def test_containers_and_objects_as_text(threads):
    expressions = [
        *("a.split()", "f'{(a,)} {[len(a), None, 1.5]} { {a: ()} }'", "f'{Tagged(a)}'", "a.encode().hex()"),
        *("'{0.text}'.format(Tagged(a))", "'{x}'.format_map({'x': a})", "'%s-%3s' % tuple(a.split(','))"),
        *("a.endswith(tuple(a.split()[:2]), 1)", "a.translate(str.maketrans(a[:2], 'xé', a[-1:]))"),
        *("a.translate(str.maketrans({c: c * 2 for c in a[:3]}))", "calendar.month_abbr[len(a)]"),
        "len(a) in a.encode()",
    ]
    assert not rows_given_up(threads, "a: str", expressions, list(product([*TEXTS, "a,b"])), Tagged=Tagged)


def test_text_that_is_not_utf_8_is_no_danger(threads):
    draw = random.Random(1)
    blobs = [bytes(draw.choices(b"a \x80\xbf\xc3\xce\xa3\xe2\xf0\xff", k=size % 40)) for size in range(2000)]
    threads.register("broken", pa.table({"a": pa.array(blobs).view(pa.string())}))
    function = function_of("a: str", ["len(ascii(a.title()[::-1].strip().swapcase()[1::2]))"])
    threads.function(function, name="f", compile=True, on_error="null")
    assert threads.sql("SELECT count(*), max(f(0, a)) IS NOT NULL FROM broken").fetchall() == [(2000, True)]


@pytest.mark.slow
def test_every_code_point(threads):
    points = [chr(point) for point in range(0x110000) if not 0xD800 <= point < 0xE000]
    runs = ["".join(points[at : at + 64]) for at in range(0, len(points), 64)]
    expressions = [f"''.join([str({each}) for a in run])" for each in TESTS]
    expressions += [f"''.join([{each.replace('a.', 'around(a).')} for a in run])" for each in CASES]
    expressions += ["repr(run)", "''.join([a.strip() for a in run])", listed("run.split()")]
    expressions += [listed("run.splitlines()"), "sum(unicodedata.combining(a) for a in run)"]
    around = lambda a: f"{a} {a}Σ A{a}Σ AΣ{a} AΣ{a}b"  # noqa: E731
    assert not rows_given_up(threads, "run: str", expressions, list(product(runs)), around=around)


@pytest.mark.slow
def test_bytes_with_parts_and_counts(threads):
    expressions = [each.replace("b[0]", "b[:1] or b'.'") for each in WITH_PARTS] + of_bytes(CASES + TESTS)
    splits = ["a.split(b, n)", "a.rsplit(b, n)", "a.split(None, n)", "a.rsplit(None, n)", "a.splitlines(n)"]
    expressions += [f"b'|'.join({each})" for each in splits]
    expressions += ["a.translate(bytes.maketrans(b'a\\xff', b'\\xc3b'), b' ')", "a.expandtabs(n)"]
    arguments = list(product(BLOBS, [part.encode() for part in PARTS], COUNTS))
    assert not rows_given_up(threads, "a: bytes, b: bytes, n: int", expressions, arguments)


@pytest.mark.slow
def test_slices_and_searches_with_any_bounds(threads):
    bounds = [-LARGEST - 1, -9, -3, -1, 0, 1, 2, 3, 4, 9, LARGEST]
    expressions = [
        "a[i:j:k]",
        "a[:j:k]",
        "a[i::k]",
        "a[i:j]",
        "a.replace('', '-', k)",
        "a.expandtabs(k % 5 - 1)",
    ]
    for name, needle in product(
        ["find", "rfind", "count", "startswith", "endswith"], ["''", "'b'", "a[2:4]"]
    ):
        expressions.append(f"a.{name}({needle}, i, j)")
    arguments = list(product(["", "abcab", "é\t🙂b日b"], bounds, bounds, bounds))
    assert not rows_given_up(threads, "a: str, i: int, j: int, k: int", expressions, arguments)


def random_float(draw):
    return draw.choice(
        [
            struct.unpack("d", draw.randbytes(8))[0],
            draw.uniform(-1, 1) * 10 ** draw.randint(-8, 17),
            round(draw.uniform(-1000, 1000), draw.randint(0, 4)),
            draw.randint(-9999, 9999) / 2 ** draw.randint(0, 12),
        ]
    )


def random_spec(draw, styles, precisions):
    sides = ["", "", "<", "^", "=", "*>", "0=", "0<", "é^"]
    parts = sides, ["", "", *"+- "], ["", "", "", "z"], ["", "", "#"], ["", "0"], ["", "1", "8", "13", "24"]
    return "".join(map(draw.choice, (*parts, ["", "", ",", "_"], precisions, styles)))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_random_formats(threads, seed):
    draw, precisions = random.Random(seed), ["", ".0", ".1", ".2", ".7", ".17", ".18", ".40"]
    floats = FLOATS + HUGE_FLOATS + [random_float(draw) for _ in range(3000)]
    integers = INTEGERS + [draw.randint(-LARGEST, LARGEST) >> draw.randint(0, 63) for _ in range(500)]
    for parameter, numbers, specs, styles in (
        ("x: float", floats, (["", *"eEfFgG%"], precisions), "eEfFgGsr"),
        ("x: int", integers, (["", "", *"bdoxXg"], [""]), "dioxXes"),
    ):
        chosen = [random_spec(draw, *specs) for _ in range(50)]
        expressions = [f"format(x, '{spec}')" for spec in chosen if "#" not in spec or spec[-1].isalpha()]
        for _ in range(15):
            flags = "".join(draw.sample("-+ #0", draw.randint(0, 3))) + draw.choice(["", "9", "22"])
            expressions.append(f"'%{flags}{draw.choice(precisions)}{draw.choice(styles)}' % x")
        given_up = rows_given_up(threads, parameter, expressions, list(product(numbers)))
        assert given_up < len(expressions) * len(numbers) / 10


def mutated(draw, text, alphabet):
    for _ in range(draw.choice([0, 1, 1, 2, 3])):
        at = draw.randint(0, len(text))
        text = text[:at] + draw.choice(["", draw.choice(alphabet)]) + text[at + draw.randint(0, 1) :]
    return text


@pytest.mark.slow
def test_random_numerals(threads):
    draw = random.Random(1)
    texts = [draw.choice([*NUMERALS, repr(random_float(draw))]) for _ in range(60_000)]
    texts = [mutated(draw, text, "0019_.eE+- xXbof٣\u2003\t") for text in texts]
    expressions = ["float(a)", "int(a)", "int(a, 0)", "int(a, base=16)", "int(a, 2)", "float(a.encode())"]
    assert rows_given_up(threads, "a: str", expressions, list(product(texts))) < len(texts) / 5


@pytest.mark.slow
def test_random_times(threads):
    draw = random.Random(1)
    moments = [dt.datetime(1001, 1, 1) + dt.timedelta(draw.uniform(0, 3.28e6)) for _ in range(20_000)]
    expressions = [f"t.strftime('%{letter}|%-j')" for letter in "aAbBcCdDeFgGhIjklprRTuUVwWxXyY"]
    expressions += ["t - dt.datetime(5000, 1, 1)", "t.time().strftime('%c')", "t.isoformat('%', 'minutes')"]
    expressions += [
        "t.timetuple()[:]",
        "t.date().timetuple()[:]",
        "dt.timedelta(microseconds=t.second / 2 - 9)",
    ]
    expressions += ["dt.timedelta(t.day / -7, t.minute, t.second / 4, hours=t.microsecond / 1000)"]
    assert not rows_given_up(threads, "t: dt.datetime", expressions, list(product(moments)))
    layouts = [*LAYOUTS, "%Y%m%d%H%M%S", "%m%d%y", "%c", "%x %X", "%Y %H %p", "%I%%t %w", "%d%m%Y", "%f%S%M"]
    texts = [mutated(draw, t.strftime(draw.choice(layouts)), "0011236 \tTa-:\x1c") for t in moments]
    expressions = [f"dt.datetime.strptime(a, '{layout}')" for layout in layouts]
    assert not rows_given_up(threads, "a: str", expressions, list(product(texts)))
    texts = [
        mutated(draw, t.isoformat()[: draw.choice([10, 13, 16, 19, 23, 26])], "0249 -:.,WZé") for t in moments
    ]
    expressions = ["dt.datetime.fromisoformat(a)", "dt.date.fromisoformat(a)"]
    assert rows_given_up(threads, "a: str", expressions, list(product(texts))) < len(texts)


@pytest.mark.slow
def test_numpy_scalars_and_named_fields(threads):
    expressions = [
        *("np.float64(x)", "f'{np.float32(x):.9f}'", "'%d %s' % (np.float64(x % 9), np.int64(len(str(x))))"),
        *(
            "'%(a)s %(b).1e' % {'a': 'é', 'b': x}",
            "'{0[1]:.1f}'.format((1, x))",
            "'%3c%c' % (233, str(x)[0])",
        ),
    ]
    assert not rows_given_up(threads, "x: float", expressions, list(product(FLOATS[:-3])))
