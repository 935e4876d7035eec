"""Operators, by precedence climbing. Each keeps the spelling that DuckDB gives it in a column's name."""

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor, Level
from pelton.planner.parser.expression.brackets import bracketed_values
from pelton.planner.parser.expression.operands import operand, with_suffixes
from pelton.planner.parser.names import collation_name
from pelton.planner.parser.shapes import call_node, cast_node, operation_node, string_node
from pelton.planner.parser.tokens import Kind
from pelton.planner.parser.tree import Node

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
    **dict.fromkeys(["COLLATE", "AT"], Level.ZONE),
}


def expression(cursor: Cursor, lowest: int) -> Node:
    """Read an expression whose operators bind at least as tightly as `lowest`."""
    left, previous = _prefixed(cursor), None
    while True:
        negated = cursor.word == "NOT"
        symbol = cursor.peek().word if negated else cursor.word
        level = Level.IS if negated and symbol == "NULL" else _INFIXES.get(symbol)
        if level is None or level < lowest or (symbol in ("%", "AT") and not _is_at_operator(cursor)):
            return left
        is_chained = level is previous is Level.COMPARISON
        if is_chained or (negated and level is not Level.MEMBERSHIP and symbol != "NULL"):
            cursor.fail()
        place = cursor.token.start
        cursor.move_to(cursor.position + 1 + negated)
        left, previous = _infix(cursor, left, symbol, level, negated), level
        left.place = place


def _is_at_operator(cursor: Cursor) -> bool:
    """Tell whether AT or `%` is an operator here, and not an alias, or a share's end as in `LIMIT 10%`."""
    following = cursor.peek()
    if cursor.word == "AT":
        return following.word == "TIME"
    return following.kind is not Kind.END and following.word not in (")", "OFFSET", "WITH")


def _prefixed(cursor: Cursor) -> Node:
    if cursor.word not in _PREFIXES:
        node = operand(cursor)
        return call_node("factorial", node) if cursor.accept("!") else node
    token = cursor.advance()
    inner = expression(cursor, _PREFIXES[token.word])
    if token.word == "-" and type(inner) is syntax.Literal and not inner.args["is_string"]:
        digits = inner.name[1:] if inner.name[0] == "-" else f"-{inner.name}"
        return syntax.Literal(token.start, this=digits, is_string=False)
    return syntax.Operation(token.start, this=token.word, expressions=[inner])


def _infix(cursor: Cursor, left: Node, symbol: str, level: Level, negated: bool) -> Node:
    match level:
        case Level.OR | Level.AND:
            return _chain(cursor, left, symbol, level)
        case Level.IS if symbol == "IS":
            return with_suffixes(cursor, _test(cursor, left))
        case Level.IS:
            return operation_node("IS NULL" if symbol == "ISNULL" else "IS NOT NULL", left)
        case Level.MEMBERSHIP:
            return _membership(cursor, left, symbol, negated)
        case Level.ZONE if symbol == "COLLATE":
            return syntax.Collate(this=left, expression=collation_name(cursor))
        case Level.ZONE:
            cursor.expect("TIME")
            cursor.expect("ZONE")
            return call_node("timezone", expression(cursor, level + 1), left)
    if symbol in _REGULAR:
        options = [string_node("i")] if symbol.endswith("*") else []
        node = call_node("regexp_matches", left, expression(cursor, level + 1), *options)
        return operation_node("NOT", node) if symbol.startswith("!") else node
    if symbol == "->":  # In DuckDB, what follows it takes in any `||`.
        path = expression(cursor, level + 1)
        while cursor.accept("||"):
            path = operation_node("||", path, expression(cursor, level + 1))
        return operation_node(symbol, left, path)
    symbol = _SYNONYMS.get(symbol, symbol)
    if quantifier := cursor.accept("ANY", "SOME", "ALL"):
        members = _prefixed(cursor)
        if symbol not in _OPPOSITES:
            cursor.refuse(f"{quantifier} other than in a comparison")
        if quantifier == "ALL":
            return operation_node("NOT", _any(left, _OPPOSITES[symbol], members))
        return _any(left, symbol, members)
    return operation_node(symbol, left, expression(cursor, level + 1))


def _chain(cursor: Cursor, first: Node, symbol: str, level: Level) -> Node:
    """Read a run of AND or of OR as one node, so that its length is no depth."""
    terms = [first, expression(cursor, level + 1)]
    while cursor.accept(symbol):
        terms.append(expression(cursor, level + 1))
    flat: list[Node] = []
    for term in terms:
        flat += term.expressions if type(term) is syntax.Operation and term.this == symbol else [term]
    return operation_node(symbol, *flat)


def _test(cursor: Cursor, tested: Node) -> Node:
    negated = bool(cursor.accept("NOT"))
    subject = cursor.expect("NULL", "UNKNOWN", "TRUE", "FALSE", "DISTINCT")
    if subject in ("NULL", "UNKNOWN"):
        return operation_node("IS NOT NULL" if negated else "IS NULL", tested)
    if subject == "DISTINCT":
        cursor.expect("FROM")
        other = expression(cursor, Level.COMPARISON)
    else:
        tested, other = cast_node(tested, "BOOLEAN"), syntax.Boolean(this=subject == "TRUE")
        negated = not negated
    return operation_node("IS NOT DISTINCT FROM" if negated else "IS DISTINCT FROM", tested, other)


def _membership(cursor: Cursor, left: Node, symbol: str, negated: bool) -> Node:
    if modifier := cursor.accept("SYMMETRIC", "ANY", "ALL"):
        cursor.refuse(f"{symbol} {modifier}")
    if symbol == "IN":
        node = _members(cursor, left)
    elif symbol == "SIMILAR TO":
        node = call_node("regexp_full_match", left, expression(cursor, Level.OTHER))
    elif symbol == "GLOB":
        node = operation_node(_SYNONYMS[symbol], left, expression(cursor, Level.OTHER))
    elif symbol == "BETWEEN":
        cursor.accept("ASYMMETRIC")
        low = expression(cursor, Level.OTHER)
        cursor.expect("AND")
        node = operation_node(symbol, left, low, expression(cursor, Level.OTHER))
    else:
        pattern = expression(cursor, Level.OTHER)
        if not cursor.accept("ESCAPE"):
            return operation_node("!" * negated + _SYNONYMS[symbol], left, pattern)
        node = call_node(f"{symbol.lower()}_escape", left, pattern, expression(cursor, Level.OTHER))
    return operation_node("NOT", node) if negated else node


def _members(cursor: Cursor, left: Node) -> Node:
    if cursor.word != "(" or cursor.peek().word == ")":
        return call_node("contains", expression(cursor, Level.OTHER), left)
    values, is_row = bracketed_values(cursor)
    if not is_row and type(values[0]) is syntax.Subquery:
        return _any(left, "=", values[0])
    return operation_node("IN", left, *values)


def _any(left: Node, symbol: str, members: Node) -> Node:
    if type(members) is syntax.Subquery:
        return syntax.Quantified(this=left, comparison=symbol, query=members)
    return operation_node(f"{symbol} ANY", left, members)
