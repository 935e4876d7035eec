"""The CPUs and memory that this process may use, under its affinity, control groups and `ulimit -v`."""

import math
import os
import resource
import sys
from collections.abc import Iterator
from pathlib import Path

from pelton.platform.posix import native

assert sys.platform != "win32"

_CGROUPS = Path("/sys/fs/cgroup")
# Under `ulimit -v`, Numba, threads and allocators have yet to take addresses, and free memory keeps its own.
_SPACE_FOR_LIBRARIES, _SHARE_OF_SPACE, _LEAST_BYTES = 1 << 30, 0.7, 128 << 20

# Raises the limit on open files, where the system's own is too low for a few connections' workers.
allow_many_files = native.allow_many_files
# How long this thread has waited for a CPU that others had, or 0 where the system doesn't tell.
nanoseconds_kept_waiting = native.nanoseconds_kept_waiting


def usable_cpus() -> int:
    cpus = native.usable_cpus()
    for folder in _control_groups("cpu"):
        quota = _numbers(folder / "cpu.max") or _numbers(
            folder / "cpu.cfs_quota_us", folder / "cpu.cfs_period_us"
        )
        if len(quota) == 2:
            cpus = min(cpus, math.ceil(quota[0] / quota[1]))
    return cpus


def usable_memory_bytes() -> int:
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for folder in _control_groups("memory"):
        limits += _numbers(folder / "memory.max") or _numbers(folder / "memory.limit_in_bytes")
        limits += _numbers(folder / "memory.high")  # Past this, the system slows the group to a crawl.
    if (space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        pages = _read(Path("/proc/self/statm")).split()[:1] or ["0"]
        left = space - int(pages[0]) * os.sysconf("SC_PAGE_SIZE") - _SPACE_FOR_LIBRARIES
        limits.append(max(int(left * _SHARE_OF_SPACE), _LEAST_BYTES))
    return min(limits)


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's groups and their ancestors, in either version of the hierarchy."""
    for line in _read(Path("/proc/self/cgroup")).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(group.lstrip("/"))
            yield from (_CGROUPS / controllers / folder for folder in (own, *own.parents))


def _numbers(*paths: Path) -> list[int]:
    """The positive numbers in the files, or none where they say that there is no limit."""
    words = [word for path in paths for word in _read(path).split()]
    return [int(word) for word in words] if all(word.isdigit() and int(word) for word in words) else []


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
