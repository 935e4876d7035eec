"""Puts a commit's files in their places, and then commits. Until then no reader knows of them."""

import contextlib
import os
import tempfile
import time

from pelton.io.filesystem.locations import Location
from pelton.io.filesystem.renames import sync
from pelton.io.filesystem.stores import failing_as
from pelton.io.filesystem.trees import Tree
from pelton.io.lakes.delta_commits import Commit, commit
from pelton.io.lakes.delta_definitions import APPLICATION, definition_name, encoded
from pelton.io.lakes.delta_log import LOG, DeltaLog, is_own_file
from pelton.io.lakes.delta_types import Json
from pelton.planner.errors import IOException, NotSupportedError, TransactionException


def publish(location: Location, log: DeltaLog | None, change: Commit, definition: Json | None) -> None:
    """Commit a change durably. Without a `definition`, the table keeps the one that it has."""
    placed: list[str] = []
    with failing_as("write", location.path):
        try:
            for file in change.added:
                _place(file.source, location, file.name, placed)
            if definition is not None:
                number = time.time_ns() // 1000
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
        with tempfile.NamedTemporaryFile() as file:
            file.write(content)
            file.flush()
            _place(file.name, location, name, placed)
        return
    os.makedirs(os.path.dirname(path := f"{location.path}/{name}"), exist_ok=True)
    with open(path, "xb") as own:
        own.write(content)
    placed.append(path)


def _sync(table: str, paths: list[str]) -> None:
    """Sync the files, and each folder from theirs up to the table's parent."""
    folders, top = set[str](), os.path.dirname(table)
    for path in paths:
        sync(path)
        while len(path) > len(top):
            folders.add(path := os.path.dirname(path))
    for folder in folders:
        if os.access(folder, os.R_OK):
            sync(folder)
