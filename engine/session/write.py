"""One write, from a bound query to committed files."""

import json
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import BinaryIO

import pyarrow as pa

from pelton.common.log import log
from pelton.io.commit.local import LocalDestination
from pelton.io.commit.targets import Destination, Drop, Mode, Target, stream_at
from pelton.io.filesystem.locations import locate
from pelton.io.filesystem.partitions import TYPES_KEY, PartitionKey
from pelton.io.filesystem.staging import Staging
from pelton.io.filesystem.stores import failing_as, path_of
from pelton.io.output import naming
from pelton.io.output.encoding import Encoding
from pelton.io.output.filling import Counted, Filling
from pelton.io.output.options import CsvOptions, ExcelOptions, LineOptions, ParquetOptions, WriteOptions
from pelton.kernels.compiler.store import CompileTally
from pelton.planner.common.naming import unique_names
from pelton.planner.errors import (
    BinderException,
    NotImplementedException,
    suggestion,
)
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.logical.plan import Project
from pelton.planner.logical.statements import Query
from pelton.planner.types import BIGINT, VARCHAR, Family, SqlType, cast_can_fail
from pelton.scheduler.reorder import Output
from pelton.session.query import PlannedQuery
from pelton.session.session import Session

_REPLACING = (Mode.OVERWRITE, Mode.OVERWRITE_PARTITIONS)


class Write:
    """A write, which is checked and planned when made. `remedy` tells how to replace what is there."""

    def __init__(
        self,
        session: Session,
        query: Query,
        compiles: CompileTally,
        path: object,
        options: WriteOptions,
        remedy: str,
    ) -> None:
        self._settings = session.settings
        self._path, self._store = session.context(compiles).run(locate, path_of(path), options.filesystem)
        is_folder = options.is_divided or options.mode == Mode.APPEND or self._path.endswith("/")
        names = unique_names(query.names)
        keys = key_positions(options.partition_by, names)
        values, encoding = session.planning(compiles, lambda: self._encoded(query, names, keys, options))
        is_noted = isinstance(options, ParquetOptions)
        by = [PartitionKey(names[at], query.plan.columns[at].type, is_noted) for at in keys]
        mode = Mode(options.mode)
        if mode is Mode.OVERWRITE_OR_IGNORE and not is_folder:
            mode = Mode.OVERWRITE
        self._target = Target(self._path, is_folder, mode, remedy, by, encoding.extension)
        values += [cast(query.plan.columns[at], VARCHAR) for at in keys]
        plan = Project(query.plan, tuple((Column.new("", value.type), value) for value in values))
        if values != list(query.plan.columns):
            query = replace(query, plan=plan, names=tuple(map(str, range(len(values)))))
        tasks = None if keys else 1
        self._pattern = self._pattern_of(options) if is_folder else ""
        is_one_file = not is_folder or bool(self._pattern and not naming.is_unique(self._pattern))
        if options.file_size_bytes is not None:
            encoding = encoding.for_files_of(options.file_size_bytes)
        self.run = PlannedQuery(
            session, query, compiles, sink_tasks=tasks, lends=True, is_one_file=is_one_file
        )
        self._filling = Filling(
            [value.type for value in values], encoding, by, is_folder, options.file_size_bytes
        )

    def carry_out(self) -> int:
        """Write and commit the files, and return how many rows they have."""
        with failing_as("write", self._path):
            if not self._store and not self._target.is_folder and (stream := stream_at(self._path)):
                with stream:
                    return self.into(stream)
            destination = self._destination()
            with destination.staging() as staging, ExitStack() as stack:
                if self.run.is_on_workers and (not self._store or self._store.is_portable):
                    drop = stack.enter_context(destination.drop_for_workers(staging))
                    files, rows = self._staged_by_workers(destination, staging, drop)
                else:
                    files, rows = self.run.consumed_in_place(partial(self._stage, staging))
                self.run.check_interrupt()
                destination.commit(staging, files)
        log.info('Wrote %d file(s) to "%s", in the mode %s', len(files), self._path, self._target.mode)
        return rows

    def into(self, stream: BinaryIO) -> int:
        """Write straight to a stream, with no staging."""
        with closing(self.run.in_place()) as parts:
            self._filling.into(stream, counted := Counted(parts), self.run.scheduler)
        return counted.rows

    def _encoded(
        self, query: Query, names: Sequence[str], keys: Sequence[int], options: WriteOptions
    ) -> tuple[list[Expr], Encoding]:
        """Choose the encoding, and the values that the query must give for the files' contents."""
        kept = [at for at in range(len(names)) if at not in keys or options.write_partition_columns]
        if not kept:
            raise BinderException("Every column is in partition_by, which leaves none for the files")
        own_names, columns = [names[at] for at in kept], [query.plan.columns[at] for at in kept]
        if isinstance(options, CsvOptions):
            from pelton.io.csv.writer import as_csv

            return as_csv(own_names, columns, options, self._path)
        if isinstance(options, ExcelOptions):
            from pelton.io.excel.writer import as_workbook

            return as_workbook(own_names, columns, options, self._path, self._settings.temp_directory)
        if isinstance(options, LineOptions):
            from pelton.io.json.writer import as_json_lines

            return as_json_lines(own_names, columns, options, self._path)
        from pelton.io.parquet.writer import ParquetEncoding
        from pelton.kernels.formats.parquet.stored_forms import stored_form

        assert isinstance(options, ParquetOptions)
        types = {names[at]: query.plan.columns[at].type for at in keys}
        noted = {name: str(_as_read(type)) for name, type in types.items()}
        notes = {TYPES_KEY: json.dumps(noted)} if noted else {}
        encoding = ParquetEncoding(own_names, [column.type for column in columns], options, notes)
        return list(map(stored_form, columns)), encoding

    def _destination(self) -> Destination:
        if not self._store:
            return LocalDestination(self._target, self._path)
        from pelton.io.commit.store import StoreDestination

        return StoreDestination(
            self._target, self._store, self._settings.temp_directory or tempfile.gettempdir()
        )

    def _stage(self, staging: Staging, parts: Iterable[Output | pa.RecordBatch]) -> tuple[list[str], int]:
        """Write the files, and return their paths in the output and their rows. A restart calls it again."""
        staging.clear()
        name, counted = self._new_name(), Counted(parts)
        files = self._filling.files(staging.output, staging.scratch, name, counted, self.run.scheduler)
        return files, counted.rows

    def _staged_by_workers(
        self, destination: Destination, staging: Staging, drop: Drop
    ) -> tuple[list[str], int]:
        from pelton.session.write_on_cluster import TaskWriter, accepted

        self.run.finish = TaskWriter(self._filling, drop, self._new_name(), self._path, bool(self._pattern))
        files, rows = self.run.consumed_by(partial(accepted, drop))
        destination.take_over(staging, files)
        return list(files), rows

    def _new_name(self) -> str:
        return self._pattern or naming.new_name()

    def _pattern_of(self, options: WriteOptions) -> str:
        """The pattern of a folder's names, or nothing if they are to be Pelton's own, which never repeat."""
        pattern, mode = options.filename_pattern, self._target.mode
        if self._store and pattern and mode in _REPLACING and not naming.is_unique(pattern):
            # A store has no rename, so its old objects must stand until all the new ones do.
            raise NotImplementedException(
                f"On a store, the mode {mode} needs {{uuid}} in filename_pattern. Or use overwrite_or_ignore"
            )
        # With DuckDB's names, a job that runs again replaces its own files and no others.
        is_as_duckdbs = mode is Mode.OVERWRITE_OR_IGNORE or (
            (options.per_thread_output or options.file_size_bytes is not None)
            and mode is not Mode.APPEND
            and not self._store
        )
        return pattern or naming.NUMBERED * is_as_duckdbs


def key_positions(keys: Sequence[str], names: Sequence[str]) -> list[int]:
    places = {name.lower(): at for at, name in enumerate(names)}
    for key in keys:
        if key.lower() not in places:
            raise BinderException(f'partition_by names "{key}", which is no column.{suggestion(key, names)}')
    if len(set(map(str.lower, keys))) < len(keys):
        raise BinderException("partition_by names a column twice")
    return [places[key.lower()] for key in keys]


def _as_read(type: SqlType) -> SqlType:
    """Return the type in which a partition key is read back. Others take any integer for a BIGINT."""
    if type.family is Family.INTEGER and not cast_can_fail(type, BIGINT):
        return BIGINT
    return VARCHAR if type.family in (Family.ENUM, Family.NULL) or type.is_union else type
