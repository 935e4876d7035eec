"""Puts a commit's files in their places, and then commits. Until then no reader knows of them."""

import contextlib
import io
import os

from pelton.io.filesystem.cases import DistinctFolders
from pelton.io.filesystem.locations import Location
from pelton.io.filesystem.spooling import spooled
from pelton.io.filesystem.stores import failing_as
from pelton.io.filesystem.trees import LocalTree, Tree
from pelton.io.lakes.delta_commits import Commit, commit
from pelton.io.lakes.delta_definitions import APPLICATION, definition_name, encoded
from pelton.io.lakes.delta_log import LOG, DeltaLog, is_own_file
from pelton.io.lakes.delta_types import Json
from pelton.planner.errors import IOException, NotSupportedError, TransactionException
from pelton.platform import files


def publish(location: Location, log: DeltaLog | None, change: Commit, definition: Json | None) -> None:
    """Commit a change durably. Without a `definition`, the table keeps the one that it has."""
    placed: list[str] = []
    with failing_as("write", location.path):
        if not location.store and change.partition_keys:
            # VACUUM would delete a file whose folder's name the log spells in another case.
            distinct = DistinctFolders(location.path, LocalTree().folders_within(location.path))
            change = change._replace(added=[f._replace(name=distinct.file(f.name)) for f in change.added])
        try:
            for file in change.added:
                _place(file.source, location, file.name, placed)
            if definition is not None:
                number = files.now_ns() // 1000
                _write(encoded(definition), location, definition_name(number), placed)
                change = change._replace(markers={APPLICATION: number})
            if not location.store:
                os.makedirs(location.path, exist_ok=True)
                _sync(location.path, placed)
            commit(location, log, change)
        except (TransactionException, NotSupportedError):
            # After any other error the commit may have been made, so its files are left to VACUUM.
            for path in placed:
                with contextlib.suppress(OSError):
                    store = location.store
                    store.filesystem.delete_file(store.inner(path)) if store else os.unlink(path)
            raise
        if not location.store:
            first = log.version + 1 if log else 0
            commits = [f"{location.path}/{LOG}/{version:020}.json" for version in (first, first + 1)]
            _sync(location.path, list(filter(os.path.exists, commits)))


def check_vacant(tree: Tree, folder: str) -> None:
    """Refuse a new table where other files are, which VACUUM or DROP TABLE would then delete."""
    for file in tree.files(folder):
        if not is_own_file(file):  # A writer that was killed may have left those.
            raise IOException(f'"{folder}" is no Delta Lake table, and holds other files, such as "{file}"')


def _place(source: str, location: Location, name: str, placed: list[str]) -> None:
    """A link leaves the file where a query of the same transaction may still be reading it."""
    path = f"{location.path}/{name}"
    if location.store:
        location.store.upload(source, path)
    else:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        os.link(source, path)
    placed.append(path)


def _write(content: bytes, location: Location, name: str, placed: list[str]) -> None:
    if location.store:
        _place(spooled(io.BytesIO(content), ""), location, name, placed)
        return
    os.makedirs(os.path.dirname(path := f"{location.path}/{name}"), exist_ok=True)
    with open(path, "xb") as own:
        own.write(content)
    placed.append(path)


def _sync(table: str, paths: list[str]) -> None:
    """Sync the files, and each folder from theirs up to the table's parent."""
    folders, top = set[str](), os.path.dirname(table)
    for path in paths:
        files.sync(path, is_last=False)
        while len(path) > len(top):
            folders.add(path := os.path.dirname(path))
    readable = [folder for folder in folders if os.access(folder, os.R_OK)]
    for at, folder in enumerate(readable, 1):
        files.sync(folder, is_last=at == len(readable))
