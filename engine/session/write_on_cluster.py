"""A write on a cluster. Each attempt at a task fills a folder of its own, and only one of them is taken."""

import contextlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator

import pyarrow as pa

from pelton.io.commit.targets import Drop
from pelton.io.filesystem.cases import DistinctFolders
from pelton.io.filesystem.stores import failing_as
from pelton.io.output.filling import Counted, Filling
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import IOException
from pelton.scheduler.scheduler import Scheduler

_SCHEMA = pa.schema(
    {"name": pa.binary(), "place": pa.binary(), "attempt": pa.binary(), "task_rows": pa.int64()}
)


@frozen
class TaskWriter:
    """Writes one task's files, numbered unless `name` `is_pattern`. `shown` is the target in errors."""

    filling: Filling
    drop: Drop
    name: str
    shown: str
    is_pattern: bool

    def __call__(
        self, batches: Iterator[pa.RecordBatch], position: int, scheduler: Scheduler
    ) -> pa.RecordBatch:
        """Write the files, and list each one's name within the output and where it lies now."""
        attempt, counted = f"{self.drop.folder}/attempt-{secrets.token_hex(8)}", Counted(batches)
        with failing_as("write", self.shown), self._local_folder(attempt, scheduler) as folder:
            output, name = f"{folder}/output", self.name if self.is_pattern else f"{self.name}-{position:06}"
            names = self.filling.files(output, f"{folder}/scratch", name, counted, scheduler)
            endings = [f"/output/{own}" if self.filling.is_folder else "/output" for own in names]
            for ending in endings:
                scheduler.check_interrupt()
                if self.drop.store:
                    self.drop.store.upload(folder + ending, attempt + ending)
        places = [os.fsencode(attempt + ending) for ending in endings]
        shared = [[each] * len(names) for each in (os.fsencode(attempt), counted.rows)]
        return pa.record_batch([list(map(os.fsencode, names)), places, *shared], _SCHEMA)

    @contextlib.contextmanager
    def _local_folder(self, attempt: str, scheduler: Scheduler) -> Iterator[str]:
        if self.drop.store:
            with tempfile.TemporaryDirectory(
                prefix="pelton-", dir=scheduler.settings.temp_directory
            ) as folder:
                yield folder
            return
        try:
            os.mkdir(attempt)
        except FileNotFoundError:
            raise IOException(
                f'Could not write "{self.shown}": a worker can\'t reach its folder, which nodes must share'
            ) from None
        try:
            yield attempt
            scheduler.check_interrupt()
        except BaseException:
            shutil.rmtree(attempt, ignore_errors=True)
            # If the caller has given up and removed the folder, this task may have made it again.
            with contextlib.suppress(OSError):
                os.rmdir(self.drop.folder)
            raise


def accepted(drop: Drop, listings: Iterable[pa.RecordBatch]) -> tuple[dict[str, str], int]:
    """Find where each file lies, and count their rows. An empty file is kept only if there is no other."""
    rows = [row for listing in listings for row in listing.to_pylist()]
    kept = [row for row in rows if row["task_rows"]] or rows[:1]
    by_task = {row["attempt"]: row["task_rows"] for row in kept}
    assert len({row["name"] for row in kept}) == len(kept), "two tasks gave a file the same name"
    # Each task has kept only its own apart.
    distinct = DistinctFolders(None if drop.store else drop.folder)
    places = {distinct.file(os.fsdecode(row["name"])): os.fsdecode(row["place"]) for row in kept}
    return places, sum(by_task.values())
