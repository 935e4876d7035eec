"""The CPUs and memory that this process may use, under its affinity and its job object."""

import _winapi
import ctypes
import os
import sys
from contextlib import suppress
from ctypes import byref, c_uint64

from pelton.platform.windows import api

assert sys.platform == "win32"

_EXTENDED_LIMITS = 9
# The places in JOBOBJECT_EXTENDED_LIMIT_INFORMATION, in words, of its flags and of the limit behind each.
_LIMITS_WORDS, _FLAGS_WORD, _WORD_OF_LIMIT = 18, 2, {0x100: 14, 0x200: 15}


def allow_many_files() -> None:
    """Do nothing, since the C library allows 8,192."""


def nanoseconds_kept_waiting() -> int:
    return 0


def usable_cpus() -> int:
    own, system = c_uint64(), c_uint64()
    api.GetProcessAffinityMask(_winapi.GetCurrentProcess(), byref(own), byref(system))
    # A mask covers only one group of 64.
    return own.value.bit_count() if own.value != system.value else os.cpu_count() or 1


def usable_memory_bytes() -> int:
    status = (c_uint64 * 8)()  # MEMORYSTATUSEX starts with its own size, and then the physical memory.
    status[0] = ctypes.sizeof(status)
    api.GlobalMemoryStatus(status)
    job = (c_uint64 * _LIMITS_WORDS)()
    with suppress(OSError):  # The process is in no job.
        api.QueryJob(0, _EXTENDED_LIMITS, job, ctypes.sizeof(job), None)
    return int(min([status[1], *(job[at] for flag, at in _WORD_OF_LIMIT.items() if job[_FLAGS_WORD] & flag)]))
