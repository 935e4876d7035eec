"""Tells the statements that write to an external database from the rest."""

from pelton.planner.logical import statements
from pelton.session.external.names import connector_of
from pelton.session.names import Names
from pelton.session.transactions.entries import is_local, key_of


def external_target(names: Names, statement: statements.Statement) -> str | None:
    """Return the full name that a statement writes, if that is in an external database."""
    match statement:
        case statements.Change(query) if query.changing:
            name = query.changing.name
        case statements.CreateView(named) | statements.CreateMacro(named):
            name = named.name
        case statements.Store(name, stored) if is_local(key_of(name, stored.kind)):
            return None
        case statements.Drop(name, kind) if is_local(key_of(name, kind)):
            return None
        case _ if isinstance(statement, statements.Creation | statements.Alteration | statements.Drop):
            name = statement.name
        case _:
            return None
    is_shared = "." in name and not is_local(key_of(name))
    return name if is_shared and connector_of(names.shared(), name) else None
