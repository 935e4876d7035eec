"""Cuts up SQL that is still being typed, which the parser's tokenizer would refuse, and colours it."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.formatted_text.utils import split_lines
from prompt_toolkit.lexers import Lexer

from pelton.planner.common.keywords import COLUMN_WORDS, FUNCTION_WORDS, RESERVED_WORDS, words

# Most other keywords, such as `name` and `value`, are usually the names of columns.
SQL_WORDS = (RESERVED_WORDS | COLUMN_WORDS | FUNCTION_WORDS) | words(
    "alter attach begin by commit conflict copy cube database delete detach drop exclude execute explain "
    "filter if index insert macro merge nulls over partition prepare recursive rename replace reset rollback "
    "rollup schema sequence set tables temporary update use view"
)
_PIECE = re.compile(
    r"""(?P<command>\A\.[a-z]+)
    |(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))
    |(?P<string>[eE]'(?:[^'\\]|\\.|'')*'?|'(?:[^']|'')*'?|\$(?P<tag>[^\W\d]\w*|)\$.*?(?:\$(?P=tag)\$|\Z))
    |(?P<quoted>"(?:[^"]|"")*"?)
    |(?P<number>\d[\d_]*(?:\.\d*)?(?:[eE][-+]?\d+)?)
    |(?P<word>\w[\w$]*)
    |(?P<space>\s+)
    |(?P<symbol>.)""",
    re.VERBOSE | re.DOTALL,
)
# These are the terminal's own colours, so they suit its theme.
_STYLES = {
    "command": "bold",
    "keyword": "ansigreen bold",
    "comment": "ansibrightblack italic",
    "string": "ansiyellow",
    "number": "ansimagenta",
}


class Piece(NamedTuple):
    kind: str
    text: str

    @property
    def content(self) -> str:
        """The text without its quotes, of which the last may be missing."""
        if (mark := self.text[0]) not in "'\"":
            return self.text
        is_closed = self.text.count(mark) % 2 == 0
        return self.text[1 : -1 if is_closed else None].replace(mark * 2, mark)


def pieces(text: str) -> Iterator[Piece]:
    """Cut any text into pieces that add up to it.

    >>> [tuple(piece) for piece in pieces("FROM 'it''s")]
    [('keyword', 'FROM'), ('space', ' '), ('string', "'it''s")]
    """
    for found in _PIECE.finditer(text):
        is_keyword = found.lastgroup == "word" and found[0].lower() in SQL_WORDS
        yield Piece("keyword" if is_keyword else str(found.lastgroup), found[0])


class Highlighter(Lexer):
    def lex_document(self, document: Document) -> Callable[[int], StyleAndTextTuples]:
        lines = list(split_lines([(_STYLES.get(kind, ""), text) for kind, text in pieces(document.text)]))
        return lambda number: lines[number] if number < len(lines) else []
