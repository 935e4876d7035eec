"""Whose cached code may be run. Whoever can plant a file in the cache could otherwise run it as this user."""

import hashlib
import hmac
import os
from pathlib import Path
from typing import Protocol

from pelton.kernels.compiler.cache_files import replacing

_ROOT = 0
_KEY_BYTES = 32


class Trust(Protocol):
    def accepts(self, status: os.stat_result) -> bool:
        """Whether a folder or a file with this status may be used."""

    def seal(self, content: bytes) -> bytes:
        """The 32 bytes that a file must have for this content."""

    def share(self, place: Path, mode: int) -> None:
        """Give something new this mode, if other users would accept it."""


class OwnerTrust:
    """Accepts what belongs to this user or to root, and what nobody else can write to.

    Root's serves everyone, for images that were warmed when built.
    """

    def accepts(self, status: os.stat_result) -> bool:
        return status.st_uid in (os.geteuid(), _ROOT) and not status.st_mode & 0o022

    def seal(self, content: bytes) -> bytes:
        return hashlib.sha256(content).digest()

    def share(self, place: Path, mode: int) -> None:
        if os.geteuid() == _ROOT:  # Whatever the umask of the image's build.
            place.chmod(mode)


class KeyTrust:
    """Accepts what was sealed with a key in `home`, which only this user can read.

    It is for systems where a file's status tells neither its owner nor who may write to it.
    """

    def __init__(self, home: str) -> None:
        self._path = Path(home, "key")

    def accepts(self, status: os.stat_result) -> bool:
        return True

    def seal(self, content: bytes) -> bytes:
        return hmac.digest(self._key(), content, "sha256")

    def share(self, place: Path, mode: int) -> None:
        """Do nothing, since no other user has the key."""

    def _key(self) -> bytes:
        """Read the key, or make it. If two processes both do, the loser's kernels are compiled again."""
        if self._path.exists() and len(key := self._path.read_bytes()) == _KEY_BYTES:
            return key
        key = os.urandom(_KEY_BYTES)
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(self._path) as file:
            file.write(key)
        return key
