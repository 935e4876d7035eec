"""Carries out the statements about databases, sequences and comments."""

from pelton.planner.errors import NotImplementedException, ProgrammingError
from pelton.planner.logical.catalog import Place, Stored
from pelton.planner.logical.statements import Attach, Comment, CreateSequence, OwnSequence, Statement
from pelton.session.counters import Counter, Sequence
from pelton.session.session import Session
from pelton.session.transactions.entries import Entry, comment_key, comments_of, key_of


def write_object(session: Session, statement: Statement) -> None:
    names = session.names
    match statement:
        case Attach(name, replace, if_not_exists):
            if names.may_create(name, "database", replace=replace, if_not_exists=if_not_exists):
                names.create(Entry(name, Stored("database", name)), replace=replace)
                schema = Place(name).prefix
                names.put(key_of(schema, "schema"), Entry(schema, Stored("schema", schema)))
        case CreateSequence(name, progression, replace, if_not_exists):
            warehouse = session.database.warehouse_of(name)
            counter = (warehouse.new_counter if warehouse else Counter)(name, progression)
            stored = Stored("sequence", Sequence(counter))
            names.create(Entry(name, stored), replace=replace, if_not_exists=if_not_exists)
        case OwnSequence(name, owner):
            key = key_of(name, "sequence")
            entry = names.around(key)[key]
            assert entry.as_sequence
            if session.database.warehouse_of(name) is not session.database.warehouse_of(owner):
                raise NotImplementedException("A stored sequence and its owner must be in one database")
            if entry.as_sequence.owner.lower() not in ("", owner.lower()):
                raise ProgrammingError(f'"{name}" is already owned by "{entry.as_sequence.owner}"')
            names.put(key, Entry(entry.name, Stored("sequence", entry.as_sequence._replace(owner=owner))))
        case Comment(name, kind, column, text):
            entries = names.around(key := key_of(name, kind))
            if entries[key].is_registered:
                raise NotImplementedException("A comment on a registered source is not supported")
            comments = {**comments_of(entries, key), column and column.lower(): text}
            kept = {subject: each for subject, each in comments.items() if each is not None}
            names.put(comment_key(key), Entry(name, Stored(comment_key(key)[1], kept)) if kept else None)
