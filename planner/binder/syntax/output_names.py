"""The name of a column that has no alias: its expression, written as DuckDB would write it."""

from collections.abc import Callable, Iterable
from functools import partial

from pelton.planner.binder.syntax.query_text import QueryText
from pelton.planner.binder.syntax.type_names import type_text
from pelton.planner.common.keywords import quoted
from pelton.planner.parser import syntax
from pelton.planner.parser.tree import Node
from pelton.planner.urls import redacted

_KEYWORD_CALLS = {"coalesce": "COALESCE", "ifnull": "COALESCE", "try": "TRY"}
# Within these, `#1` stays as it is written. Elsewhere it has its column's name.
_SHOWING_POSITIONS = (
    syntax.Operation,
    syntax.Call,
    syntax.Cast,
    syntax.Case,
    syntax.When,
    syntax.Array,
    syntax.Collate,
)
_LONGEST_REPEATED = 1000


def output_name(node: Node) -> str:
    return redacted(render(node))


def render(node: Node, stand_in: Callable[[Node], str | None] = lambda _: None) -> str:
    """A node that has been bound, as text. `stand_in` may give other text for any part but a subquery's."""
    if (text := stand_in(node)) is not None:
        return text
    show = partial(render, stand_in=stand_in)
    match node:
        case syntax.Column():
            return ".".join(map(render, node.parts))
        case syntax.Identifier():
            return quoted(node.name)
        case syntax.Literal():
            return text_literal(node.name) if node.args["is_string"] else node.name
        case syntax.Operation():
            return _operation(node.this, list(map(show, node.expressions)))
        case syntax.Call() if node.is_chained:
            first, *rest = node.expressions
            return f"{show(first)}.{_call(node.name.lower(), rest, show)}"
        case syntax.Call():
            return _call(node.name.lower(), node.expressions, show)
        case syntax.Cast():
            keyword = "TRY_CAST" if isinstance(node, syntax.TryCast) else "CAST"
            return f"{keyword}({show(node.this)} AS {type_text(node.args['to'])})"
        case syntax.Case():
            return _case(node, show)
        case syntax.Alias():
            return f"{show(node.this)} AS {quoted(node.alias)}"
        case syntax.Parameter():
            return f"${node.name}"
        case syntax.Tuple():
            return _call("row", node.expressions, show)
        case syntax.PositionalColumn():
            is_named = node.column_name and not isinstance(node.parent, _SHOWING_POSITIONS)
            return node.column_name if is_named else f"#{node.name}"
        case syntax.Array() if node.this:
            return f"ARRAY({_QUERIES.query(node.this)})"
        case syntax.Array():
            return f"(ARRAY[{_listed(node.expressions, show)}])"
        case syntax.Subscript():
            return f"{show(node.this)}[{show(node.expression)}]"
        case syntax.Slice():
            first, last, step = (node.args.get(name) for name in ("this", "expression", "step"))
            bounds = f"{show(first) if first else ''}:{show(last) if last else '-' * bool(step)}"
            return f"{bounds}:{show(step)}" if step else bounds
        case syntax.Collate():
            return f"{show(node.this)} COLLATE {render(node.expression)}"
        case syntax.Field():
            return f"({show(node.this)}).{render(node.expression)}"
        case syntax.NamedArgument():
            return f"{render(node.this)} := {show(node.expression)}"
        case syntax.Lambda():
            return f"(lambda {_listed(node.expressions)}: {show(node.this)})"
        case syntax.Exists():
            return f"EXISTS({_QUERIES.query(node.this)})"
        case syntax.Quantified():
            return (
                f"({render(node.this)} {node.args['comparison']} ANY({_QUERIES.query(node.args['query'])}))"
            )
        case syntax.Subquery():
            return f"({_QUERIES.query(node)})"
        case syntax.Boolean():
            return str(node.this).lower()
        case syntax.Null():
            return "NULL"
        case syntax.Star():
            lists = [(key, node.args.get(key)) for key in ("exclude", "replace", "rename")]
            return "*" + "".join(f" {key.upper()} ({_listed(items)})" for key, items in lists if items)
        case syntax.All():
            return "COLUMNS(*)"
        case _:
            return QueryText(show).clause(node)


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
        case _ if symbol.endswith(" ANY"):
            return f"({first} {symbol}(SELECT unnest({rest[0]})))"
        case _:
            return f"({f' {symbol} '.join(operands)})" if rest else f"({symbol}({first}))"


def _call(name: str, arguments: list[Node], show: Callable[[Node], str]) -> str:
    if name == "count" and all(type(argument) is syntax.Star for argument in arguments):
        return "count_star()"
    if name in ("grouping", "grouping_id"):
        return f"GROUPING({_listed(arguments, show)})"
    return f"{_KEYWORD_CALLS.get(name) or quoted(name)}({_listed(arguments, show)})"


def _case(node: Node, show: Callable[[Node], str]) -> str:
    subject = show(node.this) if node.this else ""
    # DuckDB repeats the subject in each branch, which would double the name at each level of nesting.
    text, subject = (f"CASE {subject}", "") if len(subject) > _LONGEST_REPEATED else ("CASE ", subject)
    for branch in node.args["branches"]:
        condition = f"({subject} = {show(branch.this)})" if subject else show(branch.this)
        text += f" WHEN ({condition}) THEN ({show(branch.expression)})"
    return f"{text} ELSE {show(node.args['default'])} END"


_QUERIES = QueryText(render)
