"""What a Dask worker runs. It keeps one pool, whose threads, memory and kernels serve all its tasks."""

import atexit
import contextvars
import hashlib
import pickle
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import cache
from pathlib import Path
from typing import Any

from distributed import Reschedule, Worker, get_worker
from distributed.worker import thread_state

from pelton import kernels, planner
from pelton.cluster.outcomes import Bundle, Outcome
from pelton.cluster.work import carry_out
from pelton.common.version import VERSION
from pelton.config.settings import Settings
from pelton.kernels.compiler.store import CompileTally
from pelton.kernels.functions.clock import system_zone
from pelton.kernels.functions.scalar.times.zones.rules import spelled_out
from pelton.planner.errors import OperationalError
from pelton.planner.logical.expressions import number_columns_apart
from pelton.scheduler.admission import slots_under
from pelton.scheduler.host import use_kernels
from pelton.scheduler.pool import Pool
from pelton.scheduler.scheduler import Scheduler

# Of a worker's limit. The rest is for the outputs that Dask holds.
_WORKING_SHARE = 0.3
_POLL_SECONDS = 0.05
_OWN_SETTINGS = ("executor", "workers", "progress")
_starting = threading.Lock()


def release() -> str:
    """Name this copy of Pelton by its source too, since one version may lay out a key in two ways."""
    return f"{VERSION} ({_digest()})"


@cache
def _digest() -> str:
    digest = hashlib.sha256()
    folders = Path(__file__).parents[1], Path(kernels.__path__[0]), Path(planner.__path__[0])
    paths = {path for folder in folders for path in folder.rglob("*.py")}
    for content in sorted(path.read_bytes() for path in paths):
        digest.update(content)
    return digest.hexdigest()[:8]


def chosen_settings(settings: Settings) -> dict[str, Any]:
    """List the settings that the caller has changed. For the others, a node has its own defaults."""
    defaults = Settings()
    names = [each.name for each in fields(Settings) if each.name not in _OWN_SETTINGS]
    chosen = {
        name: getattr(settings, name) for name in names if getattr(settings, name) != getattr(defaults, name)
    }
    return chosen | {"TimeZone": spelled_out(settings.TimeZone or system_zone())}


def run_task(wanted: str, settings: Mapping[str, Any], work: bytes, share: bytes, *inputs: Any) -> Outcome:
    """Run one task, unpickling it only if the releases agree. `inputs` alternate stages and outcomes."""
    worker = get_worker()
    if wanted != release():
        raise RuntimeError(f"{worker.address} has Pelton {release()}, and the client has Pelton {wanted}")
    with _starting:
        if _node()[0].is_inherited:
            _node.cache_clear()
        pool, defaults = _node()
    own, compiles = _settings(worker, defaults, settings), CompileTally()
    scheduler = Scheduler(pool, own, compiles)
    given: dict[int, Sequence[Outcome | Bundle]] = dict(zip(inputs[::2], inputs[1::2], strict=True))
    slots = slots_under(own.memory_limit)
    with _heeding_cancellation(worker, scheduler), scheduler.admission.admitted(slots, lambda: None):
        context = contextvars.Context()
        context.run(use_kernels, own.cache_directory, compiles)
        outcome = context.run(
            carry_out, pickle.loads(work), pickle.loads(share), given, scheduler, worker.address
        )
    try:
        scheduler.check_interrupt()
    except OperationalError:  # Dask may have come to want the task again, after losing a worker.
        raise Reschedule from None
    return outcome


@cache
def _node() -> tuple[Pool, Settings]:
    number_columns_apart()
    atexit.register((pool := Pool()).close)
    return pool, Settings()


def _settings(worker: Worker, defaults: Settings, chosen: Mapping[str, Any]) -> Settings:
    allowed = int((worker.memory_manager.memory_limit or 0) * _WORKING_SHARE) or defaults.memory_limit
    own = {"executor": "threads", "workers": worker.state.nthreads, "temp_directory": worker.local_directory}
    return replace(
        defaults, **{**own, **chosen, "memory_limit": min(chosen.get("memory_limit", allowed), allowed)}
    )


@contextmanager
def _heeding_cancellation(worker: Worker, scheduler: Scheduler) -> Iterator[None]:
    """Interrupt the task once Dask notes that nobody wants it, since Dask can't stop a thread."""
    key, has_ended = thread_state.key, threading.Event()

    def watch() -> None:
        while not has_ended.wait(_POLL_SECONDS):
            task = worker.state.tasks.get(key)
            if task is None or task.state == "cancelled":
                scheduler.interrupt()
                return

    threading.Thread(target=watch, name="pelton-watcher", daemon=True).start()
    try:
        yield
    finally:
        has_ended.set()
