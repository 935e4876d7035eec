"""The grammar of literals, intervals and the names of types."""

import re
from collections.abc import Callable

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import TokenType

from pelton.planner.binder.lexicon import DIALECT
from pelton.planner.binder.syntax import Node, TypeName
from pelton.planner.binder.token_grammar import STRINGS, TokenGrammar, call_node, cast_node, word
from pelton.planner.errors import ProgrammingError

_SCHEMAS = ("main", "memory", "pg_catalog", "temp")

# Each unit's plural, and the type that counts it.
_INTERVAL_UNITS = {
    "MILLENNIUM": ("MILLENNIA", "INTEGER"),
    "CENTURY": ("CENTURIES", "INTEGER"),
    **{unit: (f"{unit}S", "INTEGER") for unit in ("DECADE", "YEAR", "QUARTER", "MONTH", "WEEK", "DAY")},
    **{unit: (f"{unit}S", "BIGINT") for unit in ("HOUR", "MINUTE", "MICROSECOND")},
    **{unit: (f"{unit}S", "DOUBLE") for unit in ("SECOND", "MILLISECOND")},
}
UNIT_SPELLINGS = {word: unit for unit, (plural, _) in _INTERVAL_UNITS.items() for word in (unit, plural)}


class LiteralGrammar(TokenGrammar):
    def _literal(self) -> Node:
        first = self._curr
        if first.token_type in STRINGS:
            self._advance()
            return exp.Literal(this=first.text, is_string=True)
        self.accept(".")
        if not self._match(TokenType.NUMBER):
            self.fail()
        return exp.Literal(this=self.sql[first.start : self._prev.end + 1], is_string=False)

    def _typed_literal(self) -> Node | None:
        if word(self._curr) == "NULL" or not self._is_at_typed_literal():
            return None
        if word(self._curr) in ("X", "B") and self._next.start == self._curr.end + 1:
            return self._hexadecimal() if word(self._curr) == "X" else self.refuse("A bit string")
        name = self._type_name()
        return exp.Cast(this=self._literal(), to=name)

    def _hexadecimal(self) -> Node:
        self._advance()
        if not re.fullmatch("([0-9a-fA-F]{2})*", self._curr.text):
            self.fail()
        return cast_node(exp.Literal.string(re.sub("(..)", r"\\x\1", self._literal().name)), "BLOB")

    def _is_at_typed_literal(self) -> bool:
        """Whether a string follows this name and any modifiers, as in `DECIMAL(4, 2) '1'`."""
        tokens, after = self._tokens, self._index + 1
        if word(self._next) == "(":
            after += 1
            while after < len(tokens) and tokens[after].token_type in (TokenType.NUMBER, TokenType.COMMA):
                after += 1
            if after == len(tokens) or word(tokens[after]) != ")":
                return False
            after += 1
        if after == len(tokens):
            return False
        is_zoned = word(tokens[after]) in ("WITH", "WITHOUT") and word(self._curr) in ("TIME", "TIMESTAMP")
        return is_zoned or tokens[after].token_type in STRINGS

    def _interval(self) -> Node:
        self._advance()
        count = self._parse_paren() or self._literal()
        unit = UNIT_SPELLINGS.get(word(self._curr))
        if unit is None:
            return cast_node(count, "INTERVAL")
        self._advance()
        plural, type_name = _INTERVAL_UNITS[unit]
        count = cast_node(count, "DOUBLE")
        if type_name != "DOUBLE":
            count = cast_node(call_node("trunc", count), type_name)
        return call_node(f"to_{plural.lower()}", count)

    def _type_name(self) -> Node:
        """A nested type's modifiers are types, each after its field's name in a struct. So are a list's."""
        start = self._curr.start
        node = self._plain_type_name()
        node.meta["start"] = start
        while (is_spelt_out := bool(self.accept("ARRAY"))) or word(self._curr) == "[":
            sizes = self._listed_until("]", self._size) if self.accept("[") else []
            node = TypeName(this="[]", modifiers=(node, *sizes))
            if is_spelt_out:
                break
        return node

    def _plain_type_name(self) -> Node:
        first = self._curr
        if not first or not first.text[:1].isalpha() or first.token_type in STRINGS:
            self.fail()
        self._advance()
        name = " ".join([*first.text.split(), *self.accept("PRECISION", "VARYING").split()])
        if name.lower() in _SCHEMAS and self.accept("."):
            return self._plain_type_name()
        if name.upper() == "UNION":
            self.refuse("The type UNION")
        if name.upper() == "ENUM" and word(self._next) in ("SELECT", "FROM", "WITH"):
            return TypeName(this=name, modifiers=(self._parse_paren(),))
        parts: dict[str, Callable[[], object]] = dict.fromkeys(["STRUCT", "ROW"], self._field)
        parts |= dict.fromkeys(["MAP", "TUPLE"], self._type_name) | {"ENUM": self._member}
        modifiers = self._listed_until(")", parts.get(name.upper(), self._size)) if self.accept("(") else []
        if self._match_text_seq("WITH", "TIME", "ZONE"):
            name += "TZ"
        self._match_text_seq("WITHOUT", "TIME", "ZONE")
        if name.upper() == "INTERVAL" and word(self._curr) in UNIT_SPELLINGS:
            self.refuse("An INTERVAL type with a unit")
        return TypeName(this=name, modifiers=tuple(modifiers))

    def _field(self) -> tuple[str, Node]:
        return self._label().name, self._type_name()

    def _member(self) -> str:
        return self._literal().name if self._curr.token_type in STRINGS else self.fail()

    def _size(self) -> int:
        if not word(self._curr).isdecimal() or len(self._curr.text) > 18:
            self.fail()
        self._advance()
        return int(self._prev.text)


def parse_type(text: str) -> Node:
    grammar = LiteralGrammar(dialect=DIALECT)
    try:
        (node,) = grammar._parse(lambda _: grammar._type_name(), DIALECT.tokenize(text), text)
    except (SqlglotError, ProgrammingError, ValueError):
        node = None
    if node is None:
        raise ProgrammingError(f"{text!r} is not the name of a type")
    return node
