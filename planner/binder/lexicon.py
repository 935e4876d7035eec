"""How SQL text is cut into tokens.

sqlglot's DuckDB dialect would serve, but it imports a writer of SQL that takes a tenth of a short script's
time. The grammar knows types and most keywords by their text, so it needs little of that dialect.
"""

from typing import ClassVar

from sqlglot import tokens
from sqlglot.dialects.dialect import Dialect
from sqlglot.tokenizer_core import TokenType

_OPERATORS = {
    "**": TokenType.DSTAR,
    "//": TokenType.DIV,
    "<@": TokenType.LT_AT,
    "@>": TokenType.AT_GT,
    "^@": TokenType.CARET_AT,
}
# Those that sqlglot's parser looks for, and so can't be plain words.
_KEYWORDS = {
    **{kind.name: kind for kind in (TokenType.ONLY, TokenType.POSITIONAL, TokenType.SUMMARIZE)},
    "PIVOT_WIDER": TokenType.PIVOT,
    "RESET": TokenType.COMMAND,
    "ROW": TokenType.STRUCT,
}
_OF_OTHER_DIALECTS = ("/*+", "SORT BY")
_HEXADECIMAL, _OCTAL = (16, 1, 2, 255), (8, 1, 3, 511)  # The base, least and most digits, and highest value.


class Tokenizer(tokens.Tokenizer):
    KEYWORDS: ClassVar = {
        text: kind
        for text, kind in (tokens.Tokenizer.KEYWORDS | _OPERATORS | _KEYWORDS).items()
        if text not in _OF_OTHER_DIALECTS
    }
    # sqlglot would swallow the rest of these statements as one string.
    COMMANDS: ClassVar[set[TokenType]] = set()

    # `$` begins a parameter or a $tag$quotation$tag$, and is a letter within a name.
    SINGLE_TOKENS: ClassVar = tokens.Tokenizer.SINGLE_TOKENS | {"$": TokenType.PARAMETER}
    HEREDOC_STRINGS: ClassVar = ["$"]
    HEREDOC_STRING_ALTERNATIVE, HEREDOC_TAG_IS_IDENTIFIER = TokenType.PARAMETER, True
    VAR_SINGLE_TOKENS: ClassVar = {"$"}

    # e'...' takes escapes.
    BYTE_STRINGS: ClassVar = [(f"{prefix}'", "'") for prefix in "eE"]
    BYTE_STRING_ESCAPES: ClassVar = ["'", "\\"]
    NUMERIC_ESCAPES: ClassVar = {"x": _HEXADECIMAL, "0": _OCTAL}
    NUMERIC_ESCAPES_ARE_BYTES = DROP_UNKNOWN_ESCAPES = True


class Pelton(Dialect):
    Tokenizer = Tokenizer
    UNESCAPED_SEQUENCES = {f"\\{letter}": letter for letter in "av"}  # noqa: RUF012
    NUMBERS_CAN_BE_UNDERSCORE_SEPARATED = SUPPORTS_ORDER_BY_ALL = True
    NULL_ORDERING = "nulls_are_last"


DIALECT = Pelton()
