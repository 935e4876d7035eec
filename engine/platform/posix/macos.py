"""macOS's own calls. The constants are those of <sys/fcntl.h> and <sys/stdio.h>."""

import ctypes
import fcntl
import os
import resource
import struct
import sys
from collections.abc import Sequence
from contextlib import suppress

from pelton.platform.posix.libc import libc

assert sys.platform == "darwin"

MAY_IGNORE_CASE = True
NO_REPLACE, EXCHANGE = 4, 2
_F_PUNCHHOLE = 99
_HOLE = struct.Struct("IIqq")  # Flags, padding, offset and length.
# One read or write of 2 GiB is refused, and not cut short.
_MOST_BYTES_AT_ONCE = 1 << 30
# A shell allows 256. The limit may be raised as far as OPEN_MAX, which is 10,240.
_OPEN_FILES = 4096


def read_at(descriptor: int, targets: Sequence[memoryview], offset: int) -> int:
    return os.preadv(descriptor, [targets[0][:_MOST_BYTES_AT_ONCE]], offset)


def write_at(descriptor: int, content: memoryview, offset: int) -> int:
    return os.pwrite(descriptor, content[:_MOST_BYTES_AT_ONCE], offset)


def new_memory_file() -> int | None:
    """Give none, since an object of `shm_open` can't grow."""
    return None


def use_huge_page(address: int, size: int) -> bool:
    return False


def free_pages(descriptor: int, offset: int, address: int, size: int) -> None:
    punch_hole(descriptor, offset, size)


def punch_hole(descriptor: int, offset: int, size: int) -> None:
    # `fcntl` is variadic, so on ARM64 a call through ctypes would pass the structure in the wrong place.
    with suppress(OSError):  # Only APFS has holes.
        fcntl.fcntl(descriptor, _F_PUNCHHOLE, _HOLE.pack(0, 0, offset, size))


def rename(source: bytes, target: bytes, flag: int) -> int:
    """Rename with a flag, and return the error's number or 0."""
    return ctypes.get_errno() if libc.renamex_np(source, target, flag) else 0


def flush_drive(descriptor: int) -> None:
    """Empty the drive's cache, where `fsync` leaves all that it has written."""
    with suppress(OSError):  # Network file systems lack it.
        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def allow_many_files() -> None:
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if allowed < (wanted := min(_OPEN_FILES, most)):
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


def nanoseconds_kept_waiting() -> int:
    return 0


def usable_cpus() -> int:
    return os.cpu_count() or 1
