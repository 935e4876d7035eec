"""Brings one view's states up to date with its files, for a query or for a refresh."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from pelton.common.stats import Tally
from pelton.kernels.library import library
from pelton.partials.reading import StateTable, finalized, groups_of
from pelton.planner.explain.outline import ViewUse
from pelton.planner.logical.building import keeping
from pelton.planner.logical.plan import Aggregate, Materialized, Plan, Project
from pelton.planner.partials.feeds import is_ordered
from pelton.planner.partials.operands import aggregation_of
from pelton.planner.partials.states import Aggregation
from pelton.session.catalog import state_fields
from pelton.session.session import Session
from pelton.views import tree
from pelton.views.analysis import Signed, SignedFeed
from pelton.views.digests import Digests
from pelton.views.files import Listing
from pelton.views.states import Purpose, Source, States
from pelton.views.stores import Index, store_of
from pelton.views.tree import Node, Version

# It stands for the files of a feed that splits none, whose signature covers all its rows.
_WHOLE = Version("", "whole", 0)


class Upkeep:
    """`with_states` replaces the other materialized views that this one's feeds read."""

    def __init__(
        self,
        session: Session,
        view: Materialized,
        purpose: Purpose,
        stats: Tally,
        with_states: Callable[[Plan], Plan],
    ) -> None:
        self._name, self._purpose, self._with_states = view.view, purpose, with_states
        self._store = store_of(view.materialization)
        self._old = self._store.index()
        self._states = States(session, self._store, self._old.ids, purpose, stats)
        self._trees: dict[str, tuple[Node, ...]] = {}
        self._answers: list[str] = []
        self._listings = defaultdict[str, list[Listing | None]](list)

    def answer(self, signed: Signed) -> Plan:
        """Return a plan for an aggregation's output."""
        with self._states.helped():
            return self._answer(signed)

    def _answer(self, signed: Signed) -> Plan:
        aggregate, states = signed.kept.aggregate, self._states
        trees = [self._tree(feed, is_ordered(aggregate)) for feed in signed.feeds]
        roots = [root for own in trees for root in own]
        if not self._purpose.keeps and not any(root.id in states.known for root in roots):
            states.read += roots
            return signed.lookups.frozen(aggregate)
        aggregation, inputs = aggregation_of(aggregate, library(), state_fields)
        answer_id, as_keys = self._answer_id(signed, roots), _of_only_keys(aggregate, aggregation)
        answer = states.load(answer_id, as_keys)
        if answer and not self._purpose.keeps:
            return _rows_of(answer, aggregate)
        tables: list[StateTable] = []
        for feed, own in zip(signed.feeds, trees, strict=True):
            tables += states.of(own, Source(aggregation, inputs, self._rows_for(signed, feed)))
        plan = keeping(finalized(tables, aggregation), aggregate.columns)
        if self._purpose.keeps and answer_id not in self._answers:
            self._answers.append(answer_id)
            answer = answer or states.compute(answer_id, as_keys, lambda assembly: assembly.made(plan))
        return _rows_of(answer, aggregate) if answer else plan

    def publish(self) -> None:
        self._store.publish(Index(self._trees, tuple(self._answers)))

    def use(self) -> ViewUse:
        def names(nodes: Sequence[Node]) -> dict[str, None]:
            return dict.fromkeys(file.name for node in nodes for file in node.versions if file != _WHOLE)

        old, read = (
            names([root for own in self._old.trees.values() for root in own]),
            names(self._states.read),
        )
        present = names([root for own in self._trees.values() for root in own])
        is_outdated = bool(self._old.trees and self._trees.keys() - self._old.trees.keys())
        return ViewUse(
            self._name,
            [name for name in present if name not in read],
            list(read),
            [name for name in old if name not in present],
            len(self._states.loaded),
            "Its states are out of date, since something other than their files has changed" * is_outdated,
        )

    def _tree(self, feed: SignedFeed, is_ordered: bool) -> tuple[Node, ...]:
        """Return the roots that stand for a feed's files as they are now. New ones have no states yet."""
        if (key := self._key(feed)) in self._trees:
            return self._trees[key]
        old, listing = self._old.trees.get(key, ()), feed.listing
        files = listing.versions if listing else [_WHOLE]
        places = listing.places(f for root in old for f in root.versions) if listing else {_WHOLE.token: 0}
        kept = list(tree.surviving(old, places, is_ordered=is_ordered))
        leaves_of = partial(tree.shared_leaves, total=len(files)) if self._purpose.keeps else tree.one_leaf
        roots = tree.completed(kept, files, leaves_of, is_ordered=is_ordered)
        if self._purpose.keeps:
            roots = [root.with_files(listing.to_keep) if listing else root for root in tree.joined(roots)]
        return self._trees.setdefault(key, tuple(roots))

    def _key(self, feed: SignedFeed) -> str:
        """Feeds that differ only in their files have one signature, so they are numbered."""
        if feed.listing not in (listings := self._listings[feed.signature]):
            listings.append(feed.listing)
        return f"{feed.signature}.{listings.index(feed.listing)}"

    def _answer_id(self, signed: Signed, roots: Sequence[Node]) -> str:
        return Digests().of([*(feed.signature for feed in signed.feeds), *(root.id for root in roots)])

    def _rows_for(self, signed: Signed, own: SignedFeed) -> Callable[[Sequence[Version]], Plan]:
        feed = cache(lambda: own.feed._replace(plan=self._with_states(signed.lookups.frozen(own.feed.plan))))

        def rows_of(files: Sequence[Version]) -> Plan:
            if not (listing := own.listing):
                return feed().plan
            return feed().over(listing.table.only(sorted(listing.numbers[file.token] for file in files)))

        return rows_of


def _of_only_keys(aggregate: Aggregate, aggregation: Aggregation) -> Aggregation:
    """Finalized rows are kept as the partial result of a DISTINCT."""
    return replace(aggregation, keys=aggregate.columns, operands=(), totals=())


def _rows_of(answer: StateTable, aggregate: Aggregate) -> Plan:
    rows = groups_of([answer], answer.aggregation)
    return Project(rows, tuple(zip(aggregate.columns, rows.columns, strict=True)))
