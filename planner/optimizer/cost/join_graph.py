"""A region of joins and filters, taken apart into relations and the conditions between them.

Sets of relations are bit masks. The right side of a join that isn't inner is an *attached* relation: it can
only be joined, as that same kind, onto a set that holds all that its condition needs. That is the one
reordering which is valid for semi, anti, mark, single and left joins alike.
"""

from collections.abc import Callable, Iterable

from pelton.planner.common import limits
from pelton.planner.common.frozen import frozen
from pelton.planner.logical.expressions import Column, Compare, Comparison, Expr, conjuncts
from pelton.planner.logical.plan import Filter, Join, JoinKind, Plan


@frozen
class Relation:
    plan: Plan
    attachment: Join | None = None
    requires: int = 0


def is_reorderable(plan: Plan) -> bool:
    while isinstance(plan, Filter):
        plan = plan.source
    return isinstance(plan, Join) and plan.kind is not JoinKind.FULL


class JoinGraph:
    """The relations of some joins. `classes` are sets of equal columns, and `terms` the other conditions."""

    def __init__(self, root: Plan, prepare: Callable[[Plan], Plan]) -> None:
        self.relations: list[Relation] = []
        self.terms: list[tuple[int, Expr]] = []
        self.classes: list[list[Column]] = []
        self.owner: dict[Column, int] = {}
        self._prepare = prepare
        self._attached = 0
        self._add(root)
        self.neighbours = self._neighbours()

    def mask(self, columns: Iterable[Column]) -> int:
        mask = 0
        for column in columns:
            mask |= self.owner[column]
        return mask

    def _add(self, plan: Plan) -> int:
        if isinstance(plan, Filter) and is_reorderable(plan):
            below = self._add(plan.source)
            self._add_terms(plan.predicate, below)
        elif not isinstance(plan, Join) or plan.kind is JoinKind.FULL:
            below = self._add_relation(Relation(self._prepare(plan)), plan.columns)
        elif plan.kind is JoinKind.INNER:
            below = self._add(plan.left) | self._add(plan.right)
            self._add_terms(plan.condition, below)
        else:
            below = self._add(plan.left)
            read = (plan.condition.references | plan.test.references).difference(plan.right.columns)
            # What can raise must not move to where it sees more rows.
            is_pinned = plan.kind is JoinKind.SINGLE or _is_pinned(plan.condition) or _is_pinned(plan.test)
            relation = Relation(
                self._prepare(plan.right), plan, below if is_pinned or not read else self.mask(read)
            )
            own = self._add_relation(relation, [plan.mark] if plan.mark else plan.right.columns)
            self._attached |= own
            below |= own
        return below

    def _add_relation(self, relation: Relation, columns: Iterable[Column]) -> int:
        limits.JOINED_TABLES.check(len(self.relations) + 1)
        bit = 1 << len(self.relations)
        self.relations.append(relation)
        self.owner.update(dict.fromkeys(columns, bit))
        return bit

    def _add_terms(self, predicate: Expr, below: int) -> None:
        for term in conjuncts(predicate):
            mask = self.mask(term.references)
            match term:
                case Compare(Comparison.EQUAL, Column() as left, Column() as right) if (
                    mask.bit_count() == 2 and not mask & self._attached
                ):
                    joined = [members for members in self.classes if left in members or right in members]
                    self.classes = [members for members in self.classes if members not in joined]
                    self.classes.append(list(dict.fromkeys([*(c for m in joined for c in m), left, right])))
                case _ if term.is_volatile or not mask:
                    self.terms.append((below, term))
                case _:
                    self.terms.append((self._guarded(mask) if term.can_fail else mask, term))

    def _guarded(self, mask: int) -> int:
        """Add to `mask` all that earlier conditions link to it, since those may drop rows that would raise.

        A cross product drops none. Waiting for one would force it on `a, b, c` in which only `c` joins both.
        """
        links = [self.mask(members) for members in self.classes] + [covered for covered, _ in self.terms]
        links += [relation.requires | 1 << at for at, relation in enumerate(self.relations)]
        while link := next((link for link in links if link & mask and link & ~mask), 0):
            mask |= link
        return mask

    def _neighbours(self) -> list[int]:
        edges = [self.mask(members) for members in self.classes]
        edges += [mask for _, term in self.terms if (mask := self.mask(term.references)).bit_count() == 2]
        neighbours = [0] * len(self.relations)
        for index, relation in enumerate(self.relations):
            bit = 1 << index
            for edge in edges:
                neighbours[index] |= edge if edge & bit else 0
            for other in range(index):
                if relation.requires >> other & 1:
                    neighbours[other] |= bit
                    neighbours[index] |= 1 << other
        return neighbours


def _is_pinned(term: Expr) -> bool:
    return term.can_fail or term.is_volatile
