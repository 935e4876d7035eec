"""Opening connections, and the default one that the module's functions use."""

import os
import threading
import weakref
from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import Any

from pelton.api.arguments import Keywords, listing
from pelton.api.connection import Connection
from pelton.config.settings import DECLARATIONS, Settings, is_ignored
from pelton.planner.errors import (
    CatalogException,
    ConnectionException,
    InvalidInputException,
)
from pelton.session.database import Database
from pelton.session.materialized import Views

_MEMORY, _DEFAULT = ":memory:", ":default:"

_lock = threading.RLock()
_default: list[Connection] = []
# Each database that connections can share, and the settings that it was opened with.
_shared = weakref.WeakValueDictionary[str, Database]()
_opened_with = weakref.WeakKeyDictionary[Database, Mapping[str, object]]()


def _settings() -> Keywords:
    return {
        setting.name: (
            None if setting.default is MISSING else setting.default,
            f"{doc.text} It is {allowed}.",
        )
        for setting in fields(Settings)
        for allowed, doc in [DECLARATIONS[setting.name]]
    }


@listing(_settings)
def connect(
    database: str | os.PathLike[str] = _MEMORY,
    read_only: bool = False,
    config: Mapping[str, object] | None = None,
    **settings: Any,
) -> Connection:
    """Open a connection to a new database in memory, or to the one that is stored in a folder.

    Connections to one `":memory:name"` share their database.

    The settings go in `config`, or are keywords:
    """
    if not isinstance(database, str | os.PathLike):
        raise InvalidInputException(f'database must be ":memory:" or a path, not {database!r}')
    if not isinstance(config, Mapping | None):
        raise InvalidInputException(f"config must be a dict of settings, not {config!r}")
    name = os.fsdecode(database) or _MEMORY
    given = {key: value for key, value in {**(config or {}), **settings}.items() if not is_ignored(str(key))}
    read_only = str(given.pop("access_mode", "")).lower() == "read_only" or read_only
    if name == _DEFAULT:
        if given or read_only:
            raise InvalidInputException("The default connection is open already. Change it with SET")
        return default_connection()
    if read_only and name.startswith(_MEMORY):
        raise ConnectionException("A database in memory starts empty, so it can't be read_only")
    try:
        chosen = Settings().changed(given)
    except CatalogException as error:  # As in DuckDB, an unknown setting is that only for SET.
        raise InvalidInputException(*error.args) from None
    if not name.startswith(_MEMORY):
        from pelton.session.stored.attaching import open_as_home

        connection = Connection(Database(chosen, _views))
        open_as_home(connection._session, name, is_read_only=bool(read_only))
        return connection
    if name == _MEMORY:
        return Connection(Database(chosen, _views))
    with _lock:
        if (shared := _shared.get(name)) is None or shared.is_closed:
            shared = _shared[name] = Database(chosen, _views)
            _opened_with[shared] = given
        if given and given != _opened_with[shared]:
            raise ConnectionException(f'"{name}" is open already, with other settings. Change them with SET')
        return Connection(shared)


def _views() -> Views:
    """Import what keeps materialized views only once one is used."""
    from pelton.views import statements

    return statements


def default_connection() -> Connection:
    """Return the connection that the module's functions use. If it was closed, another is opened."""
    with _lock:
        if not _default or _default[0]._is_closed or _default[0]._database.is_closed:
            _default[:] = [connect()]
        return _default[0]


def set_default_connection(connection: Connection) -> None:
    """Have the module's functions use this connection."""
    if not isinstance(connection, Connection):
        raise TypeError(f"Expected a connection, not {connection!r}")
    with _lock:
        _default[:] = [connection]
