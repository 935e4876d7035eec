"""File systems other than the local one: those that a URL names, and those that users pass."""

import io
import os
import pickle
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from pelton.planner.errors import (
    Error,
    InvalidInputException,
    IOException,
    OperationalError,
)
from pelton.planner.urls import url_of
from pelton.platform import paths

_OBJECT_STORES = ("s3", "gcs", "abfs")
# The keys under which S3, Azure and Google tell one version of an object from the next.
_VERSION_TAGS = ("ETag", "etag", "generation")
_ATTEMPTS_ON_A_CLUSTER = 10


class Store:
    """A pyarrow file system. What it has below `root` is shown below `prefix`, which holds no credentials.

    `url` is the one that the file system was made from, and `query` must follow each path that it is given.
    """

    def __init__(
        self, filesystem: Any, prefix: str = "", root: str = "", *, url: str = "", query: str = ""
    ) -> None:
        self._filesystem, self.prefix, self._root, self._query = filesystem, prefix, root, query
        self.kind: str = _innermost(filesystem)[0].type_name
        self.has_renames = self.kind not in _OBJECT_STORES
        self._recipe: bytes | None = None
        # One that is written in Python may hold its files in this process's memory.
        if not self.kind.startswith(("py::", "mock")):
            self._recipe = pickle.dumps(partial(_from_url, url)) if url else _recipe_of(filesystem)
        self.is_portable = self._recipe is not None
        # pyarrow doesn't tell an S3 file system's retry strategy, so a copy of a user's would lose it.
        self.is_sendable = self.is_portable and (bool(url) or self.kind != "s3")

    def __getstate__(self) -> dict[str, object]:
        """Leave the file system out, so that each job makes its own and looks for credentials afresh."""
        return vars(self) | {"_filesystem": None} if self._recipe else vars(self)

    @property
    def filesystem(self) -> Any:
        if self._filesystem is None:
            assert self._recipe
            self._filesystem = pickle.loads(self._recipe)()
        return self._filesystem

    def inner(self, shown: str) -> str:
        """The file system's own name for a path."""
        rest = shown.removeprefix(self.prefix)
        if self.prefix:
            rest = self._root.rstrip("/") + rest if self._root else rest.lstrip("/")
        return rest + self._query

    def info(self, path: str) -> Any:
        return self.filesystem.get_file_info(self.inner(path))

    def below(self, folder: str, *, is_deep: bool) -> dict[str, Any]:
        """What pyarrow knows of each file and folder in there, by its path within."""
        from pyarrow import fs

        inner = self.inner(folder)
        try:
            found = self.filesystem.get_file_info(fs.FileSelector(inner, True, recursive=is_deep))
        except NotADirectoryError:
            return {}
        # Some file systems add a `/` at the start of their paths, and some list folders' placeholders.
        skipped = len(inner.lstrip("/"))
        return {
            info.path.lstrip("/")[skipped:].strip("/"): info
            for info in found
            if not (info.is_file and info.path.endswith("/"))
        }

    def version(self, path: str) -> tuple[int | None, str]:
        """A file's size as it is now, and a text that changes when the file does."""
        innermost, base = _innermost(self.filesystem)
        if own := getattr(getattr(innermost, "handler", None), "version", None):
            size, tag = own(base + self.inner(path))
            return size, tag
        if not self.has_renames:
            with self.filesystem.open_input_file(self.inner(path)) as file:
                if tags := [value for key, value in file.metadata().items() if key in _VERSION_TAGS]:
                    return file.size(), repr(tags)
        info = self.info(path)
        return info.size, repr(info.mtime_ns)

    def upload(self, source: str, path: str) -> None:
        from pyarrow import fs

        self.make_room_for(path)
        local = fs.LocalFileSystem()
        fs.copy_files(
            source, self.inner(path), source_filesystem=local, destination_filesystem=self.filesystem
        )

    def download(self, path: str, target: str) -> None:
        from pyarrow import fs

        local = fs.LocalFileSystem()
        fs.copy_files(
            self.inner(path), target, source_filesystem=self.filesystem, destination_filesystem=local
        )

    def move(self, source: str, target: str) -> None:
        self.filesystem.move(self.inner(source), self.inner(target))

    def make_room_for(self, path: str) -> None:
        if self.has_renames and (folder := posixpath.dirname(self.inner(path))):
            self.filesystem.create_dir(folder)

    def _key(self) -> object:
        return self._recipe or id(self), self.prefix, self._root

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Store) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())


def _innermost(filesystem: Any) -> tuple[Any, str]:
    """The file system below any subtrees, and the path at which they start in it."""
    base = ""
    while hasattr(filesystem, "base_fs"):
        filesystem, base = filesystem.base_fs, filesystem.base_path + base
    return filesystem, base


def _from_url(url: str) -> Any:
    """Make a file system anew, since a pickled one lacks some of its URL, such as Azure's credential."""
    from pyarrow import fs

    return fs.FileSystem.from_uri(url)[0]


def _recipe_of(filesystem: Any) -> bytes:
    """A pickled function that makes a copy. A copy for S3 is persistent, since the original may have been."""
    from pyarrow import fs

    def persistent(s3: Any) -> Any:
        rebuild, (options,) = s3.__reduce__()
        return rebuild, ({"retry_strategy": fs.AwsStandardS3RetryStrategy(_ATTEMPTS_ON_A_CLUSTER)} | options,)

    pickler = pickle.Pickler(content := io.BytesIO())
    if _innermost(filesystem)[0].type_name == "s3":
        pickler.dispatch_table = {fs.S3FileSystem: persistent}
    pickler.dump(filesystem)
    return pickle.dumps(partial(pickle.loads, content.getvalue()))


def path_of(path: object) -> str:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in os.fsdecode(path):
        raise InvalidInputException(f"path must be the path of a file, not {path!r}")
    text = os.fsdecode(path)
    return text if url_of(text) else paths.expanded(text)


@contextmanager
def failing_as(action: str, path: str, kind: type[Exception] = OSError) -> Iterator[None]:
    """Turns the system's errors into Pelton's. A store's libraries raise every `kind` of their own."""
    try:
        yield
    except Error:
        raise
    except kind as error:
        raise failure(action, path, error) from None


def failure(action: str, path: str, error: BaseException) -> OperationalError:
    return IOException(f'Could not {action} "{path}": {reason_for(error)}')


def changed_file(path: str) -> OperationalError:
    return IOException(f'"{path}" changed while the query was reading it')


def reason_for(error: BaseException) -> str:
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
