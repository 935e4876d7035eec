"""Chooses the order of joins and the side that each one hashes.

Dynamic programming over connected sets finds the cheapest bushy tree. Where that would take too long, or the
graph needs a cross product, the cheapest next join is taken greedily instead.
"""

import functools
import heapq
import itertools
import math
import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from pelton.planner.logical.building import filtered, keeping
from pelton.planner.logical.equalities import Equality, split_equalities
from pelton.planner.logical.expressions import (
    Column,
    Compare,
    Comparison,
    Expr,
    conjunction,
    conjuncts,
    references,
)
from pelton.planner.logical.plan import Join, JoinKind, Let, Plan, Recursion
from pelton.planner.optimizer.cost.estimates import Estimator
from pelton.planner.optimizer.cost.join_graph import JoinGraph, Relation, bits_of, is_reorderable

_MAX_PAIRS, _ALWAYS_EXHAUSTIVE = 6000, 6
_SHRINKING = 0.95
# With more relations, a greedy step costs only so many joins again.
_FEW_RELATIONS, _MOST_RECOSTED = 24, 4
_IMPOSSIBLE = (math.inf, math.inf)

# Per row, relative to a row of output. Most probe rows meet only a filter pushed into their scan.
_BUILD_COST, _PROBE_COST = 2.0, 0.3


def order_joins(plan: Plan, estimator: Estimator) -> Plan:
    """An equivalent plan, with the same columns in the same order."""
    if isinstance(plan, Let):
        definition = order_joins(plan.definition, estimator)
        estimator.define(plan.name, definition)
        return Let(plan.name, definition, order_joins(plan.body, estimator))
    if isinstance(plan, Recursion):
        estimator.define_rounds(plan)
    if is_reorderable(plan):
        search = _Search(JoinGraph(plan, lambda leaf: order_joins(leaf, estimator)), estimator)
        return keeping(search.plan(search.exhaustive() or search.greedy()), plan.columns)
    plan = plan.map_inputs(lambda source: order_joins(source, estimator))
    if isinstance(plan, Join) and estimator.rows(plan.left) < estimator.rows(plan.right):
        return replace(plan, build_left=True)
    return plan


class _Tree(NamedTuple):
    mask: int
    neighbours: int
    rows: float
    cost: float
    sides: "tuple[_Tree, _Tree] | None" = None


class _Step(NamedTuple):
    """A join of the trees that had the masks `sides` when it was costed. It has no `tree` if it must wait."""

    growth: tuple[float, float]
    link: int
    sides: tuple[int, int]
    tree: _Tree | None


class _Search:
    def __init__(self, graph: JoinGraph, estimator: Estimator) -> None:
        self._graph, self._estimator = graph, estimator
        self._attachments = {1 << at: r for at, r in enumerate(graph.relations) if r.attachment}
        self._classes = [(graph.mask(members), members) for members in graph.classes]
        # For each relation, the numbers of the classes and of the terms that it has a part in.
        self._classes_of = _by_relation(mask for mask, _ in self._classes)
        self._terms_of = _by_relation(mask for mask, _ in graph.terms)
        self._leaves = {
            1 << at: self._leaf(1 << at, relation.plan) for at, relation in enumerate(graph.relations)
        }
        self._singles = [
            _Tree(bit, neighbours, estimator.rows(leaf), 0)
            for (bit, leaf), neighbours in zip(self._leaves.items(), graph.neighbours, strict=True)
        ]
        self._sizes: dict[int, float] = {}
        self._equals: dict[int, int] = {}

    def exhaustive(self) -> _Tree | None:
        if not self._is_small_enough():
            return None
        levels = [[], self._singles]
        for size in range(2, len(self._singles) + 1):
            best: dict[int, _Tree] = {}
            for one, other in _linked(levels, size):
                tree = self._joined(one, other)
                if tree and (tree.mask not in best or tree.cost < best[tree.mask].cost):
                    best[tree.mask] = tree
            levels.append(list(best.values()))
        return next(iter(levels[-1]), None)

    def _is_small_enough(self) -> bool:
        """Tell whether there are few enough pairs. Counting them is far quicker than costing them."""
        levels, pairs = [[], self._singles], 0
        for size in range(2, len(self._singles) + 1) if len(self._singles) > _ALWAYS_EXHAUSTIVE else ():
            pairs += sum(len(levels[at]) * len(levels[size - at]) for at in range(1, size // 2 + 1))
            if pairs > _MAX_PAIRS:
                return False
            sets = {a.mask | b.mask: a.neighbours | b.neighbours for a, b in _linked(levels, size)}
            levels.append([_Tree(mask, neighbours, 0, 0) for mask, neighbours in sets.items()])
        return True

    def greedy(self) -> _Tree:
        """Take the best join at each step, of those few that were best when they were last costed."""
        trees = {tree.mask: tree for tree in self._singles}
        parents = {bit: bit for bit in trees}
        width = _MOST_RECOSTED if len(trees) > _FEW_RELATIONS else len(trees) ** 2

        def tree_of(mask: int) -> _Tree:
            root = mask
            while root not in trees:
                root = parents[root]
            parents[mask] = root
            return trees[root]

        def costed(one: _Tree, other: _Tree, link: int) -> _Step:
            masks = one.mask, other.mask
            is_linked = (
                self._keys(*masks)
                or self._new_terms(*masks)
                or not self._attachments.keys().isdisjoint(masks)
            )
            tree = self._joined(one, other) if is_linked else None
            return _Step(_growth(tree) if tree else _IMPOSSIBLE, link, masks, tree)

        steps = sorted(costed(trees[a], trees[b], link) for link, (a, b) in enumerate(self._graph.links()))
        while len(trees) > 1:
            current: dict[int, _Step] = {}
            is_possible = False
            while steps and not (is_possible and len(current) >= width):
                step = heapq.heappop(steps)
                one, other = map(tree_of, step.sides)
                if one is not other and one.mask | other.mask not in current:
                    step = step if step.sides == (one.mask, other.mask) else costed(one, other, step.link)
                    current[one.mask | other.mask], is_possible = step, is_possible or step.tree is not None
            best = min(current.values()).tree if is_possible else self._crossed(trees.values(), width)
            assert best and best.sides
            for step in current.values():
                heapq.heappush(steps, step)
            for side in best.sides:
                parents[trees.pop(side.mask).mask] = best.mask
            trees[best.mask] = best
        return next(iter(trees.values()))

    def _crossed(self, trees: Iterable[_Tree], width: int) -> _Tree:
        """Join two of the smallest trees, though no condition links them."""
        ordered = sorted(trees, key=lambda tree: tree.rows)
        pairs = ((earlier, tree) for at, tree in enumerate(ordered) for earlier in ordered[:at])
        return min(itertools.islice(filter(None, itertools.starmap(self._joined, pairs)), width), key=_growth)

    def plan(self, tree: _Tree) -> Plan:
        if tree.sides is None:
            return self._leaves[tree.mask]
        left, right = tree.sides
        inputs, terms = (self.plan(left), self.plan(right)), self._new_terms(left.mask, right.mask)
        joined: Plan
        if (relation := self._attachments.get(right.mask)) and (original := relation.attachment):
            build_left = left.rows < right.rows and original.kind not in (JoinKind.MARK, JoinKind.SINGLE)
            join = Join(*inputs, original.kind, original.condition, original.mark, original.test, build_left)
            joined = filtered(join, terms)
        else:
            equal = [
                Compare(Comparison.EQUAL, key.left, key.right) for key in self._keys(left.mask, right.mask)
            ]
            joined = Join(*inputs, JoinKind.INNER, conjunction([*equal, *terms]))
        self._estimator.assume(joined, tree.rows)
        return joined

    def _leaf(self, bit: int, plan: Plan) -> Plan:
        if bit in self._attachments:
            return plan
        terms: list[Expr] = []
        for number in self._classes_of[bit]:
            own = [column for column in self._classes[number][1] if self._graph.owner[column] == bit]
            terms += [Compare(Comparison.EQUAL, *pair) for pair in itertools.pairwise(own)]
        alone = (self._graph.terms[number] for number in self._terms_of[bit])
        return filtered(plan, terms + [term for mask, term in alone if mask == bit])

    def _joined(self, left: _Tree, right: _Tree) -> _Tree | None:
        """Join two trees, an inner join's smaller one on the right. None if an attachment forbids it."""
        if left.mask in self._attachments or (left.rows < right.rows and right.mask not in self._attachments):
            left, right = right, left
        relation = self._attachments.get(right.mask)
        if left.mask in self._attachments or (relation and relation.requires & ~left.mask):
            return None
        mask = left.mask | right.mask
        # Most pairs need no closer look.
        has_keys = not relation and mask in self._sizes and bool(self._equal_to(right.mask) & left.mask)
        has_keys = has_keys or self._sized(left, right, relation)
        smaller, larger = sorted((left.rows, right.rows))
        work = _BUILD_COST * smaller + (_PROBE_COST * larger if has_keys else smaller * larger)
        cost = left.cost + right.cost + work + self._sizes[mask]
        return _Tree(mask, left.neighbours | right.neighbours, self._sizes[mask], cost, (left, right))

    def _sized(self, left: _Tree, right: _Tree, relation: Relation | None) -> bool:
        """Estimate a join's rows, unless its relations have been joined before. Tell whether it has keys."""
        mask, terms = left.mask | right.mask, self._new_terms(left.mask, right.mask)
        if relation and relation.attachment:
            kind, condition, after = relation.attachment.kind, conjuncts(relation.attachment.condition), terms
            keys, rest = self._split(condition, left.mask, set(relation.plan.columns))
        else:
            kind, after = JoinKind.INNER, []
            keys, rest = (
                self._split(terms, left.mask, self._columns(terms, right.mask)) if terms else ([], [])
            )
            keys = self._keys(left.mask, right.mask) + keys
        if mask not in self._sizes:
            rows = self._estimator.joined(kind, left.rows, right.rows, keys, rest)
            self._sizes[mask] = max(rows * self._estimator.selectivity(after) if after else rows, 1)
        return bool(keys)

    def _equal_to(self, side: int) -> int:
        """The relations that share a class of equal columns with these."""
        if side not in self._equals:
            masks = (self._classes[number][0] for number in _touched(self._classes_of, side))
            self._equals[side] = functools.reduce(operator.or_, masks, 0)
        return self._equals[side]

    def _split(self, terms: list[Expr], left: int, right: set[Column]) -> tuple[list[Equality], list[Expr]]:
        return split_equalities(terms, self._columns(terms, left), right)

    def _columns(self, terms: list[Expr], mask: int) -> set[Column]:
        return {column for column in references(terms) if self._graph.owner.get(column, 0) & mask}

    def _keys(self, left: int, right: int) -> list[Equality]:
        """One equality for each class with members on both sides; those within a side are equal already."""
        owner, keys = self._graph.owner, []
        for number in _touched(self._classes_of, min(left, right, key=int.bit_count)):
            mask, members = self._classes[number]
            if mask & left and mask & right:
                ours, theirs = (next(c for c in members if owner[c] & side) for side in (left, right))
                keys.append(Equality(ours, theirs))
        return keys

    def _new_terms(self, left: int, right: int) -> list[Expr]:
        """The conditions that this join is the first to cover."""
        is_new_side = right in self._attachments
        numbers = _touched(self._terms_of, right if is_new_side else min(left, right, key=int.bit_count))
        return [
            term
            for mask, term in map(self._graph.terms.__getitem__, numbers)
            if not mask & ~(left | right) and mask & right and (mask & left or is_new_side)
        ]


def _by_relation(masks: Iterable[int]) -> dict[int, list[int]]:
    numbers = defaultdict(list)
    for number, mask in enumerate(masks):
        for bit in bits_of(mask):
            numbers[bit].append(number)
    return numbers


def _touched(numbers: dict[int, list[int]], side: int) -> list[int]:
    return sorted({number for bit in bits_of(side) for number in numbers[bit]}) if numbers else []


def _linked(levels: list[list[_Tree]], size: int) -> Iterator[tuple[_Tree, _Tree]]:
    """The pairs that a condition joins into `size` relations. Level n has the trees of n."""
    for smaller in range(1, size // 2 + 1):
        for one, other in itertools.product(levels[size - smaller], levels[smaller]):
            if one.neighbours & other.mask and not one.mask & other.mask:
                yield one, other


def _growth(tree: _Tree) -> tuple[float, float]:
    """Rank a greedy step: first the join that shrinks its larger input most, or else the cheapest."""
    left, right = tree.sides or (tree, tree)
    return min(tree.rows / max(left.rows, right.rows), _SHRINKING), tree.cost
