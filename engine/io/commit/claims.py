"""Keeps two writers from both making one file on a store, where pyarrow has no conditional upload.

Each stores a *claim*, an empty object beside the journal's records, and then looks for others. So of two that
overlap, at least one sees the other's claim, or else its finished file.
"""

import hashlib
import os
import posixpath
import re
import secrets
import socket

from pelton.io.filesystem import journal
from pelton.io.filesystem.stores import Store
from pelton.platform import processes

_NAME = re.compile(r"(?P<file>\w+)-(?P<host>\w+)-(?P<process>[1-9]\d{0,8})-\w+\.claim")


def new_claim(path: str) -> str:
    """The path of a claim on the file at `path`."""
    folder, file = posixpath.split(path)
    name = f"{_digest(file)}-{_digest(socket.gethostname())}-{os.getpid()}-{secrets.token_hex(4)}.claim"
    return posixpath.join(folder, journal.FOLDER, name)


def other_claims(store: Store, claim: str) -> dict[str, bool]:
    """Return the paths of other claims on the same file, each with whether its writer may be at work."""
    folder, name = posixpath.split(claim)
    own = _NAME.fullmatch(name)
    assert own
    return {
        posixpath.join(folder, other.string): other["host"] != own["host"]
        or processes.is_alive(int(other["process"]))
        for other in map(_NAME.fullmatch, store.below(folder, is_deep=False))
        if other and other.string != name and other["file"] == own["file"]
    }


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]
