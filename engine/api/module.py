"""The module's functions, each derived from a method of a connection or of a result."""

import inspect
from collections.abc import Callable
from typing import Any

from pelton.api.arguments import Described
from pelton.api.connecting import default_connection
from pelton.api.connection import Connection
from pelton.api.result import Result

# The functions that take a frame, and the step that each takes from it.
_OF_A_FRAME = {
    **{name: name for name in ("aggregate", "distinct", "filter", "limit", "order", "project", "write_csv")},
    "alias": "set_alias",
    "query_df": "query",
}
_RENAMED = {"arrow": "from_arrow"}


def names() -> set[str]:
    return {name for name in dir(Connection) if not name.startswith("_")} - {"arraysize"} | {
        *_OF_A_FRAME,
        *_RENAMED,
    }


def function_named(name: str) -> Callable[..., Any]:
    method = _RENAMED.get(name, name)

    def on_connection(*arguments: Any, connection: Connection | None = None, **keywords: Any) -> Any:
        found = getattr(connection or default_connection(), method)
        return found(*arguments, **keywords) if callable(found) else found

    def on_frame(df: object, *arguments: Any, connection: Connection | None = None, **keywords: Any) -> Any:
        # Both `pelton.aggregate(df, "sum(x)")` and the decorator `@pelton.aggregate` have this name.
        if name == "aggregate" and isinstance(df, type):
            return on_connection(df, *arguments, connection=connection, **keywords)
        return getattr((connection or default_connection()).from_df(df), _OF_A_FRAME[name])(
            *arguments, **keywords
        )

    if name in _OF_A_FRAME:
        return _described_as(on_frame, name, getattr(Result, _OF_A_FRAME[name]), first="df")
    return _described_as(on_connection, name, getattr(Connection, method))


def _described_as(
    function: Callable[..., Any], name: str, method: Any, first: str = ""
) -> Callable[..., Any]:
    def signature() -> inspect.Signature:
        written = inspect.signature(getattr(method, "fget", method))
        own, *rest = written.parameters.values()
        connection = inspect.Parameter("connection", inspect.Parameter.KEYWORD_ONLY, default=None)
        parameters = [*([own.replace(name=first)] if first else []), *rest, connection]
        return written.replace(parameters=sorted(parameters, key=lambda each: each.kind))

    return Described(function, name, signature, lambda: inspect.getdoc(method) or "")
