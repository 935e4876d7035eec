"""Commits to a Delta Lake table's log, through `deltalake`. Each is one new file there, or is a conflict."""

import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from pelton.io.filesystem.locations import Location
from pelton.io.lakes.credentials import storage_options
from pelton.io.lakes.delta_log import LOG, DeltaLog, deltalake, opened, translated_errors, uri_of
from pelton.io.lakes.delta_types import Json
from pelton.io.lakes.snapshot import DataFile, LakeField
from pelton.planner.errors import NotImplementedException, TransactionException

_WRITE_FEATURES = frozenset(
    [
        *("appendOnly", "changeDataFeed", "checkConstraints", "columnMapping", "deletionVectors"),
        *("generatedColumns", "identityColumns", "invariants", "timestampNtz", "vacuumProtocolCheck"),
    ]
)
# Some of those are supported only while the table makes no use of them. These are the signs that it does.
_SIGNS_IN_COLUMNS = {
    "delta.invariants": "invariants",
    "delta.generationExpression": "generatedColumns",
    "delta.identity.start": "identityColumns",
    "CURRENT_DEFAULT": "allowColumnDefaults",
}


class NewFile(NamedTuple):
    """A file that is written to `source`, and is to lie at `name` within the table."""

    source: str
    name: str
    partition: Mapping[str, str | None]
    statistics: str


class Commit(NamedTuple):
    """One change. If it `replaces` the table, all the old files go, and the columns may be any.

    Otherwise they are the old ones, or if no file changes, they may go on with more. `markers` are numbers
    that the log keeps under the names of applications.
    """

    columns: Sequence[Json]
    partition_keys: Sequence[str]
    added: Sequence[NewFile] = ()
    removed: Sequence[DataFile] = ()
    replaces: bool = False
    markers: Mapping[str, int] = {}
    changes_data: bool = True


def check_writable(log: DeltaLog, *, removes: bool) -> None:
    """Refuse a table that asks something of its writers which Pelton doesn't do."""
    for feature in _demands(log, removes=removes):
        raise NotImplementedException(
            f'This change of "{log.location.path}" is not supported, since the table uses {feature}'
        )


def _demands(log: DeltaLog, *, removes: bool) -> Iterator[str]:
    yield from sorted(set(log.protocol.writer_features or ()) - _WRITE_FEATURES)
    settings = {name: value.lower() for name, value in log.configuration.items()}
    if log.column_mapping != "none":
        yield "columnMapping"
    if any(name.startswith("delta.constraints.") for name in settings):
        yield "checkConstraints"
    for setting, feature in (("appendOnly", "appendOnly"), ("enableChangeDataFeed", "changeDataFeed")):
        if removes and settings.get(f"delta.{setting}") == "true":
            yield feature
    spelt = json.dumps(log.columns)
    yield from (feature for sign, feature in _SIGNS_IN_COLUMNS.items() if f'"{sign}":' in spelt)
    if any(_requires_a_part(field) for field in log.snapshot.fields):
        yield "NOT NULL within a nested column"


def _requires_a_part(field: LakeField) -> bool:
    return any(not child.nullable or _requires_a_part(child) for child in field.children)


def commit(location: Location, log: DeltaLog | None, change: Commit) -> None:
    """Commit the version after `log`, or without one the first. The new files must be in their places."""
    library, now = deltalake(), time.time_ns() // 10**6
    actions = library.transaction
    if log:
        removed = log.snapshot.files if change.replaces else change.removed
        check_writable(log, removes=bool(removed) and change.changes_data)
        if log.is_outdated():
            raise TransactionException(f'Conflict: another process has changed "{location.path}"')
    adds = [
        actions.AddAction(
            f.name, os.path.getsize(f.source), f.partition, now, change.changes_data, f.statistics
        )
        for f in change.added
    ]
    removes = [
        actions.RemoveAction(_name_of(file, log), change.changes_data, now, file.size)
        for file in change.removed
    ]
    markers = [library.Transaction(name, number) for name, number in change.markers.items()]
    # A retry would commit over what another writer has changed since the rows were read.
    strict = {"commit_properties": library.CommitProperties(None, 0, markers or None)}
    schema, keys = library.Schema.from_json(_struct(change.columns)), list(change.partition_keys)
    with translated_errors(location.path):
        if not log or keys != list(log.partition_keys):
            _create(location, log, schema, adds, keys, strict)
            return
        table = opened(location, log.version)
        if change.replaces:
            _allow_local_times(table, log, change)
            table.create_write_transaction(adds, "overwrite", schema, keys, **strict)
        elif more := change.columns[len(log.columns) :]:
            assert not adds and not removes
            table.alter.add_columns(library.Schema.from_json(_struct(more)).fields, **strict)
        else:
            table.create_write_transaction([*adds, *removes], "append", schema, keys, **strict)


def _create(
    location: Location, log: DeltaLog | None, schema: Any, adds: list[Any], keys: list[str], strict: Any
) -> None:
    """Only this call can set the partition keys."""
    library = deltalake()
    if log and (log.protocol.writer_features or log.protocol.min_writer_version > 2) and _is_special(log):
        raise NotImplementedException(f'Changing the partition keys of "{location.path}" is not supported')
    try:
        library.transaction.create_table_with_add_actions(
            uri_of(location),
            schema,
            adds,
            "overwrite" if log else "error",
            keys,
            configuration=log and log.configuration,
            storage_options=storage_options(location),
            **strict,
        )
    except library.exceptions.DeltaError as error:
        if "already exists" in str(error):
            raise TransactionException(f'Conflict: another process has created "{location.path}"') from None
        raise


def _is_special(log: DeltaLog) -> bool:
    return (
        set(log.protocol.writer_features or ["any"]) - {"timestampNtz", "appendOnly", "invariants"} != set()
    )


def _allow_local_times(table: Any, log: DeltaLog, change: Commit) -> None:
    """The library would commit such a column without its feature, and then no one could open the table."""
    if '"timestamp_ntz"' in _struct(change.columns) and "timestampNtz" not in (
        log.protocol.reader_features or ()
    ):
        library = deltalake()
        table.alter.add_feature(
            library.TableFeatures.TimestampWithoutTimezone,
            allow_protocol_versions_increase=True,
            commit_properties=library.CommitProperties(max_commit_retries=0),
        )


def _name_of(file: DataFile, log: DeltaLog | None) -> str:
    """A removal must spell a path as its addition did, and can't name a deletion vector."""
    assert log
    spelt = log.spellings[file.path]
    if file.deleted or quote(unquote(spelt), safe="/=") != spelt:
        reason = "has a deletion vector" if file.deleted else "is spelt in an unusual way in the log"
        raise NotImplementedException(f'Replacing "{file.path}" is not supported, since it {reason}')
    return unquote(spelt)


def _struct(columns: Sequence[Json]) -> str:
    return json.dumps({"type": "struct", "fields": list(columns)})


def has_log(folder: str) -> bool:
    """Tell whether a local folder has a table. A killed writer may have left a log with no commit."""
    try:
        with os.scandir(os.path.join(folder, LOG)) as entries:
            return any(entry.name[:20].isdecimal() and "#" not in entry.name for entry in entries)
    except (FileNotFoundError, NotADirectoryError):
        return False
