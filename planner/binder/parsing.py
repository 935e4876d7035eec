"""Text to syntax trees, one per statement."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from sqlglot.errors import SqlglotError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from pelton.planner import limits
from pelton.planner.binder.expression_grammar import syntax_error, word
from pelton.planner.binder.lexicon import DIALECT, Tokenizer
from pelton.planner.binder.named_windows import spell_out_windows
from pelton.planner.binder.statement_grammar import Grammar
from pelton.planner.binder.syntax import Command, Explaining, Node, Preparing, excerpt
from pelton.planner.errors import Error, ProgrammingError
from pelton.planner.keywords import words
from pelton.planner.nesting import allowing_deep_nesting

# sqlglot reads these operators as two tokens each.
_SPLIT_OPERATORS = frozenset([("<", "<"), (">", ">"), ("!", "~~"), ("!", "~~*"), ("!", "~"), ("!", "~*")])
# sqlglot keeps these from naming a column, a table or a function, and our grammar knows them by their text.
_PLAIN_WORDS = words(
    """
    ALTER APPLY ATTACH AUTO_INCREMENT AUTOINCREMENT BEGIN CACHE COMMENT COMMIT CONNECT COPY DATABASE DELETE
    DETACH DISCONNECT DIV DROP EXECUTE FILE FORCE FUNCTION GRANT INSERT INSTALL KEEP KILL LOAD LOCK MACRO
    NAMESPACE OVERWRITE PARTITIONED_BY PRAGMA PROCEDURE REGEXP RENAME REVOKE RLIKE ROLLBACK SCHEMA SESSION
    SETTINGS STRAIGHT_JOIN TEMP TEMPORARY TRIGGER UNCACHE UPDATE USE VIEW VOLATILE XOR
    """
)
_CONTINUED_STRINGS = (TokenType.STRING, TokenType.BYTE_STRING)
_LINE_BREAK = re.compile(r"([^\S\n]*(--.*)?\n)+[^\S\n]*")
_NEVER_BEFORE_COMMA = frozenset([TokenType.COMMA, TokenType.L_PAREN, TokenType.SELECT])


@dataclass(frozen=True, eq=False)
class Parsed:
    """One statement, which can be bound any number of times. `?` is named by its position, from 1."""

    node: Node
    parameter_names: frozenset[str]

    @property
    def is_query(self) -> bool:
        is_run = type(self.node) is Explaining and self.node.args["analyze"]
        return not isinstance(self.node.this if is_run else self.node, Command)


@allowing_deep_nesting
def parse(text: str) -> list[Parsed]:
    """The statements of `text`.

    >>> [statement.is_query for statement in parse("SET workers = 2; SELECT 1;")]
    [False, True]
    """
    runs = groupby(_tokenize(text), lambda token: token.token_type is TokenType.SEMICOLON)
    return [_statement(list(tokens), text) for is_separator, tokens in runs if not is_separator]


def is_complete(text: str) -> bool:
    """Whether it ends with a semicolon, outside quotes and comments.

    >>> is_complete("SELECT 1; -- done"), is_complete("SELECT ';")
    (True, False)
    """
    try:
        return [token.token_type for token in _tokenize(text)[-1:]] == [TokenType.SEMICOLON]
    except ProgrammingError:
        return False


def _tokenize(text: str) -> list[Token]:
    limits.SQL_LENGTH.check(len(text), "The text")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ProgrammingError(f"The SQL is not valid Unicode: {error}") from None
    tokenizer = Tokenizer(dialect=DIALECT)
    try:
        return tokenizer.tokenize(text)
    except TokenError:
        read = tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0
        place = excerpt(text, len(text) - len(text[read:].lstrip()))
        raise ProgrammingError(f"Syntax error: an unclosed or malformed quote or comment{place}") from None


def _statement(tokens: list[Token], text: str) -> Parsed:
    names: set[str] = set()
    try:
        node = Grammar(dialect=DIALECT).read(_mended(list(_numbered(tokens, names)), text), text)
    except SqlglotError as error:
        cause = error.__cause__
        raise (cause if isinstance(cause, Error) else syntax_error(text, tokens[0])) from None
    node.meta["text"] = text
    if any(token.token_type is TokenType.OVER for token in tokens):
        spell_out_windows(node)
    if type(node) is Preparing:  # Their values come with EXECUTE.
        node.set("parameters", frozenset(names))
        names = set()
    return Parsed(node, frozenset(names))


def _numbered(tokens: list[Token], names: set[str]) -> Iterator[Token]:
    """Spell each `?` and `?n` as `$n`, and collect every parameter's name."""
    highest = 0
    for position, token in enumerate(tokens):
        if token.token_type is TokenType.PLACEHOLDER and _is_before_number(
            token, tokens[position + 1 : position + 2]
        ):
            tokens[position] = token = _respelt(token, TokenType.PARAMETER, "$")
        if token.token_type in (TokenType.PLACEHOLDER, TokenType.QDCOLON):
            highest += 1
            names.add(str(highest))
            yield _respelt(token, TokenType.PARAMETER, "$")
            yield _respelt(token, TokenType.NUMBER, str(highest))
            if token.token_type is TokenType.QDCOLON:
                yield _respelt(token, TokenType.DCOLON, "::")
            continue
        if position and word(tokens[position - 1]) == "$":
            names.add(token.text.lower())
            if token.text.isdecimal() and len(token.text) < 10:
                highest = max(highest, int(token.text))
        yield token


def _is_before_number(token: Token, following: list[Token]) -> bool:
    return any(each.token_type is TokenType.NUMBER and each.start == token.end + 1 for each in following)


def _continues(last: Token, token: Token, text: str) -> bool:
    """Whether two strings are one, as they are with a line's end between them."""
    are_strings = last.token_type in _CONTINUED_STRINGS and token.token_type is TokenType.STRING
    return are_strings and bool(_LINE_BREAK.fullmatch(text, last.end + 1, token.start))


def _mended(tokens: list[Token], text: str) -> list[Token]:
    """Join split operators and strings, and refuse the stray commas and final AS that sqlglot would skip."""
    mended = tokens[:1]
    for token in tokens[1:]:
        last = mended[-1]
        if token.token_type is TokenType.COMMA and last.token_type in _NEVER_BEFORE_COMMA:
            raise syntax_error(text, token)
        if word(token) == "AS" and word(last) == "," and mended[1:] and word(mended[-2]) == ")":
            mended[-1] = token  # The rows of VALUES may end with a comma.
        elif _continues(last, token, text):
            mended[-1] = Token(
                last.token_type, last.text + token.text, last.line, last.col, last.start, token.end
            )
        elif token.token_type is TokenType.NATIONAL_STRING:
            mended.append(_respelt(token, TokenType.STRING, token.text))
        elif token.start == last.end + 1 and (word(last), word(token)) in _SPLIT_OPERATORS:
            mended[-1] = _respelt(last, TokenType.OPERATOR, last.text + token.text)
        else:
            mended.append(
                _respelt(token, TokenType.VAR, token.text) if word(token) in _PLAIN_WORDS else token
            )
    if word(mended[-1]) == "AS":
        raise syntax_error(text, mended[-1])
    return mended


def _respelt(token: Token, kind: TokenType, text: str) -> Token:
    return Token(kind, text, token.line, token.col, token.start, token.end)
