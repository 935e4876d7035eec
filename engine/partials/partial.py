"""The partial result that users hold."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from pelton.common.stats import Stats
from pelton.io.filesystem.stores import path_of
from pelton.partials import storage
from pelton.partials.header import Header, InputError, InputFile, Trace
from pelton.planner.errors import DataError, Error, ProgrammingError, UnregisteredError
from pelton.planner.logical.values import printable

_LABELS_SHOWN = 3


class Partial:
    """An aggregation's states, with what it takes to merge and finalize them. It never changes, and needs no
    connection. Make one with `Result.partial`, `Connection.merge`, `load` or `from_arrow`."""

    __module__ = "pelton"

    def __init__(self, states: pa.Table, header: Header, version: int = storage.FORMAT_VERSION) -> None:
        self._states, self._header, self._version = states, header, version

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Partial":
        file = path_of(path)
        with naming(f'Could not load the partial result "{printable(file)}"'):
            return Partial(*storage.load(file))

    @staticmethod
    def from_arrow(table: Any) -> "Partial":
        """Rebuild one from what `to_arrow_table` gave, with its rows and schema's metadata unchanged."""
        if not hasattr(table, "__arrow_c_stream__"):
            raise ProgrammingError(f"from_arrow() takes an Arrow table, not a {type(table).__name__}")
        with naming("The table is not a partial result"):
            try:
                whole = table if isinstance(table, pa.Table) else pa.table(table)
            except (pa.ArrowException, TypeError, ValueError) as error:
                raise DataError(f"it can't be read as Arrow ({error})") from None
            return Partial(*storage.unsealed(whole))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one Arrow IPC file, which replaces any other at `path` in one step."""
        storage.save(self.to_arrow_table(), path_of(path))

    def to_arrow_table(self) -> pa.Table:
        """A row for each group: its keys, then its states. The rest is in the schema's metadata."""
        return storage.sealed(self._states, self._header, self._version)

    @property
    def groups_trimmed(self) -> bool:
        """Whether `trim_to` left out a group."""
        return self._header.flags.groups_trimmed

    @property
    def group_limit_reached(self) -> bool:
        """Whether `group_limit` kept out a group."""
        return self._header.flags.group_limit_reached

    @property
    def incomplete_merge(self) -> bool:
        """Whether a merge left out an input."""
        return self._header.flags.incomplete_merge

    @property
    def labels(self) -> list[str]:
        return [part.label for part in self._header.parts]

    @property
    def stats(self) -> Stats:
        """The statistics of the queries that went in, each merged by its own rule."""
        return self._header.stats

    @property
    def errors(self) -> list[InputError]:
        """Each input that a merge left out, by its path or its labels, and why."""
        return list(self._header.errors)

    @property
    def trace(self) -> dict[str, Trace]:
        """For each label, the rows that its query scanned and the seconds that it took."""
        return {part.label: Trace(part.rows, part.seconds) for part in self._header.parts}

    @property
    def inputs(self) -> list[InputFile]:
        """The files that were read, as they were then."""
        return list(dict.fromkeys(file for part in self._header.parts for file in part.files))

    def is_stale(self) -> bool:
        """Whether a file that was read has changed or gone, or a glob or folder has gained one."""
        return any(part.is_stale() for part in self._header.parts)

    def __repr__(self) -> str:
        labels, groups = self.labels, self._states.num_rows
        more = len(labels) - _LABELS_SHOWN
        shown = [*map(repr, labels[:_LABELS_SHOWN]), *[f"{more} more"] * (more > 0)]
        flags = "".join(f", {name}" for name in self._header.flags.raised)
        return f"<Partial of {', '.join(shown)}: {groups:,} group{'s' * (groups != 1)}{flags}>"


@contextmanager
def naming(subject: str, caught: type[Error] = DataError) -> Iterator[None]:
    """Completes the errors that only say what is wrong with an input."""
    try:
        yield
    except UnregisteredError:
        raise
    except caught as error:
        raise DataError(f"{subject}: {error}") from None
