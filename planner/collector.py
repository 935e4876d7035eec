"""Python's cycle collector, which would walk the whole heap many times over while objects are being made."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """For short work that makes many objects and keeps most. Whoever pauses it first resumes it."""
    was_running = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_running:
            gc.enable()
