"""The batches behind an Arrow reader, which may be read from any thread, and after it has failed."""

import threading
from collections.abc import Iterator
from typing import TypeVar, cast

from pelton.operators.few_rows import Delivered
from pelton.planner.errors import OperationalError

Part = TypeVar("Part", bound=Delivered)


class BatchStream(Iterator[Part]):
    """Batches that keep raising after an error. A bare generator would seem to have ended instead."""

    def __init__(self, batches: Iterator[Part], batch_size: int | None) -> None:
        if batch_size:
            slices = (b.slice(start, batch_size) for b in batches for start in range(0, len(b), batch_size))
            batches = cast(Iterator[Part], slices)
        self._batches: Iterator[Part] = batches
        self._lock = threading.Lock()
        self._failure = ""

    def __next__(self) -> Part:
        with self._lock:
            if self._failure:
                raise OperationalError(f"The query behind this reader has failed: {self._failure}")
            try:
                return next(self._batches)
            except StopIteration:
                raise
            except BaseException as error:
                self._failure = str(error) or type(error).__name__
                raise
