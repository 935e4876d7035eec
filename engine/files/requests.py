"""Makes many requests of a store at once, since each mostly waits on the network."""

from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_CONCURRENT_READS = 16


def side_by_side(
    request: Callable[[Item], Outcome], items: Iterable[Item], at_once: int = _CONCURRENT_READS
) -> list[Outcome]:
    """On threads, where Ctrl-C can't cut one short. None is left running if one fails."""
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(at_once, "pelton-store")
    try:
        return list(pool.map(request, items))
    finally:
        pool.shutdown(cancel_futures=True)
