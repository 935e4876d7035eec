"""File systems other than the local one: those that a URL names, and those that users pass."""

import os
import pickle
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import unquote

from pelton.planner.errors import NotSupportedError, OperationalError, ProgrammingError

# A `?` starts the options only where `name=` follows. Elsewhere it is a wildcard.
_URL = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+]+://)(?P<login>[^/@]*(?::[^@]*)?@)?(?P<path>.*?)(?P<options>\?\w+=[^/]*(?://.*)?)?",
    re.IGNORECASE | re.DOTALL,
)
_WILDCARD = re.compile(r"[*?\[]")
_OBJECT_STORES = ("s3", "gcs", "abfs")


class Store:
    """A pyarrow file system. Its files are shown as `prefix` and their path, with no credentials."""

    def __init__(self, filesystem: Any, prefix: str) -> None:
        self.filesystem, self.prefix = filesystem, prefix
        innermost = filesystem
        while hasattr(innermost, "base_fs"):
            innermost = innermost.base_fs
        self.has_renames = innermost.type_name not in _OBJECT_STORES
        # One that is written in Python may hold its files in this process's memory.
        self._pickled = None if innermost.type_name.startswith(("py::", "mock")) else pickle.dumps(filesystem)

    @property
    def is_sendable(self) -> bool:
        return self._pickled is not None

    def inner(self, shown: str) -> str:
        return shown.removeprefix(self.prefix)

    def _key(self) -> object:
        return self._pickled or id(self), self.prefix

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Store) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())


class Location(NamedTuple):
    """A path or a glob as it is shown. It is local if it has no `store`."""

    path: str
    store: Store | None = None


def path_of(path: object) -> str:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in os.fsdecode(path):
        raise ProgrammingError(f"path must be the path of a file, not {path!r}")
    return os.path.expanduser(os.fsdecode(path))


def is_url(text: str) -> bool:
    return bool(_URL.fullmatch(text))


def without_credentials(text: str) -> str:
    return url["scheme"] + url["path"] if (url := _URL.fullmatch(text)) else text


def locate(text: str, filesystem: object = None) -> Location:
    url = _URL.fullmatch(text)
    if filesystem is not None:
        filesystem = _as_pyarrow(filesystem)
        if filesystem.type_name != "local":
            scheme = url["scheme"] if url else ""
            return Location(scheme + url["path"] if url else text, Store(filesystem, scheme))
    if not url:
        return Location(text)
    if url["scheme"].lower() == "file://":
        return Location(unquote(url["path"].removeprefix("localhost")))
    return _at_url(url)


def _at_url(url: re.Match[str]) -> Location:
    """pyarrow is shown only the URL's root, since it would trip over wildcards and spaces in the rest."""
    from pyarrow import ArrowException, fs

    scheme, shown = url["scheme"], url["scheme"] + url["path"]
    host = url["path"].partition("/")[0]
    if scheme.lower() in ("http://", "https://"):
        raise NotSupportedError(
            f'Reading or writing "{shown}" needs a filesystem, such as fsspec\'s for HTTP'
        )
    if _WILDCARD.search(host):
        raise ProgrammingError(f'The bucket or host of "{shown}" can\'t have a wildcard')
    try:
        filesystem, root = fs.FileSystem.from_uri(
            f"{scheme}{url['login'] or ''}{host}/{url['options'] or ''}"
        )
    except (ArrowException, OSError, ImportError, ValueError) as error:
        reason = str(error)
        for secret in filter(None, (url["login"], url["options"])):
            reason = reason.replace(secret, "")
        kind = OperationalError if isinstance(error, OSError) else NotSupportedError
        raise kind(f'Could not reach "{shown}": {reason}') from None
    return Location(shown, Store(filesystem, scheme if root.strip("/") else scheme + host))


def _as_pyarrow(filesystem: Any) -> Any:
    from pyarrow import fs

    if isinstance(filesystem, fs.FileSystem):
        return filesystem
    if any(base.__name__ == "AbstractFileSystem" for base in type(filesystem).__mro__):
        return fs.PyFileSystem(fs.FSSpecHandler(filesystem))
    raise ProgrammingError(f"filesystem must be pyarrow's or fsspec's, not a {type(filesystem).__name__}")


def upload(source: str, store: Store, path: str) -> None:
    from pyarrow import fs

    if store.has_renames and (folder := posixpath.dirname(path)):
        store.filesystem.create_dir(folder)
    fs.copy_files(
        source, path, source_filesystem=fs.LocalFileSystem(), destination_filesystem=store.filesystem
    )


def has_wildcard(text: str) -> bool:
    return bool(_WILDCARD.search(text))


@contextmanager
def failing_as(action: str, path: str) -> Iterator[None]:
    """Turns the system's errors into Pelton's."""
    try:
        yield
    except OSError as error:
        raise failure(action, path, error) from None


def failure(action: str, path: str, error: OSError) -> OperationalError:
    return OperationalError(f'Could not {action} "{path}": {error.strerror or error}')
