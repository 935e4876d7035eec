"""Locks between processes. The system lets go of one when its process ends, however that ends."""

from typing import Any

from pelton.common.extras import imported


def new_lock(path: str) -> Any:
    return imported("filelock", "delta").FileLock(path)
