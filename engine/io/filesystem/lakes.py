"""Table formats whose folders hold deleted rows beside live ones, and a log that says which are which."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pelton.io.filesystem.partitions import PARTITION_PATH
from pelton.io.filesystem.trees import Tree
from pelton.planner.errors import NotImplementedException

DELTA_LOG = "_delta_log"


class _Lake(NamedTuple):
    """A table format, known by a folder `log` that has an entry which fits `sign`.

    Its data lies in the table's folder, or below it on a path that fits `layout`.
    """

    name: str
    log: str
    sign: str
    layout: str
    reader: str = ""


_LAKES = (
    # With column mapping, Delta puts files in folders with two random characters for a name.
    _Lake("a Delta Lake", DELTA_LOG, ".*", rf"_change_data/.*|\w\w/|{PARTITION_PATH}", "delta_scan"),
    _Lake(
        "an Iceberg",
        "metadata",
        r".*\.metadata\.json(\.gz)?|version-hint\.text|snap-.*\.avro",
        rf"data/.*|{PARTITION_PATH}",
        "iceberg_scan",
    ),
    _Lake("a Hudi", ".hoodie", r"hoodie\.properties", PARTITION_PATH),
)


def check_reading(tree: Tree, top: str, files: Iterable[str]) -> None:
    """Raises if files that were found below `top` are a table's. A log's own files may be read."""
    folders = {top}
    for folder in {file.rpartition("/")[0] for file in files}:
        while len(folder) > len(top) and folder not in folders:
            folders.add(folder)
            folder = folder.rpartition("/")[0]
    suspects = [(folder, lake) for folder in sorted(folders) for lake in _LAKES]
    for start in (top, *filter(tree.is_link, folders)):
        above = tree.ancestors(start)
        suspects += [
            (folder, lake) for folder, way in above for lake in _LAKES if re.fullmatch(lake.layout, way)
        ]
    _refuse(tree, suspects, "Reading", "Its folder may hold rows that its log has deleted")


def check_writing(tree: Tree, folders: Iterable[str]) -> None:
    """Raises if any of the folders is a table's."""
    suspects = [(folder, lake) for folder in folders for lake in _LAKES]
    _refuse(tree, suspects, "Writing to", "Its log would not know of the change")


def _refuse(tree: Tree, suspects: Sequence[tuple[str, _Lake]], action: str, reason: str) -> None:
    suspects = [(folder, lake) for folder, lake in suspects if tree.may_hold(folder, lake.log)]
    logs = tree.probed([posixpath.join(folder, lake.log) for folder, lake in suspects])
    for (folder, lake), names in zip(suspects, logs, strict=True):
        if any(re.fullmatch(lake.sign, name) for name in names):
            remedy = (
                f". Read the whole table with {lake.reader}" if lake.reader and action == "Reading" else ""
            )
            raise NotImplementedException(
                f'{action} "{folder or "."}", which is {lake.name} table, as plain files is not supported. '
                f"{reason}{remedy}"
            )
