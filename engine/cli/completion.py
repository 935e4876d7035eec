"""What Tab offers: tables, columns, functions, keywords, settings, paths and the dot commands."""

import glob
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

import pelton
from pelton.cli.formats import FORMATS
from pelton.cli.lexing import SQL_WORDS, Piece, pieces
from pelton.cli.shell import COMMANDS, Shell
from pelton.planner.common.keywords import words

# A name or a word, and what it is.
Offer = tuple[str, str]

_BEFORE_TABLES = words("FROM JOIN INTO UPDATE TABLE VIEW DESCRIBE SUMMARIZE COPY PIVOT UNPIVOT TRUNCATE")
_NAMES = ("word", "keyword", "quoted")
_COLUMNS = "SELECT table_schema, table_name, column_name FROM information_schema.columns"
_FUNCTIONS = "SELECT DISTINCT function_name, function_type = 'table' FROM duckdb_functions() ORDER BY ALL"


class SqlCompleter(Completer):
    def __init__(self, shell: Shell) -> None:
        self._shell = shell

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        before = list(pieces(document.text_before_cursor))
        if document.text_before_cursor == "." or (before and before[0].kind == "command"):
            yield from self._of_command(document.text_before_cursor)
        elif before and before[-1].kind == "string":
            if before[-1].text.startswith("'") and before[-1].text.count("'") % 2:
                yield from _paths(before[-1].content, is_quoted=True)
        elif not before or before[-1].kind not in ("comment", "number"):
            typed = before.pop() if before and before[-1].kind in _NAMES else None
            offers = self._offers(_meaningful(before), _meaningful(pieces(document.text)))
            yield from _matching(offers, typed)

    def _of_command(self, line: str) -> Iterator[Completion]:
        command, space, argument = line.partition(" ")
        typed = argument.lstrip() if space else command
        choices: Iterable[str] = ()
        if not space:
            choices = COMMANDS
        elif command == ".read":
            yield from _paths(typed, is_quoted=False)
        elif command in (".tables", ".schema"):
            choices = sorted({table for _, table, _ in self._rows(_COLUMNS) if table.isprintable()})
        else:
            choices = {".mode": FORMATS, ".timer": ("on", "off")}.get(command, ())
        yield from (Completion(choice, -len(typed)) for choice in choices if choice.startswith(typed))

    def _offers(self, before: Sequence[Piece], whole: Sequence[Piece]) -> Iterator[Offer]:
        """List what may follow the pieces `before`, the likeliest first."""
        last, listed = before[-1].text.upper() if before else ";", self._rows(_COLUMNS)
        tables = [(table, "table") for _, table, _ in listed]
        if last == "." and len(before) > 1:
            owner = before[-2].content.lower()
            yield from ((table, "table") for schema, table, _ in listed if schema.lower() == owner)
            yield from self._columns(_called(owner, whole), listed)
        elif last in _BEFORE_TABLES:
            yield from tables
            yield from ((schema, "schema") for schema, _, _ in listed)
            yield from ((name, "function") for name, is_table in self._rows(_FUNCTIONS) if is_table)
        elif last in ("SET", "RESET") and (len(before) == 1 or before[-2].text == ";"):
            yield from ((name, "setting") for (name,) in self._rows("SELECT name FROM duckdb_settings()"))
        else:
            if last != ";":
                # Before there is a FROM, any table's column may be meant.
                yield from self._columns(whole, listed) or [(column, "column") for _, _, column in listed]
                yield from tables
            yield from ((word, "keyword") for word in sorted(SQL_WORDS))
            if last != ";":
                yield from ((name, "function") for name, is_table in self._rows(_FUNCTIONS) if not is_table)

    def _columns(self, mentioned: Sequence[Piece], listed: Sequence[tuple[Any, ...]]) -> list[Offer]:
        """List the columns of the tables and the local files that are mentioned."""
        names = {piece.content.lower() for piece in mentioned if piece.kind in _NAMES}
        columns = [column for _, table, column in listed if table.lower() in names]
        for piece in mentioned:
            if piece.kind == "string" and _is_of_files(piece.content):
                # A cursor of its own, since an error would abort the user's transaction.
                with suppress(pelton.Error), self._shell.db.cursor() as cursor:
                    cursor.execute("DESCRIBE FROM ?", [piece.content])
                    columns += [row[0] for row in cursor.fetchall()]
        return [(column, "column") for column in columns]

    def _rows(self, listing: str) -> list[tuple[Any, ...]]:
        try:
            return self._shell.rows(listing)
        except pelton.Error:  # As in a transaction that has been aborted.
            return []


def _meaningful(every: Iterable[Piece]) -> list[Piece]:
    return [piece for piece in every if piece.kind not in ("space", "comment")]


def _called(alias: str, whole: Sequence[Piece]) -> list[Piece]:
    """Find what a name may stand for: a table of that name, or what it follows as an alias."""
    plain = [piece for piece in whole if piece.text.upper() not in ("AS", ")")]
    found = [Piece("word", alias)] if alias.isidentifier() else [Piece("quoted", _in_quotes(alias))]
    for earlier, piece, later in zip(plain, plain[1:], [*plain[2:], None], strict=False):
        if piece.content.lower() == alias and not (later and later.text == "."):
            found.append(earlier)
    return found


def _is_of_files(pattern: str) -> bool:
    """Whether it names local files. Reading a pipe would use it up."""
    return "." in pattern and any(map(os.path.isfile, islice(glob.iglob(os.path.expanduser(pattern)), 1)))


def _matching(offers: Iterable[Offer], typed: Piece | None) -> Iterator[Completion]:
    start, is_quoted = (typed.content, typed.kind == "quoted") if typed else ("", False)
    seen = set[str]()
    for name, kind in offers:
        # A name with a control character is never offered, since it would be put on the screen.
        if not name.lower().startswith(start.lower()) or not name.isprintable():
            continue
        if kind in ("keyword", "function"):
            if is_quoted or not name.isidentifier():
                continue
            text = name + "(" if kind == "function" else name if start.islower() else name.upper()
        else:
            is_plain = name.isidentifier() and name.lower() not in SQL_WORDS
            text = name if is_plain and not is_quoted else _in_quotes(name)
        if text not in seen:
            seen.add(text)
            yield Completion(text, -len(typed.text) if typed else 0, display_meta=kind)


def _in_quotes(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _paths(typed: str, *, is_quoted: bool) -> Iterator[Completion]:
    folder, start = os.path.split(typed)
    try:
        with os.scandir(os.path.expanduser(folder) or ".") as entries:
            names = sorted(each.name + "/" * each.is_dir() for each in entries if each.name.startswith(start))
    except (OSError, ValueError):
        return
    quote = "''" if is_quoted else "'"
    for name in names:
        if name.isprintable() and (start or not name.startswith(".")):
            yield Completion(name.replace("'", quote), -len(start.replace("'", quote)), name)
