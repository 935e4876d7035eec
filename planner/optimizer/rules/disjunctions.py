"""What can be drawn out of an OR, so that joins find their keys and scans their filters.

    Before: WHERE (t.k = u.k AND t.v = 1) OR (t.k = u.k AND t.v = 2)
    After:  WHERE t.k = u.k AND t.v IN (1, 2)

The trap is a term that can fail, which its neighbours may be guarding: in
`(kind = 1 AND text::INT > 0) OR (kind = 2 AND text::INT > 0)` the cast must still come after `kind`.
"""

from collections.abc import Set

from pelton.planner.logical import expressions as ex
from pelton.planner.logical.expressions import Column, Comparison, Expr, conjunction, conjuncts
from pelton.planner.types import Raw


def factored(either: Expr) -> Expr:
    """Rewrite `(a AND b) OR (a AND c)` as `a AND (b OR c)`, which holds for NULLs too."""
    if not isinstance(either, ex.Or) or either.is_volatile:
        return either
    options = [conjuncts(option) for option in either.terms]
    common = options[0]
    for option in options[1:]:
        common = [term for term in common if term in option]
    if any(term.can_fail for option in options for term in option if term not in common):
        common = [term for term in common if not term.can_fail]
    if not common:
        return either
    rests = [[term for term in option if term not in common] for option in options]
    remainder = [_either([conjunction(rest) for rest in rests])] if all(rests) else []
    return conjunction(sorted(common + remainder, key=lambda term: term.can_fail))


def implied(either: ex.Or, columns: Set[Column]) -> Expr | None:
    """A predicate over `columns` alone that is true wherever `either` is."""
    options = []
    for option in either.terms:
        own = [term for term in conjuncts(option) if term.references <= columns]
        safe = [term for term in own if term.references and not term.can_fail and not term.is_volatile]
        if not safe:
            return None
        options.append(conjunction(safe))
    return factored(_either(list(dict.fromkeys(options))))


def merged_equalities(either: ex.Or) -> Expr:
    """Rewrite `x = 1 OR x IN (2, 3)` as `x IN (1, 2, 3)`."""
    operands: set[Expr] = set()
    members: set[Raw] = set()
    for option in either.terms:
        match option:
            case ex.Compare(Comparison.EQUAL, operand, ex.Literal(value)) if value is not None:
                members.add(value)
            case ex.InList(operand, values):
                members |= values
            case _:
                return either
        operands.add(operand)
    return (
        ex.InList(operands.pop(), frozenset(members))
        if len(operands) == 1 and not either.is_volatile
        else either
    )


def _either(options: list[Expr]) -> Expr:
    flat = tuple(
        part for option in options for part in (option.terms if isinstance(option, ex.Or) else [option])
    )
    return merged_equalities(ex.Or(flat)) if len(flat) > 1 else flat[0]
