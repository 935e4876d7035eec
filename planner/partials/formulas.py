"""Spells how a column is computed, in a form that is saved and that any part of the same query repeats."""

from collections.abc import Mapping
from typing import Literal, TypeGuard

from pelton.planner.common.frozen import frozen
from pelton.planner.common.keywords import quoted
from pelton.planner.explain.expressions import Printer
from pelton.planner.logical import coercion
from pelton.planner.logical import expressions as ex
from pelton.planner.logical.values import describe
from pelton.planner.partials.cut import digest
from pelton.planner.types import BLOB, Family, SqlType
from pelton.planner.urls import redacted

_LONGEST_FORMULA = 200


@frozen
class Formula:
    """What a column of the aggregation's source is. "data" has no name of its own, as in VALUES."""

    kind: Literal["column", "data", "constant", "null", "computed"]
    sql: str

    def fits(self, other: "Formula", *, is_alone: bool) -> bool:
        """Tell whether two formulas match. A constant may stand in for a column that a file lacks.

        If it `is_alone` in a key or value, it may also tag each part with its own day or source.
        """
        kinds = {self.kind, other.kind}
        if self == other or "null" in kinds:
            return True
        return "computed" not in kinds and kinds != {"column"} and (is_alone or kinds != {"constant"})


class Spelling(Printer):
    """Leaves nothing out, and spells a column as its formula. No integer's width shows."""

    def __init__(self, formulas: Mapping[ex.Column, Formula]) -> None:
        super().__init__()
        self._formulas = formulas

    def __call__(self, expression: ex.Expr) -> str:
        match value := without_widening(expression):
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
                elif any(has_zone(part.type) for part in (value, *arguments)):
                    arguments = tuple(part for part in arguments if not is_rules(part))
                shown = list(map(self, arguments)) + (
                    [self(function.closure.body)] if function.closure else []
                )
                if len(shown) == 2 and not function.name.isidentifier():
                    return f"({shown[0]} {function.name} {shown[1]})"
                return f"{function.name}({', '.join(shown)})"
        return super().__call__(value)


def without_widening(value: ex.Expr) -> ex.Expr:
    while (
        isinstance(value, ex.Cast)
        and coercion.implicit_cost(coercion.Typing(value.operand.type), value.type) is not None
    ):
        value = value.operand
    return value


def is_constant(value: ex.Expr) -> bool:
    is_over_rows = any(isinstance(part, ex.AggregateCall) for part in value.walk())
    return not (value.references or value.is_volatile or value.definitions or is_over_rows)


def is_null(value: ex.Expr) -> bool:
    if isinstance(value, ex.Cast):
        return is_null(value.operand)
    return isinstance(value, ex.Literal) and value.value is None


def is_rules(argument: ex.Expr) -> TypeGuard[ex.Literal]:
    """Tell whether an argument is a zone's rules, which a function of moments gets as a constant blob."""
    return isinstance(argument, ex.Literal) and argument.type is BLOB


def has_zone(type: SqlType) -> bool:
    return type.family is Family.TIMESTAMPTZ or any(map(has_zone, type.children))


def shortened(text: str) -> str:
    text = redacted(text)
    return text if len(text) <= _LONGEST_FORMULA else f"{text[: _LONGEST_FORMULA // 2]}... {digest(text)}"
