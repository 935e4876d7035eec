"""Writes a query's rows as the files of a Delta Lake table, in a hidden folder until they are committed."""

import datetime as dt
import os
import posixpath
import secrets
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count

import pyarrow as pa

from pelton.io.filesystem.partitions import PartitionKey, partition_of
from pelton.io.filesystem.staging import Staging
from pelton.io.filesystem.stores import failing_as
from pelton.io.folders.path_columns import cast_values
from pelton.io.lakes.delta_commits import NewFile
from pelton.io.lakes.delta_log import Order, file_name
from pelton.io.lakes.delta_statistics import statistics_of
from pelton.io.lakes.snapshot import DataFile, LakeField
from pelton.io.output.filling import Filling
from pelton.io.output.options import ParquetOptions
from pelton.io.output.pieces import Piece, PieceReader, piece_of
from pelton.io.parquet.writer import ParquetEncoding
from pelton.planner.errors import (
    BinderException,
    ConstraintException,
    InvalidDataError,
    NotImplementedException,
)
from pelton.planner.logical.building import projected
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.statements import Query
from pelton.planner.types import BLOB, DATE, TIMESTAMP, TIMESTAMPTZ, VARCHAR, Family, SqlType
from pelton.scheduler.reorder import Output
from pelton.session.changes.work import Work
from pelton.session.query import PlannedQuery
from pelton.tables.stored import StagedFile

# A change rewrites whole files, so they are smaller than a scan would like.
FILE_BYTES = 32 << 20


class Stage:
    """Files for a table with these `fields`. They lie in `parent` until nothing holds them any more."""

    def __init__(
        self,
        work: Work,
        parent: str,
        fields: Sequence[LakeField],
        keys: Sequence[str] = (),
        options: ParquetOptions | None = None,
    ) -> None:
        self._work, self._fields, self._options = work, fields, options or ParquetOptions()
        self._keys = [next(at for at, field in enumerate(fields) if field.name == key) for key in keys]
        self._stored = [at for at in range(len(fields)) if at not in self._keys]
        if not self._stored:
            raise BinderException("Every column is in partition_by, which leaves none for the files")
        for key in (fields[at] for at in self._keys):
            if key.type.is_nested or key.type is BLOB or key.type.family is Family.FLOAT:
                raise NotImplementedException(
                    f"Writing partitions by a column of {key.type} is not supported"
                )
        with failing_as("write", parent):
            self._folder, self._numbers = _Folder(parent), count()

    def written(self, query: Query, order: Order, *, is_split: bool = True) -> list[StagedFile]:
        """Write a query that has a column for each field. Its files come at `order` among the table's."""
        fields, stored = self._fields, [self._fields[at] for at in self._stored]
        held = [cast(column, field.type) for column, field in zip(query.plan.columns, fields, strict=True)]
        values = [*(held[at] for at in self._stored), *(cast(held[at], VARCHAR) for at in self._keys)]
        query = Query(projected(query.plan, values), tuple(map(str, range(len(values)))), query.changing)
        run = PlannedQuery(self._work.session, query, self._work.compiles, lends=True)
        encoding = ParquetEncoding([f.name for f in stored], [f.type for f in stored], self._options, {})
        keys = [PartitionKey(fields[at].name, fields[at].type, True) for at in self._keys]
        size = (self._options.file_size_bytes or FILE_BYTES) if is_split else None
        types = [value.type for value in values]
        filling = Filling(types, encoding.for_files_of(size) if size else encoding, keys, True, size)

        def fill(parts: Iterable[Output | pa.RecordBatch]) -> tuple[str, list[str]]:
            output = f"{self._folder.path}/{next(self._numbers)}"
            reader = PieceReader(types, run.scheduler.pool.arena.mapping.address)
            pieces = self._checked(map(piece_of, parts), reader)
            return output, filling.files(output, f"{output}-scratch", "{i}", pieces, run.scheduler)

        with failing_as("write", self._folder.path):
            output, names = run.consumed_in_place(fill)
            files = self._work.run(
                lambda: [
                    self._described(output, name, (order[0], order[1] + at)) for at, name in enumerate(names)
                ]
            )
        return [each for each in files if each.file.rows]

    def _checked(self, pieces: Iterable[Piece], reader: PieceReader) -> Iterator[Piece]:
        fields = [self._fields[at] for at in (*self._stored, *self._keys)]
        required = [at for at, field in enumerate(fields) if not field.nullable]
        for piece in pieces:
            columns = reader.table([piece]).columns if required and piece.rows else []
            for at in required if columns else ():
                if columns[at].null_count:
                    raise ConstraintException(f'Column "{fields[at].name}" can\'t be NULL')
            yield piece

    def _described(self, output: str, name: str, order: Order) -> StagedFile:
        path, texts = f"{output}/{name}", partition_of(name)
        rows, statistics = statistics_of(path, [self._fields[at] for at in self._stored])
        keys = [self._fields[at] for at in self._keys]
        spelt = {key.name: _partition_text(key.name, texts[key.name], key.type) for key in keys}
        values = {key.name.lower(): cast_values([texts[key.name]], VARCHAR, key.type)[0] for key in keys}
        place = posixpath.join(posixpath.dirname(name), file_name(order, secrets.token_hex(8)))
        place = place.replace("./", "%2E/")  # Windows can't open a folder whose name ends in a dot.
        file = DataFile(path, os.path.getsize(path), rows, values)
        return StagedFile(file, NewFile(path, place, spelt, statistics), order, self._folder)


class _Folder:
    def __init__(self, parent: str) -> None:
        staging = Staging(parent)
        self.path = staging.folder
        weakref.finalize(self, _leave, staging, os.getpid())


def _leave(staging: Staging, owner: int) -> None:
    if os.getpid() == owner:
        staging.__exit__()


def _partition_text(name: str, text: str | None, type: SqlType) -> str | None:
    """Spell a partition's value as the log has it. One that can't be parsed would spoil the table."""
    if text is None or (text and type not in (DATE, TIMESTAMP, TIMESTAMPTZ)):
        return text
    with suppress(ValueError, OverflowError):
        if type is DATE:
            return str(dt.date.fromisoformat(text))
        moment = dt.datetime.fromisoformat(text)
        return str(moment.astimezone(dt.UTC).replace(tzinfo=None) if moment.tzinfo else moment)
    reason = "takes it for NULL" if not text else "has no such date"
    raise InvalidDataError(f"The partition key \"{name}\" can't be '{text}', since Delta Lake {reason}")
