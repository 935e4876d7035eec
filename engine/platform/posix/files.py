"""Positioned reads, locks, renames and syncs, with what stands in for those that a file system lacks."""

import errno
import fcntl
import os
import stat
import sys
import tempfile
import time

from pelton.platform.posix import native

assert sys.platform != "win32"

_LACKING = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)

# As `os.preadv` of one buffer, and `os.pwrite`.
read_at, write_at = native.read_at, native.write_at
# Frees the disk behind a range of a file, if the file system can.
punch_hole = native.punch_hole
# Whether a folder's entry leads elsewhere.
is_link = os.DirEntry.is_symlink
# The time, finely enough to tell one write from the next.
now_ns = time.time_ns


def open_for_reading(path: str) -> int:
    """Open a file, which others may still change, rename or delete."""
    return os.open(path, os.O_RDONLY)


def new_nameless_file(folder: str) -> int:
    """Make a file that goes with its last descriptor, however the process ends."""
    with tempfile.TemporaryFile(dir=folder, prefix="pelton-", buffering=0) as file:
        return os.dup(file.fileno())


def changed_ns(path: str, status: os.stat_result) -> int:
    """Return the time of a file's last change, which unlike its modification time can't be set."""
    return status.st_ctime_ns


def copy_permissions(source: str, target: str) -> None:
    os.chmod(target, stat.S_IMODE(os.stat(source).st_mode))


def rename(source: str, target: str) -> None:
    """Rename to a name that is free, or a folder over an empty one."""
    os.rename(source, target)


def replace(source: str, target: str) -> None:
    """Rename a file over any other, in one step."""
    os.replace(source, target)


def rename_new(source: str, target: str) -> None:
    """Rename a file, but raise FileExistsError rather than replace another."""
    if _renamed(source, target, native.NO_REPLACE):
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
    return _renamed(one, other, native.EXCHANGE)


def _renamed(source: str, target: str, flag: int) -> bool:
    number = native.rename(os.fsencode(source), os.fsencode(target), flag)
    if number and number not in _LACKING:
        raise OSError(number, os.strerror(number))
    return not number


def sync(path: str, *, is_last: bool = True) -> None:
    """Have a file's bytes, or a folder's names, reach the disk. Of many, one `is_last`, after the others."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if is_last:
            native.flush_drive(descriptor)
    except OSError as error:
        if error.errno not in _LACKING:
            raise
    finally:
        os.close(descriptor)


def locked(path: str, *, is_own: bool) -> int | None:
    """Open and lock a file, until it is closed or this process ends. None if another has it, or it has gone.

    Where there are no locks, only whoever `is_own` succeeds. The file may be deleted while it is held.
    """
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    except FileNotFoundError:
        return None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(descriptor), os.stat(path)):
            return descriptor
    except OSError as error:
        if is_own and error.errno in (errno.ENOLCK, *_LACKING):
            return descriptor
    os.close(descriptor)
    return None


def write_pointer(path: str, target: str) -> None:
    """Make an entry that holds another's path."""
    os.symlink(target, path)


def read_pointer(path: str) -> str:
    return os.readlink(path)


def is_own(path: str) -> bool:
    """Tell whether this user made an entry."""
    return os.lstat(path).st_uid == os.geteuid()
