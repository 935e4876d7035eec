"""Turns batches into the files of one output."""

import os
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import BinaryIO

import pyarrow as pa

from pelton.io.filesystem.partitions import PartitionKey
from pelton.io.output.buffering import buffered_tables
from pelton.io.output.files import Encoders, Encoding, FileSeries, OutputFile
from pelton.io.output.naming import name_of
from pelton.planner.common.frozen import frozen
from pelton.scheduler.host import use_kernels
from pelton.scheduler.scheduler import Scheduler

_LEAST_BUFFER_BYTES, _MOST_BUFFER_BYTES = 1 << 20, 64 << 20
_BUFFERS_IN_THE_LIMIT = 32


@frozen
class Filling:
    """Fills an output's files from batches. The last columns of the `schema` are the texts of the `keys`."""

    schema: pa.Schema
    encoding: Encoding
    keys: Sequence[PartitionKey]
    is_folder: bool
    file_bytes: int | None = None

    def into(self, stream: BinaryIO, batches: Iterable[pa.RecordBatch], scheduler: Scheduler) -> None:
        with _encoders(scheduler) as encoders:
            self._fill(OutputFile("", self.encoding, stream), batches, encoders)

    def files(
        self, output: str, scratch: str, name: str, batches: Iterable[pa.RecordBatch], scheduler: Scheduler
    ) -> list[str]:
        """Write the files, and return their paths within `output`. `name` is the pattern of their names."""
        files = []

        def new_file(folder: str) -> OutputFile:
            numbers = count()

            def new_path() -> str:
                files.append(
                    own := posixpath.join(folder, name_of(name, next(numbers)) + self.encoding.extension)
                )
                return f"{output}/{own}" if self.is_folder else output

            if self.file_bytes is None:
                return OutputFile(new_path(), self.encoding)
            return FileSeries(new_path, self.encoding, self.file_bytes)

        if self.is_folder:
            os.mkdir(output)
        with _encoders(scheduler) as encoders:
            if not self.keys:
                self._fill(new_file(""), batches, encoders)
                return files
            from pelton.io.output.partitions import Partitioner

            partitioner = Partitioner(
                self.keys, new_file, encoders, scratch, encoders.most_bytes, scheduler.check_interrupt
            )
            partitioner.write(batches, self.schema)
            encoders.wait()
            scheduler.stats.record(spilled_bytes=partitioner.spilled_bytes)
        return files

    def _fill(self, file: OutputFile, batches: Iterable[pa.RecordBatch], encoders: Encoders) -> None:
        for table, is_last in buffered_tables(
            batches, self.schema, self.encoding.chunk_rows, encoders.most_bytes
        ):
            encoders.add(file, table.slice, table.nbytes, is_last=is_last)
        encoders.wait()


class Counted(Iterable[pa.RecordBatch]):
    """Batches that can be read once, and how many `rows` have been."""

    def __init__(self, batches: Iterable[pa.RecordBatch]) -> None:
        self._batches, self.rows = batches, 0

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        for batch in self._batches:
            self.rows += len(batch)
            yield batch


def _encoders(scheduler: Scheduler) -> Encoders:
    settings = scheduler.settings
    share = settings.memory_limit // _BUFFERS_IN_THE_LIMIT
    use_own_kernels = partial(use_kernels, settings.cache_directory, scheduler.compiles)
    return Encoders(
        settings.workers,
        min(max(share, _LEAST_BUFFER_BYTES), _MOST_BUFFER_BYTES),
        use_own_kernels,
        scheduler.check_interrupt,
    )
