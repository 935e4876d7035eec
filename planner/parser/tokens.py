"""Cutting SQL text into tokens."""

import re
from enum import Enum, auto

from pelton.planner.common import limits
from pelton.planner.common.keywords import words
from pelton.planner.errors import ParserException, ProgrammingError
from pelton.planner.parser.errors import excerpt

_OPERATORS = words(
    ":: := => == != <> <= >= << >> ** // || && -> ->> <-> <=> <@ @> ^@ ~~ ~~~ ~* ~~* !~ !~* !~~ !~~*"
)
# Each is one token, so that its first word alone can still be a name.
_PHRASES = {
    **dict.fromkeys(["GROUP", "ORDER", "PARTITION"], "BY"),
    **dict.fromkeys(["PRIMARY", "FOREIGN"], "KEY"),
    "GROUPING": "SETS",
    "SIMILAR": "TO",
}
_FIRST_HALVES = frozenset([*_PHRASES, "$", "?"])
_SIGNS = re.escape("()[]{}&^:,.-=><%!|+;/\\*~?@#`")
_DIGITS = "[0-9]+(?:_[0-9]+)*"
_NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(
    rf"""\s*+(?:
        (?P<string>[nN]?'(?:[^']++|'')*+' | [eE]'(?:[^'\\]++|\\.|'')*+')
      | (?P<word>(?![eEnN]')[^\s{_SIGNS}'"$0-9][^\s{_SIGNS}'"]*)
      | (?P<number>{_DIGITS}(?:\.(?:{_DIGITS})?)?(?:[eE][-+]?{_DIGITS})?)
      | (?P<line_comment>--[^\r\n]*)
      | (?P<block_comment>/\*)
      | (?P<symbol>{"|".join(map(re.escape, sorted(_OPERATORS, key=len, reverse=True)))} | [{_SIGNS}])
      | (?P<quoted_name>"(?:[^"]++|"")*+")
      | (?P<dollar_string>(?P<tag>\$(?:{_NAME})?\$).*?(?P=tag))
      | (?P<parameter>\$(?:[0-9]+|{_NAME}+(?!\$)))
      | (?P<dollar>\$(?!(?:{_NAME})?\$))
      | (?P<malformed>.)
    )""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_LINE_BREAK = re.compile(r"([^\S\n]*(--.*)?\n)+[^\S\n]*")
_ESCAPE = re.compile(rb"''|\\(?:x([0-9a-fA-F]{1,2})|([0-7]{1,3})|(.))", re.DOTALL)
_CONTROLS = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t"}


class Kind(Enum):
    WORD = auto()
    QUOTED_NAME = auto()
    STRING = auto()
    NUMBER = auto()
    PARAMETER = auto()
    SYMBOL = auto()
    END = auto()


class Token:
    """A token. `word` is a keyword, bare name or symbol in upper case. `text` has no quotes or escapes."""

    __slots__ = ("end", "kind", "start", "text", "word")

    def __init__(self, kind: Kind, word: str, text: str, start: int, end: int) -> None:
        self.kind, self.word, self.text, self.start, self.end = kind, word, text, start, end


_START = Token(Kind.END, "", "", 0, 0)
_PARAMETER_NAMES = (Kind.WORD, Kind.QUOTED_NAME, Kind.NUMBER)
# Looking up an enumeration's member takes as long as making a token.
_WORD, _SYMBOL, _NUMBER, _STRING = Kind.WORD, Kind.SYMBOL, Kind.NUMBER, Kind.STRING


def tokenize(text: str) -> list[Token]:
    """The tokens of `text`. A `?` has no name yet.

    >>> [token.word or token.text for token in tokenize("order  by $a<<'it''s'")]
    ['ORDER BY', 'a', '<<', "it's"]
    """
    limits.SQL_LENGTH.check(len(text), "The text")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ParserException(f"The SQL is not valid Unicode: {error}") from None
    tokens: list[Token] = []
    last, end, match = _START, 0, _TOKEN.match
    while found := match(text, end):
        group = found.lastgroup or ""
        start, end = found.span(group)
        written = text[start:end]
        if group == "word":
            token = Token(_WORD, written.upper(), written, start, end)
        elif written == "?":
            token = Token(Kind.PARAMETER, written, "", start, end)
        elif group in ("symbol", "dollar"):
            token = Token(_SYMBOL, written, written, start, end)
        elif group == "number":
            token = Token(_NUMBER, "", written, start, end)
        elif group in ("string", "dollar_string"):
            token = Token(_STRING, "", _string(written, text, start), start, end)
        elif group == "quoted_name":
            token = Token(Kind.QUOTED_NAME, "", written[1:-1].replace('""', '"'), start, end)
        elif group == "parameter":
            token = Token(Kind.PARAMETER, "", written[1:], start, end)
        elif group == "malformed":
            raise _malformed(text, start)
        else:
            end = _comment_end(text, start) if group == "block_comment" else end
            continue
        may_join = last.word in _FIRST_HALVES or last.kind is token.kind is _STRING
        if not (may_join and _join(last, token, text)):
            tokens.append(last := token)
    return tokens


def name_parameters(tokens: list[Token]) -> frozenset[str]:
    """Give each `?` of one statement the next position as its name, and return all the parameters' names."""
    names, highest = set(), 0
    for token in tokens:
        if token.kind is Kind.PARAMETER:
            token.text = token.text or str(highest + 1)
            names.add(token.text.lower())
            if token.text.isdecimal() and len(token.text) < 10:
                highest = max(highest, int(token.text))
    return frozenset(names)


def _comment_end(text: str, start: int) -> int:
    """Find where a block comment ends. Such comments nest."""
    depth = 0
    for mark in _COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    raise _malformed(text, start)


def _string(written: str, text: str, start: int) -> str:
    if written[0] == "$":
        size = written.index("$", 1) + 1
        return written[size:-size]
    body = written[written.index("'") + 1 : -1]
    if written[0] not in "eE":
        return body.replace("''", "'")
    try:
        return _ESCAPE.sub(_unescaped, body.encode()).decode()
    except UnicodeDecodeError:
        raise _malformed(text, start) from None


def _unescaped(escape: re.Match[bytes]) -> bytes:
    hexadecimal, octal, other = escape.groups()
    if hexadecimal or octal:
        return bytes([int(hexadecimal, 16) if hexadecimal else int(octal, 8) & 0xFF])
    return _CONTROLS.get(other, other) if other else b"'"


def _join(last: Token, token: Token, text: str) -> bool:
    """Add `token` to the one before it, if the two are one, and return whether they are."""
    is_position = token.kind is Kind.NUMBER and token.start == last.end
    if _PHRASES.get(last.word) == token.word:
        last.kind, last.word = Kind.SYMBOL, f"{last.word} {token.word}"
    elif (last.word == "?" and is_position) or (last.word == "$" and token.kind in _PARAMETER_NAMES):
        last.kind, last.word, last.text = Kind.PARAMETER, "", token.text
    elif last.kind is Kind.STRING and _continues(last, token, text):
        last.text += token.text
    else:
        return False
    last.end = token.end
    return True


def _continues(last: Token, token: Token, text: str) -> bool:
    """Whether two strings are one, as they are with a line's end between them."""
    are_plain = text[last.start] != "$" and text[token.start] == "'"
    return are_plain and bool(_LINE_BREAK.fullmatch(text, last.end, token.start))


def _malformed(text: str, offset: int) -> ProgrammingError:
    return ParserException(f"Syntax error: an unclosed or malformed quote or comment{excerpt(text, offset)}")
