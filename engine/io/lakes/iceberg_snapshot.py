"""Reads an Iceberg table's manifests, through `pyiceberg`."""

import importlib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow.parquet as pq
from pyarrow import fs

from pelton.io.filesystem.locations import local_path
from pelton.io.filesystem.stores import Store, failure
from pelton.io.lakes.snapshot import DataFile, LakeField, Positions, Snapshot
from pelton.planner import types
from pelton.planner.errors import Error, InvalidDataError, NotImplementedException
from pelton.planner.logical.tables import Extent
from pelton.planner.types import Family, SqlType, nested_types

_PLAIN = {
    "boolean": types.BOOLEAN,
    "int": types.INTEGER,
    "long": types.BIGINT,
    "float": types.FLOAT,
    "double": types.DOUBLE,
    "date": types.DATE,
    "time": types.TIME,
    "timestamp": types.TIMESTAMP,
    "timestamptz": types.TIMESTAMPTZ,
    "timestamp_ns": types.TIMESTAMP_NS,
    "timestamptz_ns": types.TIMESTAMPTZ_NS,
    "string": types.VARCHAR,
    "uuid": types.UUID,
    "binary": types.BLOB,
    "fixed": types.BLOB,
    "unknown": types.NULL,
}
# Manifests have these as the integers that Pelton's are.
_COUNTED = (Family.INTEGER, Family.DATE, Family.TIME, Family.TIMESTAMP, Family.TIMESTAMPTZ)


class Reach(NamedTuple):
    """How the paths in a table's metadata are reached. Those below `home` have been moved to `root`, if set.

    A metadata file may name any host or Python class for its I/O. Going by the `store` alone ignores that.
    """

    store: Store | None
    root: str = ""
    home: str = ""

    def shown(self, written: str) -> str:
        if self.root and self.home and written.startswith(f"{self.home}/"):
            return self.root + written[len(self.home) :]
        path = re.sub(r"^s3[an]:", "s3:", written) if self.store else local_path(written)
        if not path.startswith(self.store.prefix) if self.store else "://" in path:
            raise NotImplementedException(
                f'"{written}" is in another store than its table. If that was moved, set allow_moved_paths'
            )
        return path

    def new_input(self, location: str) -> Any:
        path, store = self.shown(location), self.store
        filesystem, inner = (store.filesystem, store.inner(path)) if store else (fs.LocalFileSystem(), path)
        return _library("io.pyarrow").PyArrowFile(location, inner, filesystem)

    def content(self, location: str) -> bytes:
        with self.new_input(location).open() as file:
            return bytes(file.read())

    @property
    def properties(self) -> Mapping[str, str]:
        return {}


def _library(module: str) -> Any:
    return importlib.import_module(f"pyiceberg.{module}")


@contextmanager
def _translated_errors(path: str) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except OSError as error:
        raise failure("read", path, error) from None
    except Exception as error:  # The library has no common class for its errors.
        if "equality deletes" in str(error):
            raise NotImplementedException(f'"{path}" has equality deletes, which are not supported') from None
        raise InvalidDataError(f'The Iceberg table "{path}" can\'t be read: {error}') from None


def snapshot_of(path: str, metadata: Any, snapshot_id: int | None, reach: Reach) -> Snapshot:
    """Describe a snapshot, or the current one. The `metadata` at `path` may have been read already."""
    with _translated_errors(path):
        metadata = metadata or _library("serializers").FromInputFile.table_metadata(reach.new_input(path))
        reach = reach._replace(home=metadata.location.rstrip("/"))
        scan = _library("table").DataScan(metadata, reach, snapshot_id=snapshot_id)
        mapping = metadata.name_mapping()
        fields = _fields(scan.projection().fields, None if mapping is None else mapping.root)
        deletions = cache(partial(_deletions, reach))
        files = [_data_file(task, metadata, fields, reach, deletions) for task in scan.plan_files()]
    keys = [
        field.name
        for field in fields
        if files
        and (field.type.family in _COUNTED or field.type in (types.VARCHAR, types.BOOLEAN))
        and all(field.name.lower() in file.partition for file in files)
    ]
    return Snapshot(
        reach.shown(reach.home) if not reach.root else reach.root, fields, files, keys, reach.store
    )


def _fields(written: Sequence[Any], mapped: Sequence[Any] | None) -> list[LakeField]:
    """Files without ids go by the names in the table's mapping, or if it has none by the present ones."""
    fields, known = [], {each.field_id: (each.names, each.fields) for each in mapped or ()}
    for field in written:
        names, inner = ([field.name], None) if mapped is None else known.get(field.field_id, ((), ()))
        type, children = _type(field.field_type, inner)
        if field.initial_default is not None:
            type = types.unsupported(f"{type} with Iceberg's initial-default")
        fields.append(LakeField(field.name, type, tuple(names), field.field_id, tuple(children)))
    return fields


def _type(written: Any, mapped: Sequence[Any] | None) -> tuple[SqlType, Sequence[LakeField]]:
    if written.is_primitive:
        name = re.split(r"[(\[]", str(written))[0]
        if name == "decimal":
            return types.decimal(written.precision, written.scale), ()
        return _PLAIN.get(name) or types.unsupported(f"Iceberg's {name}"), ()
    if written.type == "list":
        (element,) = _fields([written.element_field], mapped)
        return nested_types.list_of(element.type), [element]
    if written.type == "map":
        pair = _fields([written.key_field, written.value_field], mapped)
        return nested_types.map_of(*(each.type for each in pair)), pair
    own = _fields(written.fields, mapped)
    return nested_types.struct_of([each.name for each in own], [each.type for each in own]), own


def _data_file(
    task: Any, metadata: Any, fields: Sequence[LakeField], reach: Reach, deletions: Any
) -> DataFile:
    file, names = task.file, {field.id: field.name.lower() for field in fields}
    for own, formats in ((file, ["PARQUET"]), *((each, ["PARQUET", "PUFFIN"]) for each in task.delete_files)):
        if own.file_format.name not in formats:
            raise NotImplementedException(
                f'Iceberg files in {own.file_format.name}, such as "{own.file_path}", are not supported'
            )
    partition = {
        names[part.source_id]: file.partition[at]
        for at, part in enumerate(metadata.specs()[file.spec_id].fields)
        if str(part.transform) == "identity" and part.source_id in names
    }
    extents = {field.name.lower(): _extent(file, field) for field in fields if not field.type.is_nested}

    def deleted() -> Positions:
        found = (deletions(each.file_path, each.file_format.name) for each in task.delete_files)
        return np.unique(
            np.concatenate([np.asarray(each.get(file.file_path, ()), np.int64) for each in found])
        )

    path = reach.shown(file.file_path)
    return DataFile(
        path,
        file.file_size_in_bytes,
        file.record_count,
        partition,
        extents,
        deleted if task.delete_files else None,
    )


def _extent(file: Any, field: LakeField) -> Extent:
    nulls = (file.null_value_counts or {}).get(field.id)
    stored = [(bounds or {}).get(field.id) for bounds in (file.lower_bounds, file.upper_bounds)]
    least, greatest = (None, None) if None in stored else (_bound(each, field.type) for each in stored)
    return Extent(least, greatest, nulls != 0, nulls != file.record_count)


def _bound(stored: Any, type: SqlType) -> Any:
    if type is types.VARCHAR:
        return bytes(stored)
    if type.family is Family.DECIMAL:
        return int.from_bytes(stored, "big", signed=True)
    # A column of dates may have become one of timestamps.
    is_as_stored = type.family is Family.INTEGER or (type.family in _COUNTED and len(stored) == type.width)
    return int.from_bytes(stored, "little", signed=True) if is_as_stored else None


def _deletions(reach: Reach, path: str, format: str) -> Mapping[str, Any]:
    """Read a file of deleted rows, as their positions in each data file."""
    with _translated_errors(path):
        if format == "PUFFIN":
            puffin = _library("table.puffin").PuffinFile(reach.content(path))
            vectors = _library("table.deletion_vector").deletion_vectors_from_puffin_file(puffin)
            return {each.referenced_data_file: each.to_vector().to_numpy() for each in vectors}
        with reach.new_input(path).open() as file:
            rows = pq.read_table(file, columns=["file_path", "pos"])
        groups = rows.group_by("file_path").aggregate([("pos", "list")])
        return {
            name.as_py(): own.values.to_numpy()
            for name, own in zip(groups["file_path"], groups["pos_list"], strict=True)
        }
