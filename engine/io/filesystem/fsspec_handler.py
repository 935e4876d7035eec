"""One of fsspec's file systems as one of pyarrow's, with no cached listing and no path taken for a glob."""

import datetime as dt
import glob
import posixpath
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
from pyarrow import fs

# Each file system has its own names for these.
_TIMES = ("mtime", "LastModified", "last_modified")
_VERSIONS = (*_TIMES, "ETag", "etag", "generation", "updated", "created", "modify", "Last-Modified")


class FsspecHandler(fs.FSSpecHandler):  # type: ignore[misc]
    @staticmethod
    def _create_file_info(path: str, info: Mapping[str, Any]) -> Any:
        times = (time for time in map(info.get, _TIMES) if isinstance(time, dt.datetime | float | int))
        return fs.FSSpecHandler._create_file_info(path, {**info, "mtime": next(times, None)})

    def get_file_info(self, paths: Sequence[str]) -> Any:
        for path in paths:
            self.fs.invalidate_cache(path)
        return super().get_file_info(paths)

    def get_file_info_selector(self, selector: Any) -> Any:
        self.fs.invalidate_cache()  # Given a path, s3fs would keep the listings below it.
        # They are listed below the folder's full name, which needn't be the one that was given.
        given, skipped = selector.base_dir, len(self.fs._strip_protocol(selector.base_dir).lstrip("/"))
        return [
            fs.FileInfo(posixpath.join(given, rest), info.type, size=info.size, mtime_ns=info.mtime_ns)
            for info in super().get_file_info_selector(selector)
            if (rest := info.path.lstrip("/")[skipped:].lstrip("/"))
        ]

    def open_input_file(self, path: str) -> Any:
        """Open a file without a cache, which over a network would fetch megabytes beyond each read."""
        self.fs.invalidate_cache(path)
        options = {"cache_type": "none"} if self.fs.async_impl else {}
        return pa.PythonFile(self.fs.open(path, mode="rb", **options), mode="r")

    def delete_file(self, path: str) -> None:
        (self.fs.rm_file if glob.has_magic(path) else self.fs.rm)(path)

    def delete_dir(self, path: str) -> None:
        if glob.has_magic(path):
            for file in self.fs.find(path):
                self.fs.rm_file(file)
        else:
            super().delete_dir(path)

    def move(self, source: str, target: str) -> None:
        if glob.has_magic(source):
            self.fs.cp_file(source, target)
            self.fs.rm_file(source)
        else:
            super().move(source, target)

    def version(self, path: str) -> tuple[int | None, str]:
        self.fs.invalidate_cache(path)
        info = self.fs.info(path)
        return info["size"], repr([str(info[key]) for key in _VERSIONS if key in info])

    def root_of(self, origin: str) -> str | None:
        """The path that a URL's scheme and host stand for, if the file system knows the scheme."""
        path: str = self.fs._strip_protocol(f"{origin}/x")
        return None if "://" in path else path.removesuffix("x")
