"""Records by which a write of many objects to a store, which has no rename, takes effect in one step.

    <target>/.pelton-commits/
        <id>.begun   the objects that the write is about to add
        <id>.done    the objects that it has replaced, each with its size and time

Both are JSON objects, whose keys are paths within the target. Readers leave out what `begun` names until
there is a `done`, and from then on what that names. So storing `done` is the commit. The writer then deletes
the old objects, `begun` and `done`, in that order. Wherever it stops, readers get the old rows or the new.
"""

import json
import posixpath
import re
from collections.abc import Mapping
from typing import Any

from pelton.io.filesystem.opening import open_file
from pelton.io.filesystem.partitions import PARTITION_PATH
from pelton.io.filesystem.stores import Store
from pelton.io.filesystem.trees import StoreTree
from pelton.planner.errors import InvalidDataError, IOException, OperationalError

FOLDER, BEGUN, DONE = ".pelton-commits", ".begun", ".done"
_ATTEMPTS = 5
# A longer listing takes several requests, between which a write may move on.
_PAGE_OBJECTS = 1000


def record_of(files: Mapping[str, Any]) -> str:
    """Return a record's JSON. `files` has what pyarrow knows of each, or None for those to come."""
    return json.dumps({name: info and stamp_of(info) for name, info in files.items()})


def stamp_of(info: Any) -> list[int]:
    """Return what tells an object from a later one of its name. Clients' times differ below a second."""
    return [info.size, (info.mtime_ns or 0) // 10**9]


def committed(store: Store, top: str, *, is_deep: bool) -> StoreTree:
    """What is in a folder, less what writes have yet to commit or have yet to delete."""
    for _ in range(_ATTEMPTS):
        tree = StoreTree(store)
        above = [folder for folder, way in tree.ancestors(top) if re.fullmatch(PARTITION_PATH, way)]
        tree.probed([posixpath.join(folder, FOLDER) for folder in above])
        tree.load(top, is_deep=is_deep)
        below = tree.folders(top) if is_deep else [top]
        targets = [*above, *(folder for folder in below if folder == top or FOLDER in tree.entries(folder))]
        folders = [posixpath.join(target, FOLDER) for target in targets]
        records, fault = tree.probed(folders), None
        try:
            for folder, names in zip(folders, records, strict=True):
                _apply(tree, folder, names)
        except OperationalError as error:  # Its writer may just have deleted it.
            fault = error
        is_one_look = not above and not any(records) and len(tree.infos) < _PAGE_OBJECTS
        if is_one_look or StoreTree(store).probed(folders) == records:
            if fault:
                raise fault
            return tree
    raise IOException(f'Could not list "{top}": writes keep replacing its files')


def _apply(tree: StoreTree, folder: str, names: Mapping[str, bool]) -> None:
    for name in names:
        id, step = posixpath.splitext(name)
        if step == DONE or (step == BEGUN and id + DONE not in names):
            for rest, stamp in _read(tree, posixpath.join(folder, name)).items():
                path = posixpath.join(posixpath.dirname(folder), rest)
                if path in tree.infos and stamp in (None, stamp_of(tree.infos[path])):
                    tree.hide(path)


def _read(tree: StoreTree, path: str) -> dict[str, object]:
    file = tree.identity(path)
    try:
        return dict(json.loads(open_file(file).bytes_at(0, file.size)))
    except (ValueError, TypeError) as error:
        raise InvalidDataError(f'"{path}", which is the record of a write, is damaged: {error}') from None
