"""Where a write goes, and what becomes of whatever is there."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from enum import StrEnum
from typing import BinaryIO, NamedTuple

from pelton.io.filesystem.descriptors import descriptor_of
from pelton.io.filesystem.partitions import PartitionKey
from pelton.io.filesystem.staging import Staging
from pelton.io.filesystem.stores import Store
from pelton.planner.errors import IOException, OperationalError


class Mode(StrEnum):
    ERROR = "error"
    OVERWRITE = "overwrite"
    APPEND = "append"
    OVERWRITE_PARTITIONS = "overwrite_partitions"
    OVERWRITE_OR_IGNORE = "overwrite_or_ignore"


class Target(NamedTuple):
    """Where a write goes, by the user's own `path`. `remedy` tells the user how to write over what is there.

    A folder is partitioned by `keys`, and its new files end in `extension`.
    """

    path: str
    is_folder: bool
    mode: Mode
    remedy: str
    keys: Sequence[PartitionKey]
    extension: str

    def exists(self) -> OperationalError:
        return IOException(f'"{self.path}" already exists. {self.remedy}')

    def check(self, *, is_file: bool, is_folder: bool, is_empty: bool) -> None:
        """Raise if what is at the target now forbids the write. An empty folder has nothing to lose."""
        if is_folder and not self.is_folder:
            raise IOException(
                f'Could not write "{self.path}": it is a folder. End the path with / to fill it'
            )
        if self.mode is Mode.ERROR and (is_file or (is_folder and not is_empty)):
            raise self.exists()
        if is_file and self.is_folder and self.mode is not Mode.OVERWRITE:
            raise IOException(f'Could not add to "{self.path}": it is a file, and not a folder')


class Drop(NamedTuple):
    """A hidden folder, local or in a `store`, in which a cluster's workers leave their files."""

    folder: str
    store: Store | None = None


class Destination:
    """Stages a target's files, and then puts them in place."""

    def staging(self) -> Staging:
        """Make the staging folder, or raise if the write is sure to be refused."""
        raise NotImplementedError

    def drop_for_workers(self, staging: Staging) -> AbstractContextManager[Drop]:
        raise NotImplementedError

    def take_over(self, staging: Staging, places: Mapping[str, str]) -> None:
        """Count files in the drop as staged, each under a name within the output."""
        raise NotImplementedError

    def commit(self, staging: Staging, files: Sequence[str]) -> None:
        """Put the staged `files` in place. If this raises, it has changed nothing, or says what."""
        raise NotImplementedError


def stream_at(path: str) -> BinaryIO | None:
    """Open the path if it is a device or a pipe, which takes bytes as they come and is never replaced."""
    if (descriptor := descriptor_of(path)) is not None:
        return open(descriptor, "wb", closefd=False)
    is_special = os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
    return open(path, "ab") if is_special else None
