"""DuckDB's grammar of expressions, laid over sqlglot's parser.

sqlglot's own operator ladder differs in precedence (`~1 * 2`, `a ^@ b || c`), rewrites intervals, and
forgets spellings that DuckDB keeps in column names (`+a`, `.5`, `int8`). So operators, literals and type
names are read here, and special syntax becomes the plain calls that DuckDB makes of it.
"""

from collections.abc import Callable
from enum import IntEnum, auto
from typing import Any, ClassVar, NoReturn

from sqlglot import exp
from sqlglot.parsers.duckdb import DuckDBParser
from sqlglot.tokenizer_core import Token, TokenType

from pelton.planner.binder.syntax import Node, Operation, Quantified, TypeName, excerpt
from pelton.planner.binder.vocabulary import KEYWORDS
from pelton.planner.errors import NotSupportedError, ProgrammingError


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
    SIGN = auto()


_OPPOSITES = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_SYNONYMS = {"==": "=", "<>": "!=", "LIKE": "~~", "ILIKE": "~~*"}
_PREFIXES = {"NOT": Level.NOT, "~": Level.SUM, "-": Level.SIGN, "+": Level.SIGN}
_INFIXES = {
    "OR": Level.OR,
    "AND": Level.AND,
    **dict.fromkeys(["IS", "ISNULL", "NOTNULL"], Level.IS),
    **dict.fromkeys([*_OPPOSITES, "==", "<>"], Level.COMPARISON),
    **dict.fromkeys(["BETWEEN", "IN", "LIKE", "ILIKE"], Level.MEMBERSHIP),
    **dict.fromkeys(["||", "&", "|", "<<", ">>", "^@", "~~", "~~*", "!~~", "!~~*"], Level.OTHER),
    **dict.fromkeys(["+", "-"], Level.SUM),
    **dict.fromkeys(["*", "/", "//", "%"], Level.PRODUCT),
    **dict.fromkeys(["**", "^"], Level.POWER),
}
_UNSUPPORTED_INFIXES = frozenset(
    ["GLOB", "SIMILAR TO", "COLLATE", "~", "~*", "~~~", "!", "->", "->>", "@>", "<@", "&&", "<->", "<=>"]
)
_STRINGS = frozenset([TokenType.STRING, TokenType.BYTE_STRING, TokenType.HEREDOC_STRING])
_QUOTED = _STRINGS | {TokenType.IDENTIFIER, TokenType.NATIONAL_STRING, TokenType.UNICODE_STRING}
_INTERVAL_COUNTS = _STRINGS | {TokenType.NUMBER, TokenType.L_PAREN}

# Each unit's plural, and the type that counts it.
_INTERVAL_UNITS = {
    "MILLENNIUM": ("MILLENNIA", "INTEGER"),
    "CENTURY": ("CENTURIES", "INTEGER"),
    **{unit: (f"{unit}S", "INTEGER") for unit in ("DECADE", "YEAR", "QUARTER", "MONTH", "WEEK", "DAY")},
    **{unit: (f"{unit}S", "BIGINT") for unit in ("HOUR", "MINUTE", "MICROSECOND")},
    **{unit: (f"{unit}S", "DOUBLE") for unit in ("SECOND", "MILLISECOND")},
}
_UNIT_SPELLINGS = {word: unit for unit, (plural, _) in _INTERVAL_UNITS.items() for word in (unit, plural)}


def word(token: Token) -> str:
    """A keyword, bare name or symbol in upper case; nothing for what is quoted."""
    return "" if token.token_type in _QUOTED else token.text.upper()


def syntax_error(text: str, token: Token) -> ProgrammingError:
    near = text[token.start : token.end + 1][:40]
    return ProgrammingError(f'Syntax error at or near "{near}"{excerpt(text, token.start)}')


class ExpressionGrammar(DuckDBParser):
    FUNCTIONS: ClassVar[dict[str, Any]] = {}
    FUNCTION_PARSERS: ClassVar[dict[str, Callable[..., Any]]] = {
        "CAST": lambda self: self._cast_arguments(exp.Cast),
        "TRY_CAST": lambda self: self._cast_arguments(exp.TryCast),
        "EXTRACT": lambda self: self._extract_arguments(),
        "POSITION": lambda self: self._position_arguments(),
        "SUBSTRING": lambda self: self._substring_arguments(),
        "TRIM": lambda self: self._trim_arguments(),
    }
    NO_PAREN_FUNCTION_PARSERS: ClassVar[dict[str, Callable[..., Any]]] = {
        "CASE": lambda self: self._case(),
        "@": lambda self: self.refuse("The operator @"),
    }

    def fail(self) -> NoReturn:
        raise syntax_error(self.sql, self._curr or self._prev)

    def refuse(self, construct: str) -> NoReturn:
        place = excerpt(self.sql, (self._curr or self._prev).start)
        raise NotSupportedError(f"{construct} is not supported{place}")

    def accept(self, *words: str) -> str:
        """Step over the next token if it is one of `words`, and return it."""
        found = word(self._curr)
        if found not in words:
            return ""
        self._advance()
        return found

    def expect(self, *words: str) -> str:
        return self.accept(*words) or self.fail()

    def required(self, level: int = Level.OR) -> Node:
        """An expression whose operators bind at least as tightly as `level`."""
        return self._optional(level) or self.fail()

    def argument(self) -> Node:
        if word(self._next) not in (":=", "=>"):
            return self.required()
        name = self._parse_id_var(any_token=True) or self.fail()
        self._advance()
        return exp.PropertyEQ(this=name, expression=self.required())

    def _parse_disjunction(self) -> Node | None:
        return self._optional(Level.OR)

    def _parse_bitwise(self) -> Node | None:
        return self._optional(Level.OTHER)

    def _parse_paren(self) -> Node | None:
        node = super()._parse_paren()
        return node.this if type(node) is exp.Paren else node

    def _parse_dcolon(self) -> Node:
        return self._type_name()

    def _optional(self, lowest: int) -> Node | None:
        left = self._operand()
        previous = None
        while left is not None:
            token = self._curr
            negated = word(token) == "NOT"
            symbol = word(self._next if negated else token)
            level = Level.IS if negated and symbol == "NULL" else _INFIXES.get(symbol)
            if symbol in _UNSUPPORTED_INFIXES or (symbol == "AT" and word(self._next) == "TIME"):
                self.refuse("AT TIME ZONE" if symbol == "AT" else f"The operator {symbol}")
            if level is None or level < lowest:
                break
            if symbol == "%" and (not self._next or word(self._next) in (")", "OFFSET")):
                self.refuse("A percentage")
            if level is previous is Level.COMPARISON:
                self.fail()
            if negated and level is not Level.MEMBERSHIP and symbol != "NULL":
                self.fail()
            self._advance(1 + negated)
            left = self._infix(left, symbol, level, negated)
            left.meta["start"] = token.start
            previous = level
        return left

    def _infix(self, left: Node, symbol: str, level: Level, negated: bool) -> Node:
        match level:
            case Level.OR | Level.AND:
                terms = [left, self.required(level + 1)]
                while self.accept(symbol):
                    terms.append(self.required(level + 1))
                nested = [term.expressions if _is(term, symbol) else [term] for term in terms]
                return _operation(symbol, *[term for group in nested for term in group])
            case Level.IS if symbol == "IS":
                return self._test(left)
            case Level.IS:
                return _operation("IS NULL" if symbol == "ISNULL" else "IS NOT NULL", left)
            case Level.MEMBERSHIP:
                return self._membership(left, symbol, negated)
        symbol = _SYNONYMS.get(symbol, symbol)
        if quantifier := self.accept("ANY", "SOME", "ALL"):
            query = self._operand()
            if symbol not in _OPPOSITES or not isinstance(query, exp.Subquery):
                self.refuse(f"{quantifier} other than in a comparison with a subquery")
            if quantifier == "ALL":
                return _operation("NOT", Quantified(this=left, comparison=_OPPOSITES[symbol], query=query))
            return Quantified(this=left, comparison=symbol, query=query)
        return _operation(symbol, left, self.required(level + 1))

    def _test(self, operand: Node) -> Node:
        negated = bool(self.accept("NOT"))
        subject = self.expect("NULL", "UNKNOWN", "TRUE", "FALSE", "DISTINCT")
        if subject in ("NULL", "UNKNOWN"):
            return _operation("IS NOT NULL" if negated else "IS NULL", operand)
        if subject == "DISTINCT":
            self.expect("FROM")
            other = self.required(Level.COMPARISON)
        else:
            operand, other = _cast(operand, "BOOLEAN"), exp.Boolean(this=subject == "TRUE")
            negated = not negated
        return _operation("IS NOT DISTINCT FROM" if negated else "IS DISTINCT FROM", operand, other)

    def _membership(self, left: Node, symbol: str, negated: bool) -> Node:
        if modifier := self.accept("SYMMETRIC", "ANY", "ALL"):
            self.refuse(f"{symbol} {modifier}")
        if symbol == "IN":
            node = self._members(left)
        elif symbol == "BETWEEN":
            low = self.required(Level.OTHER)
            self.expect("AND")
            node = _operation(symbol, left, low, self.required(Level.OTHER))
        else:
            pattern = self.required(Level.OTHER)
            if not self.accept("ESCAPE"):
                return _operation("!" * negated + _SYNONYMS[symbol], left, pattern)
            node = _call(f"{symbol.lower()}_escape", left, pattern, self.required(Level.OTHER))
        return _operation("NOT", node) if negated else node

    def _members(self, left: Node) -> Node:
        if word(self._curr) != "(" or word(self._next) == ")":
            self.refuse("IN over a list, text or empty row")
        self._advance()
        if word(self._curr) in ("SELECT", "FROM", "WITH", "VALUES", "("):
            self._retreat(self._index - 1)
            inner = self._parse_paren() or self.fail()
            if isinstance(inner, exp.Subquery):
                return Quantified(this=left, comparison="=", query=inner)
            return _operation("IN", left, *(inner.expressions if type(inner) is exp.Tuple else [inner]))
        members = self._parse_csv(self._parse_disjunction)
        self.expect(")")
        return _operation("IN", left, *members)

    def _operand(self) -> Node | None:
        token = self._curr
        kind, symbol = token.token_type, word(token)
        node: Node | None
        if symbol in _PREFIXES:
            self._advance()
            node = _prefixed(symbol, self.required(_PREFIXES[symbol]))
            node.meta["start"] = token.start
            return node
        if kind in _STRINGS or kind is TokenType.NUMBER or symbol == ".":
            node = self._literal()
        elif symbol == "INTERVAL" and self._next.token_type in _INTERVAL_COUNTS:
            node = self._interval()
        elif symbol == "MAP" and word(self._next) == "{":
            self.refuse("A map")
        elif symbol == "EXISTS" and word(self._next) == "(":
            self._advance()
            node = exp.Exists(this=self._parse_paren())
        elif kind in self.TYPE_TOKENS or (kind is TokenType.VAR and self._next.token_type in _STRINGS):
            node = self._typed_literal()
        else:
            node = None
        if node is None:
            return self._parse_column()
        node.meta["start"] = token.start
        return self._parse_column_ops(node)

    def _literal(self) -> Node:
        first = self._curr
        if first.token_type in _STRINGS:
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
            self.refuse("A hexadecimal or bit string")
        name = self._type_name()
        return exp.Cast(this=self._literal(), to=name)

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
        return is_zoned or tokens[after].token_type in _STRINGS

    def _interval(self) -> Node:
        self._advance()
        count = self._parse_paren() or self._literal()
        unit = _UNIT_SPELLINGS.get(word(self._curr))
        if unit is None:
            return _cast(count, "INTERVAL")
        self._advance()
        plural, type_name = _INTERVAL_UNITS[unit]
        count = _cast(count, "DOUBLE")
        if type_name != "DOUBLE":
            count = _cast(_call("trunc", count), type_name)
        return _call(f"to_{plural.lower()}", count)

    def _type_name(self) -> Node:
        first = self._curr
        if not first or not first.text[:1].isalpha() or first.token_type in _STRINGS:
            self.fail()
        self._advance()
        name = " ".join([*first.text.split(), *self.accept("PRECISION", "VARYING").split()])
        if name.upper() in ("STRUCT", "ROW", "MAP", "UNION", "ENUM"):
            self.refuse(f"The type {name.upper()}")
        modifiers: list[int] = []
        if self.accept("("):
            while not modifiers or self.accept(","):
                if not word(self._curr).isdecimal() or len(self._curr.text) > 18:
                    self.fail()
                modifiers.append(int(self._curr.text))
                self._advance()
            self.expect(")")
        if self._match_text_seq("WITH", "TIME", "ZONE"):
            name += "TZ"
        self._match_text_seq("WITHOUT", "TIME", "ZONE")
        if word(self._curr) in ("[", "ARRAY"):
            self.refuse("A list type")
        if name.upper() == "INTERVAL" and word(self._curr) in _UNIT_SPELLINGS:
            self.refuse("An INTERVAL type with a unit")
        node = TypeName(this=name, modifiers=tuple(modifiers))
        node.meta["start"] = first.start
        return node

    def _case(self) -> Node:
        subject = None if word(self._curr) == "WHEN" else self.required()
        branches: list[Node] = []
        while self.accept("WHEN"):
            condition = self.required()
            self.expect("THEN")
            branches.append(exp.If(this=condition, true=self.required()))
        if not branches:
            self.fail()
        default = self.required() if self.accept("ELSE") else exp.Null()
        self.expect("END")
        return exp.Case(this=subject, ifs=branches, default=default)

    # sqlglot has read the name and the opening bracket of each of these, and reads the closing one.

    def _closed(self, node: Node) -> Node:
        return node if word(self._curr) == ")" else self.fail()

    def _cast_arguments(self, kind: type[exp.Cast]) -> Node:
        operand = self.required()
        self.expect("AS")
        return self._closed(kind(this=operand, to=self._type_name()))

    def _extract_arguments(self) -> Node:
        part = word(self._curr)
        part = _UNIT_SPELLINGS.get(part, part) if part.lower() in KEYWORDS else self._curr.text
        self._advance()
        self.expect("FROM")
        return self._closed(_call("date_part", exp.Literal.string(part), self.required()))

    def _position_arguments(self) -> Node:
        needle = self.required(Level.OTHER)
        self.expect("IN")
        return self._closed(_call("position", self.required(), needle))

    def _substring_arguments(self) -> Node:
        arguments = self._parse_csv(self.required)
        if len(arguments) == 1:
            bounds: dict[str, Node] = {}
            while keyword := self.accept(*{"FROM", "FOR"}.difference(bounds)):
                bounds[keyword] = self.required()
            if bounds:
                arguments.append(bounds.get("FROM") or exp.Literal.number(1))
            if "FOR" in bounds:
                arguments.append(bounds["FOR"])
        return self._closed(_call("substring", *arguments))

    def _trim_arguments(self) -> Node:
        side = self.accept("LEADING", "TRAILING", "BOTH")
        arguments = [] if word(self._curr) == "FROM" else self._parse_csv(self.required)
        if self.accept("FROM"):
            arguments = self._parse_csv(self.required) + arguments
        return self._closed(_call({"LEADING": "ltrim", "TRAILING": "rtrim"}.get(side, "trim"), *arguments))


def _prefixed(symbol: str, operand: Node) -> Node:
    if symbol == "-" and type(operand) is exp.Literal and not operand.is_string:
        digits: str = operand.this
        return exp.Literal(this=digits[1:] if digits[0] == "-" else f"-{digits}", is_string=False)
    return _operation(symbol, operand)


def _is(node: Node, symbol: str) -> bool:
    return type(node) is Operation and node.this == symbol


def _operation(symbol: str, *operands: Node) -> Node:
    return Operation(this=symbol, expressions=list(operands))


def _call(name: str, *arguments: Node) -> Node:
    return exp.Anonymous(this=name, expressions=list(arguments))


def _cast(operand: Node, type_name: str) -> Node:
    return exp.Cast(this=operand, to=TypeName(this=type_name))
