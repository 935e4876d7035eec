"""A position among one statement's tokens, and the steps that every rule of the grammar takes."""

from collections.abc import Callable
from enum import IntEnum, auto
from typing import NoReturn, TypeVar

from pelton.planner.common.keywords import words
from pelton.planner.errors import NotImplementedException
from pelton.planner.parser.errors import excerpt, syntax_error
from pelton.planner.parser.tokens import Kind, Token
from pelton.planner.parser.tree import Node

Item = TypeVar("Item")
Rule = Callable[["Cursor"], Item]

# After a comma, each of these shows that the list has ended.
_AFTER_LISTS = words(") FROM FOR INTO USING WHERE HAVING QUALIFY UNION INTERSECT EXCEPT FETCH SELECT WITH AS")
_AFTER_LISTS |= {"GROUP BY", "ORDER BY"}


class Level(IntEnum):
    """How tightly an operator binds, loosest first."""

    OR = auto()
    AND = auto()
    NOT = auto()
    IS = auto()
    COMPARISON = auto()
    MEMBERSHIP = auto()
    OTHER = auto()
    SUM = auto()
    PRODUCT = auto()
    POWER = auto()
    ZONE = auto()
    SIGN = auto()


class Cursor:
    """A position among tokens. `token` is the next one to read, and `word` is its word.

    Expressions and queries hold each other, so the cursor carries those two rules down to the ones that they
    are made of.
    """

    def __init__(
        self,
        tokens: list[Token],
        text: str,
        expression: Callable[["Cursor", int], Node],
        query: Callable[["Cursor", Node | None], Node],
    ) -> None:
        self._end = Token(Kind.END, "", "", len(text), len(text))
        self._tokens, self.text = [*tokens, self._end], text
        self._expression, self._query = expression, query
        self.move_to(0)

    def expression(self, lowest: int = Level.OR) -> Node:
        """Read an expression whose operators bind at least as tightly as `lowest`."""
        return self._expression(self, lowest)

    def query(self, first: Node | None = None) -> Node:
        """Read a query, of which the `first` operand may have been read."""
        return self._query(self, first)

    def move_to(self, position: int) -> None:
        self.position, self.token = position, self._tokens[position]
        self.word = self.token.word

    def peek(self, distance: int = 1) -> Token:
        position = self.position + distance
        return self._tokens[position] if position < len(self._tokens) else self._end

    def advance(self) -> Token:
        """Step over the next token, and return it."""
        token = self.token
        if token is self._end:
            self.fail()
        self.move_to(self.position + 1)
        return token

    @property
    def is_at_end(self) -> bool:
        return self.token is self._end

    @property
    def last_place(self) -> int:
        """Where the token that was just read starts."""
        return self.peek(-1).start

    def is_at(self, *phrase: str) -> bool:
        return self.word == phrase[0] and all(self.peek(at).word == word for at, word in enumerate(phrase))

    def accept(self, *words: str) -> str:
        """Step over the next token if it is one of `words`, and return its word."""
        found = self.word
        if found not in words:
            return ""
        self.move_to(self.position + 1)
        return found

    def accept_phrase(self, *phrase: str) -> bool:
        if found := self.is_at(*phrase):
            self.move_to(self.position + len(phrase))
        return found

    def expect(self, *words: str) -> str:
        return self.accept(*words) or self.fail()

    def expect_end(self) -> None:
        if not self.is_at_end:
            self.fail()

    def listed(self, rule: Rule[Item]) -> list[Item]:
        """Read one or more items between commas. A comma may trail."""
        items = [rule(self)]
        while self.accept(",") and not self.is_after_list():
            items.append(rule(self))
        return items

    def listed_until(self, closer: str, rule: Rule[Item]) -> list[Item]:
        """Read any number of items between commas, and then `closer`. A comma may trail."""
        items = []
        while not self.accept(closer):
            items.append(rule(self))
            if self.word != closer:
                self.expect(",")
        return items

    def bracketed(self, rule: Rule[Item]) -> list[Item]:
        self.expect("(")
        return self.fail() if self.word == ")" else self.listed_until(")", rule)

    def one_or_bracketed(self, rule: Rule[Item]) -> list[Item]:
        return self.bracketed(rule) if self.word == "(" else [rule(self)]

    def enclosed(self, rule: Rule[Item]) -> Item:
        """Read exactly one item, in brackets."""
        self.expect("(")
        item = rule(self)
        self.expect(")")
        return item

    def is_after_list(self) -> bool:
        """Whether a clause starts here. LIMIT, OFFSET and WINDOW can be the names of columns too."""
        if self.word in ("LIMIT", "OFFSET"):
            return self.peek().kind in (Kind.NUMBER, Kind.PARAMETER) or self.peek().word == "ALL"
        if self.word == "WINDOW":
            return self.peek(2).word == "AS" and self.peek(3).word == "("
        return self.word in _AFTER_LISTS or self.is_at_end

    def fail(self) -> NoReturn:
        token = self._blamed()
        raise syntax_error(self.text, token.start, token.end)

    def refuse(self, construct: str) -> NoReturn:
        raise NotImplementedException(
            f"{construct} is not supported{excerpt(self.text, self._blamed().start)}"
        )

    def _blamed(self) -> Token:
        return self.peek(-1) if self.is_at_end else self.token
