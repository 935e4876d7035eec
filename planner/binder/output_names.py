"""The name of a column that has no alias: its expression, written as DuckDB would write it."""

import re
from collections.abc import Callable, Iterable
from functools import partial

from sqlglot import exp

from pelton.planner.binder.syntax import Node, Operation, Quantified
from pelton.planner.binder.type_names import type_text
from pelton.planner.binder.vocabulary import KEYWORDS

_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def render(node: Node, stand_in: Callable[[Node], str | None] = lambda _: None) -> str:
    """A node that has been bound, as text. `stand_in` may give other text for any part but a subquery's."""
    if (text := stand_in(node)) is not None:
        return text
    show = partial(render, stand_in=stand_in)
    match node:
        case exp.Column():
            return ".".join(map(render, node.parts))
        case exp.Identifier():
            return quoted(node.name)
        case exp.Literal():
            return text_literal(node.name) if node.is_string else node.name
        case Operation():
            return _operation(node.this, list(map(show, node.expressions)))
        case exp.Anonymous():
            return _call(node.name.lower(), node.expressions, show)
        case exp.Cast():
            keyword = "TRY_CAST" if isinstance(node, exp.TryCast) else "CAST"
            return f"{keyword}({show(node.this)} AS {type_text(node.args['to'])})"
        case exp.Case():
            return _case(node, show)
        case exp.Filter():
            return f"{show(node.this)} FILTER (WHERE {show(node.expression.this)})"
        case exp.Distinct():
            return f"DISTINCT {_listed(node.expressions, show)}"
        case exp.Alias():
            return f"{show(node.this)} AS {quoted(node.alias)}"
        case exp.Placeholder():
            return f"${node.name}"
        case exp.Tuple():
            return _call("row", node.expressions, show)
        case exp.Exists():
            return f"EXISTS({_query(node.this)})"
        case Quantified():
            return f"({render(node.this)} {node.args['comparison']} ANY({_query(node.args['query'])}))"
        case exp.Subquery():
            return f"({_query(node)})"
        case exp.Boolean():
            return str(node.this).lower()
        case exp.Var():
            return "COLUMNS(*)"  # ORDER BY ALL
        case exp.CurrentDate():
            return "current_date"
        case _:
            return node.sql("duckdb", comments=False)


def quoted(name: str) -> str:
    is_plain = _PLAIN_NAME.fullmatch(name) and name.lower() not in KEYWORDS
    return name if is_plain else '"' + name.replace('"', '""') + '"'


def text_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _listed(nodes: Iterable[Node], show: Callable[[Node], str] = render) -> str:
    return ", ".join(map(show, nodes))


def _operation(symbol: str, operands: list[str]) -> str:
    first, *rest = operands
    match symbol:
        case "NOT":
            return f"(NOT {first})"
        case "IS NULL" | "IS NOT NULL":
            return f"({first} {symbol})"
        case "BETWEEN":
            return f"({first} BETWEEN {' AND '.join(rest)})"
        case "IN":
            return f"({first} IN ({', '.join(rest)}))"
        case _:
            return f"({f' {symbol} '.join(operands)})" if rest else f"({symbol}({first}))"


def _call(name: str, arguments: list[Node], show: Callable[[Node], str]) -> str:
    if name == "count" and all(type(argument) is exp.Star for argument in arguments):
        return "count_star()"
    return f"{'COALESCE' if name in ('coalesce', 'ifnull') else quoted(name)}({_listed(arguments, show)})"


def _case(node: Node, show: Callable[[Node], str]) -> str:
    text = "CASE "
    for branch in node.args["ifs"]:
        condition = f"({show(node.this)} = {show(branch.this)})" if node.this else show(branch.this)
        text += f" WHEN ({condition}) THEN ({show(branch.args['true'])})"
    return f"{text} ELSE {show(node.args['default'])} END"


def _query(node: Node) -> str:
    parts = []
    if common := node.args.get("with_"):
        tables = [f"{_alias(table.args['alias'])} AS ({_query(table.this)})" for table in common.expressions]
        parts.append(f"WITH {', '.join(tables)}")
    match node:
        case exp.Subquery():
            parts.append(_query(node.this))
        case exp.SetOperation():
            keyword = node.key.upper() + ("" if node.args.get("distinct") else " ALL")
            parts.append(f"({_query(node.this)}) {keyword} ({_query(node.expression)})")
        case exp.Values():
            parts.append(f"SELECT * FROM {_rows(node)} AS valueslist")
        case _:
            parts += _select(node)
    if order := node.args.get("order"):
        parts.append(f"ORDER BY {', '.join(map(_sort_key, order.expressions))}")
    for clause in ("limit", "offset"):
        if (bound := node.args.get(clause)) and bound.expression:
            parts.append(f"{clause.upper()} {render(bound.expression)}")
    return " ".join(parts)


def _select(node: Node) -> list[str]:
    parts = ["SELECT DISTINCT" if node.args.get("distinct") else "SELECT", _listed(node.expressions)]
    if source := node.args.get("from_"):
        parts.append(f"FROM {_joined(_table(source.this), node)}")
    if where := node.args.get("where"):
        parts.append(f"WHERE {render(where.this)}")
    if group := node.args.get("group"):
        parts.append(f"GROUP BY {'ALL' if group.args.get('all') else _listed(group.expressions)}")
    if having := node.args.get("having"):
        parts.append(f"HAVING {render(having.this)}")
    return parts


def _sort_key(node: Node) -> str:
    direction = {None: "", False: " ASC", True: " DESC"}[node.args.get("desc")]
    nulls = " NULLS FIRST" if node.args.get("nulls_first") else " NULLS LAST" * node.meta["nulls_last"]
    return render(node.this) + direction + nulls


def _joined(first: str, owner: Node) -> str:
    items = [first]
    for join in owner.args.get("joins") or ():
        right = _table(join.this)
        if join.args.get("comma"):
            items.append(right)
            continue
        kind = " ".join(filter(None, [join.method, join.side or join.kind or "INNER"]))
        condition = f" ON ({render(join.args['on'])})" if join.args.get("on") else ""
        if using := join.args.get("using"):
            condition = f" USING ({_listed(using)})"
        items[-1] = f"({items[-1]} {kind} JOIN {right}{condition})"
    return " , ".join(items)


def _table(node: Node) -> str:
    match node:
        case exp.Values():
            text = f"({_query(node)})"
        case exp.Subquery() if not isinstance(node.this, exp.Table):
            text = render(node)
        case exp.Subquery() | exp.Lateral():
            text = _table(node.this)
        case _:
            text = ".".join(map(render, node.parts)) if isinstance(node, exp.Table) else render(node)
    alias = node.args.get("alias")
    return _joined(f"{text} AS {_alias(alias)}" if alias else text, node)


def _rows(node: Node) -> str:
    return f"(VALUES {', '.join(f'({_listed(row.expressions)})' for row in node.expressions)})"


def _alias(node: Node) -> str:
    columns = node.args.get("columns")
    return quoted(node.name) + (f"({_listed(columns)})" if columns else "")
