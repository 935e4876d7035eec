"""Makes many requests of a store at once, since each mostly waits on the network."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from pelton.planner.common.interrupts import awaited, is_planning

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_CONCURRENT_READS = 16


def side_by_side(
    request: Callable[[Item], Outcome], items: Iterable[Item], at_once: int = _CONCURRENT_READS
) -> list[Outcome]:
    """Make requests on threads, where Ctrl-C can't cut one short. Only planning leaves any running."""
    from concurrent.futures import ThreadPoolExecutor

    pool, may_leave = ThreadPoolExecutor(at_once, "pelton-store"), is_planning()
    try:
        futures = [pool.submit(request, item) for item in items]
        return [awaited(future) if may_leave else future.result() for future in futures]
    finally:
        pool.shutdown(wait=not may_leave, cancel_futures=True)


def interruptible(request: Callable[[], Outcome]) -> Outcome:
    """Make one request: in planning on another thread, since a call of C can't be broken into."""
    return side_by_side(lambda _: request(), [None])[0] if is_planning() else request()
