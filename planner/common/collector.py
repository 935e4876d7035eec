"""Python's cycle collector, which would walk the whole heap many times over while objects are being made."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_WORTH_PROMOTING = 20_000


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the collector for short work that keeps most of many objects. The first to pause resumes it."""
    was_running = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_running:
            if gc.get_count()[0] > _OBJECTS_WORTH_PROMOTING and not gc.get_freeze_count():
                # This makes them all old without a look at any. Each younger generation would walk them.
                gc.freeze()
                gc.unfreeze()
            gc.enable()
