"""Messages over a pair of pipes. Those of `multiprocessing` lose one if the worker is interrupted."""

import errno
import msvcrt
import os
import pickle
import sys
from contextlib import suppress
from typing import Any

assert sys.platform == "win32"

_LENGTH_BYTES = 8


class Pipe:
    """Owns two handles. Each message is its length and then a pickle."""

    def __init__(self, reading: int, writing: int) -> None:
        self._reader = open(msvcrt.open_osfhandle(reading, os.O_NOINHERIT), "rb")  # noqa: SIM115
        self._writer = open(msvcrt.open_osfhandle(writing, os.O_NOINHERIT), "wb")  # noqa: SIM115

    def send(self, message: object) -> None:
        self.send_bytes(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))

    def send_bytes(self, pickled: bytes) -> None:
        try:
            self._writer.writelines([len(pickled).to_bytes(_LENGTH_BYTES), pickled])
            self._writer.flush()
        except OSError as error:
            raise (BrokenPipeError(errno.EPIPE, "Broken pipe") if is_broken_pipe(error) else error) from None

    def recv(self) -> Any:
        return pickle.loads(self._read(int.from_bytes(self._read(_LENGTH_BYTES))))

    def close(self) -> None:
        self._reader.close()
        with suppress(OSError):  # It tries once more to send what it couldn't.
            self._writer.close()

    def _read(self, size: int) -> bytes:
        if len(content := self._reader.read(size)) < size:
            raise EOFError
        return content


def is_broken_pipe(error: OSError) -> bool:
    """The C library has no name for a pipe that is closing, and calls it an invalid argument."""
    return error.errno in (errno.EPIPE, errno.EINVAL)
