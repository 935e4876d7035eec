"""The dialect: what Pelton can do, and how an engine connects to it."""

import re
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any, cast

from sqlalchemy import event, exc, util
from sqlalchemy.engine import URL, Connection, Engine
from sqlalchemy.sql.compiler import InsertmanyvaluesSentinelOpts

import pelton
from pelton.sqlalchemy.conversions import CONVERSIONS
from pelton.sqlalchemy.definitions import DefinitionCompiler
from pelton.sqlalchemy.driver import AUTOCOMMIT, DriverConnection, DriverCursor
from pelton.sqlalchemy.execution import ExecutionContext
from pelton.sqlalchemy.names import Preparer
from pelton.sqlalchemy.reflection import Reflection
from pelton.sqlalchemy.statements import StatementCompiler
from pelton.sqlalchemy.type_names import TypeCompiler

_SNAPSHOT = "REPEATABLE READ"
# Every transaction reads a snapshot. SQL lets that stand in for the weaker levels, but not for SERIALIZABLE.
_LEVELS = ("READ UNCOMMITTED", "READ COMMITTED", _SNAPSHOT, AUTOCOMMIT)
# The statement by which duckdb_engine's users name a data frame.
_REGISTER = re.compile(r"\s*register(\s*\(\s*(\?|\$1)\s*,\s*(\?|\$2)\s*\))?\s*", re.IGNORECASE)


class PeltonDialect(Reflection):
    """An engine has one database. Each of its connections is a session, as a Pelton cursor is."""

    name = driver = "pelton"
    supports_statement_cache = True

    statement_compiler = StatementCompiler
    ddl_compiler = DefinitionCompiler
    type_compiler_cls = TypeCompiler
    preparer = Preparer
    execution_ctx_cls = ExecutionContext
    colspecs = CONVERSIONS

    # ALTER TABLE can't add or drop a foreign key, which is all that SQLAlchemy means by this.
    supports_alter = False
    supports_comments = True
    supports_native_boolean = supports_native_decimal = supports_native_enum = supports_native_uuid = True
    returns_native_bytes = True
    div_is_floordiv = False

    supports_sequences = sequences_optional = preexecute_autoincrement_sequences = True
    postfetch_lastrowid = False
    insert_returning = update_returning = delete_returning = True
    supports_default_values = supports_default_metavalue = supports_multivalues_insert = True
    supports_empty_insert = False
    use_insertmanyvalues = True
    # A sequence is drawn in the order of the rows.
    insertmanyvalues_implicit_sentinel = InsertmanyvaluesSentinelOpts.ANY_AUTOINCREMENT

    def __init__(
        self,
        json_serializer: Callable[[Any], str] | None = None,
        json_deserializer: Callable[[str], Any] | None = None,
        **kw: Any,
    ) -> None:
        # With numbers, an expression that stands in both SELECT and GROUP BY has the same parameters.
        super().__init__(**{**kw, "paramstyle": kw.get("paramstyle") or "numeric_dollar"})
        self._json_serializer, self._json_deserializer = json_serializer, json_deserializer
        self._database: pelton.Connection | None = None
        self._opening = threading.Lock()

    @classmethod
    def import_dbapi(cls) -> Any:
        return pelton

    @classmethod
    def engine_created(cls, engine: Engine) -> None:
        event.listen(engine, "engine_disposed", cast(PeltonDialect, engine.dialect)._forget_database)

    def create_connect_args(self, url: URL) -> tuple[list[Any], dict[str, Any]]:
        if url.host or url.port or url.username or url.password:
            raise exc.ArgumentError("Pelton has no server: write pelton://, or pelton:///path for a database")
        return [], {"database": url.database or ":memory:", **url.query}

    def connect(self, *arguments: Any, **options: Any) -> Any:
        with self._opening:
            if self._database is None:
                self._database = _opened(*arguments, **options)
            return DriverConnection(self._database)

    def on_connect(self) -> Callable[[Any], None]:
        return _check_made_here

    def get_driver_connection(self, connection: Any) -> Any:
        return connection.native

    def get_isolation_level_values(self, dbapi_conn: Any) -> list[Any]:
        return list(_LEVELS)

    def get_isolation_level(self, dbapi_connection: Any) -> Any:
        return dbapi_connection.isolation_level or _SNAPSHOT

    def set_isolation_level(self, dbapi_connection: Any, level: str) -> None:
        dbapi_connection.isolation_level = level

    def detect_autocommit_setting(self, dbapi_conn: Any) -> bool:
        return bool(dbapi_conn.autocommit)

    def do_execute(self, cursor: Any, statement: str, parameters: Any, context: Any = None) -> None:
        if _REGISTER.fullmatch(statement):
            cursor.owner.register(*parameters)
        elif context and context.is_several_statements:
            _execute_as_one(cursor, statement)
        else:
            cursor.execute(statement, parameters)

    def do_savepoint(self, connection: Connection, name: str) -> None:
        refusal = pelton.NotImplementedException("A savepoint is not supported")
        raise exc.NotSupportedError(None, None, refusal)

    def _get_server_version_info(self, connection: Connection) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", pelton.__version__)))

    def _forget_database(self, engine: Engine) -> None:
        """Let go of the database. It ends with the last connection that is still in use."""
        self._database = None


def _opened(
    database: str,
    *,
    connection: pelton.Connection | None = None,
    read_only: bool | str = False,
    config: Mapping[str, object] | None = None,
    preload_extensions: Iterable[str] = (),
    **settings: object,
) -> pelton.Connection:
    if connection is None:
        connection = pelton.connect(database, util.asbool(read_only), config, **settings)
    elif settings or config or read_only or database != ":memory:":
        raise exc.ArgumentError("A connection that is open already takes no database and no settings")
    for extension in preload_extensions:
        connection.load_extension(extension)
    return connection


def _check_made_here(connection: object) -> None:
    """The cursors of a plain connection would each commit at once, so that a rollback undid nothing."""
    if not isinstance(connection, DriverConnection):
        raise exc.ArgumentError('Instead of a creator, give create_engine connect_args={"connection": db}')


def _execute_as_one(cursor: DriverCursor, statements: str) -> None:
    """Run statements so that a failure leaves nothing behind, even with AUTOCOMMIT."""
    connection = cursor.owner
    if connection.in_transaction or not connection.autocommit:
        cursor.execute(statements)
        return
    connection.begin()
    try:
        cursor.execute(statements)
        connection.commit()
    finally:
        connection.rollback()
