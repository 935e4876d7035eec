"""The `re` module in compiled functions."""

import itertools
import random
import re
import sys

import pytest
from compiled import compare_with_python

import pelton
from pelton.kernels.udf.translator import patterns

TEXTS = [
    *(
        "",
        "a",
        "ab",
        "abab ba",
        "aab\n",
        "\nb\na\n",
        "A-b_1 é٣",
        "ſK İıß",
        "éa🙂b",
        "e\u0301 a\xa0b\0",
        "11 22 11",
    ),
    *("ab" * 40, "a" * 300 + "b"),
]
RULES = [(re.compile(r"^(?:a|é)"), "first"), (re.compile(r"\d$"), "last")]
SWAPS = {r"(a)(b)?": r"<\2\g<1>\g<0>\n>", r"\s+": " "}


@pytest.fixture(scope="module")
def threads():
    with pelton.connect(workers=1, executor="threads") as connection:
        yield connection


def every_way(op: int, text: str) -> list[str]:
    if op == 0:
        return [next((label for pattern, label in RULES if pattern.search(text)), None)]
    if op == 1:
        for pattern, replacement in SWAPS.items():
            text = re.sub(pattern, replacement, text, count=3)
        return [text]
    if op == 2:
        found = re.search(r"(?P<word>[^\W\d]+)(?P<gap>\s)?", text, re.I | re.S)
        return (
            [found["gap"], *found.group("word", 0), found.groupdict("-")["gap"], text[found.end(1) :]]
            if found
            else []
        )
    if op == 3:
        return [re.sub(r"\b\w", lambda found: found[0] + found[0], text), re.sub("a", text[-1:], text)]
    if op == 4:
        try:
            return [re.fullmatch(r"(\d+) (\d+) \1", text).group(len(text) % 5)]
        except (AttributeError, IndexError):
            return []
    return [right + left for left, right in re.findall(r"(\w)(b)?", text)]


def test_functions_of_the_module(threads):
    rows = list(itertools.product(range(6), TEXTS))
    assert compare_with_python(threads, every_way, rows) == (len(rows), 0)


ATOMS = [*"aab é1.", r"\w", r"\W", r"\d", r"\s", r"\S", "[ab]", "[^a]", "[a-zß]", r"[^\W_]", "k", "s", r"\n"]
ASSERTIONS = ["^", "$", r"\b", r"\B", r"\A", r"\Z", r"(?<=a)", r"(?<!\w)", r"(?<![aé]b)"]
REPEATS = ["", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,2}", "{0,2}?", "*+"]


def random_pattern(draw, depth=2):
    def piece():
        kind = draw.random()
        if kind < 0.15:
            return draw.choice(ASSERTIONS)
        if kind < 0.65 or not depth:
            return draw.choice(ATOMS) + draw.choice(REPEATS)
        if kind < 0.7:
            return r"(?:\1)" + draw.choice(REPEATS)
        opening = draw.choice(["(", "(", "(", "(?:", "(?:", "(?=", "(?!", "(?>", "(?i:"])
        return f"{opening}{random_pattern(draw, depth - 1)}){draw.choice(REPEATS)}"

    return "|".join(
        "".join(piece() for _ in range(draw.randint(1, 3))) for _ in range(draw.choice([1, 1, 2]))
    )


def check_random_patterns(db, seed, count):
    """Each function tries several patterns, which then share a compile."""
    draw, chosen = random.Random(seed), []
    while len(chosen) < count:
        try:
            pattern = re.compile(
                random_pattern(draw), draw.choice([0, 0, re.I, re.M, re.S, re.A, re.I | re.A])
            )
            patterns.compiled(pattern, "search")
        except (re.error, patterns.UnsupportedPatternError):
            continue
        chosen += [pattern] * (pattern.groups <= 3)

    def tried(at: int, text: str) -> list[str]:
        pattern = chosen[at]
        whole, first = pattern.fullmatch(text), pattern.match(text)
        spans = [
            found.span(group)[end]
            for found in pattern.finditer(text)
            for group in range(pattern.groups + 1)
            for end in (0, 1)
        ]
        return [
            whole and whole[0],
            first and first[0],
            pattern.sub(r"<\g<0>>", text),
            *pattern.split(text, 4),
            *map(chr, (48 + span % 64 for span in spans)),
        ]

    texts = TEXTS[:-2] + ["".join(draw.choices("aaabb é1\nK", k=draw.randint(1, 9))) for _ in range(150)]
    rows = list(itertools.product(range(count), texts))
    answered, left = compare_with_python(db, tried, rows)
    assert answered == len(rows) and left < len(rows) / 50, chosen


def test_random_patterns(threads):
    check_random_patterns(threads, 0, 2)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 9))
def test_many_random_patterns(threads, seed):
    check_random_patterns(threads, seed, 6)


@pytest.mark.slow
@pytest.mark.parametrize(
    "pattern",
    [r"\w", r"\d", r"(?i)[a-zßǅσ]", r"(?i)[^k\s]", r"(?i)İ", r"(?ai)[\WK]", r"(?i)[\U00010400-\U00010410]"],
)
def test_classes_hold_the_same_characters(threads, pattern):
    def kept(text: str) -> str:
        return re.sub(pattern, "", text)

    points = [point for point in range(0x110000) if not 0xD800 <= point < 0xE000]
    rows = [("".join(map(chr, points[at : at + 500])),) for at in range(0, len(points), 500)]
    assert compare_with_python(threads, kept, rows) == (len(rows), 0)


def test_a_search_that_explodes_is_left_to_python(threads):
    def explodes(text: str) -> bool:
        return bool(re.match(r"(?:a|aa)+b", text))

    assert compare_with_python(threads, explodes, [("a" * 28,), ("a" * 2000 + "b",), ("aab",)]) == (3, 2)


def test_the_later_planes_have_no_character_that_a_class_or_a_case_singles_out():
    later = "".join(map(chr, range(len(patterns._early_characters()) - 1, sys.maxunicode + 1)))
    assert not re.search(r"[\w\s\d]", later)
    assert later.lower() == later == later.upper()
