"""Object code on disk, one file per kernel: a SHA-256 of the name and code, then the code.

The files get executed, so the folder is used only if it belongs to this user (or to root, for images that
were warmed when built) and nobody else can write to it. Any trouble here only costs a recompile.

Everyone may read what root writes, but for kernels that hold a user's function. Other users' are their own.
"""

import contextlib
import errno
import fcntl
import hashlib
import os
import tempfile
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

MAX_BYTES = 256 << 20
_CHECKSUM_BYTES = 32
_ROOT = 0
# Another process's compile isn't waited for beyond this, since that process may have been suspended.
_MOST_SECONDS_WAITED, _POLL_SECONDS = 20, 0.01


class DiskCache:
    def __init__(self, directory: str) -> None:
        self._folder = Path(directory) / "kernels"
        self._bytes_until_trim = 0

    def read(self, name: str) -> bytes | None:
        try:
            path = f"{self._folder}/{name}.o"
            if not os.path.exists(path) or not _is_trusted(self._folder.stat()):
                return None
            with open(path, "rb") as file:
                # The folder may have been swapped for another since it was looked at.
                content = file.read() if _is_trusted(os.fstat(file.fileno())) else b""
        except OSError:
            return None
        checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        return code if checksum == _checksum(name, code) else None

    def write(self, name: str, code: bytes, *, is_private: bool = False) -> None:
        with contextlib.suppress(OSError):
            if not self._is_ready():
                return
            descriptor, staged = tempfile.mkstemp(dir=self._folder, suffix=".staged")
            try:
                with open(descriptor, "wb") as file:
                    if os.geteuid() == _ROOT and not is_private:
                        os.fchmod(descriptor, 0o644)
                    file.write(_checksum(name, code) + code)
                os.replace(staged, self._folder / f"{name}.o")
            except OSError:
                os.unlink(staged)
                raise
            self._bytes_until_trim -= len(code)
            if self._bytes_until_trim < 0:
                self._bytes_until_trim = MAX_BYTES // 16
                self._trim()

    @contextlib.contextmanager
    def compile_lock(self, name: str) -> Iterator[None]:
        """Lock one byte for `name`, so that a machine's processes compile a kernel only once."""
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):
                if self._is_ready():
                    file = stack.enter_context(open(self._folder / "compiling.lock", "ab"))
                    _lock(file.fileno(), zlib.crc32(name.encode()))
            yield

    def _is_ready(self) -> bool:
        if not self._folder.is_dir():
            has_parent = self._folder.parent.is_dir()
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if os.geteuid() == _ROOT:  # Whatever the umask of the image's build.
                for folder in [self._folder, self._folder.parent][: 2 - has_parent]:
                    folder.chmod(0o755)
        return _is_trusted(self._folder.stat())

    def _trim(self) -> None:
        """Delete the files used longest ago until the rest fit."""
        files = [(entry.stat(), entry.path) for entry in os.scandir(self._folder)]
        excess = sum(status.st_size for status, _ in files) - MAX_BYTES
        for status, path in sorted(files, key=lambda file: max(file[0].st_atime, file[0].st_mtime)):
            if excess <= 0:
                break
            os.unlink(path)
            excess -= status.st_size


def _is_trusted(status: os.stat_result) -> bool:
    return status.st_uid in (os.geteuid(), _ROOT) and not status.st_mode & 0o022


def _lock(descriptor: int, byte: int) -> None:
    deadline = time.monotonic() + _MOST_SECONDS_WAITED
    while True:
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
            return
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EAGAIN) or time.monotonic() > deadline:
                raise
        time.sleep(_POLL_SECONDS)


def _checksum(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()
