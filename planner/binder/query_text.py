"""Queries and their clauses as DuckDB writes them, which shows in the names of columns."""

from collections.abc import Callable, Iterable

from sqlglot import exp

from pelton.planner.binder.syntax import ORDERED_SETS, Describing, Known, Modified, Node, Sets

_NAMES_OVER_WINDOWS = {"count_star": "count", "first": "first_value", "last": "last_value"}


class QueryText:
    """`show` writes the expressions within."""

    def __init__(self, show: Callable[[Node], str]) -> None:
        self._show = show

    def clause(self, node: Node) -> str | None:
        match node:
            case Modified():
                return self._modified(node)
            case Known():
                return ".".join(
                    self._show(exp.Identifier(this=name)) for name in (*node.meta.get("path", ()), node.this)
                )
            case Sets():
                return f"{node.this.replace('SETS', 'GROUPING SETS')} ({self._listed(node.expressions)})"
        return None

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
            case exp.Subquery():
                parts.append(self.query(node.this))
            case exp.SetOperation():
                keyword = node.key.upper() + ("" if node.args.get("distinct") else " ALL")
                parts.append(f"({self.query(node.this)}) {keyword} ({self.query(node.expression)})")
            case Describing():
                parts.append(node.args["kind"] + (f" {self.query(node.this)}" if node.this else ""))
            case exp.Values():
                parts.append(f"SELECT * FROM {self._rows(node)} AS valueslist")
            case _:
                parts += self._select(node)
        if order := node.args.get("order"):
            parts.append(f"ORDER BY {', '.join(map(self._sort_key, order.expressions))}")
        for clause in ("limit", "offset"):
            if (bound := node.args.get(clause)) and bound.expression:
                parts.append(f"{clause.upper()} {self._show(bound.expression)}")
        return " ".join(parts)

    def _select(self, node: Node) -> list[str]:
        parts = ["SELECT"]
        if distinct := node.args.get("distinct"):
            on = distinct.args.get("on")
            parts.append(f"DISTINCT ON ({self._listed(on.expressions)})" if on else "DISTINCT")
        parts.append(self._listed(node.expressions))
        if source := node.args.get("from_"):
            parts.append(f"FROM {self._joined(self._table(source.this), node)}")
        if where := node.args.get("where"):
            parts.append(f"WHERE {self._show(where.this)}")
        if group := node.args.get("group"):
            parts.append(f"GROUP BY {'ALL' if group.args.get('all') else self._listed(group.expressions)}")
        if having := node.args.get("having"):
            parts.append(f"HAVING {self._show(having.this)}")
        if qualify := node.args.get("qualify"):
            parts.append(f"QUALIFY {self._show(qualify.this)}")
        return parts

    def _sort_key(self, node: Node) -> str:
        direction = {None: "", False: " ASC", True: " DESC"}[node.args.get("desc")]
        nulls = " NULLS FIRST" if node.args.get("nulls_first") else " NULLS LAST" * node.meta["nulls_last"]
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
            case exp.Values():
                text = f"({self.query(node)})"
            case exp.Subquery() if not isinstance(node.this, exp.Table):
                text = self._show(node)
            case exp.Subquery() | exp.Lateral():
                text = self._table(node.this)
            case _:
                text = (
                    ".".join(map(self._show, node.parts)) if isinstance(node, exp.Table) else self._show(node)
                )
        alias = node.args.get("alias")
        return self._joined(f"{text} AS {self._alias(alias)}" if alias else text, node)

    def _rows(self, node: Node) -> str:
        return f"(VALUES {', '.join(f'({self._listed(row.expressions)})' for row in node.expressions)})"

    def _alias(self, node: Node) -> str:
        columns = node.args.get("columns")
        return self._show(node.this) + (f"({self._listed(columns)})" if columns else "")
