"""Linux's own calls."""

import ctypes
import errno
import os
import sys

from pelton.platform.posix.libc import last_error, libc

assert sys.platform == "linux"

MAY_IGNORE_CASE = False
NO_REPLACE, EXCHANGE = 1, 2
_CURRENT_FOLDER, _CLOSE_ON_EXEC = -100, 1
_MADV_REMOVE, _MADV_COLLAPSE = 9, 25
_PUNCH_HOLE_AND_KEEP_SIZE = 3

libc.fallocate.argtypes = (ctypes.c_int, ctypes.c_int, ctypes.c_int64, ctypes.c_int64)

read_at, write_at = os.preadv, os.pwrite


def new_memory_file() -> int | None:
    """A Python that was built against an old C library, as conda's is, lacks `os.memfd_create`."""
    if not hasattr(libc, "memfd_create"):
        return None
    if (descriptor := int(libc.memfd_create(b"pelton", _CLOSE_ON_EXEC))) < 0:
        raise last_error()
    return descriptor


def use_huge_page(address: int, size: int) -> bool:
    ctypes.string_at(address, 1)  # Only a range that has a page can be collapsed.
    # Another process may be at the same page, which says nothing of the next.
    return not libc.madvise(address, size, _MADV_COLLAPSE) or ctypes.get_errno() == errno.EAGAIN


def free_pages(descriptor: int, offset: int, address: int, size: int) -> None:
    libc.madvise(address, size, _MADV_REMOVE)


def punch_hole(descriptor: int, offset: int, size: int) -> None:
    libc.fallocate(descriptor, _PUNCH_HOLE_AND_KEEP_SIZE, offset, size)


def rename(source: bytes, target: bytes, flag: int) -> int:
    """Rename with a flag, and return the error's number or 0."""
    if not hasattr(libc, "renameat2"):  # musl lacks it.
        return errno.ENOSYS
    return ctypes.get_errno() if libc.renameat2(_CURRENT_FOLDER, source, _CURRENT_FOLDER, target, flag) else 0


def flush_drive(descriptor: int) -> None:
    """Do nothing, since `fsync` has emptied the drive's cache."""


def allow_many_files() -> None:
    """Do nothing, since a low limit is one that somebody has chosen."""


def nanoseconds_kept_waiting() -> int:
    """Count how long this thread has waited for a CPU that others had."""
    try:
        with open("/proc/thread-self/schedstat", "rb", buffering=0) as file:
            return int(file.read().split()[1])
    except (OSError, IndexError, ValueError):
        return 0


def usable_cpus() -> int:
    return len(os.sched_getaffinity(0))
