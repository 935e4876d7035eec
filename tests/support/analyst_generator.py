"""Random queries with windows, grouping sets, recursion, pivots and the rest of analysts' SQL.

Each construct is a derived table over a random query, so it meets every other, and correlation too. Whatever
depends on order is ordered by all its columns, and then only equal rows tie.
"""

import re

from query_generator import COMPARISONS, QueryGenerator, Scope

# How to tell that a query has each kind of construct.
CONSTRUCTS = {
    name: re.compile(pattern or re.escape(name))
    for name, pattern in {
        **dict.fromkeys(["UNION ALL", "INTERSECT ALL", "EXCEPT ALL", "BY NAME", "ROLLUP", "CUBE"]),
        **dict.fromkeys(["GROUPING SETS", "grouping(", "RECURSIVE", "LATERAL", " ANY (", "NATURAL"]),
        **dict.fromkeys(["SEMI JOIN", "ANTI JOIN", "ASOF", "DISTINCT ON", " PIVOT", "UNPIVOT", "SAMPLE"]),
        **dict.fromkeys(["unnest(", "COLUMNS(", "LIMIT", "IGNORE NULLS", "QUALIFY", " WINDOW ", "FILTER"]),
        **dict.fromkeys(["row_number(", "dense_rank(", "percent_rank(", "cume_dist(", "ntile(", "lag("]),
        **dict.fromkeys(["lead(", "first_value(", "last_value(", "nth_value(", "ROWS BETWEEN"]),
        **dict.fromkeys(["RANGE BETWEEN", "GROUPS BETWEEN", "EXCLUDE CURRENT", "EXCLUDE GROUP"]),
        **dict.fromkeys(["EXCLUDE TIES", "USING (", "median(", "string_agg("]),
        **{word: rf"{word} \(" for word in ("UNION", "INTERSECT", "EXCEPT")},
        "ALL": r"[=<>] ALL \(",
        "rank": r"\brank\(",
        "row comparison": r"row\(",
        "range join": r"ON \S+ BETWEEN",
    }.items()
}
STORED = "(FROM (FROM t"
EXCLUSIONS = ["", "", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES"]
DIRECTIONS = ["", "", " DESC", " NULLS FIRST", " DESC NULLS FIRST"]


class AnalystGenerator(QueryGenerator):
    def statement(self):
        """Most of these select from a construct at the top, so that they have rows to return."""
        if self.chance(0.35):
            return super().statement()
        source, _ = self.construct(Scope(depth=self.pick(0, 0, 1)))
        return f"SELECT * FROM {source} result"

    def table(self, scope):
        if scope.depth < 0 or self.chance(0.75):
            return super().table(scope)
        source, kinds = self.construct(Scope((), scope.outer, scope.depth - 1))
        alias = self.alias()
        return f"{source} {alias}", [(f"{alias}.c{at}", kind) for at, kind in enumerate(kinds)]

    def predicate(self, scope):
        if self.chance(0.93):
            return super().predicate(scope)
        kinds = self.kinds()
        left, right = (", ".join(self.value(scope.flat(), kind) for kind in kinds) for _ in range(2))
        return f"(row({left}) {self.pick(*COMPARISONS, 'IS DISTINCT FROM')} row({right}))"

    def alias(self):
        self.aliases += 1
        return f"x{self.aliases}"

    def construct(self, scope):
        """A query in brackets, and the kinds of its columns c0, c1..."""
        others = [self.grouped, self.combined, self.recursive, self.joined, self.pivoted, self.picked]
        text, kinds = self.pick(*[self.windowed] * 5, self.joined, *others)(scope)
        return f"({text})", kinds

    def rows(self, scope):
        """An item of FROM with the numbers a and b and the text c, and its alias."""
        alias = self.alias()
        if self.chance(0.6):
            names = ", ".join([*self.random.sample("ijd", 2), "s"])
            source = f"FROM (FROM t UNION ALL FROM {self.pick(*'uv')}) SELECT {names}"
        else:
            source = self.query(scope, ["number", "number", "text"])
        return f"({source}) {alias}(a, b, c)", alias

    def selecting(self, items, rest):
        listed = ", ".join(f"{text} AS c{at}" for at, (text, _) in enumerate(items))
        return f"SELECT {listed} FROM {rest}", [kind for _, kind in items]

    def order(self, names):
        return ", ".join(name + self.pick(*DIRECTIONS) for name in names)

    def windowed(self, scope):
        source, x = self.rows(scope)
        a, b, c = columns = [f"{x}.{name}" for name in "abc"]
        unit = self.pick("ROWS", "ROWS", "RANGE", "GROUPS", "")
        is_total = unit == "ROWS" or (unit != "RANGE" and self.chance(0.4))
        keys = self.random.sample(columns, 3) if is_total else [self.pick(a, b)]
        groups = self.random.sample(columns, self.pick(0, 0, 1, 1, 2))
        window = f"PARTITION BY {', '.join(groups)} " * bool(groups) + f"ORDER BY {self.order(keys)}"
        window += f" {unit} BETWEEN {self.frame(unit)}{self.pick(*EXCLUSIONS)}" * bool(unit)
        is_named = self.chance(0.3)
        over = f"OVER w{x}" if is_named else f"OVER ({window})"
        calls = [self.window_call(a, b, c, over, is_total) for _ in range(self.pick(1, 2, 3))]
        rest = source + f" WINDOW w{x} AS ({window})" * is_named
        if self.chance(0.2):
            ranking = self.pick("rank", "dense_rank", *["row_number"] * is_total)
            rest += f" QUALIFY {ranking}() {over} {self.pick('<=', '<', '=', '>')} {self.pick(1, 2, 3)}"
            calls = calls if self.chance(0.5) else []
        return self.selecting([(a, "number"), *calls, (b, "number"), (c, "text")], rest)

    def frame(self, unit):
        distances = [0, 1, 1, 2, 3, *[1.5] * (unit == "RANGE")]
        ends = ["UNBOUNDED PRECEDING", "{} PRECEDING", "CURRENT ROW", "{} FOLLOWING", "UNBOUNDED FOLLOWING"]
        start = self.pick(0, 1, 1, 2, 3)
        end = self.random.randint(max(start, 1), 4)
        return " AND ".join(ends[at].format(self.pick(*distances)) for at in (start, end))

    def window_call(self, a, b, c, over, is_total):
        column, kind = self.pick((a, "number"), (b, "number"), (c, "text"))
        number, nulls = self.pick(a, b), self.pick("", " IGNORE NULLS")
        distinct = "DISTINCT " * self.chance(0.2)
        kept = f" FILTER (WHERE {self.pick(a, b)} > {self.pick(0, 1)})" * self.chance(0.2)
        calls = [
            (f"{self.pick('rank', 'dense_rank')}() {over}", "number"),
            (f"({self.pick('percent_rank', 'cume_dist')}() {over})::DECIMAL(9, 5)", "number"),
            (f"count({self.pick('*', distinct + column)}){kept} {over}", "number"),
            (f"sum({distinct}{number}){kept} {over}", "number"),
            (f"{self.pick('min', 'max')}({column}){kept} {over}", kind),
            (f"({self.pick('avg', 'median')}({number}){kept} {over})::DECIMAL(18, 5)", "number"),
        ]
        ordered = [
            (self.pick(f"row_number() {over}", f"ntile({self.pick(1, 2, 5)}) {over}"), "number"),
            (f"{self.pick('lag', 'lead')}({column}, {self.pick(1, 1, 2, -1)}{nulls}) {over}", kind),
            (f"{self.pick('lag', 'lead')}({column}, {self.pick(0, 1, 3)}, {column}{nulls}) {over}", kind),
            (f"{self.pick('first', 'last')}_value({column}{nulls}) {over}", kind),
            (f"nth_value({column}, {self.pick(1, 2, 3)}{nulls}) {over}", kind),
            (f"string_agg({c}, '-'){kept} {over}", "text"),
        ]
        return self.pick(*calls, *ordered * 2 * is_total)

    def grouped(self, scope):
        source, x = self.rows(scope)
        own = Scope(((f"{x}.a", "number"), (f"{x}.b", "number"), (f"{x}.c", "text")), scope.outer)
        keys = self.random.sample(own.own, self.pick(1, 2, 3))
        names = [name for name, _ in keys]
        listed, first = ", ".join(names), self.pick(*names)
        sets = self.pick(f"ROLLUP ({listed})", f"CUBE ({listed})", f"GROUPING SETS (({listed}), {first}, ())")
        totals = [(self.aggregate(own, "number"), "number"), (f"grouping({first}, {names[0]})", "number")]
        totals += [(f"string_agg({x}.c, '+' ORDER BY {self.order([f'{x}.c'])})", "text")] * self.chance(0.2)
        totals += [(f"median({x}.a)::DECIMAL(18, 5)", "number")] * self.chance(0.2)
        return self.selecting([*totals, *keys], f"{source} GROUP BY {sets}")

    def combined(self, scope):
        (left, _), (right, _) = self.rows(scope), self.rows(scope)
        names = self.pick("a", "a, c", "a, b, c")
        operator = self.pick("INTERSECT ALL", "EXCEPT ALL", "UNION BY NAME", "UNION ALL BY NAME")
        others = self.pick("c, a", "b", "c, b, a") if "NAME" in operator else names
        both = f"(SELECT {names} FROM {left} {operator} SELECT {others} FROM {right})"
        return self.selecting([("a", "number"), *[("c", "text")] * ("c" in names + others)], both)

    def recursive(self, scope):
        (base, _), (edges, e), name = self.rows(scope), self.rows(scope), self.alias()
        operator, step = self.pick(("UNION ALL", "n + 1"), ("UNION", "n + 1"), ("UNION", "n"))
        join = f"{self.pick('JOIN', 'LEFT JOIN')} {edges} ON {e}.a {self.pick('=', '=', '>')} v"
        start = f"SELECT DISTINCT a::DECIMAL(18, 5), 0 FROM {base}"
        rounds = f"{start} {operator} SELECT {e}.b, {step} FROM {name} {join} WHERE n < 2"
        return f"WITH RECURSIVE {name}(v, n) AS ({rounds}) SELECT v AS c0, n AS c1 FROM {name}", [
            "number"
        ] * 2

    def joined(self, scope):
        (left, x), (right, y) = self.rows(scope), self.rows(scope)
        side, key = self.pick("", "", "LEFT ", "RIGHT ", "FULL "), f"{x}.c = {y}.c AND " * self.chance(0.4)
        items = [(f"{x}.a", "number"), (f"{y}.a", "number"), (f"{x}.c", "text")]
        order, other = (self.pick("<", "<=", ">", ">=") for _ in range(2))
        # DuckDB may never finish an ASOF JOIN that keeps its right rows and has no left ones.
        kept = side if left.startswith(STORED) or side == "LEFT " else ""
        # It also loses unmatched right rows of some keys.
        shared = key if kept in ("", "LEFT ") else ""
        join = self.pick(
            f"NATURAL {side}JOIN {right}",
            f"{side}JOIN {right} USING ({self.pick('a', 'c, b')})",
            f"ASOF {kept}JOIN {right} ON {shared}{x}.b {order} {y}.a",
            f"{side}JOIN {right} ON {x}.a BETWEEN {y}.b AND {y}.a + 1",
            f"{side}JOIN (SELECT * FROM {right}, range(4)) {y} "
            f"ON {key}{x}.a {order} {y}.b AND {x}.b {other} {y}.a",
            f"JOIN LATERAL (SELECT unnest([{x}.a, {x}.b]) AS a) {y} ON true",
        )
        return self.selecting(items, f"{left} {join}")

    def pivoted(self, scope):
        source, _ = self.rows(scope)
        if self.chance(0.5):
            nulls = self.pick("", " INCLUDE NULLS")
            items = [("v", "number"), ("n", "text"), ("c", "text")]
            return self.selecting(items, f"{source} UNPIVOT{nulls} (v FOR n IN (a, b))")
        total = self.pick("sum(b)", "count(b)", "max(b) + 1")
        items = [("a", "number"), ("p", "number"), ("q", "number")]
        return self.selecting(
            items, f"{source} PIVOT ({total} FOR c IN ('a' AS p, {self.pick('NULL', 'b')} AS q))"
        )

    def picked(self, scope):
        source, _ = self.rows(scope)
        names, kinds = "a AS c0, b AS c1, c AS c2", ["number", "number", "text"]
        order = self.order(self.random.sample("abc", 3))
        return self.pick(
            (
                f"SELECT DISTINCT ON ({self.pick('a', 'c', 'b, c')}) {names} FROM {source} ORDER BY {order}",
                kinds,
            ),
            (f"SELECT count(*) AS c0 FROM {source} USING SAMPLE {self.pick(0, 3, 50)} ROWS", kinds[:1]),
            (f"SELECT {names} FROM (SELECT max(COLUMNS(*)) FROM {source} WHERE COLUMNS('a|b') > 0)", kinds),
        )
