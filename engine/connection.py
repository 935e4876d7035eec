"""The entry point: connections, and the statements that change them."""

import sys
import threading
from collections.abc import Mapping
from types import FrameType
from typing import Self

from pelton.catalog import Entry
from pelton.kernels.native.store import CompileTally
from pelton.planner import statements
from pelton.planner.binder import parse
from pelton.planner.errors import ProgrammingError
from pelton.results.result import Result
from pelton.results.run import Run
from pelton.session import Bound, Parameters, Session
from pelton.settings import Settings
from pelton.sources import paths
from pelton.sources.arrow import ArrowTable
from pelton.sources.objects import as_patterns, table_of
from pelton.variables import variables_of


class Connection:
    """Tables, settings and workers. Safe to share between threads. Make one with `connect`."""

    def __init__(self, **settings: object) -> None:
        self._session = Session(Settings().changed(settings))

    def sql(self, text: str, params: Parameters = None) -> Result | None:
        """Run every statement but a final query, which is bound and returned. `params` are the last one's."""
        return self._sql(text, params, sys._getframe(1))

    def register(self, name: str, source: object) -> Self:
        """Name paths, a frame, an Arrow table, dataset or stream, or a Result, as a view that reads it."""
        self._session.check_open()
        _check_name(name)
        if patterns := as_patterns(source):
            source = list(map(paths.anchored, patterns))
        self._session.planning(CompileTally(), lambda: table_of(name, source))
        self._session.names.create(Entry(name, source), replace=True)
        return self

    def unregister(self, name: str) -> Self:
        self._session.check_open()
        _check_name(name)
        self._session.names.drop(name, "view", if_exists=True)
        return self

    def interrupt(self) -> None:
        """Cancel the running queries, from another thread. They raise OperationalError."""
        self._session.interrupt()

    def close(self) -> None:
        """End the workers and free the memory. Rows that were fetched stay valid."""
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _sql(self, text: str, params: Parameters, caller: FrameType) -> Result | None:
        self._session.check_open()
        if not isinstance(text, str):
            raise ProgrammingError(f"SQL must be text, not a {type(text).__name__}")
        if isinstance(params, Mapping | list):
            params = dict(params) if isinstance(params, Mapping) else tuple(params)
        variables = variables_of(caller)
        script = parse(text)
        for parsed in script:
            is_last = parsed is script[-1]
            bound = Bound(self._session, parsed, params if is_last else None, variables)
            if not parsed.is_query:
                self._execute(bound)
            elif is_last:
                return Result(self._session, bound)
            else:
                for _ in Result(self._session, bound).to_arrow_reader():
                    pass
        return None

    def _execute(self, bound: Bound) -> None:
        session, names = self._session, self._session.names
        match bound.statement:
            case statements.CreateTable(name, query, replace, if_not_exists):
                if names.may_create(name, "table", replace=replace, if_not_exists=if_not_exists):
                    rows = Run(session, query, bound.take_compiles()).table()
                    table = ArrowTable(name, rows, [column.type for column in query.plan.columns])
                    names.create(Entry(name, table), replace=replace, if_not_exists=if_not_exists)
            case statements.CreateView(view, replace, if_not_exists):
                names.create(Entry(view.name, view), replace=replace, if_not_exists=if_not_exists)
            case statements.Drop(name, is_view, if_exists):
                names.drop(name, "view" if is_view else "table", if_exists=if_exists)
            case statements.Set(name, value):
                with session.lock:
                    session.settings = session.settings.changed({name: value})
            case statements.Reset(name):
                with session.lock:
                    session.settings = session.settings.reset(name)


def _check_name(name: object) -> None:
    if not isinstance(name, str) or not name:
        raise ProgrammingError(f"A table's name must be text, not {name!r}")


def connect(**settings: object) -> Connection:
    """A new connection. The keywords are the settings."""
    return Connection(**settings)


_default: list[Connection] = []
_default_lock = threading.Lock()


def sql(text: str, params: Parameters = None) -> Result | None:
    """`Connection.sql` on a default connection."""
    with _default_lock:
        if not _default:
            _default.append(Connection())
    return _default[0]._sql(text, params, sys._getframe(1))
