"""Splits a join's condition into the keys that a hash table can match, and the rest."""

from collections.abc import Iterable, Set
from typing import NamedTuple

from pelton.planner.expressions import Column, Compare, Comparison, Expr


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
                if (
                    one.references
                    and other.references
                    and one.references <= left
                    and other.references <= right
                ):
                    key = Equality(one, other, term.comparison is Comparison.NOT_DISTINCT)
        if key and not term.is_volatile:
            keys.append(key)
        else:
            rest.append(term)
    return keys, rest
