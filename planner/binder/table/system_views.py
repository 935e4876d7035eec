"""Finds and binds the catalog's views."""

from collections.abc import Sequence
from functools import cache

from pelton.planner.binder.scope.scopes import Scope
from pelton.planner.logical.statements import Query
from pelton.planner.parser import parse
from pelton.planner.parser.tree import Node


def system_view_name(qualifiers: Sequence[str], name: str) -> str | None:
    """Return the key of the view that is meant. Every database has the same ones."""
    from pelton.planner.binder.table.system_definitions import DEFINITIONS

    schema = qualifiers[-1].lower() if qualifiers else ""
    schemas = ["main", "pg_catalog"] if schema in ("", "system", "temp") else [schema]
    return next((key for each in schemas if (key := f"{each}.{name.lower()}") in DEFINITIONS), None)


def system_query(key: str, scope: Scope) -> Query:
    return scope.context.bind_query(_parsed(key), Scope(scope.context))


@cache
def _parsed(key: str) -> Node:
    from pelton.planner.binder.table.system_definitions import DEFINITIONS

    return parse(DEFINITIONS[key])[0].node
