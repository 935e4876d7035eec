"""How a partial result's keys and values come about, through all the CTEs, views and subqueries beneath.

A recipe has only the outermost query's text. A merge compares these formulas too, and the time zones.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Literal, NamedTuple, TypeGuard

from pelton.planner import coercion
from pelton.planner import expressions as ex
from pelton.planner.catalog import Functions, Table
from pelton.planner.errors import DataError
from pelton.planner.explain.expressions import Printer
from pelton.planner.explain.windows import window_calls
from pelton.planner.frozen import frozen
from pelton.planner.keywords import quoted
from pelton.planner.partials.cut import Cut, digest
from pelton.planner.plan import (
    Aggregate,
    Filter,
    Graph,
    Joining,
    JoinKind,
    Plan,
    Project,
    Recursion,
    Ref,
    Scan,
    Sort,
    UnionAll,
    Unnest,
    Values,
    Window,
)
from pelton.planner.types import BLOB, Family, SqlType
from pelton.planner.urls import redacted
from pelton.planner.values import describe

_LONGEST_FORMULA = 200
_SERIES = ("range", "generate_series")
# Among what a value depends on, this stands for the rules of the session's time zone.
SESSION_ZONE = "the session's zone"


@frozen
class Formula:
    """What a column of the aggregation's source is. "data" has no name of its own, as in VALUES."""

    kind: Literal["column", "data", "constant", "null", "computed"]
    sql: str

    def fits(self, other: "Formula", *, is_alone: bool) -> bool:
        """A constant may stand in for a column that a file lacks.

        If it `is_alone` in a key or value, it may also tag each part with its own day or source.
        """
        kinds = {self.kind, other.kind}
        if self == other or "null" in kinds:
            return True
        return "computed" not in kinds and kinds != {"column"} and (is_alone or kinds != {"constant"})


class Branch(NamedTuple):
    """One way by which rows reach the aggregation: from these tables, joined, past these conditions."""

    tables: tuple[Table, ...]
    conditions: tuple[str, ...]


class Lineage:
    def __init__(self, cut: Cut, functions: Functions) -> None:
        self._cut, self._functions = cut, functions
        self._formulas: dict[ex.Column, Formula] = {}
        self._dependencies: dict[ex.Column, frozenset[object]] = {}
        self._pairings: list[ex.Expr] = []
        self._visited: set[int] = set()
        self._show = _Spelling(self._formulas)
        self._visit(cut.aggregate.source)

    def formulas(self, value: ex.Expr) -> tuple[Formula, ...]:
        """Of each of the source's columns that `value` reads."""
        columns = dict.fromkeys(part for part in value.walk() if isinstance(part, ex.Column))
        return tuple(self._formulas[column] for column in columns if column in self._formulas)

    def dependencies(self) -> frozenset[object]:
        """The users' functions that make the keys and values, and what those take from time zones.

        That is SESSION_ZONE, a zone's rules, or a constant's value. A condition that pairs rows counts too,
        since it chooses the values that a row gets.
        """
        return self._dependencies_of([*self._cut.aggregate.expressions, *self._pairings])

    def branches(self, plan: Plan | None = None) -> list[Branch]:
        plan = plan or self._cut.aggregate.source
        if (meant := self._cut.expansion.meant(plan)) is not plan:
            return self.branches(meant)
        match plan:
            case Scan(table):
                return [Branch((table,), ())]
            case Project(source) | Sort(source) | Unnest(source):
                return self.branches(source)
            case UnionAll(sides):
                return [branch for side in sides for branch in self.branches(side)]
            case Filter(source, predicate):
                left, right = self.branches(source), [Branch((), (self._show(predicate),))]
            case Joining(kind=JoinKind.INNER):
                on, left = self._show(plan.condition), self.branches(plan.left)
                right = [Branch(tables, (*own, on)) for tables, own in self.branches(plan.right)]
            case Joining(kind=kind) if kind is not JoinKind.FULL:
                left = self.branches(plan.left)
                right = [Branch((), (self._show(plan.condition), *self._lookup(plan.right).conditions))]
            case _:
                return [self._lookup(plan)]
        return [Branch(a.tables + b.tables, a.conditions + b.conditions) for a, b in product(left, right)]

    def _lookup(self, plan: Plan) -> Branch:
        nodes = self._cut.expansion.beneath(plan).values()
        return Branch(
            (), tuple(self._show.list(n.expressions) for n in nodes if isinstance(n, Filter | Values))
        )

    def _visit(self, plan: Plan) -> None:
        """Note every column that the node defines, after those of its inputs."""
        if id(plan) in self._visited:
            return
        self._visited.add(id(plan))
        meant = self._cut.expansion.meant(plan)
        for source in plan.inputs if meant is plan else [meant]:
            self._visit(source)
        match plan:
            case Scan(_, columns, positions) | Ref(_, columns, positions) if meant is not plan:
                for column, position in zip(columns, positions, strict=True):
                    self._define(column, meant.columns[position])
            case Scan(table, columns, positions):
                for column, position in zip(columns, positions, strict=True):
                    name = table.fields[position].name.lower()
                    self._formulas[column] = Formula("data" if name in _SERIES else "column", quoted(name))
                    is_parsed = position in table.parsed_positions and _has_zone(column.type)
                    self._dependencies[column] = frozenset([SESSION_ZONE] * is_parsed)
            case Values(columns, rows):
                for at, column in enumerate(columns):
                    self._formulas[column] = Formula("data", quoted(column.name.lower()))
                    self._dependencies[column] = self._dependencies_of(row[at] for row in rows)
            case Project(_, outputs):
                for column, value in outputs:
                    self._define(column, value)
            case Aggregate(_, keys, aggregates):
                for column, value in (*keys, *aggregates):
                    self._define(column, value)
            case Window(_, added, groups, keys):
                over = f"PARTITION BY {self._show.list(groups)} ORDER BY {self._show.order(keys)}"
                for column, value in added:
                    self._compute(
                        column, f"{window_calls([(column, value)], self._show)} OVER ({over})", plan
                    )
            case Unnest(_, added):
                for column, value in added:
                    self._compute(column, f"unnest({self._show(value)})", plan)
            case UnionAll(sides, columns):
                self._unite(columns, sides)
            case Recursion(base=base, step=step, columns=columns):
                self._unite(columns, (base, step))
            case Graph(_, function, arguments, ends, weight, columns):
                for column in columns:
                    self._compute(
                        column,
                        f"{column.name} of {self._show.graph(function, arguments, ends, weight)}",
                        plan,
                    )
            case Joining():
                self._join(plan)
            case Filter(_, predicate):
                self._pairings += [term for term in ex.conjuncts(predicate) if len(term.references) > 1]

    def _join(self, join: Joining) -> None:
        self._pairings += [term for term in ex.conjuncts(join.condition) if len(term.references) > 1]
        if join.kind in (JoinKind.MARK, JoinKind.SINGLE):
            # A subquery is a part of the formula that holds it, so its conditions are too.
            where = " AND ".join((self._show(join.condition), *self._lookup(join.right).conditions))
            for column in [join.mark] if join.mark else join.right.columns:
                value = self._show(join.test if join.mark else column)
                self._formulas[column] = Formula("computed", _shortened(f"SELECT {value} WHERE {where}"))
            if join.mark:
                self._dependencies[join.mark] = self._dependencies_of(join.expressions)
        # Nothing else tells apart two tables' columns of the same name.
        taken = {self._formulas.get(column) for column in join.left.columns}
        for column in join.right.columns:
            if (formula := self._formulas.get(column)) and formula.kind == "column" and formula in taken:
                self._formulas[column] = Formula("column", f"{formula.sql}#2")

    def _define(self, column: ex.Column, value: ex.Expr) -> None:
        self._dependencies[column], value = self._dependencies_of([value]), _without_widening(value)
        if isinstance(value, ex.Column):
            self._formulas[column] = self._formulas.get(value) or Formula("data", quoted(value.name))
        elif _is_null(value):
            self._formulas[column] = Formula("null", "NULL")
        else:
            kind: Literal["constant", "computed"] = "constant" if _is_constant(value) else "computed"
            self._formulas[column] = Formula(kind, _shortened(self._show(value)))

    def _compute(self, column: ex.Column, text: str, node: Plan) -> None:
        self._formulas[column] = Formula("computed", _shortened(text))
        self._dependencies[column] = self._dependencies_of(node.expressions)

    def _unite(self, columns: Sequence[ex.Column], sides: Sequence[Plan]) -> None:
        for column, *choices in zip(columns, *(side.columns for side in sides), strict=True):
            formulas = {self._formulas[choice] for choice in choices}
            kinds = {formula.kind for formula in formulas}
            # The kind that says most stands for them all.
            kind = next(kind for kind in ("computed", "column", "data", "constant", "null") if kind in kinds)
            kept = {f.sql for f in formulas if f.kind == kind or (kind == "computed" and f.kind != "null")}
            self._formulas[column] = Formula(kind, _shortened(" or ".join(sorted(kept))))
            self._dependencies[column] = self._dependencies_of(choices)

    def _dependencies_of(self, values: Iterable[ex.Expr]) -> frozenset[object]:
        return frozenset(found for value in values for found in self._dependencies_in(value))

    def _dependencies_in(self, value: ex.Expr) -> Iterator[object]:
        if isinstance(value, ex.Column):
            yield from self._dependencies.get(value, ())
            return
        yield from value.definitions
        operands = list(value.operands)
        is_zoned = any(_has_zone(part.type) for part in (value, *operands))
        if is_zoned and _is_constant(value):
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
            yield from (part.value for part in operands if is_zoned and _is_rules(part))
            operands += [value.function.closure.body] if value.function.closure else []
        for part in operands:
            yield from self._dependencies_in(part)


class _Spelling(Printer):
    """Leaves nothing out, and spells a column as its formula. No integer's width shows."""

    def __init__(self, formulas: Mapping[ex.Column, Formula]) -> None:
        super().__init__()
        self._formulas = formulas

    def __call__(self, expression: ex.Expr) -> str:
        match value := _without_widening(expression):
            case ex.Column():
                formula = self._formulas.get(value, Formula("data", "?"))
                return f"({formula.sql})" if formula.kind == "computed" else formula.sql
            case ex.InList(operand, values):
                return f"{self(operand)} IN ({', '.join(sorted(describe(v, operand.type) for v in values))})"
            case ex.Labelled(label, labelled):
                return f"{quoted(label)} := {self(labelled)}"
            case ex.Call(function, arguments):
                if function.written is not None:
                    arguments = tuple(arguments[at] if isinstance(at, int) else at for at in function.written)
                elif any(_has_zone(part.type) for part in (value, *arguments)):
                    arguments = tuple(part for part in arguments if not _is_rules(part))
                shown = list(map(self, arguments)) + (
                    [self(function.closure.body)] if function.closure else []
                )
                if len(shown) == 2 and not function.name.isidentifier():
                    return f"({shown[0]} {function.name} {shown[1]})"
                return f"{function.name}({', '.join(shown)})"
        return super().__call__(value)


def _without_widening(value: ex.Expr) -> ex.Expr:
    while (
        isinstance(value, ex.Cast)
        and coercion.implicit_cost(coercion.Typing(value.operand.type), value.type) is not None
    ):
        value = value.operand
    return value


def _is_constant(value: ex.Expr) -> bool:
    is_over_rows = any(isinstance(part, ex.AggregateCall) for part in value.walk())
    return not (value.references or value.is_volatile or value.definitions or is_over_rows)


def _is_null(value: ex.Expr) -> bool:
    return (
        _is_null(value.operand)
        if isinstance(value, ex.Cast)
        else isinstance(value, ex.Literal) and value.value is None
    )


def _is_rules(argument: ex.Expr) -> TypeGuard[ex.Literal]:
    """A function of moments is given its zone's rules as a constant blob."""
    return isinstance(argument, ex.Literal) and argument.type is BLOB


def _has_zone(type: SqlType) -> bool:
    return type.family is Family.TIMESTAMPTZ or any(map(_has_zone, type.children))


def _shortened(text: str) -> str:
    text = redacted(text)
    return text if len(text) <= _LONGEST_FORMULA else f"{text[: _LONGEST_FORMULA // 2]}... {digest(text)}"
