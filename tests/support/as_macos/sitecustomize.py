"""Makes Linux pass for macOS, in each process that has this folder on its PYTHONPATH.

What macOS lacks is taken away. What only macOS has is put in, over Linux's nearest call, with the numbers and
layouts of Apple's headers. `calls` counts the uses of those.
"""

import ctypes
import errno
import fcntl
import mmap
import os
import resource
import select
import struct
import sys
from collections import Counter

calls = Counter()
_linux = ctypes.CDLL(None, use_errno=True)
_linux.fallocate.argtypes = (ctypes.c_int, ctypes.c_int, ctypes.c_int64, ctypes.c_int64)
_real_fcntl, _real_preadv, _real_library = fcntl.fcntl, os.preadv, ctypes.CDLL


class _Libc:
    def __init__(self, *arguments, **options):
        self.mmap, self.munmap = _linux.mmap, _linux.munmap

        def madvise(address, size, advice):
            assert advice == mmap.MADV_DONTNEED
            return _linux.madvise(ctypes.c_ssize_t(address), ctypes.c_size_t(size), advice)

        self.madvise = madvise

    def renamex_np(self, source, target, flag):
        name, linux_flag = {2: ("RENAME_SWAP", 2), 4: ("RENAME_EXCL", 1)}[flag]
        calls[name] += 1
        return _linux.renameat2(-100, source, -100, target, linux_flag)


def _fcntl(descriptor, command, argument=0):
    if command == fcntl.F_FULLFSYNC:
        calls["F_FULLFSYNC"] += 1
        return 0
    if command != 99:
        return _real_fcntl(descriptor, command, argument)
    calls["F_PUNCHHOLE"] += 1
    flags, padding, offset, length = struct.unpack("=IIqq", argument)
    assert not (flags or padding or offset % mmap.PAGESIZE or length % mmap.PAGESIZE)
    return _linux.fallocate(descriptor, 3, offset, length)


def _preadv(descriptor, buffers, offset):
    if sum(map(len, buffers)) >= 1 << 31:
        raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
    return _real_preadv(descriptor, buffers, offset)


def _hide_from_pelton(event, arguments):
    if event == "open" and str(arguments[0]).startswith(("/proc/self/cgroup", "/proc/self/statm")):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))


# These look at the platform as they are imported, and must go on seeing Linux.
for _module in ("multiprocessing.connection", "multiprocessing.reduction", "pathlib", "subprocess"):
    __import__(_module)

del os.memfd_create, os.sched_getaffinity, os.waitid, select.poll
mmap.PAGESIZE = mmap.ALLOCATIONGRANULARITY = 16 << 10
fcntl.F_FULLFSYNC, fcntl.fcntl, os.preadv = 51, _fcntl, _preadv
resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
sys.addaudithook(_hide_from_pelton)

# Kernels are still compiled for Linux, so only this one package is misled.
__import__("pelton")
sys.platform, ctypes.CDLL = "darwin", _Libc
__import__("pelton.platform.workers")
sys.platform, ctypes.CDLL = "linux", _real_library
