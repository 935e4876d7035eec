"""A stored database's objects other than tables, as the records of its catalog file, and back."""

import os
import secrets
from collections.abc import Mapping
from typing import Any

from pelton.io.filesystem.staging import staged
from pelton.io.filesystem.stores import failing_as
from pelton.planner.binder import named_type
from pelton.planner.binder.statement.stored_texts import macro_from, overload_texts, stored_text, view_from
from pelton.planner.errors import InvalidDataError, InvalidInputException, NotImplementedException
from pelton.planner.logical.catalog import Macro, Progression, Stored, View
from pelton.planner.types import SqlType
from pelton.platform import files
from pelton.session.counters import Counter, Sequence
from pelton.session.materialized import Materialization
from pelton.session.stored.locks import new_lock
from pelton.session.transactions.entries import Entries, Entry, comment_key, key_of
from pelton.tables.defined import DefinedTable

Record = Mapping[str, Any]


class StoredCounter(Counter):
    """Keeps its count in a file, which is written before any value is used. So none is ever given twice."""

    def __init__(
        self, name: str, progression: Progression, folder: str, id: str = "", *, is_read_only: bool = False
    ) -> None:
        super().__init__(name, progression)
        self.id, self._is_read_only = id or secrets.token_hex(8), is_read_only
        self._path = os.path.join(folder, f"sequence-{os.path.basename(self.id)}")

    @property
    def drawn(self) -> int:
        with failing_as("read", self._path):
            try:
                with open(files.open_for_reading(self._path), "rb") as file:
                    return int(file.read())
            except FileNotFoundError:
                return 0
            except ValueError:
                raise InvalidDataError(f'"{self._path}" is damaged') from None

    def _keep(self, drawn: int) -> None:
        with staged(self._path) as file:
            file.write(b"%d\n" % drawn)

    def _locked(self) -> Any:
        if self._is_read_only:
            raise InvalidInputException(f'"{self.name}" can\'t give a value, since its database is read-only')
        return new_lock(f"{self._path}.lock")


def record_of(entry: Entry, entries: Entries) -> Record | None:
    """Describe an entry of the database, unless a table's definition does."""
    name, source = entry.name.partition(".")[2], entry.source
    facts: dict[str, Any] = {}
    if isinstance(source, View):
        if source.captured:
            raise NotImplementedException(
                f'The view "{entry.name}" holds Python objects, so it can\'t be stored. Register it'
            )
        facts = {"sql": stored_text(source.definition), "columns": list(source.column_names)}
        if isinstance(source.materialization, Materialization):
            facts["states"] = source.materialization.id
    elif isinstance(source, Macro):
        facts = {"overloads": overload_texts(source)}
    elif isinstance(source, SqlType):
        facts = {"sql": str(source)}
    elif sequence := entry.as_sequence:
        assert isinstance(sequence.counter, StoredCounter)
        owner = sequence.owner.partition(".")[2]
        facts = {**sequence.counter.progression._asdict(), "id": sequence.counter.id, "owner": owner}
    elif isinstance(source, Stored) and isinstance(source.value, dict):
        subject = entries.get(own := key_of(entry.name))
        if (
            key_of(entry.name, entry.kind) == comment_key(own)
            and subject
            and isinstance(subject.source, DefinedTable)
        ):
            return None
        facts = {"comments": [list(pair) for pair in source.value.items()]}
    elif entry.kind != "schema":
        return None
    return {"kind": entry.kind, "name": name, **facts}


def entry_of(record: Record, database: str, folder: str, *, is_read_only: bool) -> Entry:
    kind, name = record["kind"], f"{database}.{record['name']}"
    if kind == "view":
        kept = Materialization(folder, record["states"]) if "states" in record else None
        return Entry(name, view_from(name, record["sql"], record["columns"], kept))
    if kind.startswith("macro"):
        return Entry(name, macro_from(name, record["overloads"]))
    if kind == "type":
        return Entry(name, named_type(record["sql"]))
    if kind == "sequence":
        progression = Progression(*(record[part] for part in Progression._fields))
        counter = StoredCounter(name, progression, folder, record["id"], is_read_only=is_read_only)
        return Entry(
            name, Stored(kind, Sequence(counter, record["owner"] and f"{database}.{record['owner']}"))
        )
    return Entry(name, Stored(kind, name if kind == "schema" else dict(record["comments"])))
