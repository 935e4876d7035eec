"""The batches behind an Arrow reader, which may be read from any thread, and after it has failed."""

import threading
from collections.abc import Iterator

import pyarrow as pa

from pelton.planner.errors import OperationalError


class BatchStream(Iterator[pa.RecordBatch]):
    """Batches that keep raising after an error. A bare generator would seem to have ended instead."""

    def __init__(self, batches: Iterator[pa.RecordBatch], batch_size: int | None) -> None:
        if batch_size:
            batches = (b.slice(start, batch_size) for b in batches for start in range(0, len(b), batch_size))
        self._batches, self._lock = batches, threading.Lock()
        self._failure = ""

    def __next__(self) -> pa.RecordBatch:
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
