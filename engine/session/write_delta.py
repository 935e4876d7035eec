"""`write_delta` and COPY's FORMAT delta: one commit to a table anywhere."""

import os
import tempfile
from collections.abc import Sequence

from pelton.io.commit.targets import Mode
from pelton.io.filesystem import lakes
from pelton.io.filesystem.locations import Location, locate
from pelton.io.filesystem.stores import failing_as, path_of
from pelton.io.filesystem.trees import LocalTree, StoreTree, Tree
from pelton.io.folders.matching import lossless
from pelton.io.lakes.credentials import storage_options
from pelton.io.lakes.delta_commits import Commit, check_writable
from pelton.io.lakes.delta_definitions import APPLICATION, declared_types, definition_of
from pelton.io.lakes.delta_log import LOG, DeltaLog, deltalake, latest_log, uri_of
from pelton.io.lakes.delta_publishing import check_vacant, publish
from pelton.io.lakes.delta_types import Json, spelling_of
from pelton.io.lakes.snapshot import DataFile, LakeField
from pelton.io.output.options import DeltaOptions
from pelton.planner.common.naming import unique_names
from pelton.planner.errors import BinderException, IOException, NotImplementedException, TransactionException
from pelton.planner.logical.building import projected
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.statements import Query
from pelton.planner.logical.tables import Field
from pelton.planner.types import NULL
from pelton.platform import files
from pelton.session.changes.work import Work
from pelton.session.stored.creating import lake_fields
from pelton.session.stored.files import Stage
from pelton.session.write import key_positions
from pelton.tables.stored import StagedFile

_MOST_ATTEMPTS = 50
_CONSTRAINTS = ("keys", "checks", "foreign_keys", "indexes")


def write_delta(work: Work, query: Query, path: object, options: DeltaOptions, remedy: str) -> int:
    """Write the query's rows, and return their count. `remedy` tells how to replace a table that is there."""
    deltalake()
    location = work.run(lambda: locate(path_of(path), options.filesystem))
    location = location._replace(path=uri_of(location).rstrip("/"))
    storage_options(location)
    mode, names = Mode(options.mode), unique_names(query.names)
    log = work.run(lambda: _existing(location))
    if log and mode is Mode.ERROR:
        raise IOException(f'"{location.path}" exists. {remedy}')
    keys = [names[at] for at in key_positions(options.partition_by, names)]
    replaces, definition = not log or mode in (Mode.OVERWRITE, Mode.OVERWRITE_OR_IGNORE), None
    if log:
        work.run(lambda: check_writable(log, removes=mode is not Mode.APPEND))
    if log and not replaces:
        query, fields = work.run(lambda: _fitted(query, log, keys))
        columns, keys = log.columns, list(log.partition_keys)
    else:
        given = [Field(name, column.type) for name, column in zip(names, query.plan.columns, strict=True)]
        fields = lake_fields(given)
        columns, definition = (
            [spelling_of(each.name, each.type) for each in fields],
            _definition(given, fields, log),
        )
    stage = Stage(work, _staging_parent(work, location), fields, keys, options)
    added = stage.written(query, (files.now_ns() // 1000, 0))
    change = Commit(columns, keys, [each.new for each in added], replaces=replaces)
    if log and mode is Mode.APPEND:
        _append(work, location, log, change)
    else:
        removed = _in_partitions_of(added, log) if log and not replaces else []
        publish(location, log, change._replace(removed=removed), definition)
    return sum(each.file.rows or 0 for each in added)


def _append(work: Work, location: Location, log: DeltaLog, change: Commit) -> None:
    """Added rows depend on no others, so only a change of the table's definition is a conflict."""
    for attempt in range(1, _MOST_ATTEMPTS + 1):
        latest = work.run(lambda: _with_files(latest_log(location)))
        if _shape(latest) != _shape(log):
            raise TransactionException(
                f'Conflict: another process has changed the columns of "{location.path}"'
            )
        try:
            publish(location, latest, change, None)
        except TransactionException:
            if attempt == _MOST_ATTEMPTS:
                raise
        else:
            return


def _shape(log: DeltaLog) -> object:
    return log.columns, log.partition_keys, log.marker(APPLICATION)


def _with_files(log: DeltaLog) -> DeltaLog:
    """List its files now, since that calls kernels."""
    assert log.snapshot
    return log


def _existing(location: Location) -> DeltaLog | None:
    """Open the table that is there. Without one, the place must be free of other data."""
    path, store = location
    tree: Tree = StoreTree(store) if store else LocalTree()
    with failing_as("write", path):
        if tree.is_file(path):
            raise IOException(f'"{path}" is a file, but a Delta Lake table is a folder')
        if any(name[:20].isdecimal() and "#" not in name for name in tree.entries(f"{path}/{LOG}")):
            return _with_files(latest_log(location))
        lakes.check_writing(tree, [folder for folder, _ in tree.ancestors(path)])
        check_vacant(tree, path)
    return None


def _fitted(query: Query, log: DeltaLog, keys: Sequence[str]) -> tuple[Query, Sequence[LakeField]]:
    """Match a query's columns to those of the table that it adds to, by name."""
    path, definition, fields = log.location.path, definition_of(log) or {}, log.snapshot.fields
    if any(definition.get(part) for part in _CONSTRAINTS) or any(
        c.get("not_null") for c in definition.get("columns", ())
    ):
        raise NotImplementedException(f'"{path}" has constraints, so add to it with INSERT, in its database')
    if keys and list(map(str.lower, keys)) != list(map(str.lower, log.partition_keys)):
        raise BinderException(f'"{path}" is partitioned by {list(log.partition_keys)}, not by {list(keys)}')
    given = dict(zip(map(str.lower, unique_names(query.names)), query.plan.columns, strict=True))
    for name in sorted(given.keys() ^ {field.name.lower() for field in fields}):
        raise BinderException(f'Only one of the query and "{path}" has a column "{name}"')
    declared, values = declared_types(definition or None), []
    for field in fields:
        column, type = given[field.name.lower()], declared.get(field.name, field.type)
        if column.type is not NULL and lossless(type, column.type) is not type:
            raise BinderException(
                f'"{field.name}" is {type} in "{path}", but {column.type} in the query. Cast it'
            )
        values.append(cast(column, type))
    return Query(projected(query.plan, values), tuple(field.name for field in fields)), fields


def _definition(given: Sequence[Field], held: Sequence[LakeField], log: DeltaLog | None) -> Json | None:
    """Describe the columns, if the log can't or if an earlier definition must be replaced."""
    types = [own.type if field.type is NULL else field.type for field, own in zip(given, held, strict=True)]
    if types == [own.type for own in held] and not (log and log.marker(APPLICATION)):
        return None
    return {"columns": [{"name": own.name, "type": str(type)} for own, type in zip(held, types, strict=True)]}


def _in_partitions_of(added: Sequence[StagedFile], log: DeltaLog) -> list[DataFile]:
    written = {frozenset(each.file.partition.items()) for each in added}
    return [file for file in log.snapshot.files if frozenset(file.partition.items()) in written]


def _staging_parent(work: Work, location: Location) -> str:
    """A local table's files are linked into it, so they must be on its file system."""
    if location.store:
        return work.session.settings.temp_directory or tempfile.gettempdir()
    folder = location.path
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    return folder
