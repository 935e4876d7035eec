"""Copy a comparison with constants to every column that is known to equal the one compared.

The trap is that equal values need not be the same: `0.0 = -0.0`, yet they differ as text. So only
comparisons are copied, which can't tell them apart, and which can't fail.
"""

from pelton.planner.logical.expressions import Column, Compare, Comparison, Expr, InList, Literal


def transitive_predicates(terms: list[Expr]) -> list[Expr]:
    """Further terms that are true wherever all of `terms` are.

    >>> from pelton.planner.types import INTEGER
    >>> a, b, five = Column.new("a", INTEGER), Column.new("b", INTEGER), Literal(5, INTEGER)
    >>> known = [Compare(Comparison.EQUAL, a, b), Compare(Comparison.LESS, a, five)]
    >>> transitive_predicates(known) == [Compare(Comparison.LESS, b, five)]
    True
    """
    equals: dict[Column, list[Column]] = {}
    bounds: list[tuple[Column, Expr]] = []
    for term in terms:
        match term:
            case Compare(Comparison.EQUAL | Comparison.NOT_DISTINCT, Column() as one, Column() as other):
                members = list(dict.fromkeys(equals.get(one, [one]) + equals.get(other, [other])))
                equals.update(dict.fromkeys(members, members))
            case Compare(left=Column() as column, right=Literal()) | InList(operand=Column() as column):
                bounds.append((column, term))
    copies = [term.substitute({column: equal}) for column, term in bounds for equal in equals.get(column, ())]
    known = {term for _, term in bounds} if copies else set()
    return [copy for copy in dict.fromkeys(copies) if copy not in known]
