"""Puts staged files in place on another file system. They are staged locally, and uploaded once whole."""

import contextlib
import os
import posixpath
import secrets
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pyarrow import fs

from pelton.io.commit import claims
from pelton.io.commit.placing import Placement, placement, present_in
from pelton.io.commit.targets import Destination, Drop, Mode, Target
from pelton.io.filesystem import journal, lakes
from pelton.io.filesystem.requests import side_by_side
from pelton.io.filesystem.roles import is_marker
from pelton.io.filesystem.staging import Staging
from pelton.io.filesystem.stores import Store, failing_as, failure, reason_for
from pelton.io.filesystem.trees import StoreTree
from pelton.planner.errors import Error, IOException

_CONCURRENT_WRITES = 8
# A move is a copy in S3, whose single request takes no larger object. pyarrow doesn't copy in parts.
_MOST_COPIED_BYTES = 5 * 10**9


class StoreDestination(Destination):
    def __init__(self, target: Target, store: Store, temporary: str) -> None:
        self._target, self._store, self._temporary = target, store, temporary
        self._path = target.path.rstrip("/")
        self._dropped, self._added = dict[str, str](), list[str]()
        self._downloading = threading.Lock()

    def staging(self) -> Staging:
        tree = StoreTree(self._store)
        own = [self._path] * self._target.is_folder
        lakes.check_writing(tree, [*own, *(folder for folder, _ in tree.ancestors(self._path))])
        placement(self._target, list(filter(None, self._checked())), ())
        os.makedirs(self._temporary, exist_ok=True)
        return Staging(self._temporary)

    @contextlib.contextmanager
    def drop_for_workers(self, staging: Staging) -> Iterator[Drop]:
        """Give workers a hidden folder beside the target, or within it if that is a whole bucket."""
        parent = StoreTree(self._store).parent(self._path)
        parent = self._path * self._target.is_folder if parent is None else parent
        drop = posixpath.join(parent, os.path.basename(staging.folder))
        try:
            yield Drop(drop, self._store)
        finally:
            with contextlib.suppress(OSError):
                self._store.filesystem.delete_dir(self._store.inner(drop))

    def take_over(self, staging: Staging, places: Mapping[str, str]) -> None:
        is_folder = self._target.is_folder
        self._dropped = {staging.output + f"/{name}" * is_folder: place for name, place in places.items()}

    def commit(self, staging: Staging, files: Sequence[str]) -> None:
        if not self._target.is_folder:
            with self._claiming(staging) if self._target.mode is Mode.ERROR else contextlib.nullcontext():
                self._checked()
                with self._taking_back(spared={self._path}):
                    self._upload({staging.output: self._path}, staging)
        elif "" in (present := self._checked()):
            self._replace_file(staging, files)
        else:
            self._fill(staging, files, present)

    @contextlib.contextmanager
    def _claiming(self, staging: Staging) -> Iterator[None]:
        claim, abandoned = claims.new_claim(self._path), []
        try:
            with failing_as("write", self._target.path, Exception):
                Path(empty := f"{staging.folder}/claim").touch()
                self._store.upload(empty, claim)
                others = claims.other_claims(self._store, claim)
            abandoned = [other for other, is_live in others.items() if not is_live]
            for other in others.keys() - abandoned:
                raise IOException(
                    f'Could not write "{self._target.path}": another write is making it too. '
                    f'If that one was killed, delete "{other}"'
                )
            yield
        finally:
            self._forget([*abandoned, claim])

    def _checked(self) -> dict[str, Any]:
        """What pyarrow knows of each file within the target, with '' for a file that is the target itself."""
        with failing_as("write", self._target.path, Exception):
            info = self._store.info(self._path)
        is_folder = info.type == fs.FileType.Directory
        present = self._listed() if is_folder and self._target.is_folder else {}
        is_empty = all(name.startswith(journal.FOLDER) for name in present)
        self._target.check(is_file=info.is_file, is_folder=is_folder, is_empty=is_empty)
        return {"": info} if info.is_file else present

    def _listed(self) -> dict[str, Any]:
        tree = StoreTree(self._store)
        tree.load(self._path, is_deep=True)
        return {name: tree.infos[self._within(name)] for name in present_in(tree, self._path)}

    def _replace_file(self, staging: Staging, files: Sequence[str]) -> None:
        """Replace a file by a folder. It stays until that is whole, aside if they can't share a name."""
        aside = self._hidden_beside(self._path) if self._store.has_renames else self._path
        with contextlib.ExitStack() as undo, failing_as("write", self._target.path, Exception):
            if aside != self._path:
                self._store.move(self._path, aside)
                undo.callback(self._put_back, aside)
            self._fill(staging, files, {})
            undo.pop_all()
        self._delete_old([aside])

    def _put_back(self, aside: str) -> None:
        with failing_as("put back the old file, which is now at", aside, Exception):
            with contextlib.suppress(OSError):
                self._store.filesystem.delete_dir(self._store.inner(self._path))
            self._store.move(aside, self._path)

    def _fill(self, staging: Staging, files: Sequence[str], present: Mapping[str, Any]) -> None:
        """Upload the new files and then delete the old. `journal` says how readers tell them apart."""
        mode, planned = self._target.mode, placement(self._target, list(present), files)
        new = {f"{staging.output}/{name}": self._within(place) for name, place in planned.places.items()}
        if mode in (Mode.APPEND, Mode.OVERWRITE_OR_IGNORE):
            with self._taking_back(spared=set(map(self._within, present))):
                self._upload(new, staging)
            return
        folder, id = self._within(journal.FOLDER), secrets.token_hex(8)
        begun, done = (f"{folder}/{id}{step}" for step in (journal.BEGUN, journal.DONE))
        # Other writers' records keep their files hidden, so those go last.
        records = [name for name in planned.old if journal.FOLDER in name.split("/")]
        old = {name: present[name] for name in planned.old if name not in records}
        with self._taking_back(begun=begun, done=done):
            self._record(begun, dict.fromkeys(planned.places.values()), staging)
            self._upload(new, staging)
            self._check_alone(present, planned)
            self._record(done, old, staging)
        self._delete_old(list(map(self._within, old)))
        self._forget([*map(self._within, sorted(records)), begun, done])

    def _check_alone(self, before: Mapping[str, Any], planned: Placement) -> None:
        """Raise if another write overlaps. Each looks after uploading, so at least one sees the other."""
        own, now = set(planned.places.values()), self._listed()
        theirs = [name for name in now if name not in before and name not in own and not is_marker(name)]
        if self._target.mode is Mode.OVERWRITE_PARTITIONS:
            theirs = list(placement(self._target, theirs, list(planned.places)).old)
        if theirs and self._target.mode is Mode.ERROR:
            raise self._target.exists()
        if theirs or not own <= now.keys():
            raise IOException(f'Could not write "{self._target.path}": another write is changing it too')

    @contextlib.contextmanager
    def _taking_back(self, spared: Collection[str] = (), begun: str = "", done: str = "") -> Iterator[None]:
        """If the block raises, what it has added is deleted, but for the `spared`, which replace others."""
        try:
            yield
        except BaseException as error:
            added = [path for path in self._added if path not in (begun, done)]
            if done in self._added and self._delete([done]):
                remaining = added  # Readers may take the write for committed, and then need them all.
            elif not (remaining := list(self._delete([each for each in added if each not in spared]))):
                self._forget([begun] * (begun in self._added))
            replaced = [path for path in added if path in spared and self._target.is_folder]
            account = _naming("These new objects remain", remaining)
            account += _naming("These objects may have been replaced", replaced)
            if not isinstance(error, Exception):
                if account:
                    error.add_note(account.lstrip(". "))
                raise
            fault = error if isinstance(error, Error) else failure("write", self._target.path, error)
            raise type(fault)(f"{fault}{account}") from None

    def _delete_old(self, paths: Sequence[str]) -> None:
        try:
            remaining = self._delete(paths)
        except BaseException as interrupt:
            account = _naming("These old objects remain", filter(self._may_exist, paths))
            interrupt.add_note(f'Wrote "{self._target.path}"{account}')
            raise
        if remaining:
            raise IOException(
                f'Wrote "{self._target.path}", but could not delete all that it replaces: '
                f"{next(iter(remaining.values()))}{_naming('These old objects remain', remaining)}"
            )

    def _forget(self, records: Sequence[str]) -> None:
        """Delete a write's records in order, up to the first that stays. Those that are left do no harm."""
        if records and not any(self._delete([record]) for record in records):
            folder = posixpath.dirname(records[-1])
            with contextlib.suppress(Exception):
                if not self._store.below(folder, is_deep=False):
                    self._store.filesystem.delete_dir(self._store.inner(folder))

    def _delete(self, paths: Sequence[str]) -> dict[str, str]:
        """Delete these objects, and return those that remain, each with the reason."""
        remaining = {}

        def delete(path: str) -> None:
            try:
                self._store.filesystem.delete_file(self._store.inner(path))
            except Exception as error:
                if self._may_exist(path):
                    remaining[path] = reason_for(error)

        side_by_side(delete, paths, _CONCURRENT_WRITES)
        return remaining

    def _may_exist(self, path: str) -> bool:
        with contextlib.suppress(Exception):
            return bool(self._store.info(path).is_file)
        return True

    def _record(self, path: str, files: Mapping[str, Any], staging: Staging) -> None:
        with open(source := f"{staging.folder}/record", "w", encoding="ascii") as record:
            record.write(journal.record_of(files))
        self._upload({source: path}, staging)

    def _upload(self, paths: Mapping[str, str], staging: Staging) -> None:
        side_by_side(lambda source: self._put(source, paths[source], staging), paths, _CONCURRENT_WRITES)

    def _put(self, source: str, path: str, staging: Staging) -> None:
        """Store one file so that it appears whole or not at all, by a rename where an upload isn't atomic."""
        store = self._store
        self._added.append(path)  # A request that fails may still have been carried out.
        if not (dropped := self._dropped.get(source)):
            if not store.has_renames:
                store.upload(source, path)
                return
            self._added.append(hidden := self._hidden_beside(path))
            store.upload(source, hidden)
            store.move(hidden, path)
        elif store.kind == "s3" and store.info(dropped).size > _MOST_COPIED_BYTES:
            # By way of the disk, since a stream that broke off would be stored as far as it had come.
            with self._downloading:
                store.download(dropped, copy := f"{staging.folder}/large")
                store.upload(copy, path)
        else:
            store.make_room_for(path)
            store.move(dropped, path)

    def _within(self, name: str) -> str:
        return f"{self._path}/{name}"

    def _hidden_beside(self, path: str) -> str:
        return posixpath.join(posixpath.dirname(path), f".pelton-{secrets.token_hex(8)}.upload")


def _naming(title: str, paths: Iterable[str]) -> str:
    listed = ", ".join(f'"{path}"' for path in sorted(paths))
    return listed and f". {title}: {listed}"
