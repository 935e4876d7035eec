"""A planned query, and the ways to run it and take its rows as Arrow batches."""

from __future__ import annotations

import logging
import sys
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar, cast

from pelton.common.log import log
from pelton.common.stats import Stats
from pelton.execution.profile import QueryProfile
from pelton.execution.protocols import Sink
from pelton.execution.query import QueryExecutor
from pelton.kernels.compiler.memory import window
from pelton.kernels.compiler.store import CompileTally
from pelton.kernels.libraries import pa
from pelton.kernels.udf.python.classes import UserDefinition
from pelton.kernels.udf.python.definitions import ScalarFunction
from pelton.memory.table_store import StoredBatch
from pelton.operators.collect import OWN_RESERVATION_BYTES
from pelton.operators.few_rows import (
    MOST_VALUES,
    Delivered,
    FewRows,
    StoredRows,
    are_plain,
    constant_row,
    row_of,
)
from pelton.operators.table import implement
from pelton.planner.common.lazy import cached_property
from pelton.planner.logical.expressions import Cast, Column
from pelton.planner.logical.plan import Limit, Plan, Project
from pelton.planner.logical.sending import Site
from pelton.planner.logical.statements import Query
from pelton.planner.types import VARCHAR, SqlType
from pelton.scheduler.reorder import Output
from pelton.session.materialized import NO_VIEWS, reads_states
from pelton.session.planning import PlanMemo, plan_query
from pelton.session.progress import progress_bar
from pelton.session.retries import RETRIED, Retries
from pelton.session.session import Session

if TYPE_CHECKING:
    from pelton.cluster.work import Finish
    from pelton.tables.chunks import Chunk
    from pelton.tables.rows import TableRows

Outcome = TypeVar("Outcome")
Part = TypeVar("Part")
Stream = Generator[Part, None, None]

_MOST_SMALL_CHUNKS = 128


def schema_of(query: Query, zone: str = "UTC") -> pa.Schema:
    return deferred_schema(query, zone)()


def deferred_schema(query: Query, zone: str = "UTC") -> Callable[[], pa.Schema]:
    """Return what makes the schema. It holds none of the query's tables, and so may be kept with its rows."""
    return partial(_schema, query.names, [column.type for column in query.plan.columns], zone)


def _schema(names: Sequence[str], types: Sequence[SqlType], zone: str) -> pa.Schema:
    from pelton.kernels.arrow.types import arrow_type

    return pa.schema(zip(names, (arrow_type(type, zone) for type in types), strict=True))


def first_rows(query: Query, count: int) -> Query:
    return replace(query, plan=Limit(query.plan, count))


def as_text(query: Query) -> Query:
    """Make a query that spells this one's values by the engine's own casts."""
    outputs = tuple((Column.new(c.name, VARCHAR), Cast(c, VARCHAR)) for c in query.plan.columns)
    return replace(query, plan=Project(query.plan, outputs))


def texts_of(session: Session, plan: Plan) -> list[str | None]:
    """Run a query of one VARCHAR column, on behalf of another statement."""
    planned = PlannedQuery(session, Query(plan, ("text",)), CompileTally(), is_preliminary=True)
    return list(planned.table().column(0).to_pylist())


class PlannedQuery:
    def __init__(
        self,
        session: Session,
        query: Query,
        compiles: CompileTally,
        trace: Callable[[str, Plan], None] | None = None,
        *,
        explaining: bool = False,
        sink_tasks: int | None = None,
        zone: str = "UTC",
        lends: bool = False,
        is_one_file: bool = False,
        memo: PlanMemo | None = None,
        is_preliminary: bool = False,
        is_dry: bool = False,
        workers: int | None = None,
    ) -> None:
        """Plan the query. If it `lends` its batches, they count against the memory limit until dropped.

        A query that `is_preliminary` runs while another statement is being bound, with that one's functions.
        Materialized views read their new files now, unless the query `is_dry`, and so will never run.
        """
        self._session, self._lends, settings = session, lends, session.settings
        settings = replace(settings, workers=workers) if workers else settings
        if query.changing and not settings.preserve_order:
            # The ids of an UPDATE's or a DELETE's rows must ascend.
            settings = replace(settings, preserve_order=True)
        self.views = NO_VIEWS
        if session.database.has_had_materialized_views and reads_states(query.plan):
            plan, self.views = session.database.views().with_states(session, query.plan, is_dry=is_dry)
            query = replace(query, plan=plan)
        self._client, self._cluster = settings.client, None
        self.scheduler = session.scheduler(
            replace(settings, executor="auto") if self._client else settings, compiles
        )
        self.table_store = self.scheduler.table_store
        self._types = [column.type for column in query.plan.columns]
        self._query, self._zone = query, zone
        if self._client:
            from pelton.cluster.submitting import policy_for

            self._cluster = policy_for(self._client, settings, is_written_as_one=is_one_file)
        self.plan = plan_query(
            session, query, settings, compiles, self._cluster, memo, sink_tasks, explaining, trace
        )
        for definition in cast(Sequence[UserDefinition], self.plan.definitions):
            definition.whereabouts.admit(definition.name, is_preliminary=is_preliminary)
        self._retries = Retries(self.plan, self.scheduler)
        self.profile: QueryProfile | None = None
        # Where the answer `is_on_workers`, each task's rows go to this, and what it gives takes their place.
        self.finish: Finish | None = None
        self.rejects: pa.Table | None = None

    @cached_property
    def schema(self) -> pa.Schema:
        return schema_of(self._query, self._zone)

    @property
    def stats(self) -> Stats:
        tally = self.scheduler.tally()
        tally.record(retries=self._retries.count)
        functions = [each for each in self.plan.definitions if isinstance(each, ScalarFunction)]
        tally.record(remote_calls=sum(function.remote_calls for function in functions))
        if self.views.stats:
            tally.merge(vars(self.views.stats))
        return Stats(**tally)

    @property
    def is_on_workers(self) -> bool:
        send = self.plan.stages[-1].send
        return send is not None and send.site is not Site.CALLER

    def check_interrupt(self) -> None:
        self.scheduler.check_interrupt()

    def table(self) -> pa.Table:
        return self.consumed_by(lambda batches: pa.Table.from_batches(list(batches), self.schema))

    def delivered(self) -> list[Delivered]:
        """Run the query for rows that are to become tuples."""
        return self._completed(self._for_tuples, list)

    def stored(self) -> list[StoredBatch]:
        return self.consumed_by(self.table_store.keep)

    def table_rows(self) -> TableRows:
        """Run the query, and keep its rows as a table does."""
        from pelton.tables.editing import ChunkEditor
        from pelton.tables.rows import TableRows

        editor = ChunkEditor(self._types, self.table_store)

        def gathered(parts: Iterator[Part], chunk_of: Callable[[Part], Chunk]) -> TableRows:
            chunks: list[Chunk] = []
            context = self._session.context(self.scheduler.compiles)
            for chunk in (context.run(chunk_of, part) for part in parts):
                context.run(editor.add, chunks, chunk, _MOST_SMALL_CHUNKS)
            context.run(editor.gather, chunks)
            return TableRows.of(self._types, chunks)

        def from_batch(batch: pa.RecordBatch) -> Chunk:
            from pelton.kernels.arrow.arrays import from_arrow

            return editor.written(list(map(from_arrow, batch.columns, self._types)), len(batch))

        if self._is_distributed:
            return self.consumed_by(lambda batches: gathered(filter(len, batches), from_batch))
        from pelton.tables.sink import WriteChunks

        sink = WriteChunks(self.plan.stages[-1].sink)
        return self._completed(
            partial(self._outputs, sink), lambda outputs: gathered(outputs, editor.adopted)
        )

    def consumed_by(self, consume: Callable[[Iterator[pa.RecordBatch]], Outcome]) -> Outcome:
        """Run the query, and give its batches to `consume`, which is called afresh on a restart."""
        return self._completed(self._executed, consume)

    def consumed_in_place(self, consume: Callable[[Iterator[Output | pa.RecordBatch]], Outcome]) -> Outcome:
        """Do as `consumed_by`, but leave the rows where tasks have put them. A cluster's come as batches."""
        return self._completed(self._in_place, consume)

    def _completed(
        self, run: Callable[[], Stream[Part]], consume: Callable[[Iterator[Part]], Outcome]
    ) -> Outcome:
        with progress_bar(self.scheduler.settings.progress, self._progress):
            while True:
                try:
                    with self._admitted(), closing(self._attempt(run)) as parts:
                        outcome = consume(parts)
                    break
                except RETRIED as error:
                    self._retries.recover(error)
        self._report()
        return outcome

    def batches(self, *, for_tuples: bool = False) -> Stream[Any]:
        """Stream Arrow batches. If they are likely to be wanted `for_tuples`, the first may be FewRows."""
        return self._streamed(self._for_tuples if for_tuples else self._executed)

    def in_place(self) -> Stream[Output | pa.RecordBatch]:
        return self._streamed(self._in_place)

    def _streamed(self, run: Callable[[], Stream[Part]]) -> Stream[Part]:
        has_delivered = False
        while True:
            try:
                with closing(self._attempt(run)) as batches:
                    while True:
                        with self._admitted(waits=not has_delivered):
                            coming = list(islice(batches, 1))
                        if not coming:
                            break
                        has_delivered = True
                        yield coming.pop()
                        self.scheduler.check_process()
                break
            except RETRIED as error:
                self._retries.recover(error, has_delivered=has_delivered)
        self._report()

    def _progress(self) -> float:
        return self.profile.progress if self.profile else 0

    def _report(self) -> None:
        if self.profile and log.isEnabledFor(logging.INFO):
            from pelton.session.notes import decisions_made

            for decision in decisions_made(self.plan, self.profile):
                log.info("%s", decision)
        if self.scheduler.rejects:
            from pelton.session.rejects import keep_rejects

            self.rejects = keep_rejects(self._session.names, self.scheduler.rejects, self.stats.rows_rejected)

    def _admitted(self, *, waits: bool = True) -> AbstractContextManager[None]:
        """Take a slot among the queries that share its memory. A stream gives it up while it is paused."""
        return self.scheduler.admission.admitted(self._retries.slots, self.check_interrupt, waits=waits)

    def _attempt(self, run: Callable[[], Stream[Part]]) -> Stream[Part]:
        handled = sys.exception()
        try:
            yield from run()
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt):
                self.scheduler.pool.suspect_workers()
            if not isinstance(error, (GeneratorExit, *RETRIED)):
                self._session.names.fail_transaction()
            # A traceback that the caller keeps, as notebooks do, must not keep the query's memory too.
            cause: BaseException | None = error
            while cause and cause is not handled:
                traceback.clear_frames(cause.__traceback__)
                cause = BaseException.__getattribute__(cause, "__context__")  # Pelton's errors hide theirs.
            raise

    @property
    def _is_distributed(self) -> bool:
        return bool(self._cluster) and self.plan.is_distributed

    def _executed(self) -> Stream[pa.RecordBatch]:
        if self._cluster and self._is_distributed:
            from pelton.cluster.driver import Driver
            from pelton.cluster.work import Answer

            answer = Answer(self.schema, self._zone, self.finish)
            self.profile = driver = Driver(self._client, self._cluster, self.plan, self.scheduler, answer)
            yield from driver.batches(lends=self._lends)
            return
        from pelton.operators.delivery import batches_of

        with closing(self._outputs()) as outputs:
            yield from batches_of(outputs, self._types, self.schema, self._zone, lends=self._lends)

    def _for_tuples(self) -> Stream[Delivered]:
        if self._is_distributed or not are_plain(self._types):
            yield from self._executed()
            return
        room, schema = MOST_VALUES // len(self._types), deferred_schema(self._query)
        if (values := constant_row(self.plan)) and (
            row := self._session.context(self.scheduler.compiles).run(row_of, values, schema)
        ):
            yield row
            return

        def delivered(output: Output) -> Delivered:
            nonlocal room
            room -= output.rows
            block, columns, rows, _ = output.value
            if (
                room >= 0
                and block.size < OWN_RESERVATION_BYTES
                and all(each.is_valid_text for each in columns)
            ):
                stored = StoredRows(
                    bytes(window(output.address, block.size)), columns, self._types, rows, schema
                )
                return FewRows(stored, range(output.start, output.start + output.rows))
            from pelton.operators.delivery import batches_of

            return next(batches_of([output], self._types, self.schema, self._zone, lends=self._lends))

        with closing(self._outputs()) as outputs:
            yield from map(delivered, outputs)

    def _in_place(self) -> Stream[Output | pa.RecordBatch]:
        return self._executed() if self._is_distributed else self._outputs()

    def _outputs(self, sink: Sink | None = None) -> Stream[Output]:
        self.profile = executor = QueryExecutor(self.plan, self.scheduler, implement, sink=sink)
        return executor.outputs()
