"""Paths such as `/dev/stdin`, which are served by their descriptors, since not every system has the links."""

import atexit
import os
import re
import stat
from functools import cache

from pelton.io.filesystem.stores import failing_as

_STANDARD = ("/dev/stdin", "/dev/stdout", "/dev/stderr")
_NUMBERED = re.compile(r"/(?:dev|proc/self)/fd/(\d{1,9})")
_copies: dict[tuple[int, ...], str] = {}


def descriptor_of(path: str) -> int | None:
    if path in _STANDARD:
        return _STANDARD.index(path)
    return int(found[1]) if (found := _NUMBERED.fullmatch(path)) else None


def file_behind(path: str, descriptor: int) -> str:
    """A path that workers can read too. What a pipe gives is kept until the process ends."""
    with failing_as("read", path):
        status, key = os.fstat(descriptor), tuple[int, ...]()
        if stat.S_ISREG(status.st_mode):
            real = os.path.realpath(path)
            if real != path and os.path.exists(real) and os.path.samestat(os.stat(real), status):
                return real
            os.lseek(descriptor, 0, os.SEEK_SET)
            key = status.st_size, status.st_mtime_ns
        if (key := (status.st_dev, status.st_ino, *key)) not in _copies:
            _copies[key] = _copied(descriptor)
    return _copies[key]


def _copied(descriptor: int) -> str:
    import shutil
    import tempfile

    own, path = tempfile.mkstemp(prefix="input-", dir=_folder())
    with open(own, "wb") as copy, open(descriptor, "rb", closefd=False) as source:
        shutil.copyfileobj(source, copy)
    return path


@cache
def _folder() -> str:
    """Make the folder for copies of pipes. If this process is killed, the next to make one removes it."""
    import tempfile

    from pelton.io.filesystem.staging import Staging

    staging, owner = Staging(tempfile.gettempdir()), os.getpid()
    atexit.register(lambda: staging.__exit__() if os.getpid() == owner else None)
    return staging.folder
