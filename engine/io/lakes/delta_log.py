"""Reads a Delta Lake table's log, through `deltalake`."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, partial
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from pelton.common.extras import imported
from pelton.common.recent import Recent
from pelton.io.filesystem import lakes
from pelton.io.filesystem.locations import Location, local_path
from pelton.io.filesystem.stores import failing_as
from pelton.io.lakes.credentials import storage_options
from pelton.io.lakes.delta_statistics import extents_of
from pelton.io.lakes.delta_types import field_of
from pelton.io.lakes.snapshot import DataFile, Positions, Snapshot
from pelton.kernels.arrow.arrays import from_arrow
from pelton.kernels.vectors.raw import value_at
from pelton.planner.errors import (
    Error,
    InvalidDataError,
    IOException,
    NotImplementedException,
    TransactionException,
)
from pelton.planner.types import Raw
from pelton.platform import paths

LOG = lakes.DELTA_LOG
# A column of VARIANT is an error only for a query that uses it.
_READ_FEATURES = frozenset(
    [
        *("columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview"),
        *("v2Checkpoint", "vacuumProtocolCheck", "variantType", "variantType-preview"),
    ]
)
_OWN_NAME = re.compile(r"(?:.*/)?part-(\d{16})-(\d+)-[0-9a-f]{16}\.parquet")

# Where a file's rows come among the table's: a time in microseconds, and a number among those of that time.
Order = tuple[int, int]

_latest = Recent["DeltaLog"]()


def file_name(order: Order, unique: str) -> str:
    return f"part-{order[0]:016}-{order[1]}-{unique}.parquet"


def is_own_file(path: str) -> bool:
    return bool(_OWN_NAME.fullmatch(path))


def deltalake() -> Any:
    return imported("deltalake", "delta")


@contextmanager
def translated_errors(path: str) -> Iterator[None]:
    errors = deltalake().exceptions
    try:
        yield
    except Error:
        raise
    except errors.TableNotFoundError:
        raise IOException(f'There is no Delta Lake table at "{path}"') from None
    except errors.CommitFailedError:
        raise TransactionException(f'Conflict: another process has changed "{path}"') from None
    except OSError as error:
        raise IOException(f'Could not reach the Delta Lake table "{path}": {_first_line(error)}') from None
    except Exception as error:  # The library has no common class for what its Rust raises.
        is_lacking = isinstance(error, errors.DeltaProtocolError) or "unsupported" in str(error).lower()
        kind = NotImplementedException if is_lacking else InvalidDataError
        raise kind(f'The Delta Lake table "{path}" can\'t be used: {_first_line(error)}') from None


def _first_line(error: Exception) -> str:
    return " ".join(re.sub(r"\x1b\[\d+m|↳", "", str(error).partition("Stack backtrace")[0]).split())


def uri_of(location: Location) -> str:
    return location.path if location.store else paths.absolute(location.path)


def opened(location: Location, version: int | None = None) -> Any:
    """Return the library's own table."""
    with translated_errors(location.path):
        return deltalake().DeltaTable(uri_of(location), version, storage_options(location))


def latest_log(location: Location) -> "DeltaLog":
    """Open the latest version. One that is known already costs two looks at the log's folder."""
    key = f"{hash(location.store)} {uri_of(location)}"
    if (known := _latest.get(key)) is None or known.location.store != location.store or known.is_outdated():
        _latest.put(key, known := DeltaLog(location))
    return known


class DeltaLog:
    """What the log says of one version, which is the latest unless it is given."""

    def __init__(self, location: Location, version: int | None = None) -> None:
        self.location = location._replace(path=uri_of(location).rstrip("/"))
        self._table, self._is_fixed = opened(location, version), version is not None
        with translated_errors(location.path):
            self.version: int = self._table.version()
            self._commit = self._stamp(self.version)
            self.protocol, metadata = self._table.protocol(), self._table.metadata()
            self.configuration: Mapping[str, str] = metadata.configuration
            self.partition_keys: Sequence[str] = metadata.partition_columns
            self.columns: Sequence[Mapping[str, Any]] = json.loads(self._table.schema().to_json())["fields"]
        if lacking := set(self.protocol.reader_features or ()) - _READ_FEATURES:
            raise NotImplementedException(
                f'The feature {", ".join(sorted(lacking))} of the table "{location.path}" is not supported'
            )
        # Each file's path as the log spells it, and its place among the rows.
        self.spellings, self.orders = dict[str, str](), dict[str, Order]()

    @property
    def column_mapping(self) -> str:
        features = self.protocol.reader_features or ()
        is_honoured = self.protocol.min_reader_version == 2 or "columnMapping" in features
        return self.configuration.get("delta.columnMapping.mode", "none").lower() if is_honoured else "none"

    def marker(self, application: str) -> int | None:
        """Return the number that an application last committed with."""
        with translated_errors(self.location.path):
            number: int | None = self._table.transaction_version(application)
        return number

    def is_outdated(self) -> bool:
        """Whether there is a later version, or another table has taken this one's place."""
        if self._commit is None or self._stamp(self.version) != self._commit:
            return True
        return not self._is_fixed and self._stamp(self.version + 1) is not None

    def commit_path(self, version: int) -> str:
        return f"{self.location.path}/{LOG}/{version:020}.json"

    @cached_property
    def snapshot(self) -> Snapshot:
        fields = [field_of(column, self.column_mapping) for column in self.columns]
        with translated_errors(self.location.path):
            actions = pa.table(self._table.get_add_actions())
        keys = {each.name.lower(): each for each in fields if each.name in self.partition_keys}
        values = {name: _raw_values(actions, key.name, key.type) for name, key in keys.items()}
        extents = extents_of(actions, fields)
        names = ("path", "size_bytes", "modification_time", "num_records", "deletion_vector")
        listed = actions.select([name for name in names if name in actions.column_names]).to_pylist()
        files, deletions = [], cache(self._deletions)
        for at, action in enumerate(listed):
            path = self._full_path(action["path"])
            own = _OWN_NAME.fullmatch(path)
            self.spellings[path] = action["path"]
            self.orders[path] = (int(own[1]), int(own[2])) if own else (action["modification_time"] * 1000, 0)
            files.append(
                DataFile(
                    path,
                    action["size_bytes"],
                    action.get("num_records"),
                    {name: column[at] for name, column in values.items()},
                    {name: column[at] for name, column in extents.items()},
                    partial(_deleted_in, deletions, path) if action.get("deletion_vector") else None,
                )
            )
        files.sort(key=lambda file: (self.orders[file.path], file.path))
        path, store = self.location
        return Snapshot(path, fields, files, self.partition_keys, store, self.is_outdated)

    def _full_path(self, spelt: str) -> str:
        """A path in the log is a URL, which in a clone leads to another table's file."""
        path, store = unquote(spelt), self.location.store
        if not re.match(r"\w+:/|/", spelt):
            return f"{self.location.path}/{path}"
        path = re.sub(r"^s3[an]:", "s3:", path) if store else local_path(path)
        if not (path.startswith(store.prefix + "/") if store else re.match(r"(\w:)?/", path)):
            raise NotImplementedException(
                f'"{self.location.path}" has files in another store, which is not supported'
            )
        return path

    def _deletions(self) -> Mapping[str, Positions]:
        found = {}
        with translated_errors(self.location.path):
            for batch in pa.RecordBatchReader.from_stream(self._table.deletion_vectors()):
                for path, kept in zip(batch["filepath"], batch["selection_vector"], strict=True):
                    flags = kept.values.to_numpy(zero_copy_only=False)
                    found[self._same_file(self._full_path(path.as_py()))] = np.flatnonzero(~flags)
        return found

    def _same_file(self, path: str) -> str:
        return path if self.location.store else paths.real(path)

    def _stamp(self, version: int) -> object:
        path, store = self.commit_path(version), self.location.store
        with failing_as("read", path):
            if store:
                return store.version(path) if store.info(path).is_file else None
            try:
                status = os.stat(path)
            except (FileNotFoundError, NotADirectoryError):
                return None
        return status.st_ino, status.st_size, status.st_mtime_ns


def _deleted_in(deletions: Callable[[], Mapping[str, Positions]], path: str) -> Positions:
    known = deletions()
    if (positions := known.get(path, known.get(paths.real(path)))) is None:
        raise InvalidDataError(f'The deleted rows of "{path}" were not found')
    return positions


def _raw_values(actions: pa.Table, name: str, type: Any) -> list[Raw]:
    if not len(actions):
        return []
    vector = from_arrow(actions["partition"].combine_chunks().field(name), type).flat()
    return [value_at(vector, row) for row in range(len(actions))]
