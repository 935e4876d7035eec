"""Runs statements and dot commands, and keeps what those have set."""

import os
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pelton
from pelton.api.connection import Connection
from pelton.api.scripts import run_script
from pelton.cli.formats import FORMATS
from pelton.cli.messages import safe_lines
from pelton.cli.printing import print_result
from pelton.cli.scripts import parts_of, script_at
from pelton.planner.errors import suggestion
from pelton.planner.logical.values import printable

_DUCKDBS_MODES = {"duckbox": "table", "box": "table", "jsonlines": "jsonl"}
_KEYS = """
A statement ends with a semicolon. Tab completes, Up and Ctrl-R recall, and Alt-Enter adds a line.
Ctrl-C cancels the query or the line, and Ctrl-D leaves."""


class Leaving(BaseException):
    """Ends every script that is under way, and the prompt."""


class Shell:
    def __init__(self, db: Connection, format: str, params: Mapping[str, object], encoding: str) -> None:
        self.db, self._format, self._params, self._encoding = db, format, params, encoding
        self._is_timing = False
        self._open_scripts: list[str] = []

    def run(self, script: str) -> None:
        for statements, command in parts_of(script):
            if statements.strip():
                self._statements(statements)
            if command:
                self._command(command)

    def rows(self, listing: str, *params: object) -> list[tuple[Any, ...]]:
        return self.db.execute(listing, params).fetchall()

    def _statements(self, text: str) -> None:
        started = time.perf_counter()
        for step in run_script(self.db._session, text, self._params, {}, allows_unused=True):
            if step.query:
                print_result(pelton.Result(self.db._session, step.query), self._format)
            if self._is_timing:
                print(f"Time: {time.perf_counter() - started:,.3f} s", file=sys.stderr)
            started = time.perf_counter()

    def _command(self, line: str) -> None:
        name, *rest = line.rstrip().removesuffix(";").split(maxsplit=1)
        name, argument = name.lower(), "".join(rest).rstrip()
        if name not in COMMANDS:
            raise pelton.InvalidInputException(
                f"There is no command {name}.{suggestion(name, COMMANDS)} Type .help for the list"
            )
        is_quoted = len(argument) > 1 and argument[0] == argument[-1] and argument[0] in "'\""
        COMMANDS[name].run(self, argument[1:-1] if is_quoted else argument)

    def _help(self, _: str) -> None:
        for name, command in COMMANDS.items():
            print(f"{f'{name} {command.argument}':19}{command.summary}")
        print(_KEYS)

    def _tables(self, pattern: str) -> None:
        listing = """SELECT if(table_schema = current_schema(), '', table_schema || '.') || table_name
            FROM information_schema.tables WHERE table_name ILIKE ? ORDER BY ALL"""
        for (name,) in self.rows(listing, pattern or "%"):
            print(printable(name))

    def _schema(self, pattern: str) -> None:
        listing = "SELECT sql FROM sqlite_master WHERE tbl_name ILIKE ? AND sql IS NOT NULL"
        found = self.rows(listing, pattern or "%")
        if pattern and not found:
            raise pelton.CatalogException(f'No table or view is like "{pattern}". Type .tables for the list')
        for (sql,) in found:
            print(safe_lines(sql))

    def _timer(self, switch: str) -> None:
        if switch.lower() not in ("on", "off"):
            raise pelton.InvalidInputException("Write .timer on or .timer off")
        self._is_timing = switch.lower() == "on"

    def _mode(self, written: str) -> None:
        format = _DUCKDBS_MODES.get(written.lower(), written.lower())
        if not format:
            print(self._format)
        elif format in FORMATS:
            self._format = format
        else:
            raise pelton.InvalidInputException(
                f'There is no mode "{written}". The modes are {", ".join(FORMATS)}'
            )

    def _read(self, written: str) -> None:
        if not written:
            raise pelton.InvalidInputException("Name a script, as in .read job.sql")
        path = os.path.expanduser(written)
        script = script_at(path, self._encoding)
        if (real := os.path.realpath(path)) in self._open_scripts:
            raise pelton.InvalidInputException(f'"{written}" reads itself, and so would never end')
        self._open_scripts.append(real)
        try:
            self.run(script)
        finally:
            self._open_scripts.pop()

    def _leave(self, _: str) -> None:
        raise Leaving


class Command(NamedTuple):
    run: Callable[[Shell, str], None]
    argument: str
    summary: str


COMMANDS = {
    ".help": Command(Shell._help, "", "Show this list"),
    ".tables": Command(Shell._tables, "[PATTERN]", "List the tables and views, or those LIKE the pattern"),
    ".schema": Command(Shell._schema, "[PATTERN]", "Show the statements that would create them"),
    ".timer": Command(Shell._timer, "on|off", "Print how long each statement takes"),
    ".mode": Command(Shell._mode, "[FORMAT]", f"Print rows as {', '.join(FORMATS[:-1])} or {FORMATS[-1]}"),
    ".read": Command(Shell._read, "FILE", "Run a script"),
    ".quit": Command(Shell._leave, "", "Leave"),
    ".exit": Command(Shell._leave, "", "Leave"),
}
