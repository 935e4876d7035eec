"""Backs fresh shared memory with huge pages, which saves most page faults and TLB misses in every process."""

import contextlib
import threading
from collections.abc import Sequence

from pelton.memory.mapping import HUGE_PAGE_BYTES, Block, Mapping
from pelton.platform import memory, resources

_LEAST_PAGES_PER_THREAD, _MOST_THREADS = 8, 16


def back(mapping: Mapping, block: Block, pages: Sequence[int]) -> bool:
    """Back the pages at these offsets of a block's segment, and tell whether the system could."""
    base = mapping.address(block) - block.offset
    return all(memory.use_huge_page(base + page, HUGE_PAGE_BYTES) for page in pages)


def back_in_parallel(mapping: Mapping, block: Block, pages: Sequence[int]) -> bool:
    """Do as `back`, on several threads. Zeroing a large table on one would keep every worker waiting."""
    count = min(len(pages) // _LEAST_PAGES_PER_THREAD, _MOST_THREADS)
    count = min(count, resources.usable_cpus()) if count > 1 else 1
    own, *others = (pages[len(pages) * at // count : len(pages) * (at + 1) // count] for at in range(count))
    threads = []
    for share in others:
        # If the system is out of threads, these pages stay small.
        with contextlib.suppress(RuntimeError):
            thread = threading.Thread(
                target=back, args=(mapping, block, share), name="pelton-paging", daemon=True
            )
            thread.start()
            threads.append(thread)
    try:
        return back(mapping, block, own)
    finally:
        for thread in threads:
            thread.join()
