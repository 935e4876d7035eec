"""Turns a query's rows into the files of one output."""

import os
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import BinaryIO

import pyarrow as pa

from pelton.io.filesystem.partitions import PartitionKey
from pelton.io.output.encoders import Encoders
from pelton.io.output.encoding import Encoding
from pelton.io.output.files import FileSeries, OneFile, Stream, Target
from pelton.io.output.naming import name_of
from pelton.io.output.pieces import Piece, gathered, piece_of
from pelton.io.output.steps import Format
from pelton.planner.common.frozen import frozen
from pelton.planner.types import SqlType
from pelton.scheduler.reorder import Output
from pelton.scheduler.scheduler import Scheduler


@frozen
class Filling:
    """Fills an output's files. The last of the columns, which have these `types`, are the `keys` as text."""

    types: Sequence[SqlType]
    encoding: Encoding
    keys: Sequence[PartitionKey]
    is_folder: bool
    file_bytes: int | None = None

    def into(self, stream: BinaryIO, pieces: Iterable[Piece], scheduler: Scheduler) -> None:
        with self._encoders(scheduler) as encoders:
            _fill(Stream(stream, encoders), pieces, encoders)

    def files(
        self, output: str, scratch: str, name: str, pieces: Iterable[Piece], scheduler: Scheduler
    ) -> list[str]:
        """Write the files, and return their paths within `output`. `name` is the pattern of their names."""
        files = []

        def new_file(folder: str) -> Target:
            numbers = count()

            def new_path() -> str:
                files.append(
                    own := posixpath.join(folder, name_of(name, next(numbers)) + self.encoding.extension)
                )
                return f"{output}/{own}" if self.is_folder else output

            if self.file_bytes is None:
                return OneFile(new_path(), encoders)
            return FileSeries(new_path, encoders, self.file_bytes)

        if self.is_folder:
            os.mkdir(output)
        with self._encoders(scheduler) as encoders:
            if not self.keys:
                _fill(new_file(""), pieces, encoders)
                return files
            from pelton.io.output.partitions import Partitioner

            partitioner = Partitioner(self.keys, new_file, encoders, scratch, scheduler.check_interrupt)
            partitioner.write(pieces)
            scheduler.stats.record(spilled_bytes=partitioner.spilled_bytes)
        return files

    def _encoders(self, scheduler: Scheduler) -> Encoders:
        return Encoders(Format(self.encoding, self.types, len(self.types) - len(self.keys)), scheduler)


def _fill(target: Target, pieces: Iterable[Piece], encoders: Encoders) -> None:
    for chunk, is_last in gathered(pieces, target.chunk_rows, encoders.buffer_bytes):
        target.add(chunk, is_last=is_last)
        del chunk
        if not is_last:
            encoders.catch_up()
    encoders.wait()


class Counted(Iterable[Piece]):
    """A query's rows as pieces that can be read once, and how many `rows` have been."""

    def __init__(self, parts: Iterable[Output | pa.RecordBatch]) -> None:
        self._parts, self.rows = parts, 0

    def __iter__(self) -> Iterator[Piece]:
        for piece in map(piece_of, self._parts):
            self.rows += piece.rows
            yield piece
