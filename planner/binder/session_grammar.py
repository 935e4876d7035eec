"""Statements about the connection itself: settings, variables, PRAGMA, PREPARE and transactions."""

import re

from sqlglot import exp

from pelton.planner.binder.clause_grammar import everything_of
from pelton.planner.binder.command_grammar import CommandGrammar
from pelton.planner.binder.syntax import (
    Assigning,
    Describing,
    Dropping,
    Executing,
    Idling,
    Node,
    Preparing,
    Setting,
    Transacting,
)
from pelton.planner.binder.token_grammar import call_node, word
from pelton.planner.keywords import words

_TRANSACTION_STEPS = {
    **dict.fromkeys(["BEGIN", "START"], "BEGIN"),
    **dict.fromkeys(["COMMIT", "END"], "COMMIT"),
    **dict.fromkeys(["ROLLBACK", "ABORT"], "ROLLBACK"),
}
_UPKEEP = ("ANALYZE", "VACUUM", "CHECKPOINT", "FORCE")
SESSION_STATEMENTS = (
    *words("SET RESET PRAGMA PREPARE EXECUTE DEALLOCATE CALL USE INSTALL LOAD"),
    *_TRANSACTION_STEPS,
    *_UPKEEP,
)

_DEFAULT_PLACES = ("main", "memory", "memory.main")
_BUILT_IN_EXTENSIONS = ("core_functions", "icu", "json", "parquet")
# These switch DuckDB's self-checks, optimizer and caches, and so change no answer.
_IDLE_PRAGMAS = re.compile(
    "(en|dis)able_(verification|optimizer|object_cache|checkpoint_on_shutdown|print_progress_bar)"
    "|(disable_)?verify_(parallelism|external|serializer|fetch_row)|disable_profil(e|ing)|force_checkpoint"
)
_SHOWING_PRAGMAS = {"show_tables": "TABLES", "show_tables_expanded": "ALL TABLES"}


class SessionGrammar(CommandGrammar):
    def _statement(self) -> Node | None:
        raise NotImplementedError

    def session_statement(self) -> Node:
        first = self.expect(*SESSION_STATEMENTS)
        match first:
            case "SET" | "RESET":
                return self._setting(is_reset=first == "RESET")
            case "PRAGMA":
                return self._pragma()
            case "PREPARE":
                name = self.name()
                self.expect("AS")
                return Preparing(this=name, statement=self._statement())
            case "EXECUTE":
                node = Executing(this=self.name())
                node.set("expressions", self._listed_until(")", self.argument) if self.accept("(") else [])
                return node
            case "DEALLOCATE":
                self.accept("PREPARE")
                return Dropping(this=exp.Table(this=self.name()), kind="PREPARED STATEMENT", if_exists=True)
            case "CALL":
                table = self._parse_table_parts()
                return everything_of(table) if table and type(table.this) is exp.Anonymous else self.fail()
            case "USE":
                if ".".join(part.name.lower() for part in self._object().parts) not in _DEFAULT_PLACES:
                    self.refuse("USE of another schema")
            case "INSTALL" | "LOAD":
                if (extension := self.name_or_text().name).lower() not in _BUILT_IN_EXTENSIONS:
                    self.refuse(f"The extension {extension}")
            case _ if first in _UPKEEP:
                return self._upkeep(first)
            case _:
                self.accept("TRANSACTION", "WORK")
                if word(self._curr) == "READ":
                    self.refuse("A transaction's mode")
                return Transacting(this=_TRANSACTION_STEPS[first])
        return Idling()

    def _upkeep(self, first: str) -> Node:
        if first == "FORCE":
            self.accept("CHECKPOINT") or self.refuse(f"FORCE {word(self._curr)}")
        self.accept("ANALYZE")
        table = self._object() if self._curr else None
        columns = self.bracketed(self.name) if word(self._curr) == "(" else None
        return Idling(this=table, columns=columns) if first in ("ANALYZE", "VACUUM") else Idling()

    def _setting(self, is_reset: bool) -> Node:
        if self.accept("VARIABLE"):
            variable = self.name_or_text()
            if is_reset:
                return Dropping(this=exp.Table(this=variable), kind="VARIABLE", if_exists=True)
            self.expect("=", "TO")
            return Assigning(this=variable, value=self.required())
        self.accept("GLOBAL", "SESSION", "LOCAL")
        if self._match_text_seq("TIME", "ZONE"):
            name = "TimeZone"
        else:
            name = self.name().name
            if not is_reset and name.lower() != "schema":
                self.expect("=", "TO")
            self.accept("=", "TO")
        return Setting(this=name, value=None if is_reset or self.accept("DEFAULT") else self.required())

    def _pragma(self) -> Node:
        name = self.name().name
        if self.accept("="):
            return Setting(this=name, value=self.required())
        if _IDLE_PRAGMAS.fullmatch(name := name.lower()):
            return Idling()
        if name in ("enable_progress_bar", "disable_progress_bar"):
            return Setting(this="progress", value=exp.Boolean(this=name.startswith("enable")))
        if name in _SHOWING_PRAGMAS:
            return everything_of(exp.Subquery(this=Describing(kind=_SHOWING_PRAGMAS[name])))
        if name != "table_info":
            self.refuse(f"PRAGMA {name}")
        return everything_of(exp.Table(this=call_node(f"pragma_{name}", *self.bracketed(self.required))))
