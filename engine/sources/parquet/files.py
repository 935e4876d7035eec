"""An open Parquet file, checked to be the one whose footer the query was planned with."""

import ctypes
import os

from pelton.kernels.vectors.buffers import allocate
from pelton.planner.errors import OperationalError
from pelton.sources.parquet.layout import FileIdentity

_pread = ctypes.CDLL(None, use_errno=True).pread
_pread.restype = ctypes.c_ssize_t
_pread.argtypes = (ctypes.c_int, ctypes.c_ssize_t, ctypes.c_size_t, ctypes.c_int64)


class OpenFile:
    """Closed when the last reader of it goes."""

    def __init__(self, identity: FileIdentity) -> None:
        self.identity = identity
        try:
            self.descriptor = os.open(identity.path, os.O_RDONLY)
        except OSError as error:
            raise OperationalError(f'Could not open "{identity.path}": {error.strerror}') from None
        self.check_unchanged()

    def __del__(self) -> None:
        if hasattr(self, "descriptor"):
            os.close(self.descriptor)

    def check_unchanged(self) -> None:
        status = os.fstat(self.descriptor)
        if (status.st_size, status.st_mtime_ns) != (self.identity.size, self.identity.modified_ns):
            raise OperationalError(f'"{self.identity.path}" changed while the query was reading it')

    def read(self, offset: int, size: int) -> int:
        """A buffer with those bytes of the file, which must lie within it."""
        buffer, done = allocate(size), 0
        while done < size:
            count = _pread(self.descriptor, buffer + done, size - done, offset + done)
            if count <= 0:
                self.check_unchanged()
                raise OperationalError(
                    f'Could not read "{self.identity.path}": {os.strerror(ctypes.get_errno())}'
                )
            done += count
        return buffer
