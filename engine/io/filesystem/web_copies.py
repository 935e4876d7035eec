"""Saves a web server's answer as a private file, without the encoding that it was sent in."""

import hashlib
import shutil
from typing import Any

from pelton.io.filesystem.spooling import private_path

# pyarrow's gzip takes zlib's header too, which is what HTTP calls deflate.
_CODECS = {**dict.fromkeys(["gzip", "x-gzip", "deflate"], "gzip"), "br": "brotli", "zstd": "zstd"}


def encoding_of(response: Any) -> str:
    return str(response.headers.get("Content-Encoding", "")).lower().replace("identity", "")


async def saved(start: bytes, response: Any, folder: str) -> tuple[str, str]:
    """Save the `start` of a body and the rest of it. Return the copy's path and a digest of its bytes."""
    import asyncio

    path = private_path(folder)
    with open(path, "wb") as file:
        file.write(start)
        async for block in response.content.iter_any():
            file.write(block)
    if codec := _CODECS.get(encoding_of(response)):
        path = await asyncio.to_thread(_decoded, path, codec, folder)
    return path, await asyncio.to_thread(_digest, path)


def _decoded(source: str, codec: str, folder: str) -> str:
    """Return a decoded copy, or raise EOFError if the bytes are damaged or end too soon."""
    import pyarrow as pa

    path = private_path(folder)
    try:
        with pa.input_stream(source, codec) as stream, open(path, "wb") as file:
            shutil.copyfileobj(stream, file)
    except OSError as error:
        raise error if error.errno else EOFError() from None
    return path


def _digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
