"""Splits a join's condition into the keys that a hash table can match, inequalities, and the rest."""

from collections.abc import Iterable, Set
from typing import NamedTuple

from pelton.planner.logical.expressions import Column, Compare, Comparison, Expr, IsNull, Or

_ORDERINGS = (Comparison.LESS, Comparison.LESS_OR_EQUAL, Comparison.GREATER, Comparison.GREATER_OR_EQUAL)


class Equality(NamedTuple):
    left: Expr
    right: Expr
    nulls_match: bool = False


def split_equalities(
    terms: Iterable[Expr], left: Set[Column], right: Set[Column]
) -> tuple[list[Equality], list[Expr]]:
    keys, rest = [], []
    for term in terms:
        key = None
        if isinstance(term, Compare) and term.comparison in (Comparison.EQUAL, Comparison.NOT_DISTINCT):
            for one, other in ((term.left, term.right), (term.right, term.left)):
                if _are_across(one, other, left, right):
                    key = Equality(one, other, term.comparison is Comparison.NOT_DISTINCT)
        if key and not term.is_volatile:
            keys.append(key)
        else:
            rest.append(term)
    return keys, rest


class Inequality(NamedTuple):
    """`left <comparison> right`. One that `is_open` may also hold where either is NULL."""

    left: Expr
    right: Expr
    comparison: Comparison
    is_open: bool = False

    @property
    def is_right_greater(self) -> bool:
        return self.comparison in (Comparison.LESS, Comparison.LESS_OR_EQUAL)

    @property
    def is_strict(self) -> bool:
        return self.comparison in (Comparison.LESS, Comparison.GREATER)


def split_inequalities(terms: Iterable[Expr], left: Set[Column], right: Set[Column]) -> list[Inequality]:
    """The terms that order a value of one side against one of the other, as `a < b OR b IS NULL` does too."""
    found = []
    for term in terms:
        options = term.terms if isinstance(term, Or) else (term,)
        tests = [option for option in options if not isinstance(option, IsNull)]
        if len(tests) != 1 or not isinstance(test := tests[0], Compare) or test.comparison not in _ORDERINGS:
            continue
        if term.is_volatile or any(isinstance(o, IsNull) and o.operand not in test.operands for o in options):
            continue
        for one, other, comparison in (
            (test.left, test.right, test.comparison),
            (test.right, test.left, test.comparison.mirrored),
        ):
            if _are_across(one, other, left, right):
                found.append(Inequality(one, other, comparison, len(options) > 1))
    return found


def _are_across(one: Expr, other: Expr, left: Set[Column], right: Set[Column]) -> bool:
    return bool(one.references and other.references) and one.references <= left and other.references <= right
