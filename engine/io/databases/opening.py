"""The two ways to name another database: a table function, and ATTACH."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing

from pelton.io.databases.connector import Connector
from pelton.io.databases.inspection import Inspection, meant
from pelton.io.databases.postgres import Postgres
from pelton.io.databases.sqlite import Sqlite
from pelton.io.databases.table import DatabaseTable
from pelton.planner.errors import BinderException, CatalogException, suggestion

_SCANS = {"sqlite_scan": ("path", "table"), "postgres_scan": ("uri", "schema", "table")}


def connector_for(type: str, address: str, options: Mapping[str, object]) -> Connector:
    """Make a connector from the options of ATTACH."""
    _check_options(
        options, {"read_only": bool, "all_varchar": bool} | ({"schema": str} if type == "postgres" else {})
    )
    is_read_only, as_text = bool(options.get("read_only")), bool(options.get("all_varchar"))
    if type == "sqlite":
        return Sqlite(address, is_read_only=is_read_only, as_text=as_text)
    return Postgres(address, str(options.get("schema", "")), is_read_only=is_read_only, as_text=as_text)


def scanned(function: str, arguments: Sequence[object], options: Mapping[str, object]) -> DatabaseTable:
    """Call `sqlite_scan` or `postgres_scan`."""
    parameters = _SCANS[function]
    texts = [os.fspath(each) for each in arguments if isinstance(each, str | os.PathLike)]
    if not len(texts) == len(arguments) == len(parameters):
        raise BinderException(f"{function}() takes these texts: {', '.join(parameters)}")
    _check_options(options, {"all_varchar": bool})
    address, *path = texts
    connector = connector_for(function.removesuffix("_scan"), address, {**options, "read_only": True})
    with closing(Inspection(connector.type, connector)) as inspection:
        named = {".".join([each.schema, each.name][-len(path) :]): each for each in inspection.relations}
        written = ".".join(path)
        if (relation := meant(written, named.items())) is None:
            hint = suggestion(written, named)
            raise CatalogException(f'Table "{written}" not found in {connector.path}.{hint}')
        return DatabaseTable(written, connector, relation, connector.describe(inspection.link, relation))


def _check_options(options: Mapping[str, object], known: Mapping[str, type]) -> None:
    for name, value in options.items():
        if name not in known:
            raise BinderException(f'The option "{name}" is unknown. The options are {", ".join(known)}')
        if not isinstance(value, known[name]):
            raise BinderException(
                f"The option {name} takes {'a text' if known[name] is str else 'true or false'}"
            )
