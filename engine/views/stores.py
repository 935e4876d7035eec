"""Where a view's states are kept: in memory, or in a folder that `docs/stored-format.md` describes.

A refresh saves new states under new ids, replaces the index in one step, and then deletes what that doesn't
name. No answer depends on any of it, since a state that is missing or damaged is computed again. So readers
take no lock, and states aren't synced to disk.
"""

import contextlib
import hashlib
import json
import os
import threading
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field
from typing import Protocol

import msgspec
import pyarrow as pa

from pelton.common.log import log
from pelton.io.filesystem.staging import staged
from pelton.io.filesystem.stores import failing_as
from pelton.memory.table_store import StoredBatch, table_of
from pelton.partials import storage
from pelton.partials.header import Header
from pelton.planner.errors import DataError, IOException
from pelton.session.materialized import Materialization
from pelton.session.session import Session
from pelton.views.tree import Node

_INDEX_NAME, _STATE_SUFFIX = "index", ".partial"
_first_use = threading.Lock()


@dataclass(frozen=True)
class Index:
    """The roots of each feed's states, by the feed's signature, and the ids of the finalized `answers`."""

    trees: Mapping[str, tuple[Node, ...]] = field(default_factory=dict)
    answers: tuple[str, ...] = ()

    @property
    def ids(self) -> set[str]:
        roots = (root for tree in self.trees.values() for root in tree)
        return {node.id for root in roots for node in root.walk()} | set(self.answers)


class StateStore(Protocol):
    def turn(self, session: Session) -> contextlib.AbstractContextManager[None]:
        """Wait until no other refresh is running. Only then may anything be saved or published."""

    def index(self) -> Index: ...

    def ids(self) -> Set[str]:
        """Return the ids of the states that are there, whole or not."""

    def load(self, session: Session, id: str) -> pa.Table | None:
        """Return a table of states, unless it is missing or damaged."""

    def save(self, session: Session, id: str, states: pa.Table, header: Header) -> None: ...

    def publish(self, index: Index) -> None:
        """Replace the index, and delete the states that it doesn't name."""


def store_of(materialization: object) -> StateStore:
    assert isinstance(materialization, Materialization)
    with _first_use:
        if materialization.store is None:
            materialization.store = _Folder(materialization.folder) if materialization.folder else _Memory()
    store: StateStore = materialization.store
    return store


class _Memory:
    """States count against the memory limit as a table does, and go to disk beyond that."""

    def __init__(self) -> None:
        self._index, self._lock = Index(), threading.Lock()
        self._states: dict[str, tuple[list[StoredBatch], pa.Schema]] = {}

    @contextlib.contextmanager
    def turn(self, session: Session) -> Iterator[None]:
        session.wait_until(lambda: self._lock.acquire(blocking=False))
        try:
            yield
        finally:
            self._lock.release()

    def index(self) -> Index:
        return self._index

    def ids(self) -> Set[str]:
        return set(self._states)

    def load(self, session: Session, id: str) -> pa.Table | None:
        return table_of(*kept) if (kept := self._states.get(id)) else None

    def save(self, session: Session, id: str, states: pa.Table, header: Header) -> None:
        self._states[id] = session.table_store().keep(states.to_batches()), states.schema

    def publish(self, index: Index) -> None:
        self._index, wanted = index, index.ids
        self._states = {id: kept for id, kept in self._states.items() if id in wanted}


class _Folder:
    def __init__(self, path: str) -> None:
        self._path, self._index_path = path, os.path.join(path, _INDEX_NAME)

    @contextlib.contextmanager
    def turn(self, session: Session) -> Iterator[None]:
        from pelton.session.stored.locks import is_taken
        from pelton.session.stored.view_states import refresh_lock

        lock = refresh_lock(self._path)  # Taking it makes the folder.
        try:
            session.wait_until(lambda: is_taken(lock))
            yield
        finally:
            lock.release()

    def index(self) -> Index:
        try:
            with open(self._index_path, "rb") as file:
                checksum, _, content = file.read().partition(b"\n")
            if checksum != _checksum(content):
                raise ValueError("its checksum doesn't match")
            return msgspec.convert(json.loads(content), Index)
        except FileNotFoundError:
            return Index()
        except (OSError, ValueError, RecursionError, msgspec.MsgspecError) as error:
            log.info('"%s" is of no use, so all states are computed again: %s', self._index_path, error)
            return Index()

    def ids(self) -> Set[str]:
        with failing_as("list", self._path):
            names = os.listdir(self._path)
        return {name.removesuffix(_STATE_SUFFIX) for name in names if name.endswith(_STATE_SUFFIX)}

    def load(self, session: Session, id: str) -> pa.Table | None:
        try:
            states, header, version = storage.load(self._path_of(id), session.table_store())
            if [part.label for part in header.parts] != [id] or version != storage.FORMAT_VERSION:
                raise DataError("it holds other states")
        except (DataError, IOException) as error:
            log.info('"%s" is of no use, and is computed again: %s', self._path_of(id), error)
            return None
        return states

    def save(self, session: Session, id: str, states: pa.Table, header: Header) -> None:
        """A reader that comes upon half a file takes it for damaged."""
        with failing_as("write", path := self._path_of(id)):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)
            with open(path, "x+b") as file:
                storage.write(storage.described(states, header), file)

    def publish(self, index: Index) -> None:
        if index != self.index():
            # Python's own JSON keeps the lone surrogates that stand for a path's undecodable bytes.
            content = json.dumps(msgspec.to_builtins(index), separators=(",", ":")).encode()
            with staged(self._index_path) as file:
                file.write(_checksum(content) + b"\n" + content)
        for id in self.ids() - index.ids:
            with contextlib.suppress(OSError):
                os.unlink(self._path_of(id))

    def _path_of(self, id: str) -> str:
        return os.path.join(self._path, id + _STATE_SUFFIX)


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
