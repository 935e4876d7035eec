"""Replaces and locks the files of a cache that several processes share."""

import contextlib
import errno
import importlib
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from pelton.kernels.compiler.target import SYSTEM

_POLL_SECONDS = 0.01


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a new, private file, which then takes the place of `path` in one step."""
    # Not by `tempfile`, which on Windows tries names for ever in a folder that it may not write to.
    staged = path.with_name(f"{os.urandom(8).hex()}.staged")
    try:
        with open(staged, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield file
        os.replace(staged, path)
    except OSError:
        staged.unlink(missing_ok=True)
        raise


def lock_byte(descriptor: int, byte: int, most_seconds: float) -> None:
    """Lock a byte of a file against other processes until it is closed, or raise OSError."""
    deadline = time.monotonic() + most_seconds
    while True:
        try:
            return _try_lock(descriptor, byte)
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EAGAIN) or time.monotonic() > deadline:
                raise
        time.sleep(_POLL_SECONDS)


def _try_lock(descriptor: int, byte: int) -> None:
    # Not by `filelock`. It takes locks of its own before a fork, which must first wait for a compile to end.
    if SYSTEM.is_posix:
        fcntl = importlib.import_module("fcntl")
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
    else:
        msvcrt = importlib.import_module("msvcrt")
        os.lseek(descriptor, byte, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
