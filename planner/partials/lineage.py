"""How a partial result's keys and values come about, through all the CTEs, views and subqueries beneath.

A recipe has only the outermost query's text. A merge compares these formulas too, and the time zones.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from pelton.planner.common.keywords import quoted
from pelton.planner.errors import DataError
from pelton.planner.explain.windows import window_calls
from pelton.planner.logical import expressions as ex
from pelton.planner.logical import plan as logical
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.plan import JoinKind, Plan
from pelton.planner.partials.branches import Branch, branches, conditions_beneath
from pelton.planner.partials.cut import Cut
from pelton.planner.partials.formulas import (
    Formula,
    Spelling,
    has_zone,
    is_constant,
    is_null,
    is_rules,
    shortened,
    without_widening,
)
from pelton.planner.types import Family

_SERIES = ("range", "generate_series")
# Among what a value depends on, this stands for the rules of the session's time zone.
SESSION_ZONE = "the session's zone"


class Lineage:
    def __init__(self, cut: Cut, functions: Functions) -> None:
        self._cut, self._functions = cut, functions
        self._formulas: dict[ex.Column, Formula] = {}
        self._dependencies: dict[ex.Column, frozenset[object]] = {}
        self._pairings: list[ex.Expr] = []
        self._visited: set[int] = set()
        self._show = Spelling(self._formulas)
        self._visit(cut.aggregate.source)

    def formulas(self, value: ex.Expr) -> tuple[Formula, ...]:
        """Return the formula of each of the source's columns that `value` reads."""
        columns = dict.fromkeys(part for part in value.walk() if isinstance(part, ex.Column))
        return tuple(self._formulas[column] for column in columns if column in self._formulas)

    def dependencies(self) -> frozenset[object]:
        """The users' functions that make the keys and values, and what those take from time zones.

        That is SESSION_ZONE, a zone's rules, or a constant's value. A condition that pairs rows counts too,
        since it chooses the values that a row gets.
        """
        return self._dependencies_of([*self._cut.aggregate.expressions, *self._pairings])

    def branches(self) -> list[Branch]:
        return branches(self._cut.aggregate.source, self._cut.expansion, self._show)

    def _visit(self, plan: Plan) -> None:
        """Note every column that the node defines, after those of its inputs."""
        if id(plan) in self._visited:
            return
        self._visited.add(id(plan))
        meant = self._cut.expansion.meant(plan)
        for source in plan.inputs if meant is plan else [meant]:
            self._visit(source)
        match plan:
            case logical.Scan(_, columns, positions) | logical.Ref(_, columns, positions) if (
                meant is not plan
            ):
                for column, position in zip(columns, positions, strict=True):
                    self._define(column, meant.columns[position])
            case logical.Scan(table, columns, positions):
                for column, position in zip(columns, positions, strict=True):
                    name = table.fields[position].name.lower()
                    self._formulas[column] = Formula("data" if name in _SERIES else "column", quoted(name))
                    is_parsed = position in table.parsed_positions and has_zone(column.type)
                    self._dependencies[column] = frozenset([SESSION_ZONE] * is_parsed)
            case logical.Values(columns, rows):
                for at, column in enumerate(columns):
                    self._formulas[column] = Formula("data", quoted(column.name.lower()))
                    self._dependencies[column] = self._dependencies_of(row[at] for row in rows)
            case logical.Project(_, outputs):
                for column, value in outputs:
                    self._define(column, value)
            case logical.Aggregate(_, keys, aggregates):
                for column, value in (*keys, *aggregates):
                    self._define(column, value)
            case logical.Window(_, added, groups, keys):
                over = f"PARTITION BY {self._show.list(groups)} ORDER BY {self._show.order(keys)}"
                for column, value in added:
                    self._compute(
                        column, f"{window_calls([(column, value)], self._show)} OVER ({over})", plan
                    )
            case logical.Unnest(_, added):
                for column, value in added:
                    self._compute(column, f"unnest({self._show(value)})", plan)
            case logical.UnionAll(sides, columns):
                self._unite(columns, sides)
            case logical.Recursion(base=base, step=step, columns=columns):
                self._unite(columns, (base, step))
            case logical.Graph(_, function, arguments, ends, weight, columns):
                call = self._show.graph(function, arguments, ends, weight)
                for column in columns:
                    self._compute(column, f"{column.name} of {call}", plan)
            case logical.Joining():
                self._join(plan)
            case logical.Filter(_, predicate):
                self._pairings += [term for term in ex.conjuncts(predicate) if len(term.references) > 1]
            case _ if len(plan.inputs) == 1:
                call = f"{type(plan).__name__}({self._show.list(plan.expressions)})"
                for column in set(plan.columns).difference(plan.inputs[0].columns):
                    self._compute(column, f"{column.name} of {call}", plan)

    def _join(self, join: logical.Joining) -> None:
        self._pairings += [term for term in ex.conjuncts(join.condition) if len(term.references) > 1]
        if join.kind in (JoinKind.MARK, JoinKind.SINGLE):
            # A subquery is a part of the formula that holds it, so its conditions are too.
            where = " AND ".join(
                (self._show(join.condition), *conditions_beneath(join.right, self._cut.expansion, self._show))
            )
            for column in [join.mark] if join.mark else join.right.columns:
                value = self._show(join.test if join.mark else column)
                self._formulas[column] = Formula("computed", shortened(f"SELECT {value} WHERE {where}"))
            if join.mark:
                self._dependencies[join.mark] = self._dependencies_of(join.expressions)
        # Nothing else tells apart two tables' columns of the same name.
        taken = {self._formulas.get(column) for column in join.left.columns}
        for column in join.right.columns:
            if (formula := self._formulas.get(column)) and formula.kind == "column" and formula in taken:
                self._formulas[column] = Formula("column", f"{formula.sql}#2")

    def _define(self, column: ex.Column, value: ex.Expr) -> None:
        self._dependencies[column], value = self._dependencies_of([value]), without_widening(value)
        if isinstance(value, ex.Column):
            self._formulas[column] = self._formulas.get(value) or Formula("data", quoted(value.name))
        elif is_null(value):
            self._formulas[column] = Formula("null", "NULL")
        else:
            kind: Literal["constant", "computed"] = "constant" if is_constant(value) else "computed"
            self._formulas[column] = Formula(kind, shortened(self._show(value)))

    def _compute(self, column: ex.Column, text: str, node: Plan) -> None:
        self._formulas[column] = Formula("computed", shortened(text))
        self._dependencies[column] = self._dependencies_of(node.expressions)

    def _unite(self, columns: Sequence[ex.Column], sides: Sequence[Plan]) -> None:
        for column, *choices in zip(columns, *(side.columns for side in sides), strict=True):
            formulas = {self._formulas[choice] for choice in choices}
            kinds = {formula.kind for formula in formulas}
            # The kind that says most stands for them all.
            kind = next(kind for kind in ("computed", "column", "data", "constant", "null") if kind in kinds)
            kept = {f.sql for f in formulas if f.kind == kind or (kind == "computed" and f.kind != "null")}
            self._formulas[column] = Formula(kind, shortened(" or ".join(sorted(kept))))
            self._dependencies[column] = self._dependencies_of(choices)

    def _dependencies_of(self, values: Iterable[ex.Expr]) -> frozenset[object]:
        return frozenset(found for value in values for found in self._dependencies_in(value))

    def _dependencies_in(self, value: ex.Expr) -> Iterator[object]:
        if isinstance(value, ex.Column):
            yield from self._dependencies.get(value, ())
            return
        yield from value.definitions
        operands = list(value.operands)
        is_zoned = any(has_zone(part.type) for part in (value, *operands))
        if is_zoned and is_constant(value):
            try:  # A text with an offset is the same moment in every zone.
                yield repr(self._functions.evaluate(value).value)
                return
            except DataError:
                pass  # No row reaches it, or the query would fail.
        if (
            is_zoned
            and isinstance(value, ex.Cast)
            and not value.type.family is value.operand.type.family is Family.TIMESTAMPTZ
        ):
            yield SESSION_ZONE
        if isinstance(value, ex.Call):
            yield from (part.value for part in operands if is_zoned and is_rules(part))
            operands += [value.function.closure.body] if value.function.closure else []
        for part in operands:
            yield from self._dependencies_in(part)
