"""Finds what to keep of a materialized view's query, and the signatures under which it is kept."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple, TypeVar

from pelton.io.folders.table import FilesTable
from pelton.kernels.compiler.store import CompileTally
from pelton.planner.common.nesting import allowing_deep_nesting
from pelton.planner.logical.plan import Materialized, Plan
from pelton.planner.optimizer.rules.prune_columns import prune_columns
from pelton.planner.partials.feeds import Feed, Kept, kept_in, without_lets
from pelton.session.session import Session
from pelton.views.files import Listing, weigh
from pelton.views.lookups import Lookups
from pelton.views.signatures import check_repeatable, signature

Outcome = TypeVar("Outcome")


class SignedFeed(NamedTuple):
    """A feed, and the files of the table that it splits, if it splits one."""

    feed: Feed
    signature: str
    listing: Listing | None


class Signed(NamedTuple):
    kept: Kept
    lookups: Lookups
    feeds: list[SignedFeed]


class Analysis:
    """That of one statement, which looks at each table's files once."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._listing_of: Callable[[FilesTable], Listing] = cache(Listing)

    def of(self, view: Materialized) -> tuple[Plan, list[Signed]]:
        """Return a view's query, and its aggregations. A NoPartialError says why it can't be maintained."""

        def found() -> tuple[Plan, list[Kept]]:
            check_repeatable(view.source)
            # An aggregate that the view doesn't show could raise, where the plain query wouldn't.
            query = prune_columns(without_lets(view.source), view.columns)
            return query, kept_in(query, weigh)

        query, aggregations = self._planning(found)
        return query, list(map(self._signed, aggregations))

    def _signed(self, kept: Kept) -> Signed:
        lookups = Lookups(self._session, kept.aggregate, self._listing_of)
        feeds = [self._planning(partial(self._signed_feed, kept, lookups, feed)) for feed in kept.feeds]
        return Signed(kept, lookups, feeds)

    def _signed_feed(self, kept: Kept, lookups: Lookups, feed: Feed) -> SignedFeed:
        table = feed.scan and feed.scan.table
        listing = self._listing_of(table) if isinstance(table, FilesTable) else None
        own = signature(
            kept.aggregate,
            feed.plan,
            self._session.settings,
            lambda scan: listing.format if listing and scan is feed.scan else lookups.digest(scan),
        )
        return SignedFeed(feed, own, listing)

    def _planning(self, step: Callable[[], Outcome]) -> Outcome:
        return self._session.planning(CompileTally(), allowing_deep_nesting(step))
