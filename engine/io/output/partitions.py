"""Divides rows among the files of their partitions, in bounded memory however many there are.

Rows come in buffers, which tasks sort by partition. A partition with a good share of one has its rows encoded
at once. The many small ones would get tiny row groups, so they are spilled to a few buckets, each of which is
divided in its turn. So every partition ends as one file, with its rows in order.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise

from pelton.io.filesystem.cases import DistinctFolders
from pelton.io.filesystem.partitions import PartitionKey
from pelton.io.output.dividing import Divide, Join, Key, Spill
from pelton.io.output.encoders import Encoders
from pelton.io.output.files import Target, create
from pelton.io.output.pieces import Piece, Spilled, Streamed, gathered
from pelton.io.output.steps import Step
from pelton.planner.errors import InvalidDataError
from pelton.planner.logical.values import printable
from pelton.scheduler.reorder import Output

_BUCKETS = 64
_MOST_DIRECT = 128
_LONGEST_NAME_BYTES = 255


class _Bucket(Target):
    """A spill file. Each of its `pieces` is a whole Arrow stream."""

    def __init__(self, path: str, encoders: Encoders) -> None:
        super().__init__(encoders)
        self.path, self.size, self.chunk_rows = create(path), 0, sys.maxsize
        self.pieces: list[Piece] = []

    def _step(self, pieces: Sequence[Piece]) -> Step:
        return Join(pieces)

    def _append(self, chunk: Output) -> None:
        _, size, rows = chunk.value
        self._encoders.add_to_next_job(Spill(self.path, self.size, chunk.value), chunk)
        self.pieces.append(Piece(Spilled(self.path, self.size), 0, rows, size))
        self.size += size


class _Pass:
    """Where the rows of each key go, in one reading of the input or of a bucket."""

    def __init__(self, level: int) -> None:
        self.level = level
        self.files: dict[Key, Target] = {}
        self.spilled: dict[Key, _Bucket] = {}
        self.buckets: dict[int, _Bucket] = {}


class Partitioner:
    """Divides rows by their last columns, the `keys` as text. `new_file` takes a partition's folder."""

    def __init__(
        self,
        keys: Sequence[PartitionKey],
        new_file: Callable[[str], Target],
        encoders: Encoders,
        spill_folder: str,
        check_interrupt: Callable[[], None],
    ) -> None:
        self._keys, self._new_file, self._encoders = keys, new_file, encoders
        self._spill_folder, self._check_interrupt = spill_folder, check_interrupt
        self._numbers: dict[Key, int] = {}
        self._folders = DistinctFolders(spill_folder)
        self.spilled_bytes = 0

    def write(self, pieces: Iterable[Piece], level: int = 0) -> None:
        encoders, routes = self._encoders, _Pass(level)
        for buffer, is_last in gathered(pieces, sys.maxsize, encoders.buffer_bytes):
            if buffer:
                encoders.add(Divide(buffer), buffer, partial(self._route, routes, is_last))
            del buffer
            if not is_last:
                encoders.catch_up()
        encoders.wait()
        for bucket in routes.buckets.values():
            self.spilled_bytes += bucket.size
            self.write(bucket.pieces, level + 1)
            os.unlink(bucket.path)

    def _route(self, routes: _Pass, is_last: bool, divided: Output) -> None:
        block, size, (keys, ends) = divided.value
        whole = Piece(Streamed(block.part(0, size)), 0, ends[-1], size, divided.reservation)
        spills: defaultdict[_Bucket, list[Piece]] = defaultdict(list)
        for key, (start, end) in zip(keys, pairwise([0, *ends]), strict=True):
            self._check_interrupt()
            if key not in routes.files and key not in routes.spilled:
                is_large = (end - start) * _MOST_DIRECT >= whole.rows and len(routes.files) < _MOST_DIRECT
                self._enter(key, routes, is_direct=is_last or is_large)
            if bucket := routes.spilled.get(key):
                spills[bucket].append(whole.slice(start, end - start))
                continue
            file = routes.files.pop(key) if is_last else routes.files[key]
            for first in range(start, end, file.chunk_rows):
                rows = min(file.chunk_rows, end - first)
                file.add([whole.slice(first, rows)], is_last=is_last and first + rows == end)
        for bucket, pieces in spills.items():
            bucket.add(pieces, is_last=False)
        for file in routes.files.values() if is_last else ():
            file.add([], is_last=True)

    def _enter(self, key: Key, routes: _Pass, *, is_direct: bool) -> None:
        number = self._numbers.setdefault(key, len(self._numbers))
        if is_direct:
            routes.files[key] = self._new_file(self._folder(key))
            return
        if (at := number // _BUCKETS**routes.level % _BUCKETS) not in routes.buckets:
            path = os.path.join(self._spill_folder, f"spill-{routes.level}-{at}")
            routes.buckets[at] = _Bucket(path, self._encoders)
        routes.spilled[key] = routes.buckets[at]

    def _folder(self, key: Key) -> str:
        names = list(map(PartitionKey.folder, self._keys, key))
        for column, value, name in zip(self._keys, key, names, strict=True):
            if len(name.encode()) > _LONGEST_NAME_BYTES:
                shown = printable(str(value)[:40])
                raise InvalidDataError(
                    f"The value '{shown}…' of \"{column.name}\" is too long for the name of a folder"
                )
        return self._folders.folder("/".join(names))
