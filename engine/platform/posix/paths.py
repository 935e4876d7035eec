"""How paths are spelt. Within Pelton, `/` alone divides their parts."""

import os
import sys

from pelton.platform.posix import native

assert sys.platform != "win32"

# Whether two names that differ only in case are apt to be one file's.
MAY_IGNORE_CASE = native.MAY_IGNORE_CASE

absolute, real, expanded, joined = os.path.abspath, os.path.realpath, os.path.expanduser, os.path.join


def slashed(path: str) -> str:
    """Spell a local path with `/`."""
    return path


def trimmed(folder: str) -> str:
    """Drop the slashes at the end, unless they are the root."""
    return folder.rstrip("/") or folder[:1]


def of_url(rest: str) -> str:
    """Return the path that a URL names, given what follows its `file:`."""
    return rest.removeprefix("//").removeprefix("localhost")


def forbidden_in(name: str) -> list[int]:
    """Find the characters, other than slashes and NUL, that keep this from being a file's name."""
    return []
