"""An attached folder of tables. Its entries in the catalog follow what any process commits there."""

import contextlib
import os
from collections.abc import Iterator, Mapping

from pelton.io.filesystem.locations import Location
from pelton.io.filesystem.stores import failing_as
from pelton.io.lakes.delta_commits import has_log
from pelton.io.lakes.delta_definitions import decoded
from pelton.io.lakes.delta_log import deltalake, latest_log
from pelton.kernels.compiler.store import CompileTally
from pelton.planner.errors import Error, InvalidDataError, InvalidInputException
from pelton.planner.logical.catalog import MAIN, Progression, Stored
from pelton.platform import files, paths
from pelton.session.counters import Counter
from pelton.session.session import Session
from pelton.session.stored import definitions
from pelton.session.stored.layout import OWN_FOLDER, check_folder, folder_name, folders_in, name_in
from pelton.session.stored.locks import is_taken, new_lock
from pelton.session.stored.objects import Record, StoredCounter, entry_of, record_of
from pelton.session.transactions.entries import Entries, Entry, Key, key_of
from pelton.tables.stored import StoredTable, UnreadableTable


class Warehouse:
    def __init__(self, name: str, path: str, *, is_read_only: bool) -> None:
        self.name, self.path, self.is_read_only = name, paths.absolute(path), is_read_only
        self.own_folder = paths.joined(self.path, OWN_FOLDER)
        self.catalog_path = paths.joined(self.own_folder, "catalog.json")
        with failing_as("open", path):
            check_folder(path, is_read_only=is_read_only)
            deltalake()
            if not is_read_only:
                os.makedirs(self.own_folder, exist_ok=True)
        # What the folder held at the last look: the catalog file, and each table's entries by its folder.
        self._catalog: bytes | None = None
        self._tables: Mapping[str, dict[Key, Entry]] = {}
        self._objects: dict[Key, Entry] = {}

    def holds(self, key: Key) -> bool:
        return key[0].startswith(f"{self.name.lower()}.")

    def check_writable(self) -> None:
        if self.is_read_only:
            raise InvalidInputException(f'The database "{self.name}" is read-only')

    def check_storable(self, entry: Entry) -> None:
        record_of(entry, {})

    def new_counter(self, name: str, progression: Progression) -> Counter:
        return StoredCounter(name, progression, self.own_folder)

    def schema_of(self, name: str, entries: Entries) -> str:
        """Return the full name of the schema that a table lies in."""
        ends = (at for at, character in enumerate(name) if character == ".")
        return entries[next(key for at in ends if (key := key_of(name[:at], "schema")) in entries)].name

    def folder_of(self, schema: str, table: str | None = None) -> str:
        """Return the folder of a schema, or of a table in it. Both go by their full names."""
        names = [schema[len(self.name) + 1 :], *([table[len(schema) + 1 :]] if table else [])]
        return paths.joined(self.path, *map(folder_name, names))

    def records(self, entries: Entries | None = None) -> list[Record]:
        """Describe these entries as the catalog file would, or else those that it has."""
        entries = self._objects if entries is None else entries
        keys = sorted(filter(self.holds, entries.keys() - {key_of(f"{self.name}.{MAIN}", "schema")}))
        return list(filter(None, (record_of(entries[key], entries) for key in keys)))

    def forget(self) -> None:
        """Have the next refresh look at everything, even if another writer has undone a change by then."""
        self._catalog = None

    @contextlib.contextmanager
    def turn(self, session: Session) -> Iterator[None]:
        """Wait until no other statement is writing, in any process, and catch up with what they wrote."""
        self.check_writable()
        lock = new_lock(paths.joined(self.own_folder, "lock"))
        try:
            session.wait_until(lambda: is_taken(lock))
            self.refresh(session)
            yield
        finally:
            lock.release()

    def refresh(self, session: Session) -> None:
        manager = session.database.transactions
        with manager.committing, failing_as("read", self.path):
            catalog, tables = self._catalog_content(), dict(self._current_tables(session))
            is_same = tables.keys() == self._tables.keys() and all(
                tables[at] is self._tables[at] for at in tables
            )
            if is_same and catalog == self._catalog:
                return
            if catalog != self._catalog:
                self._objects = session.planning(
                    CompileTally(), lambda: self._loaded(catalog, manager.committed)
                )
            schemas = {MAIN, *(name_in(os.path.basename(os.path.dirname(folder))) for folder in tables)}
            wanted = {
                key_of(name, "schema"): Entry(name, Stored("schema", name))
                for name in (f"{self.name}.{each}" for each in schemas)
            }
            wanted |= self._objects
            wanted |= {key: entry for entries in tables.values() for key, entry in entries.items()}
            known = manager.committed
            keys = {*wanted, *filter(self.holds, known)}
            manager.adopt({key: wanted.get(key) for key in keys if wanted.get(key) != known.get(key)})
            self._catalog, self._tables = catalog, tables

    def _catalog_content(self) -> bytes:
        try:
            with open(files.open_for_reading(self.catalog_path), "rb") as file:
                return file.read()
        except FileNotFoundError:
            return b""

    def _loaded(self, content: bytes, known: Entries) -> dict[Key, Entry]:
        """Make the entries of the catalog file. Those that haven't changed stay the same objects."""
        objects = {}
        try:
            for record in decoded(content, self.catalog_path)["objects"] if content else ():
                old = known.get(key := key_of(f"{self.name}.{record['name']}", record["kind"]))
                is_same = old and record_of(old, known) == record
                objects[key] = (
                    old
                    if old and is_same
                    else entry_of(record, self.name, self.own_folder, is_read_only=self.is_read_only)
                )
        except (KeyError, TypeError, ValueError):
            raise InvalidDataError(f'"{self.catalog_path}" is damaged') from None
        return objects

    def _current_tables(self, session: Session) -> Iterator[tuple[str, dict[Key, Entry]]]:
        seen = dict[Key, str]()
        for schema in folders_in(self.path):
            for table in folders_in(paths.joined(self.path, schema)):
                folder, prefix = paths.joined(self.path, schema, table), f"{self.name}.{name_in(schema)}"
                known, key = self._tables.get(folder), key_of(name := f"{prefix}.{name_in(table)}")
                if (
                    known
                    and key not in seen
                    and isinstance(old := known[key].source, StoredTable)
                    and not old.is_stale()
                ):
                    yield folder, known
                elif has_log(folder):
                    yield folder, self._opened(session, folder, prefix, name, seen.get(key))
                else:
                    continue
                seen[key] = folder

    def _opened(
        self, session: Session, folder: str, schema: str, name: str, namesake: str | None
    ) -> dict[Key, Entry]:
        def entries() -> dict[Key, Entry]:
            if namesake:
                raise InvalidDataError(f'"{namesake}" and "{folder}" differ only in case. Rename one of them')
            try:
                return definitions.entries_of(latest_log(Location(folder)), schema, name[len(schema) + 1 :])
            except (KeyError, TypeError, ValueError):
                raise InvalidDataError(f'The definition of the table in "{folder}" is damaged') from None

        try:
            return session.context(CompileTally()).run(entries)
        except Error as error:
            table, known = UnreadableTable(name, folder, error), self._tables.get(folder)
            if known and getattr(known[key_of(name)].source, "fault", None) == table.fault:
                return known
            return {key_of(name): Entry(name, table)}
