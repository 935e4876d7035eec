"""Renames that Python lacks, with what stands in for them where the file system does too."""

import ctypes
import errno
import os

_NO_REPLACE, _EXCHANGE = 1, 2
_CURRENT_FOLDER = -100
_libc = ctypes.CDLL(None, use_errno=True)


def _renamed(source: str, target: str, flag: int) -> bool:
    """Rename with one of `renameat2`'s flags, and return False where that isn't offered."""
    if not hasattr(_libc, "renameat2"):
        return False
    if not _libc.renameat2(_CURRENT_FOLDER, os.fsencode(source), _CURRENT_FOLDER, os.fsencode(target), flag):
        return True
    if (number := ctypes.get_errno()) in (errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP):
        return False
    raise OSError(number, os.strerror(number))


def rename_new(source: str, target: str) -> None:
    """Rename a file, but raise FileExistsError rather than replace another."""
    if _renamed(source, target, _NO_REPLACE):
        return
    try:
        os.link(source, target)
    except OSError:
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST)) from None
        os.rename(source, target)
    else:
        os.unlink(source)


def exchanged(one: str, other: str) -> bool:
    """Swap the two in one step, if the file system can."""
    return _renamed(one, other, _EXCHANGE)


def sync(path: str) -> None:
    """Have a file's bytes, or a folder's names, reach the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.EOPNOTSUPP):
            raise
    finally:
        os.close(descriptor)
