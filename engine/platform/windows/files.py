"""Positioned reads, locks, renames and syncs."""

import ctypes
import errno
import msvcrt
import os
import stat
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from ctypes import byref, c_int64, c_uint64, c_void_p
from ctypes.wintypes import BOOL, DWORD
from typing import Any, TypeVar

from pelton.platform.windows import api

assert sys.platform == "win32"

_Outcome = TypeVar("_Outcome")

_READ, _WRITE, _READ_ATTRIBUTES = 0x80000000, 0x40000000, 0x80
_SHARE_DELETE, _SHARE_ALL = 4, 7
_OPEN_EXISTING, _OPEN_ALWAYS = 3, 4
_NOT_THROUGH_A_LINK = 0x200000
_SHARING_VIOLATION, _END_OF_FILE = 32, 38
_SET_SPARSE, _SET_ZERO_DATA = 0x900C4, 0x980C8
_BASIC_INFORMATION, _OWNER_INFORMATION = 0, 1
_OWN_TOKEN, _TOKEN_USER = -4, 1
_TICKS_BEFORE_1970, _TICK_NS = 116_444_736 * 10**9, 100
_MOST_BYTES_AT_ONCE = 1 << 30
# Virus scanners, indexers and other readers hold a file for a moment. These add up to two seconds.
_PAUSES_SECONDS = (0, 0.002, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.8)
_IN_USE = "it is read-only, or it or a file in it is open in some program"


def read_at(descriptor: int, targets: Sequence[memoryview], offset: int) -> int:
    try:
        return _transfer(api.ReadFile, descriptor, targets[0], offset)
    except OSError as error:
        if error.winerror != _END_OF_FILE:
            raise
        return 0


def write_at(descriptor: int, content: memoryview, offset: int) -> int:
    return _transfer(api.WriteFile, descriptor, content, offset)


def _transfer(call: Any, descriptor: int, memory: memoryview, offset: int) -> int:
    size, done = min(memory.nbytes, _MOST_BYTES_AT_ONCE), DWORD()
    overlapped = (c_uint64 * 4)(0, 0, offset, 0)
    buffer = (ctypes.c_char * 0).from_buffer(memory)
    call(msvcrt.get_osfhandle(descriptor), buffer, size, byref(done), overlapped)
    return done.value


def punch_hole(descriptor: int, offset: int, size: int) -> None:
    handle, hole, done = msvcrt.get_osfhandle(descriptor), (c_int64 * 2)(offset, offset + size), DWORD()
    with suppress(OSError):  # FAT has no holes.
        api.DeviceIoControl(handle, _SET_SPARSE, None, 0, None, 0, byref(done), None)
        api.DeviceIoControl(handle, _SET_ZERO_DATA, hole, ctypes.sizeof(hole), None, 0, byref(done), None)


def is_link(entry: os.DirEntry[str]) -> bool:
    """A junction is one too."""
    tag = entry.stat(follow_symlinks=False).st_reparse_tag
    return tag in (stat.IO_REPARSE_TAG_SYMLINK, stat.IO_REPARSE_TAG_MOUNT_POINT)


def now_ns() -> int:
    """Before Python 3.13, `time.time_ns` moves in steps of 16 ms."""
    api.GetPreciseTime(byref(ticks := c_int64()))
    return (ticks.value - _TICKS_BEFORE_1970) * _TICK_NS


def open_for_reading(path: str) -> int:
    """`os.open` would keep others from renaming or deleting the file."""
    return _descriptor(api.CreateFile(path, _READ, _SHARE_ALL, None, _OPEN_EXISTING, 0, 0))


def new_nameless_file(folder: str) -> int:
    """It has a name while it is open. `tempfile` would try names for ever in a folder that forbids it."""
    flags = os.O_RDWR | os.O_CREAT | os.O_EXCL | os.O_BINARY | os.O_TEMPORARY
    return os.open(os.path.join(folder, f"pelton-{os.urandom(8).hex()}"), flags)


def _descriptor(handle: int) -> int:
    try:
        return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)
    except OSError:
        api.CloseHandle(handle)
        raise


def changed_ns(path: str, status: os.stat_result) -> int:
    """`st_ctime` is when the file was created, which serves only where the time of change isn't kept."""
    times = (c_int64 * 5)()  # Of creation, access, modification and change, and then the attributes.
    with suppress(OSError):
        handle = api.CreateFile(path, _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, 0, 0)
        try:
            api.GetFileInformation(handle, _BASIC_INFORMATION, times, ctypes.sizeof(times))
        finally:
            api.CloseHandle(handle)
    return int(times[3] - _TICKS_BEFORE_1970) * _TICK_NS if times[3] else status.st_ctime_ns


def copy_permissions(source: str, target: str) -> None:
    """Do nothing, since a file takes its permissions from its folder."""


def rename(source: str, target: str) -> None:
    try:
        rename_new(source, target)
    except FileExistsError:
        if not os.path.isdir(source) or not os.path.isdir(target):
            raise
        os.rmdir(target)
        rename_new(source, target)


def replace(source: str, target: str) -> None:
    _patiently(lambda: os.replace(source, target))


def rename_new(source: str, target: str) -> None:
    _patiently(lambda: os.rename(source, target))


def exchanged(one: str, other: str) -> bool:
    return False


def _patiently(attempt: Callable[[], _Outcome]) -> _Outcome:
    """Try again for a while if a file is in use."""
    for pause in _PAUSES_SECONDS:
        time.sleep(pause)
        with suppress(PermissionError):
            return attempt()
    raise PermissionError(errno.EACCES, _IN_USE)


def sync(path: str, *, is_last: bool = True) -> None:
    """Only a file that is open for writing can be flushed. A folder's names are left to NTFS's journal."""
    if not os.path.isdir(path):
        descriptor = _patiently(lambda: os.open(path, os.O_WRONLY))
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def locked(path: str, *, is_own: bool) -> int | None:
    """The lock is to have the file open, and to share it with no other reader or writer."""

    def attempt() -> int | None:
        try:
            return _descriptor(
                api.CreateFile(
                    path, _READ | _WRITE, _SHARE_DELETE, None, _OPEN_ALWAYS, _NOT_THROUGH_A_LINK, 0
                )
            )
        except OSError as error:
            if error.errno == errno.ENOENT or error.winerror == _SHARING_VIOLATION:
                return None
            raise

    # Access is denied to a file that is being deleted, until it has gone.
    return _patiently(attempt) if is_own else attempt()


def write_pointer(path: str, target: str) -> None:
    """It is a small file, since a link needs a privilege that users lack."""
    with open(path, "xb") as file:
        file.write(os.fsencode(target))
        file.flush()
        os.fsync(file.fileno())


def read_pointer(path: str) -> str:
    """One that is still being written is empty."""
    with open(open_for_reading(path), "rb") as file:
        return os.fsdecode(file.read())


def is_own(path: str) -> bool:
    """An administrator's files are owned by the group."""
    security, owner, is_member = ctypes.create_string_buffer(256), c_void_p(), BOOL()
    api.GetFileSecurity(path, _OWNER_INFORMATION, security, len(security), byref(DWORD()))
    api.GetOwner(security, byref(owner), byref(BOOL()))
    if not owner:  # The file system keeps none.
        return True
    user = (c_void_p * 32)()  # It starts with a pointer to the user's id.
    api.GetTokenInformation(_OWN_TOKEN, _TOKEN_USER, user, ctypes.sizeof(user), byref(DWORD()))
    api.CheckTokenMembership(0, owner, byref(is_member))
    return bool(is_member or api.EqualSid(owner, user[0]))
