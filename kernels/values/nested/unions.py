"""The steps from which the functions and casts of unions are built."""

from collections.abc import Callable

from pelton.kernels.values.nested.building import field, packed
from pelton.planner.logical.expressions import Case, Compare, Comparison, Expr, Literal
from pelton.planner.types import UTINYINT, SqlType


def tagged(value: Expr, tag: int, union: SqlType) -> Expr:
    """The union that holds `value` as the member with this tag."""
    members = [value if at == tag else Literal(None, own) for at, own in enumerate(union.children[1:])]
    return packed([Literal(tag, UTINYINT), *members], union)


def has_tag(union: Expr, tag: int) -> Expr:
    return Compare(Comparison.EQUAL, field(union, 0), Literal(tag, UTINYINT))


def by_member(union: Expr, change: Callable[[int, Expr], Expr]) -> Expr:
    """What `change` makes of the tag and the value of the member that each union holds. NULL stays NULL."""
    tags = range(len(union.type.members))
    branches = tuple((has_tag(union, tag), change(tag, field(union, 1 + tag))) for tag in tags)
    return Case(branches, Literal(None, branches[0][1].type))
