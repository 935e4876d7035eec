"""One query's use of a Dask client: submitting, waiting and cancelling, with Dask's errors made Pelton's."""

import asyncio
import contextlib
import itertools
import secrets
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from distributed import Client, Future, KilledWorker

from pelton.config.settings import Settings
from pelton.planner.cluster.placed import ClusterPolicy
from pelton.planner.errors import Error, OperationalError
from pelton.planner.logical.values import printable
from pelton.scheduler.handle import WorkerLostError

_POLL_SECONDS, _STALL_CHECK_SECONDS = 0.05, 1
# A pick or a report takes no time, and other workers are waiting for it.
_URGENT = 10
# A task's inputs and output are in memory whole, so their size must suit the least that a thread has.
_ROOM_PER_TASK_ROW, _BROADCASTS_IN_A_ROOM, _MOST_ROOM = 150, 32, 8 * 10**9
_BUNDLED_SHARE = 1 / 8


class TaskKilledError(OperationalError):
    """Dask has given up on a task, because its workers kept dying."""


@contextlib.contextmanager
def dask_errors(client: Client) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except KilledWorker as error:
        raise TaskKilledError(f"A task lost its worker {error.allowed_failures + 1} times") from None
    except (Exception, CancelledError) as error:
        if client.status != "running":
            raise OperationalError(f"The Dask client is {client.status}") from None
        if isinstance(error, CancelledError):
            raise WorkerLostError("Rows that the query needed were lost from the cluster") from None
        reason = printable(str(error)) if type(error) is RuntimeError else printable(repr(error))
        raise OperationalError(f"The cluster could not run a task: {reason}") from None


def workers_of(client: Client) -> dict[str, dict[str, Any]]:
    """Return what Dask's scheduler knows of each worker, by its address."""
    with dask_errors(client):
        if client.status != "running":
            raise ConnectionError
        return dict(sorted(client.sync(client.scheduler.identity, n_workers=-1)["workers"].items()))


def policy_for(client: Client, settings: Settings, *, is_written_as_one: bool) -> ClusterPolicy:
    """Describe a cluster to the planner. An empty one counts as one worker, so that it can grow."""
    workers = list(workers_of(client).values())
    threads = [each["nthreads"] for each in workers] or [1]
    room = min([_MOST_ROOM, *(w["memory_limit"] // w["nthreads"] for w in workers if w["memory_limit"])])
    broadcast_bytes = settings.cluster_broadcast_size
    return ClusterPolicy(
        len(threads),
        sum(threads),
        settings.cluster_task_rows or max(room // _ROOM_PER_TASK_ROW, 1),
        room // _BROADCASTS_IN_A_ROOM if broadcast_bytes is None else broadcast_bytes,
        settings.preserve_order,
        is_written_as_one,
    )


def most_bundled_bytes(workers: Iterable[dict[str, Any]]) -> float:
    """Return the most of an exchange that a worker should have to hold in memory at once."""
    limits = [each["memory_limit"] or _MOST_ROOM for each in workers]
    return float(min(limits, default=_MOST_ROOM) * _BUNDLED_SHARE)


class Submitter:
    """Submits one query's tasks. Dask frees an output once it has no future and no reader left."""

    def __init__(self, client: Client, check_interrupt: Callable[[], None]) -> None:
        self._client, self._query, self._numbers = client, secrets.token_hex(8), itertools.count()
        self._live: weakref.WeakSet[Future] = weakref.WeakSet()
        self._check_interrupt, self._asked_for = check_interrupt, set[str]()
        self._last_check, self._was_stalled = time.monotonic(), False

    def submit(
        self,
        name: str,
        worker: str | None,
        function: Callable[..., Any],
        *arguments: object,
        is_urgent: bool = False,
    ) -> Future:
        """Submit a task. It goes elsewhere if `worker` is lost, or is far behind the others."""
        self._asked_for |= {worker} if worker else set()
        with dask_errors(self._client):
            future: Future = self._client.submit(
                function,
                *arguments,
                key=(f"pelton-{name}-{self._query}", next(self._numbers)),
                workers=worker,
                allow_other_workers=bool(worker),
                priority=_URGENT * is_urgent,
            )
        self._live.add(future)
        return future

    def scatter(self, value: object) -> Future:
        with dask_errors(self._client):
            future: Future = self._client.scatter([value], hash=False)[0]
        self._live.add(future)
        return future

    def wait(self, futures: Sequence[Any], meanwhile: Callable[[], None] = lambda: None) -> None:
        """Wait until any of the futures is done."""
        is_done = threading.Event()
        with dask_errors(self._client):
            for future in () if any(future.done() for future in futures) else futures:
                future.add_done_callback(lambda _: is_done.set())
            while not any(future.done() for future in futures):
                if is_done.wait(_POLL_SECONDS):
                    is_done.clear()
                elif self._client.status != "running":
                    raise ConnectionError
                else:
                    self._check_interrupt()
                    self._check_for_stall()
                    meanwhile()

    def fetch(self, futures: Sequence[Future]) -> list[Any]:
        """Fetch the values. This can take as long as the query, if one is lost and has to be made again."""
        if not futures:
            return []
        with dask_errors(self._client):
            gathering = self._client.gather(list(futures), asynchronous=True)
            values = asyncio.run_coroutine_threadsafe(gathering, self._client.loop.asyncio_loop)
            self.wait([values])
            return list(values.result())

    def _check_for_stall(self) -> None:
        """Notice a task that waits for a lost worker, as it does for good once Dask has had none."""
        if time.monotonic() < self._last_check + _STALL_CHECK_SECONDS:
            return
        workers = workers_of(self._client)
        is_stalled = (
            bool(workers and self._asked_for - workers.keys())
            and not all(future.done() for future in list(self._live))
            and not any(self._query in str(keys) for keys in self._client.processing().values())
        )
        if is_stalled and self._was_stalled:
            raise WorkerLostError("The cluster lost all its workers")
        self._last_check, self._was_stalled = time.monotonic(), is_stalled

    def cancel(self, futures: Sequence[Future] | None = None) -> None:
        """Cancel these futures, or all that are left. Dask then cancels whatever nobody wants.

        `Client.cancel` can cost the client its connection, where a dependent task's future has been dropped.
        """
        for future in list(self._live if futures is None else futures):
            future.release()
