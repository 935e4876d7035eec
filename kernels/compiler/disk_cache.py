"""Object code on disk, one file per kernel: a seal of the name and code, then the code.

The files get executed, so only those are used that `trust.py` accepts. Any trouble here only costs a
recompile: a file that can't be replaced while another process reads it, for one, is left as it is.

A kernel that holds a user's function is never shared with other users.
"""

import contextlib
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from pelton.kernels.compiler.cache_files import lock_byte, replacing
from pelton.kernels.compiler.target import SYSTEM
from pelton.kernels.compiler.trust import KeyTrust, OwnerTrust, Trust

MAX_BYTES = 256 << 20
_SEAL_BYTES = 32
# Another process's compile isn't waited for beyond this, since that process may have been suspended.
_MOST_SECONDS_WAITED = 20


def users_directory() -> str:
    """Pelton's folder among this user's caches."""
    return str(Path(os.environ.get(SYSTEM.cache_variable) or os.path.expanduser(SYSTEM.cache_home), "pelton"))


class DiskCache:
    def __init__(self, directory: str) -> None:
        self._folder = Path(directory) / "kernels"
        self._trust: Trust = OwnerTrust() if SYSTEM.is_posix else KeyTrust(users_directory())
        self._bytes_until_trim = 0

    def read(self, name: str) -> bytes | None:
        try:
            path = f"{self._folder}/{name}.o"
            if not os.path.exists(path) or not self._trust.accepts(self._folder.stat()):
                return None
            with open(path, "rb") as file:
                # The folder may have been swapped for another since it was looked at.
                content = file.read() if self._trust.accepts(os.fstat(file.fileno())) else b""
            seal, code = content[:_SEAL_BYTES], content[_SEAL_BYTES:]
            return code if seal == self._trust.seal(name.encode() + code) else None
        except OSError:
            return None

    def write(self, name: str, code: bytes, *, is_private: bool = False) -> None:
        with contextlib.suppress(OSError):
            if not self._is_ready():
                return
            with replacing(self._folder / f"{name}.o") as file:
                file.write(self._trust.seal(name.encode() + code) + code)
                if not is_private:
                    self._trust.share(Path(file.name), 0o644)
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
                    lock_byte(file.fileno(), zlib.crc32(name.encode()), _MOST_SECONDS_WAITED)
            yield

    def _is_ready(self) -> bool:
        if not self._folder.is_dir():
            has_parent = self._folder.parent.is_dir()
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for folder in [self._folder, self._folder.parent][: 2 - has_parent]:
                self._trust.share(folder, 0o755)
        return self._trust.accepts(self._folder.stat())

    def _trim(self) -> None:
        """Delete the files used longest ago until the rest fit."""
        files = [(entry.stat(), entry.path) for entry in os.scandir(self._folder)]
        excess = sum(status.st_size for status, _ in files) - MAX_BYTES
        for status, path in sorted(files, key=lambda file: max(file[0].st_atime, file[0].st_mtime)):
            if excess <= 0:
                break
            with contextlib.suppress(OSError):  # Windows deletes no file that is open.
                os.unlink(path)
                excess -= status.st_size
