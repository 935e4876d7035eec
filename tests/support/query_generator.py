"""Random typed queries over small tables full of NULLs and duplicates.

Every query has one right answer, up to row order, and none can fail: a LIMIT follows an ORDER BY ALL, and a
scalar subquery is an aggregate or has LIMIT 1.
"""

import random
from dataclasses import dataclass

CONSTANTS = {
    "INTEGER": ["0", "1", "2", "3", "-1"],
    "BIGINT": ["0", "1", "2", "4"],
    "DECIMAL(4,1)": ["0.5", "1.0", "2.0", "-1.5"],
    "VARCHAR": ["'a'", "'b'", "'ab'", "''"],
}
COLUMNS = {"i": "INTEGER", "j": "BIGINT", "d": "DECIMAL(4,1)", "s": "VARCHAR"}
TABLE_ROWS = {"t": 7, "u": 6, "v": 4, "nothing_at_all": 0}
KINDS = ["number", "number", "number", "text"]
COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]
JOINS = ["JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "SEMI JOIN", "ANTI JOIN"]


def table_definitions(seed):
    draw = random.Random(seed)
    for name, count in TABLE_ROWS.items():
        rows = [
            ", ".join(
                f"CAST({draw.choice([*CONSTANTS[type], 'NULL'])} AS {type})" for type in COLUMNS.values()
            )
            for _ in range(count or 1)
        ]
        values = f"(VALUES ({'), ('.join(rows)})) AS x({', '.join(COLUMNS)})"
        yield f"CREATE OR REPLACE TABLE {name} AS SELECT * FROM {values} LIMIT {count}"


@dataclass(frozen=True)
class Scope:
    """The (name, kind) pairs of this query and of those around it, and how much deeper subqueries may go."""

    own: tuple = ()
    outer: tuple = ()
    depth: int = 0

    def inner(self):
        return Scope((), self.own + self.outer, self.depth - 1)

    def having(self, columns):
        return Scope(tuple(columns), self.outer, self.depth)

    def flat(self):
        return Scope(self.own, self.outer)


class QueryGenerator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.aliases = 0
        self.common_tables = []

    def statement(self):
        prefix = ""
        if self.chance(0.15):
            kinds = self.kinds()
            prefix = f"WITH shared AS ({self.query(Scope(depth=1), kinds)}) "
            self.common_tables = [("shared", kinds)] * 3
        return prefix + self.query(Scope(depth=self.random.choice([1, 2, 2, 3])), self.kinds())

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def kinds(self):
        return ["number", *self.random.choices(KINDS, k=self.random.randint(0, 2))]

    def query(self, scope, kinds, limit=None):
        if self.chance(0.12):
            operator = self.pick("UNION ALL", "UNION ALL", "UNION", "INTERSECT", "EXCEPT")
            text = f"({self.select(scope, kinds)}) {operator} ({self.select(scope, kinds)})"
        else:
            text = self.select(scope, kinds)
        if limit or self.chance(0.15):
            order = self.pick("", " DESC", " NULLS FIRST")
            text += f" ORDER BY ALL{order} LIMIT {limit or self.pick(1, 2, 5)} OFFSET {self.pick(0, 0, 1)}"
        return text

    def select(self, scope, kinds, total=False):
        """With `total`, an aggregate of at most one row."""
        tables, scope = self.tables(scope)
        clauses = f" FROM {tables}"
        if scope.outer and self.chance(0.6):
            clauses += f" WHERE {self.link(scope.own, scope.outer)}"
            if self.chance(0.3):
                clauses += f" AND {self.predicate(scope)}"
        elif self.chance(0.6):
            clauses += f" WHERE {self.predicate(scope)}"
        if total or self.chance(0.25):
            keys = [] if total else self.random.sample(scope.own, min(len(scope.own), self.pick(0, 1, 1, 2)))
            totals = [(self.aggregate(scope, kind), kind) for kind in kinds]
            items = [self.value(scope.flat().having(keys + totals), kind) for kind in kinds]
            items[0] = self.pick(totals[0][0], f"coalesce({totals[0][0]}, {items[0]})")
            if keys:
                clauses += f" GROUP BY {', '.join(name for name, _ in keys)}"
            if self.chance(0.25):
                having = scope.having(keys) if keys and self.chance(0.5) else scope.flat().having(totals)
                clauses += f" HAVING {self.predicate(having)}"
        else:
            items = [self.value(scope, kind) for kind in kinds]
        outputs = ", ".join(f"{item} AS c{position}" for position, item in enumerate(items))
        return f"SELECT {'DISTINCT ' * self.chance(0.1)}{outputs}{clauses}"

    def tables(self, scope):
        text, columns = self.table(scope.inner())
        for _ in range(self.pick(0, 0, 0, 1, 1, 2) if scope.depth > 0 else self.pick(0, 0, 0, 1)):
            join = self.pick(*JOINS)
            is_lateral = join in ("JOIN", "LEFT JOIN") and self.chance(0.3)
            right, added = self.table(scope.having(columns if is_lateral else ()).inner())
            condition = self.link(columns, added)
            if self.chance(0.4):
                visible = scope.having(columns + added)
                extra = self.predicate(visible if join == "JOIN" else Scope(visible.own))
                condition += f" {self.pick('AND', 'AND', 'OR')} {extra}"
            text += f" {join} {right} ON {condition}"
            columns += [] if join in ("SEMI JOIN", "ANTI JOIN") else added
        return text, scope.having(columns)

    def table(self, scope):
        self.aliases += 1
        alias = f"x{self.aliases}"
        if scope.depth >= 0 and self.chance(0.25):
            kinds = self.kinds()
            source = f"({self.query(scope, kinds)})"
        else:
            source, kinds = self.pick(
                *[(name, None) for name in [*TABLE_ROWS, *"tuv" * 4]], *self.common_tables
            )
        if kinds:
            return f"{source} {alias}", [
                (f"{alias}.c{position}", kind) for position, kind in enumerate(kinds)
            ]
        return self.stored_table(source, alias)

    def stored_table(self, source, alias):
        kinds = {name: "text" if type == "VARCHAR" else "number" for name, type in COLUMNS.items()}
        return f"{source} {alias}", [(f"{alias}.{name}", kind) for name, kind in kinds.items()]

    def link(self, ours, theirs):
        """A comparison between two sets of columns, most often an equality."""
        pairs = [(one, other) for one, kind in ours for other, its_kind in theirs if kind == its_kind]
        if not pairs:
            return "true"
        one, other = self.pick(*pairs)
        return f"{one} {self.pick(*'======', 'IS NOT DISTINCT FROM', *COMPARISONS)} {other}"

    def aggregate(self, scope, kind):
        """It always reads a column of its own query, or it would belong to an outer one."""
        column, its_kind = self.pick(
            *[pair for pair in scope.own if kind in ("number", pair[1])] or scope.own
        )
        if kind == "text":
            return f"{self.pick('min', 'max')}(CAST({column} AS VARCHAR))"
        name = self.pick("count", "sum", "min", "max") if its_kind == "number" else "count"
        call = "count(*)" if self.chance(0.25) else f"{name}({'DISTINCT ' * self.chance(0.25)}{column})"
        return f"{call} FILTER (WHERE {self.predicate(Scope(scope.own))})" if self.chance(0.15) else call

    def constant(self, kind):
        return self.pick(
            *CONSTANTS["VARCHAR" if kind == "text" else self.pick("INTEGER", "INTEGER", "DECIMAL(4,1)")]
        )

    def value(self, scope, kind):
        roll = self.random.random()
        if roll < 0.1 and scope.depth > 0:
            is_total = self.chance(0.7)
            inner = scope.inner()
            return f"({self.select(inner, [kind], total=True) if is_total else self.query(inner, [kind], 1)})"
        if 0.1 <= roll < 0.16:
            return f"coalesce({self.value(scope, kind)}, {self.value(scope, kind)})"
        if 0.16 <= roll < 0.2:
            return f"CASE WHEN {self.predicate(scope.flat())} THEN {self.value(scope, kind)} END"
        if 0.2 <= roll < 0.26:
            operator = "||" if kind == "text" else self.pick("+", "-")
            return f"({self.value(scope, kind)} {operator} {self.value(scope, kind)})"
        columns = [name for name, its in (scope.outer if self.chance(0.15) else scope.own) if its == kind]
        return self.pick(*columns) if columns else self.constant(kind)

    def predicate(self, scope):
        roll, kind, negation = self.random.random(), self.pick(*KINDS), self.pick("", "NOT ")
        if roll < 0.18:
            return f"({self.predicate(scope)} {self.pick('AND', 'OR')} {self.predicate(scope)})"
        if roll < 0.22:
            return f"(NOT {self.predicate(scope)})"
        if roll < 0.36 and scope.depth > 0:
            return f"({negation}EXISTS ({self.query(scope.inner(), [kind])}))"
        value = self.value(scope, kind)
        if roll < 0.52 and scope.depth > 0:
            quantified = f"{self.pick(*COMPARISONS)} {self.pick('ANY', 'ALL')}"
            return f"({value} {self.pick('IN', 'NOT IN', quantified)} ({self.query(scope.inner(), [kind])}))"
        if roll > 0.9:
            return f"({value} IS {negation}NULL)"
        if roll > 0.82:
            members = [
                self.constant(kind),
                self.pick(self.constant(kind), "NULL", self.value(scope.flat(), kind)),
            ]
            return f"({value} {negation}IN ({', '.join(members)}))"
        other = self.constant(kind) if self.chance(0.5) else self.value(scope, kind)
        return f"({value} {self.pick(*COMPARISONS, 'IS DISTINCT FROM')} {other})"
