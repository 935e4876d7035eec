"""Locks between processes. The system lets go of one when its process ends, however that ends."""

from typing import Any

from pelton.common.extras import imported
from pelton.io.filesystem.stores import failing_as


def new_lock(path: str) -> Any:
    return imported("filelock", "delta").FileLock(path)


def is_taken(lock: Any) -> bool:
    """Take a lock, unless another has it."""
    with failing_as("lock", lock.lock_file):
        try:
            lock.acquire(blocking=False)
        except TimeoutError:
            return False
    return True
