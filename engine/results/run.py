"""One run of a query, from its bound plan to Arrow batches."""

import ctypes
import logging
import sys
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import pyarrow as pa

from pelton.catalog import library
from pelton.executors.ticket import WorkerLostError
from pelton.kernels.native.store import CompileTally
from pelton.kernels.python.definitions import ScalarFunction
from pelton.kernels.python.shipping import UnloadableError
from pelton.kernels.vectors.arrow import array_in
from pelton.kernels.vectors.arrow_types import arrow_type
from pelton.log import log
from pelton.memory.shelf import Shelved
from pelton.planner.errors import Error, OperationalError
from pelton.planner.expressions import Cast, Column
from pelton.planner.optimize import optimize
from pelton.planner.physical.colocation import ColocationPolicy
from pelton.planner.physical.exchanges import ExchangePolicy
from pelton.planner.physical.pipelines import Deliver
from pelton.planner.plan import Limit, Plan, Project
from pelton.planner.statements import Query
from pelton.planner.types import VARCHAR
from pelton.planner.values import printable
from pelton.results.notes import decisions_made
from pelton.results.progress import progress_bar
from pelton.runtime.execution import Execution
from pelton.runtime.limits import Portion
from pelton.runtime.shortage import OutOfMemoryError
from pelton.session import Session
from pelton.sinks.collect import OWN_LEASE_BYTES, ArrowRows
from pelton.sources.streams import StreamTable
from pelton.stats import Stats, Tally

Outcome = TypeVar("Outcome")

MOST_RESTARTS = 2
# Queries beyond one for each so much of the limit wait their turn.
_LEAST_BYTES_PER_QUERY = 64 << 20


def schema_of(query: Query, zone: str = "UTC") -> pa.Schema:
    return pa.schema(
        zip(query.names, (arrow_type(column.type, zone) for column in query.plan.columns), strict=True)
    )


def first_rows(query: Query, count: int) -> Query:
    return replace(query, plan=Limit(query.plan, count))


def as_text(query: Query) -> Query:
    """With its values spelled by the engine's own casts."""
    outputs = tuple((Column.new(c.name, VARCHAR), Cast(c, VARCHAR)) for c in query.plan.columns)
    return replace(query, plan=Project(query.plan, outputs))


class Run:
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
    ) -> None:
        """If it `lends` its batches, they count against the memory limit until they are dropped."""
        self._lends = lends
        self._session, self._settings, self._compiles = session, session.settings, compiles
        self._scheduler = session.scheduler(self._settings, compiles)
        self.shelf = self._scheduler.shelf
        self._types = [column.type for column in query.plan.columns]
        self._tally = Tally()
        self.schema, self._zone = schema_of(query, zone), zone
        settings = self._settings
        exchanges = ExchangePolicy(
            settings.workers,
            settings.scan_shuffle_strategy,
            settings.scan_shuffle_parallelism_threshold,
            settings.projection_pushdown_through_exchange,
            query.changing,
        )
        colocation = ColocationPolicy(settings.local_shuffle, settings.workers, sink_tasks)
        planning = partial(optimize, early_stop=settings.limit_early_stop, explaining=explaining)
        self.plan = session.planning(
            compiles, lambda: planning(query.plan, library(), Deliver, exchanges, colocation, trace)
        )
        self._seats, self._workers_lost = max(settings.memory_limit // _LEAST_BYTES_PER_QUERY, 1), 0
        self.execution: Execution | None = None
        self.rejects: pa.Table | None = None

    @property
    def stats(self) -> Stats:
        tally = Tally(self._tally)
        tally.merge(self._scheduler.stats)
        tally.record(spilled_bytes=self._scheduler.disk.bytes_written + self.shelf.bytes_written)
        functions = [each for each in self.plan.definitions if isinstance(each, ScalarFunction)]
        tally.record(remote_calls=sum(function.remote_calls for function in functions))
        return Stats(**tally, kernels_compiled=self._compiles.kernels, compile_seconds=self._compiles.seconds)

    def record(self, **statistics: Any) -> None:
        self._tally.record(**statistics)

    def check_interrupt(self) -> None:
        self._scheduler.check_interrupt()

    def table(self) -> pa.Table:
        return self.consumed_by(lambda batches: pa.Table.from_batches(list(batches), self.schema))

    def shelved(self) -> list[Shelved]:
        return self.consumed_by(self.shelf.keep)

    def consumed_by(self, consume: Callable[[Iterator[pa.RecordBatch]], Outcome]) -> Outcome:
        """`consume` is called afresh if the query restarts."""
        with progress_bar(self._settings.progress, self._progress):
            while True:
                try:
                    with self._turn(), closing(self._attempt()) as batches:
                        outcome = consume(batches)
                    break
                except OutOfMemoryError as error:
                    self._economize(error)
                except (WorkerLostError, UnloadableError) as error:
                    self._restart(error)
        self._report()
        return outcome

    def batches(self) -> Generator[pa.RecordBatch, None, None]:
        has_delivered = False
        while True:
            try:
                with closing(self._attempt()) as batches:
                    while True:
                        with self._turn(waits=not has_delivered):
                            coming = list(islice(batches, 1))
                        if not coming:
                            break
                        has_delivered = True
                        yield coming.pop()
                break
            except OutOfMemoryError as error:
                if has_delivered:
                    raise
                self._economize(error)
            except (WorkerLostError, UnloadableError) as error:
                if has_delivered:
                    raise OperationalError(f"{error}, after some rows had been delivered") from None
                self._restart(error)
        self._report()

    def _progress(self) -> float:
        return self.execution.progress if self.execution else 0

    def _report(self) -> None:
        if self.execution and log.isEnabledFor(logging.INFO):
            for decision in decisions_made(self.plan, self.execution):
                log.info("%s", decision)
        if self._scheduler.rejects:
            from pelton.results.rejects import keep_rejects

            self.rejects = keep_rejects(self._session, self._scheduler.rejects, self.stats.rows_rejected)

    def _turn(self, *, waits: bool = True) -> AbstractContextManager[None]:
        """A stream that is paused has none."""
        return self._scheduler.pool.turns.taken(self._seats, self.check_interrupt if waits else None)

    @property
    def _has_spent_a_stream(self) -> bool:
        return any(isinstance(table, StreamTable) and table.is_read_once for table in self.plan.tables)

    def _restart(self, error: WorkerLostError | UnloadableError) -> None:
        """A dead worker may have left shared tables half written, so everything starts afresh."""
        self._scheduler.check_interrupt()
        if self._has_spent_a_stream:
            raise OperationalError(f"{error}, and the query's stream can't be read again") from None
        if self._workers_lost == MOST_RESTARTS:
            names = ", ".join(f'"{printable(each.name)}"' for each in self.plan.definitions)
            suspects = f". A Python function may be the cause: {names}" * bool(names)
            raise OperationalError(f"{error}, on each of {MOST_RESTARTS + 1} attempts{suspects}") from None
        if isinstance(error, UnloadableError):
            self._scheduler.settings = replace(self._scheduler.settings, executor="threads")
        self._workers_lost += 1
        self._start_again(error)

    def _economize(self, error: OutOfMemoryError) -> None:
        """It tries again with no other query beside it, and then with one worker and smaller parts."""
        scheduler = self._scheduler
        calls_remotely = any(definition.is_remote for definition in self.plan.definitions)
        if scheduler.is_frugal or calls_remotely or self._has_spent_a_stream:
            raise error
        if self._seats == 1 or not scheduler.pool.turns.running:
            scheduler.be_frugal()
        self._seats = 1
        scheduler.pool.settle()
        self._start_again(error)

    def _start_again(self, error: Error) -> None:
        self._tally.record(retries=1)
        log.warning("%s. The query starts again", str(error))
        self._scheduler.stats.clear()
        self._scheduler.rejects.clear()

    def _attempt(self) -> Generator[pa.RecordBatch, None, None]:
        self.execution, handled = Execution(self.plan, self._scheduler), sys.exception()
        try:
            with closing(self.execution.portions()) as portions:
                yield from map(self._batch, portions)
        except BaseException as error:
            # A traceback that the caller keeps, as notebooks do, must not keep the query's memory too.
            cause: BaseException | None = error
            while cause and cause is not handled:
                traceback.clear_frames(cause.__traceback__)
                cause = cause.__context__
            raise

    def _batch(self, portion: Portion) -> pa.RecordBatch:
        (delivered, rows, lease, *_), start, length = portion
        block, columns = ArrowRows(*delivered)
        memory = pa.foreign_buffer(lease.address + block.offset - lease.block.offset, block.size, lease)
        # Small results are copied out, so that holding one doesn't pin a whole slab.
        if block.size < OWN_LEASE_BYTES:
            memory = _copied(memory)
        elif not self._lends:
            lease.give_away()
        arrays = [
            array_in(memory, c, type, rows, self._zone) for c, type in zip(columns, self._types, strict=True)
        ]
        batch = pa.RecordBatch.from_arrays(arrays, schema=self.schema)
        return batch if length == rows else batch.slice(start, length)


def _copied(memory: pa.Buffer) -> pa.Buffer:
    copy = pa.allocate_buffer(memory.size)
    ctypes.memmove(copy.address, memory.address, memory.size)
    return copy
