"""Cutting SQL text into tokens. This is the only module that uses sqlglot.

Its tokenizer says where each token starts and ends, and whether it is quoted. What a token means is read from
the text here, since sqlglot's keywords and escapes change from one version to the next.
"""

import re
from enum import Enum, auto
from typing import ClassVar

from sqlglot import Dialect, TokenError, Tokenizer, TokenType

from pelton.planner.common import limits
from pelton.planner.common.keywords import words
from pelton.planner.errors import ParserException, ProgrammingError
from pelton.planner.parser.errors import excerpt, syntax_error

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
_PARAMETER_SIGN = re.compile(r"(?<![\w$])\$(?=(\d+|[^\W\d]\w*)(?![\w$]))")
_STRAY_UNDERSCORE = re.compile(r"(?<!\d)_|_(?!\d)")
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


class _Tokenizer(Tokenizer):
    KEYWORDS: ClassVar = dict.fromkeys(_OPERATORS, TokenType.OPERATOR)

    # `$` begins a $tag$quotation$tag$, and is a letter within a name.
    SINGLE_TOKENS: ClassVar = Tokenizer.SINGLE_TOKENS | {"$": TokenType.DOLLAR}
    HEREDOC_STRINGS: ClassVar = ["$"]
    HEREDOC_STRING_ALTERNATIVE, HEREDOC_TAG_IS_IDENTIFIER = TokenType.DOLLAR, True
    VAR_SINGLE_TOKENS: ClassVar = {"$"}

    # A backslash can hide a quote in e'...'.
    BYTE_STRINGS: ClassVar = [(f"{prefix}'", "'") for prefix in "eE"]
    BYTE_STRING_ESCAPES: ClassVar = ["'", "\\"]


class _Pelton(Dialect):
    NUMBERS_CAN_BE_UNDERSCORE_SEPARATED = True


_DIALECT = _Pelton()
_PARAMETER_NAMES = (Kind.WORD, Kind.QUOTED_NAME, Kind.NUMBER)
_STRINGS = (TokenType.STRING, TokenType.NATIONAL_STRING, TokenType.BYTE_STRING, TokenType.HEREDOC_STRING)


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
    tokenizer = _Tokenizer(_DIALECT)
    try:
        # Parameters pass as names, since older versions would take `$1,$` for the start of a quotation.
        spans = tokenizer.tokenize(_PARAMETER_SIGN.sub("_", text) if "$" in text else text)
    except TokenError:
        read = tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0
        raise _malformed(text, len(text) - len(text[read:].lstrip())) from None

    tokens: list[Token] = []
    last = Token(Kind.END, "", "", 0, 0)
    for span in spans:
        type, start, end = span.token_type, span.start, span.end + 1
        written = text[start:end]
        if type is TokenType.VAR and written[0] == "$":
            token = Token(Kind.PARAMETER, "", written[1:], start, end)
        elif type is TokenType.VAR:
            token = Token(Kind.WORD, written.upper(), written, start, end)
        elif type is TokenType.NUMBER:
            if "_" in written and _STRAY_UNDERSCORE.search(written):  # Only older versions let one in.
                raise syntax_error(text, start, end)
            token = Token(Kind.NUMBER, "", written, start, end)
        elif type is TokenType.IDENTIFIER:
            token = Token(Kind.QUOTED_NAME, "", written[1:-1].replace('""', '"'), start, end)
        elif type in _STRINGS:
            token = Token(Kind.STRING, "", _string(written, text, start), start, end)
        elif written == "?":
            token = Token(Kind.PARAMETER, written, "", start, end)
        else:
            token = Token(Kind.SYMBOL, written, written, start, end)
        if (last.word in _FIRST_HALVES or last.kind is token.kind is Kind.STRING) and _join(
            last, token, text
        ):
            continue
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
