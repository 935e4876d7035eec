"""Queries and their clauses as DuckDB writes them, which shows in the names of columns."""

from collections.abc import Callable, Iterable

from pelton.planner.binder.syntax.vocabulary import ORDERED_SETS
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import not_supported
from pelton.planner.parser.shapes import holds_tables
from pelton.planner.parser.tree import Node

_NAMES_OVER_WINDOWS = {"count_star": "count", "first": "first_value", "last": "last_value"}


class QueryText:
    """Writes queries as text. `show` writes the expressions within."""

    def __init__(self, show: Callable[[Node], str]) -> None:
        self._show = show

    def clause(self, node: Node) -> str:
        match node:
            case syntax.Modified():
                return self._modified(node)
            case syntax.Known():
                return ".".join(self._show(syntax.Identifier(this=name)) for name in (*node.path, node.this))
            case syntax.Sets():
                return f"{node.this.replace('SETS', 'GROUPING SETS')} ({self._listed(node.expressions)})"
        raise not_supported(node)

    def _listed(self, nodes: Iterable[Node]) -> str:
        return ", ".join(map(self._show, nodes))

    def _order(self, node: Node) -> str:
        return f"ORDER BY {', '.join(map(self._sort_key, node.expressions))}"

    def _modified(self, node: Node) -> str:
        parts = node.args
        name, _, arguments = self._show(node.this)[:-1].partition("(")
        if parts.get("over"):
            name = _NAMES_OVER_WINDOWS.get(bare := name.strip('"'), bare)
        order, within = parts.get("order"), parts.get("within")
        if within and name in ORDERED_SETS:
            name, order, within = ORDERED_SETS[name], within, None
        text = f"{name}({'DISTINCT ' * bool(parts.get('distinct'))}{arguments}"
        text += f" {self._order(order)}" if order else ""
        text += " IGNORE NULLS)" if parts.get("nulls") == "IGNORE" else ")"
        if within:
            text += f" WITHIN GROUP ( {self._order(within)})"
        if condition := parts.get("filter"):
            text += f" FILTER (WHERE {self._show(condition)})"
        return f"{text} OVER ({self._window(parts['over'])})" if parts.get("over") else text

    def _window(self, node: Node) -> str:
        window = node.args
        parts = [f"PARTITION BY {self._listed(window['partition'])}"] if window.get("partition") else []
        if order := window.get("order"):
            parts.append(self._order(order))
        excluded = "" if window.get("exclude") in (None, "NO OTHERS") else f" EXCLUDE {window['exclude']}"
        if unit := window.get("unit"):
            start, end = self._bound(window["start"]), self._bound(window["end"])
            if start.startswith("UNBOUNDED") and end.startswith("UNBOUNDED"):
                unit = "ROWS"
            if excluded or (unit, start, end) != ("RANGE", "UNBOUNDED PRECEDING", "CURRENT ROW"):
                parts.append(f"{unit} BETWEEN {start} AND {end}{excluded}")
        return " ".join(parts)

    def _bound(self, node: Node) -> str:
        if node.args["side"] == "CURRENT":
            return "CURRENT ROW"
        return f"{self._show(node.this) if node.this else 'UNBOUNDED'} {node.args['side']}"

    def query(self, node: Node) -> str:
        parts = []
        if common := node.args.get("with_"):
            tables = [
                f"{self._alias(table.args['alias'])} AS ({self.query(table.this)})"
                for table in common.expressions
            ]
            parts.append(f"WITH {'RECURSIVE ' * bool(common.args.get('recursive'))}{', '.join(tables)}")
        match node:
            case syntax.Subquery():
                parts.append(self.query(node.this))
            case syntax.SetOperation():
                keyword = node.keyword + ("" if node.args.get("distinct") else " ALL")
                parts.append(f"({self.query(node.this)}) {keyword} ({self.query(node.expression)})")
            case syntax.Describing():
                parts.append(node.args["kind"] + (f" {self.query(node.this)}" if node.this else ""))
            case syntax.Values():
                parts.append(f"SELECT * FROM {self._rows(node)} AS valueslist")
            case _:
                parts += self._select(node)
        if order := node.args.get("order"):
            parts.append(f"ORDER BY {', '.join(map(self._sort_key, order.expressions))}")
        if limit := node.args.get("limit"):
            count = self._show(limit.this)
            parts.append(
                f"FETCH FIRST {count} ROWS WITH TIES" if limit.args.get("has_ties") else f"LIMIT {count}"
            )
        if offset := node.args.get("offset"):
            parts.append(f"OFFSET {self._show(offset)}")
        return " ".join(parts)

    def _select(self, node: Node) -> list[str]:
        parts = ["SELECT"]
        if distinct := node.args.get("distinct"):
            on = distinct.expressions
            parts.append(f"DISTINCT ON ({self._listed(on)})" if on else "DISTINCT")
        parts.append(self._listed(node.expressions))
        if source := node.args.get("from_"):
            parts.append(f"FROM {self._joined(self._table(source), node)}")
        if where := node.args.get("where"):
            parts.append(f"WHERE {self._show(where)}")
        if group := node.args.get("group"):
            parts.append(f"GROUP BY {'ALL' if group.args.get('all') else self._listed(group.expressions)}")
        if having := node.args.get("having"):
            parts.append(f"HAVING {self._show(having)}")
        if qualify := node.args.get("qualify"):
            parts.append(f"QUALIFY {self._show(qualify)}")
        return parts

    def _sort_key(self, node: Node) -> str:
        direction = {None: "", False: " ASC", True: " DESC"}[node.args.get("desc")]
        nulls = {None: "", False: " NULLS LAST", True: " NULLS FIRST"}[node.args.get("nulls_first")]
        return self._show(node.this) + direction + nulls

    def _joined(self, first: str, owner: Node) -> str:
        items = [first]
        for join in owner.args.get("joins") or ():
            right = self._table(join.this)
            if join.args.get("comma"):
                items.append(right)
                continue
            kind = " ".join(filter(None, [join.method, join.side or join.kind or "INNER"]))
            condition = f" ON ({self._show(join.args['on'])})" if join.args.get("on") else ""
            if using := join.args.get("using"):
                condition = f" USING ({self._listed(using)})"
            items[-1] = f"({items[-1]} {kind} JOIN {right}{condition})"
        return " , ".join(items)

    def _table(self, node: Node) -> str:
        match node:
            case syntax.Table():
                text = ".".join(map(self._show, node.parts))
            case _ if holds_tables(node):
                text = self._table(node.this)
            case _:
                text = self._show(node)
        alias = node.args.get("alias")
        return self._joined(f"{text} AS {self._alias(alias)}" if alias else text, node)

    def _rows(self, node: Node) -> str:
        return f"(VALUES {', '.join(f'({self._listed(row.expressions)})' for row in node.expressions)})"

    def _alias(self, node: Node) -> str:
        columns = node.args.get("columns")
        return self._show(node.this) + (f"({self._listed(columns)})" if columns else "")
