"""Copies of open files and buffers, which workers can read by their paths."""

import os
import shutil
import tempfile
import weakref
from typing import Any

from pelton.io.filesystem.stores import failing_as
from pelton.planner.errors import InvalidInputException

_READ_AT_ONCE = 1 << 20


class _Spooled(str):
    """The path of a private copy, which is deleted once nothing holds this."""


def private_path(folder: str) -> str:
    """Return a path for a new file, which is deleted once nothing holds that very object."""
    # On Windows, `mkdtemp` would try names for ever in a folder that forbids it.
    home = os.path.abspath(os.path.join(folder or tempfile.gettempdir(), f"pelton-{os.urandom(8).hex()}"))
    os.mkdir(home, 0o700)
    path = _Spooled(os.path.join(home, "buffer"))
    weakref.finalize(path, _remove, home, os.getpid())
    return path


def spooled(file: Any, folder: str) -> str:
    """Copy what is left of an open file. Text is written as UTF-8."""
    if not hasattr(file, "read"):
        raise InvalidInputException(f"Expected a path or an open file, not {file!r}")
    with failing_as("copy", str(getattr(file, "name", "the buffer"))):
        path = private_path(folder)
        with open(path, "wb") as copy:
            while part := file.read(_READ_AT_ONCE):
                copy.write(part.encode() if isinstance(part, str) else part)
    return path


def _remove(home: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked child must leave its parent's copy.
        shutil.rmtree(home, ignore_errors=True)
