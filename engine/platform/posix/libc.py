"""The C library, for the calls that Python lacks."""

import ctypes
import os
from ctypes import c_int, c_int64, c_size_t, c_ssize_t

libc = ctypes.CDLL(None, use_errno=True)
libc.mmap.restype = c_ssize_t
libc.mmap.argtypes = (c_ssize_t, c_size_t, c_int, c_int, c_int, c_int64)
libc.munmap.argtypes = (c_ssize_t, c_size_t)
libc.madvise.argtypes = (c_ssize_t, c_size_t, c_int)


def last_error() -> OSError:
    return OSError(number := ctypes.get_errno(), os.strerror(number))
