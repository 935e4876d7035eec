"""DuckDB's grammar of expressions, laid over sqlglot's parser.

sqlglot's own operator ladder differs in precedence (`~1 * 2`, `a ^@ b || c`), rewrites intervals, and
forgets spellings that DuckDB keeps in column names (`+a`, `.5`, `int8`). So operators, literals and type
names are read here, and special syntax becomes the plain calls that DuckDB makes of it.
"""

from collections.abc import Callable
from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from pelton.planner.binder.literal_grammar import UNIT_SPELLINGS
from pelton.planner.binder.nested_grammar import NestedGrammar
from pelton.planner.binder.syntax import Node, Operation, Quantified
from pelton.planner.binder.token_grammar import (
    STRINGS,
    Level,
    call_node,
    cast_node,
    operation_node,
    syntax_error,
    word,
)
from pelton.planner.keywords import KEYWORDS, words

__all__ = ["ExpressionGrammar", "Level", "syntax_error", "word"]

_OPPOSITES = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_SYNONYMS = {"==": "=", "<>": "!=", "LIKE": "~~", "ILIKE": "~~*", "GLOB": "~~~"}
_REGULAR = ("~", "!~", "~*", "!~*")
_PREFIXES = {"NOT": Level.NOT, "@": Level.SUM, "~": Level.SUM, "-": Level.SIGN, "+": Level.SIGN}
_INFIXES = {
    "OR": Level.OR,
    "AND": Level.AND,
    **dict.fromkeys(["IS", "ISNULL", "NOTNULL"], Level.IS),
    **dict.fromkeys([*_OPPOSITES, "==", "<>"], Level.COMPARISON),
    **dict.fromkeys(["BETWEEN", "IN", "LIKE", "ILIKE", "GLOB", "SIMILAR TO"], Level.MEMBERSHIP),
    **dict.fromkeys([*_REGULAR, "~~~", "->", "->>", "@>", "<@", "&&", "<->", "<=>"], Level.OTHER),
    **dict.fromkeys(["||", "&", "|", "<<", ">>", "^@", "~~", "~~*", "!~~", "!~~*"], Level.OTHER),
    **dict.fromkeys(["+", "-"], Level.SUM),
    **dict.fromkeys(["*", "/", "//", "%"], Level.PRODUCT),
    **dict.fromkeys(["**", "^"], Level.POWER),
}
_SAMPLINGS = ("BERNOULLI", "RESERVOIR", "SYSTEM")
_AFTER_PERCENT_SIGN = words(
    """
    ) , OFFSET REPEATABLE UNION INTERSECT EXCEPT WHERE GROUP HAVING QUALIFY WINDOW ORDER LIMIT USING ON JOIN
    INNER CROSS FULL NATURAL
    """
)
_INTERVAL_COUNTS = STRINGS | {TokenType.NUMBER, TokenType.L_PAREN}


class ExpressionGrammar(NestedGrammar):
    FUNCTIONS: ClassVar[dict[str, Any]] = {}
    FUNCTION_PARSERS: ClassVar[dict[str, Callable[..., Any]]] = {
        "CAST": lambda self: self._cast_arguments(exp.Cast),
        "TRY_CAST": lambda self: self._cast_arguments(exp.TryCast),
        "DATE": lambda self: self._closed(cast_node(self.required(), "DATE")),
        "EXTRACT": lambda self: self._extract_arguments(),
        "OVERLAY": lambda self: self._overlay_arguments(),
        "POSITION": lambda self: self._position_arguments(),
        "SUBSTRING": lambda self: self._substring_arguments(),
        "TRIM": lambda self: self._trim_arguments(),
    }
    NO_PAREN_FUNCTION_PARSERS: ClassVar[dict[str, Callable[..., Any]]] = {
        "CASE": lambda self: self._case(),
    }
    # These are read as columns, which may have such names.
    NO_PAREN_FUNCTIONS: ClassVar[dict[TokenType, Any]] = {}

    def _parse_disjunction(self) -> Node | None:
        return self._optional(Level.OR)

    def _parse_bitwise(self) -> Node | None:
        return self._optional(Level.OTHER)

    def _parse_paren(self) -> Node | None:
        node = super()._parse_paren()
        return node.this if type(node) is exp.Paren else node

    def _optional(self, lowest: int) -> Node | None:
        left = self._operand()
        previous = None
        while left is not None:
            token = self._curr
            negated = word(token) == "NOT"
            symbol = word(self._next if negated else token)
            level = Level.IS if negated and symbol == "NULL" else _INFIXES.get(symbol)
            if symbol == "COLLATE" or (symbol == "AT" and word(self._next) == "TIME"):
                level = Level.ZONE
            if level is None or level < lowest:
                break
            if symbol == "%" and self._is_at_percent_sign():
                break
            if level is previous is Level.COMPARISON:
                self.fail()
            if negated and level is not Level.MEMBERSHIP and symbol != "NULL":
                self.fail()
            self._advance(1 + negated)
            left = self._infix(left, symbol, level, negated)
            left.meta["start"] = token.start
            previous = level
        return left

    def _is_at_percent_sign(self) -> bool:
        """Whether this `%` ends a share, as in `LIMIT 10%` and `SAMPLE 10% (bernoulli)`."""
        following = word(self._next)
        if following == "(":
            return self._index + 2 < len(self._tokens) and word(self._tokens[self._index + 2]) in _SAMPLINGS
        return not self._next or following.partition(" ")[0] in _AFTER_PERCENT_SIGN

    def _infix(self, left: Node, symbol: str, level: Level, negated: bool) -> Node:
        match level:
            case Level.OR | Level.AND:
                terms = [left, self.required(level + 1)]
                while self.accept(symbol):
                    terms.append(self.required(level + 1))
                nested = [term.expressions if _is(term, symbol) else [term] for term in terms]
                return operation_node(symbol, *[term for group in nested for term in group])
            case Level.IS if symbol == "IS":
                return self._parse_column_ops(self._test(left)) or self.fail()
            case Level.IS:
                return operation_node("IS NULL" if symbol == "ISNULL" else "IS NOT NULL", left)
            case Level.MEMBERSHIP:
                return self._membership(left, symbol, negated)
            case Level.ZONE if symbol == "COLLATE":
                names = [self._label().name]
                while self.accept("."):
                    names.append(self._label().name)
                return exp.Collate(this=left, expression=exp.Identifier(this=".".join(names)))
            case Level.ZONE:
                self.expect("TIME")
                self.expect("ZONE")
                return call_node("timezone", self.required(level + 1), left)
        if symbol in _REGULAR:
            options = [exp.Literal.string("i")] if symbol.endswith("*") else []
            node = call_node("regexp_matches", left, self.required(level + 1), *options)
            return operation_node("NOT", node) if symbol.startswith("!") else node
        if symbol == "->":  # In DuckDB, what follows it takes in any `||`.
            path = self.required(level + 1)
            while self.accept("||"):
                path = operation_node("||", path, self.required(level + 1))
            return operation_node(symbol, left, path)
        symbol = _SYNONYMS.get(symbol, symbol)
        if quantifier := self.accept("ANY", "SOME", "ALL"):
            members = self._operand() or self.fail()
            if symbol not in _OPPOSITES:
                self.refuse(f"{quantifier} other than in a comparison")
            if quantifier == "ALL":
                return operation_node("NOT", _any(left, _OPPOSITES[symbol], members))
            return _any(left, symbol, members)
        return operation_node(symbol, left, self.required(level + 1))

    def _test(self, operand: Node) -> Node:
        negated = bool(self.accept("NOT"))
        subject = self.expect("NULL", "UNKNOWN", "TRUE", "FALSE", "DISTINCT")
        if subject in ("NULL", "UNKNOWN"):
            return operation_node("IS NOT NULL" if negated else "IS NULL", operand)
        if subject == "DISTINCT":
            self.expect("FROM")
            other = self.required(Level.COMPARISON)
        else:
            operand, other = cast_node(operand, "BOOLEAN"), exp.Boolean(this=subject == "TRUE")
            negated = not negated
        return operation_node("IS NOT DISTINCT FROM" if negated else "IS DISTINCT FROM", operand, other)

    def _membership(self, left: Node, symbol: str, negated: bool) -> Node:
        if modifier := self.accept("SYMMETRIC", "ANY", "ALL"):
            self.refuse(f"{symbol} {modifier}")
        if symbol == "IN":
            node = self._members(left)
        elif symbol == "SIMILAR TO":
            node = call_node("regexp_full_match", left, self.required(Level.OTHER))
        elif symbol == "GLOB":
            node = operation_node(_SYNONYMS[symbol], left, self.required(Level.OTHER))
        elif symbol == "BETWEEN":
            self.accept("ASYMMETRIC")
            low = self.required(Level.OTHER)
            self.expect("AND")
            node = operation_node(symbol, left, low, self.required(Level.OTHER))
        else:
            pattern = self.required(Level.OTHER)
            if not self.accept("ESCAPE"):
                return operation_node("!" * negated + _SYNONYMS[symbol], left, pattern)
            node = call_node(f"{symbol.lower()}_escape", left, pattern, self.required(Level.OTHER))
        return operation_node("NOT", node) if negated else node

    def _members(self, left: Node) -> Node:
        if word(self._curr) != "(" or word(self._next) == ")":
            return call_node("contains", self.required(Level.OTHER), left)
        start = self._index
        may_be_query = word(self._next) in ("SELECT", "FROM", "WITH", "VALUES", "(")
        if may_be_query and isinstance(inner := self._parse_paren(), exp.Subquery):
            return Quantified(this=left, comparison="=", query=inner)
        self._retreat(start + 1)
        return operation_node("IN", left, *self._listed_until(")", self.required))

    def _operand(self) -> Node | None:
        token = self._curr
        kind, symbol = token.token_type, word(token)
        node: Node | None
        if symbol in _PREFIXES:
            self._advance()
            node = _prefixed(symbol, self.required(_PREFIXES[symbol]))
            node.meta["start"] = token.start
            return node
        if kind in STRINGS or kind is TokenType.NUMBER or symbol == ".":
            node = self._literal()
        elif symbol == "INTERVAL" and self._next.token_type in _INTERVAL_COUNTS:
            node = self._interval()
        elif symbol == "EXISTS" and word(self._next) == "(":
            self._advance()
            node = exp.Exists(this=self._parse_paren())
        elif kind in self.TYPE_TOKENS or (kind is TokenType.VAR and self._next.token_type in STRINGS):
            node = self._typed_literal()
        elif symbol == "APPLY" and word(self._next) == "(":  # sqlglot keeps the word for joins.
            token.token_type, node = TokenType.VAR, None
        else:
            node = None
        if node is not None:
            node.meta["start"] = token.start
        node = self._parse_column() if node is None else self._parse_column_ops(node)
        return call_node("factorial", node) if node and self.accept("!") else node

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
        if part.lower() not in KEYWORDS:
            part = self._curr.text
        elif part not in ("MILLISECONDS", "MICROSECONDS"):
            part = UNIT_SPELLINGS.get(part, part)
        self._advance()
        self.expect("FROM")
        return self._closed(call_node("date_part", exp.Literal.string(part), self.required()))

    def _overlay_arguments(self) -> Node:
        arguments = self._parse_csv(self.required)
        for keyword in ("PLACING", "FROM", "FOR"):
            if not self.accept(keyword):
                break
            arguments.append(self.required())
        return self._closed(call_node("overlay", *arguments))

    def _position_arguments(self) -> Node:
        needle = self.required(Level.OTHER)
        self.expect("IN")
        return self._closed(call_node("position", self.required(), needle))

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
        return self._closed(call_node("substring", *arguments))

    def _trim_arguments(self) -> Node:
        side = self.accept("LEADING", "TRAILING", "BOTH")
        arguments = [] if word(self._curr) == "FROM" else self._parse_csv(self.required)
        if self.accept("FROM"):
            arguments = self._parse_csv(self.required) + arguments
        return self._closed(
            call_node({"LEADING": "ltrim", "TRAILING": "rtrim"}.get(side, "trim"), *arguments)
        )


def _any(left: Node, symbol: str, members: Node) -> Node:
    if isinstance(members, exp.Subquery):
        return Quantified(this=left, comparison=symbol, query=members)
    return operation_node(f"{symbol} ANY", left, members)


def _prefixed(symbol: str, operand: Node) -> Node:
    if symbol == "-" and type(operand) is exp.Literal and not operand.is_string:
        digits: str = operand.this
        return exp.Literal(this=digits[1:] if digits[0] == "-" else f"-{digits}", is_string=False)
    return operation_node(symbol, operand)


def _is(node: Node, symbol: str) -> bool:
    return type(node) is Operation and node.this == symbol
