"""The entry point: connections, and the statements that change them."""

import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from types import FrameType
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

from pelton.api.result import Result
from pelton.api.scripts import last_of, run_script
from pelton.api.variables import variables_of
from pelton.config.settings import Settings
from pelton.io.filesystem.listing import Files, anchored
from pelton.io.objects import as_patterns, table_of
from pelton.kernels.compiler.store import CompileTally
from pelton.planner.errors import ProgrammingError
from pelton.session.commands import end_transaction
from pelton.session.database import Database
from pelton.session.session import Parameters, Session
from pelton.session.transactions.entries import Entry
from pelton.udf.options import Options, is_chosen

if TYPE_CHECKING:
    from pelton.api.dbapi import Cursor
    from pelton.partials.gathering import Partials
    from pelton.partials.partial import Partial

Declared = TypeVar("Declared", bound=Callable[..., Any])


class Connection:
    """Tables, functions, settings and workers. Safe to share between threads. Make one with `connect`."""

    def __init__(self, **settings: object) -> None:
        self._database = Database(Settings().changed(settings))
        self._session = Session(self._database)

    def sql(self, text: str, params: Parameters = None) -> Result | None:
        """Run every statement but a final query, which is bound and returned.

        A list of `params` is the last statement's. Of a dict, each statement takes those that it names.
        """
        return self._sql(text, params, sys._getframe(1))

    def cursor(self) -> "Cursor":
        """Open a PEP 249 cursor, with a transaction, temporary tables and variables of its own."""
        return self._cursor(Session(self._database, is_primary=False))

    def execute(self, text: str, params: Parameters = None) -> "Cursor":
        """Execute `text` in the connection's own transaction, and return a cursor over its rows."""
        return self._cursor(self._session)._execute(text, params, sys._getframe(1))

    def executemany(self, text: str, params: Iterable[Parameters]) -> "Cursor":
        return self._cursor(self._session)._execute_many(text, params, sys._getframe(1))

    def _cursor(self, session: Session) -> "Cursor":
        from pelton.api.dbapi import Cursor

        session.check_open()
        return Cursor(self, session)

    def commit(self) -> None:
        """End the transaction that BEGIN has opened, if any. Without one, each statement is its own."""
        end_transaction(self._session, commits=True)

    def rollback(self) -> None:
        """Undo the transaction that BEGIN has opened, if any. Files that were written stay."""
        end_transaction(self._session, commits=False)

    def register(self, name: str, source: object, *, filesystem: object = None) -> Self:
        """Name paths, a frame, an Arrow table, dataset or stream, a Result or a Source, as a view of it.

        Paths are those of `filesystem`, if one of pyarrow's or fsspec's is given.
        """
        self._session.check_open()
        _check_name(name)
        if patterns := as_patterns(source):
            source = Files(list(map(anchored, patterns)) if filesystem is None else patterns, filesystem)
        elif filesystem is not None:
            raise ProgrammingError(f"A filesystem goes with paths, not with a {type(source).__name__}")
        self._session.planning(CompileTally(), lambda: table_of(name, source))
        self._session.names.register(name, Entry(name, source))
        return self

    def unregister(self, name: str) -> Self:
        self._session.check_open()
        _check_name(name)
        self._session.names.register(name, None)
        return self

    @overload
    def function(self, function: Declared, /, *, name: str | None = None, **options: Any) -> Declared: ...

    @overload
    def function(self, /, *, name: str | None = None, **options: Any) -> Callable[[Declared], Declared]: ...

    def function(self, function: Any = None, /, *, name: str | None = None, **options: Any) -> Any:
        """Make a Python function callable from SQL, typed by its annotations. Returns it unchanged.

        The options are `compile`, `on_error`, `vectorized`, `side_effects`, `parallel` and `remote`, and
        with that `concurrency`, `retries`, `timeout` and `rate_limit`.
        """
        from pelton.udf.declarations import FunctionDeclaration
        from pelton.udf.signatures import signature_of

        checked = Options.of(options)
        if function is None:
            return partial(self.function, name=name, **options)
        signature = signature_of(function)
        self._database.declare(
            FunctionDeclaration(name or getattr(function, "__name__", None), function, signature, checked)
        )
        return function

    @overload
    def aggregate(self, state: Declared, /, *, name: str | None = None, **options: Any) -> Declared: ...

    @overload
    def aggregate(self, /, *, name: str | None = None, **options: Any) -> Callable[[Declared], Declared]: ...

    def aggregate(self, state: Any = None, /, *, name: str | None = None, **options: Any) -> Any:
        """Make an aggregate of a class with annotated fields, `update`, `merge` and `finalize`."""
        from pelton.udf.aggregates import AggregateDeclaration

        checked = Options.of(options, allowed=("compile", "parallel"))
        if state is None:
            return partial(self.aggregate, name=name, **options)
        self._database.declare(AggregateDeclaration(name or getattr(state, "__name__", None), state, checked))
        return state

    def create_function(
        self,
        name: str,
        function: Callable[..., Any],
        parameters: Sequence[object] | None = None,
        return_type: object = None,
        *,
        type: object = "native",
        null_handling: object = "default",
        exception_handling: object = "default",
        **options: Any,
    ) -> Self:
        """Declare a function as DuckDB spells it. It takes the options of `function` too."""
        from pelton.udf.declarations import FunctionDeclaration
        from pelton.udf.signatures import signature_of

        is_arrow = is_chosen("type", type, "native", "arrow")
        returns_null = is_chosen("exception_handling", exception_handling, "default", "return_null")
        implied = {"vectorized": is_arrow, "on_error": "null" if returns_null else "raise"}
        if parameters is not None and not isinstance(parameters, list | tuple):
            raise ProgrammingError(f"parameters must be a list of types, not {parameters!r}")
        signature = signature_of(function, parameters, return_type)
        if is_chosen("null_handling", null_handling, "default", "special"):
            signature = signature.taking_nulls()
        checked = Options.of(implied | options)
        self._database.declare(FunctionDeclaration(name, function, signature, checked, takes_chunks=is_arrow))
        return self

    def remove_function(self, name: str) -> Self:
        self._database.remove_function(str(name))
        return self

    def merge(self, partials: "Partials", *, on_conflict: str = "error") -> "Partial":
        """Merge partial results, or the files that hold them, into another. Nothing is finalized.

        With on_conflict="drop", an input that is unreadable, doesn't match or repeats a label is left out.
        """
        from pelton.partials.merging import merge

        return merge(self._session, partials, drops=is_chosen("on_conflict", on_conflict, "error", "drop"))

    def finalize(self, partial: "Partials") -> Result:
        """Return the answer of the query that one partial result, or each of a list, is a part of."""
        from pelton.partials.merging import finalize

        return Result(self._session, *finalize(self._session, partial))

    def interrupt(self) -> None:
        """From another thread, cancel what is being planned or run, which raises OperationalError."""
        self._database.interrupt()

    def close(self) -> None:
        """End the workers and free the memory. Rows that were fetched stay valid."""
        self._database.close()
        self._session.names.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _sql(self, text: str, params: Parameters, caller: FrameType) -> Result | None:
        return last_of(run_script(self._session, text, params, variables_of(caller))).result


def _check_name(name: object) -> None:
    if not isinstance(name, str) or not name:
        raise ProgrammingError(f"A table's name must be text, not {name!r}")


def connect(**settings: object) -> Connection:
    """Open a new connection. The keywords are the settings."""
    return Connection(**settings)


_default: list[Connection] = []
_default_lock = threading.Lock()


def sql(text: str, params: Parameters = None) -> Result | None:
    """Call `Connection.sql` on a default connection."""
    with _default_lock:
        if not _default:
            _default.append(Connection())
    return _default[0]._sql(text, params, sys._getframe(1))
