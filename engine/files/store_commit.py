"""Puts staged files in place on another file system. They are staged locally, and uploaded once whole."""

import contextlib
import os
import posixpath
import secrets
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from pyarrow import fs

from pelton.files.staging import Staging
from pelton.files.stores import Store, upload
from pelton.files.targets import Destination, Drop, Mode, Target

_CONCURRENT_UPLOADS = 8


class StoreDestination(Destination):
    def __init__(self, target: Target, store: Store, temporary: str) -> None:
        self._target, self._store, self._temporary = target, store, temporary
        self._path = store.inner(target.path).rstrip("/")
        self._drop, self._dropped = "", dict[str, str]()

    def staging(self) -> Staging:
        self._present()
        os.makedirs(self._temporary, exist_ok=True)
        return Staging(self._temporary)

    @contextlib.contextmanager
    def drop_for_workers(self, staging: Staging) -> Iterator[Drop]:
        """Beside the target, unless that is a whole bucket."""
        parent = posixpath.dirname(self._path) or self._path * self._target.is_folder
        self._drop = posixpath.join(parent, os.path.basename(staging.folder))
        try:
            yield Drop(self._drop, self._store)
        finally:
            with contextlib.suppress(OSError):
                self._store.filesystem.delete_dir(self._drop)

    def take_over(self, staging: Staging, places: Mapping[str, str]) -> None:
        is_folder = self._target.is_folder
        self._dropped = {staging.output + f"/{name}" * is_folder: place for name, place in places.items()}

    def commit(self, staging: Staging, files: Sequence[str]) -> None:
        """Old files go only after the new have come. So nothing is lost, but for a while both are seen."""
        target, present = self._target, self._present()
        if not target.is_folder:
            self._upload(staging.output, self._path)
            return
        if files:
            target.check_keys(
                [name.partition("/")[0] for name in present], posixpath.dirname(files[0]).partition("/")[0]
            )
        if "" in present:
            self._store.filesystem.delete_file(self._path)
        try:
            with ThreadPoolExecutor(_CONCURRENT_UPLOADS, "pelton-upload") as pool:
                list(
                    pool.map(lambda name: self._upload(f"{staging.output}/{name}", self._within(name)), files)
                )
        except BaseException:
            for name in files:
                with contextlib.suppress(OSError):
                    self._store.filesystem.delete_file(self._within(name))
            raise
        written = set(map(posixpath.dirname, files)) if target.mode is Mode.OVERWRITE_PARTITIONS else set()
        for name in filter(None, present):
            if target.mode is Mode.OVERWRITE or posixpath.dirname(name) in written:
                self._store.filesystem.delete_file(self._within(name))

    def _within(self, name: str) -> str:
        return f"{self._path}/{name}"

    def _present(self) -> list[str]:
        """The files within the target, or '' for the target itself. Raises if it mustn't be written."""
        filesystem, base = self._store.filesystem, len(self._path.lstrip("/")) + 1
        kind = filesystem.get_file_info(self._path).type
        is_file, is_folder = kind == fs.FileType.File, kind == fs.FileType.Directory
        below = filesystem.get_file_info(fs.FileSelector(self._path, recursive=True)) if is_folder else []
        names = [info.path.lstrip("/")[base:] for info in below if info.is_file]
        names = [name for name in names if not (self._drop and self._within(name).startswith(self._drop))]
        self._target.check(is_file=is_file, is_folder=is_folder, is_empty=not names)
        return [""] if is_file else names

    def _upload(self, source: str, path: str) -> None:
        """An object appears whole or not at all. Where files don't, one is renamed into place."""
        store, folder = self._store, posixpath.dirname(path)
        if source in self._dropped:
            if store.has_renames and folder:
                store.filesystem.create_dir(folder)
            store.filesystem.move(self._dropped[source], path)
            return
        hidden = (
            posixpath.join(folder, f".pelton-{secrets.token_hex(8)}.upload") if store.has_renames else path
        )
        try:
            upload(source, store, hidden)
            if store.has_renames:
                store.filesystem.move(hidden, path)
        except BaseException:
            if store.has_renames:
                with contextlib.suppress(OSError):
                    store.filesystem.delete_file(hidden)
            raise
