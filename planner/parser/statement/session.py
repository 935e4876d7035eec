"""Statements about the connection itself: settings, variables, PRAGMA, transactions and upkeep.

Each rule starts after the statement's first word.
"""

import re
from functools import partial

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor, Rule
from pelton.planner.parser.expression.calls import argument
from pelton.planner.parser.names import name, object_name
from pelton.planner.parser.query.tables import table
from pelton.planner.parser.shapes import call_node, everything_of
from pelton.planner.parser.tree import Node

_BUILT_IN_EXTENSIONS: tuple[str, ...] = (
    "core_functions",
    "icu",
    "json",
    "parquet",
    "excel",
    "httpfs",
    "delta",
    "iceberg",
)
_BUILT_IN_EXTENSIONS += ("sqlite", "sqlite_scanner", "postgres", "postgres_scanner")
# These switch DuckDB's self-checks, optimizer and caches, and so change no answer.
_IDLE_PRAGMAS = re.compile(
    "(en|dis)able_(verification|optimizer|object_cache|checkpoint_on_shutdown|print_progress_bar)"
    "|(disable_)?verify_(parallelism|external|serializer|fetch_row)|disable_profil(e|ing)|force_checkpoint"
)
_SHOWING_PRAGMAS = {"show_tables": "TABLES", "show_tables_expanded": "ALL TABLES"}


def _setting(cursor: Cursor, *, is_reset: bool) -> Node:
    if cursor.accept("VARIABLE"):
        variable = name(cursor)
        if is_reset:
            return syntax.Dropping(this=syntax.Table(this=variable), kind="VARIABLE", if_exists=True)
        cursor.expect("=", "TO")
        return syntax.Assigning(this=variable, value=cursor.expression())
    cursor.accept("GLOBAL", "SESSION", "LOCAL")
    if cursor.accept_phrase("TIME", "ZONE"):
        setting = "TimeZone"
    else:
        setting = name(cursor).name
        if not cursor.accept("=", "TO") and not is_reset and setting.lower() != "schema":
            cursor.fail()
    value = None if is_reset or cursor.accept("DEFAULT") else cursor.expression()
    return syntax.Setting(this=setting, value=value)


def _pragma(cursor: Cursor) -> Node:
    pragma = name(cursor).name
    if cursor.accept("="):
        return syntax.Setting(this=pragma, value=cursor.expression())
    if _IDLE_PRAGMAS.fullmatch(pragma := pragma.lower()):
        return syntax.Idling()
    if pragma in ("enable_progress_bar", "disable_progress_bar"):
        return syntax.Setting(this="progress", value=syntax.Boolean(this=pragma.startswith("enable")))
    if pragma in _SHOWING_PRAGMAS:
        return everything_of(syntax.Subquery(this=syntax.Describing(kind=_SHOWING_PRAGMAS[pragma])))
    if pragma in ("database_list", "database_size", "version"):
        return everything_of(syntax.Table(this=call_node(f"pragma_{pragma}")))
    if pragma != "table_info":
        cursor.refuse(f"PRAGMA {pragma}")
    return everything_of(
        syntax.Table(this=call_node(f"pragma_{pragma}", *cursor.bracketed(Cursor.expression)))
    )


def _execute(cursor: Cursor) -> Node:
    prepared = name(cursor)
    arguments = cursor.listed_until(")", argument) if cursor.accept("(") else []
    return syntax.Executing(this=prepared, expressions=arguments)


def _deallocate(cursor: Cursor) -> Node:
    cursor.accept("PREPARE")
    return syntax.Dropping(this=syntax.Table(this=name(cursor)), kind="PREPARED STATEMENT", if_exists=True)


def _call(cursor: Cursor) -> Node:
    called = table(cursor)
    return everything_of(called) if type(called.this) is syntax.Call else cursor.fail()


def _extension(cursor: Cursor) -> Node:
    if (extension := name(cursor).name).lower() not in _BUILT_IN_EXTENSIONS:
        cursor.refuse(f"The extension {extension}")
    return syntax.Idling()


def _force(cursor: Cursor) -> Node:
    return _checkpoint(cursor) if cursor.accept("CHECKPOINT") else cursor.refuse(f"FORCE {cursor.word}")


def _checkpoint(cursor: Cursor) -> Node:
    return syntax.Idling(upkeep="CHECKPOINT", database=None if cursor.is_at_end else name(cursor).name)


def _analyze(upkeep: str | None, cursor: Cursor) -> Node:
    cursor.accept("ANALYZE")
    analyzed = None if cursor.is_at_end else object_name(cursor)
    return syntax.Idling(
        upkeep=upkeep, this=analyzed, columns=cursor.bracketed(name) if cursor.word == "(" else None
    )


def _transaction(step: str, cursor: Cursor) -> Node:
    cursor.accept("TRANSACTION", "WORK")
    if cursor.word == "READ":
        cursor.refuse("A transaction's mode")
    return syntax.Transacting(this=step)


SESSION_STATEMENTS: dict[str, Rule[Node]] = {
    "SET": partial(_setting, is_reset=False),
    "RESET": partial(_setting, is_reset=True),
    "PRAGMA": _pragma,
    "EXECUTE": _execute,
    "DEALLOCATE": _deallocate,
    "CALL": _call,
    "CHECKPOINT": _checkpoint,
    "FORCE": _force,
    **dict.fromkeys(["INSTALL", "LOAD"], _extension),
    "ANALYZE": partial(_analyze, None),
    "VACUUM": partial(_analyze, "VACUUM"),
    **dict.fromkeys(["BEGIN", "START"], partial(_transaction, "BEGIN")),
    **dict.fromkeys(["COMMIT", "END"], partial(_transaction, "COMMIT")),
    **dict.fromkeys(["ROLLBACK", "ABORT"], partial(_transaction, "ROLLBACK")),
}
