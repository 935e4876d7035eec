"""Random Python functions over texts and containers, and awkward rows for them."""

import re
from collections import Counter

# A production's holes are a text, an int, a float, a truth, a list of texts, a list of ints, or a dict.
LEAVES = {
    "S": ["a", "b", "a", "b", "s", "' '", "','", "'é'", "'ab'", "''"],
    "I": ["n", "i", "0", "1", "2", "-1", "5"],
    "F": ["x", "x", "0.125", "n / 8"],
    "B": ["a", "n > 1", "w", "d"],
    "W": ["w", "w", "a.split()", "list(b[:9])"],
    "N": ["ns", "ns", "[1, 2, 3]"],
    "D": ["d", "d", "TABLE"],
}
PRODUCTIONS = {
    "S": [
        *(
            f"<S>.{name}()"
            for name in [
                "lower",
                "upper",
                "title",
                "casefold",
                "capitalize",
                "swapcase",
                "strip",
                "lstrip",
                "rstrip",
            ]
        ),
        *(
            "(<S> + <S>)",
            "(<S> * (<I> % 3))",
            "<S>[<I>]",
            "<S>[<I>:<I>]",
            "<S>[::-1]",
            "<S>[<I>::2]",
            "<S>.strip(<S>)",
        ),
        *(
            "<S>[:99].replace(<S>, <S>[:9])",
            "<S>.replace(<S>, <S>, <I> % 3)",
            "<S>.partition(<S>)[2]",
            "<S>.rpartition(<S>)[0]",
        ),
        *(
            "<S>.zfill(<I> % 9)",
            "<S>.center(<I> % 9, 'é')",
            "<S>.rjust(<I> % 9)",
            "<S>.removeprefix(<S>)",
            "<S>.translate(MAPPED)",
        ),
        *(
            "<S>[:9].join(<W>)",
            "<W>[<I>]",
            "str(<I>)",
            "str(<F>)",
            "repr(<S>)",
            "chr(<I> % 9000)",
            "(<S> if <B> else <S>)",
            "(<S> or <S>)",
        ),
        *(
            "'{:>6}|{:.2}'.format(<S>, <S>)",
            "format(<F>, ',.2f')",
            "format(<I>, '+05d')",
            "format(<F>, '.3g')",
            "('%5s=%.1f' % (<S>, <F>))",
        ),
        *(
            "<S>.encode('ascii', 'ignore').decode()",
            "<S>.encode()[:<I>].decode()",
            "max(<W>, key=len, default=<S>)",
            "min(<S>, <S>)",
        ),
        *(
            r"re.sub(r'\W+', '-', <S>)",
            r"re.sub(r'(\w)(\d)?', r'\2\1', <S>)",
            r"re.search(r'(?i)[a-zß]+', <S>)[0]",
        ),
        *(r"re.sub(r'\b\w', lambda m: m[0].upper(), <S>)", "f'{i:03}:{s!r}:{x:.1%}'"),
    ],
    "I": [
        *(
            "len(<S>)",
            "len(<W>)",
            "len(<D>)",
            "len(set(<S>))",
            "int(<S>)",
            "ord(<S>[0])",
            "<S>.find(<S>)",
            "<S>.rindex(<S>)",
        ),
        *(
            "<S>.count(<S>)",
            "(<I> + <I>)",
            "(<I> // <I>)",
            "sum(<N>)",
            "max(<N>)",
            "<N>[<I>]",
            "<D>[<S>]",
            "<D>.get(<S>, <I>)",
        ),
        *("<W>.index(<S>)", "<W>.count(<S>)", "sum(c.isupper() for c in <S>)"),
    ],
    "F": ["float(<S>)", "(<F> * <I>)", "round(<F>, 2)", "(<I> / <I>)"],
    "B": [
        *(f"<S>.{name}()" for name in "isalpha isdigit isalnum isspace isupper istitle isascii".split()),  # noqa: SIM905
        *(
            "(<S> in <S>)",
            "(<S> in <W>)",
            "(<S> in <D>)",
            "(<S> < <S>)",
            "(<W> == <W>)",
            "(<N> < <N>)",
            "(<I> < <I>)",
            "(not <B>)",
        ),
        *(
            "<S>.endswith((<S>, 'b'))",
            r"re.fullmatch(r'[\w ]*', <S>)",
            "(set(<W>) <= set(<W>))",
            "any(<B> for _ in <N>)",
        ),
    ],
    "W": [
        *(
            "<S>.split()",
            "<S>.split(<S>)",
            "<S>.rsplit(None, <I>)",
            "<S>.split(',', <I>)",
            "<S>.splitlines()",
            "[<S>, <S>]",
        ),
        *(
            "sorted(<W>)",
            "sorted(<W>, key=str.lower, reverse=True)",
            "sorted(set(<W>) - {<S>})",
            "(<W> + <W>)",
            "<W>[<I>:]",
        ),
        *(
            "[<S> + t for t in <W>[:5] if t]",
            "list(map(str, <N>))",
            "list(<D>)",
            "list(filter(str.isalpha, <W>))",
        ),
        *(r"re.findall(r'\d+|[^\W\d]{2}', <S>)", r"re.split(r'[,\s]\s*', <S>)"),
    ],
    "N": [
        "[len(t) for t in <W>]",
        "list(<D>.values())",
        "sorted(<N>)[::-1]",
        "[<I>, *<N>]",
        "list(<S>.encode())",
    ],
    "D": ["Counter(<W>)", "{t: at for at, t in enumerate(<W>)}", "dict(zip(<W>, <N>))", "{<S>: <I>, **<D>}"],
}
STATEMENTS = [
    *(
        "s = <S>",
        "s += <S>",
        "i = <I>",
        "w = <W>[:20]",
        "w.append(<S>)",
        "w.insert(<I>, <S>)",
        "s = w.pop()",
        "w.sort()",
    ),
    *("d[<S>] = <I>", "d.pop(<S>, None)", "ns.append(<I>)", "s, *w = <W>", "a, b = b, <S>"),
]
BLOCKS = [
    "if <B>:\n    <T>\nelse:\n    <T>",
    "for s in <W>[:3]:\n    <T>",
    "try:\n    <T>\nexcept (ValueError, IndexError):\n    <T>",
    "try:\n    <T>\nexcept KeyError:\n    return None\nfinally:\n    <T>",
]
NAMESPACE = {
    "re": re,
    "Counter": Counter,
    "TABLE": {"ab": 1, "": 2, "é": 3},
    "MAPPED": str.maketrans({"a": "é", "é": None, " ": "__"}),
}
TEXTS = [
    *(
        "",
        " ",
        "a",
        "ab",
        "Ab, cd ef",
        "12",
        " -4_2 ",
        "1e3",
        "٣٤",
        "x\0y",
        "a,,b\r\nc\x85d",
        'o\'Neil "q"\\',
    ),
    *("é", "e\u0301 E\u0301", "Straße İı ǆ", "ΟΔΟΣ Σ", "\u2003🙂ab\xa0", "ﬁ ŉ", "ab é," * 3000, "9" * 30),
]


def _filled(draw, template, depth):
    def part(hole):
        if hole[1] == "T":
            return _filled(draw, draw.choice(STATEMENTS), depth)
        is_leaf = depth == 0 or draw.random() < 0.3
        chosen = draw.choice((LEAVES if is_leaf else PRODUCTIONS)[hole[1]])
        return f"({chosen})" if is_leaf else _filled(draw, chosen, depth - 1)

    return re.sub(r"<([A-Z])>", part, template)


def random_function(draw):
    """A function's source, and the function."""
    steps = [_filled(draw, draw.choice([*BLOCKS, "<T>", "<T>", "<T>"]), 2) for _ in range(draw.randint(1, 3))]
    result = _filled(draw, "return [<S>, s, str(i), *<W>[:9], *d]", 2)
    body = "\n".join(["s, i, w, d = b, 1, [a], {'a': n}", *steps, result])
    source = (
        "def f(a: str, b: str, n: int, x: float, ns: list[int]) -> list[str] | None:\n    "
        + body.replace("\n", "\n    ")
    )
    namespace = dict(NAMESPACE)
    exec(source, namespace)
    return source, namespace["f"]


def awkward_rows(draw, count):
    numbers = [0, 1, 2, 3, -1, -2, 7, 100, 2**63 - 1]
    floats = [0.0, -0.0, 0.5, 2.675, -1234567.891, 1e16, 1e-7, 1e300, float("nan"), float("inf")]
    lists = [[], [1], [3, 1, 2], [0, -5, 0, 9], [1, None]]
    return [tuple(map(draw.choice, (TEXTS, TEXTS, numbers, floats, lists))) for _ in range(count)]
