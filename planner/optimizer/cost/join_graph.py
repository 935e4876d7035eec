"""A region of joins and filters, taken apart into relations and the conditions between them.

Sets of relations are bit masks. The right side of a join that isn't inner is an *attached* relation: it can
only be joined, as that same kind, onto a set that holds all that its condition needs. That is the one
reordering which is valid for semi, anti, mark, single and left joins alike.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator

from pelton.planner.common import limits
from pelton.planner.common.frozen import frozen
from pelton.planner.logical.expressions import Column, Compare, Comparison, Expr, conjuncts
from pelton.planner.logical.plan import Filter, Join, JoinKind, Plan

_FEW_MEMBERS = 24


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
        self._classes: dict[int, list[Column]] = {}
        self._class_keys: dict[Column, int] = {}
        self._keys = itertools.count()
        self.owner: dict[Column, int] = {}
        self._prepare = prepare
        self._attached = 0
        self._add(root)
        self.neighbours = self._neighbours()

    @property
    def classes(self) -> list[list[Column]]:
        return list(self._classes.values())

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
                    self._unite(left, right)
                case _ if term.is_volatile or not mask:
                    self.terms.append((below, term))
                case _:
                    self.terms.append((self._guarded(mask) if term.can_fail else mask, term))

    def _unite(self, left: Column, right: Column) -> None:
        """Merge two columns' classes. The newest class is listed last, with the older one's members first."""
        keys = sorted({self._class_keys[column] for column in (left, right) if column in self._class_keys})
        merged = [self._classes.pop(key) for key in keys]
        members = [*(column for each in merged for column in each)]
        members += [column for column in (left, right) if column not in self._class_keys]
        self._classes[key := next(self._keys)] = members
        self._class_keys.update(dict.fromkeys(members, key))

    def _guarded(self, mask: int) -> int:
        """Add to `mask` all that earlier conditions link to it, since those may drop rows that would raise.

        A cross product drops none. Waiting for one would force it on `a, b, c` in which only `c` joins both.
        """
        links = [self.mask(members) for members in self.classes] + [covered for covered, _ in self.terms]
        links += [relation.requires | 1 << at for at, relation in enumerate(self.relations)]
        while link := next((link for link in links if link & mask and link & ~mask), 0):
            mask |= link
        return mask

    def links(self) -> list[tuple[int, int]]:
        """The pairs of relations that a condition joins. In a large class, each is paired with only a few."""
        pairs: set[tuple[int, int]] = set()
        for edge in self._edges():
            bits = list(bits_of(edge))
            for at, bit in enumerate(bits):
                earlier = (
                    bits[:at] if len(bits) <= _FEW_MEMBERS else {*bits[: min(at, 1)], *bits[at - 1 : at]}
                )
                pairs.update((other, bit) for other in earlier)
        return sorted(pairs)

    def _edges(self) -> list[int]:
        """Masks within which any two relations are neighbours."""
        edges = [self.mask(members) for members in self.classes]
        edges += [mask for _, term in self.terms if (mask := self.mask(term.references)).bit_count() == 2]
        for at, relation in enumerate(self.relations):
            required = list(bits_of(relation.requires))
            edges += [bit | 1 << at for bit in required[-_FEW_MEMBERS:]]
        return edges

    def _neighbours(self) -> list[int]:
        neighbours = [0] * len(self.relations)
        for edge in self._edges():
            for bit in bits_of(edge):
                neighbours[bit.bit_length() - 1] |= edge
        return neighbours


def bits_of(mask: int) -> Iterator[int]:
    while mask:
        yield mask & -mask
        mask &= mask - 1


def _is_pinned(term: Expr) -> bool:
    return term.can_fail or term.is_volatile
