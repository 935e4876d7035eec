"""Runs statements, and prints the rows of each query in one of the formats."""

import re
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, BinaryIO, cast

from pelton.api.connection import Connection
from pelton.api.result import Result
from pelton.api.scripts import run_script
from pelton.planner.logical.statements import Explain
from pelton.planner.logical.values import printable
from pelton.session.query import PlannedQuery, as_text

_TERMINAL_ROWS, _PIPED_ROWS = 40, 10_000
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


class Printer:
    def __init__(self, db: Connection, format: str, params: Mapping[str, object]) -> None:
        self._session, self._format, self._params = db._session, format, params

    def run(self, script: str) -> None:
        for result, *_ in run_script(self._session, script, self._params, {}, allows_unused=True):
            if result is None:
                continue
            if self._format == "table":
                self._table(result)
            elif self._format == "markdown":
                self._markdown(result)
            else:
                self._lines(result)
            sys.stdout.flush()

    def _table(self, result: Result) -> None:
        """Print a result as a table, which is cut to fit only on a terminal."""
        if isinstance(result._bound.statement, Explain):
            print(result)
        elif sys.stdout.isatty():
            print(result._preview(_TERMINAL_ROWS).text(shutil.get_terminal_size().columns))
        else:
            print(replace(result._preview(_PIPED_ROWS), most_cell_width=1 << 32).text(sys.maxsize))

    def _markdown(self, result: Result) -> None:
        query, compiles = result._query()
        rules = ("--:" if column.type.is_numeric else "---" for column in query.plan.columns)
        lead = f"{_row(query.names)}| {' | '.join(rules)} |\n"
        with closing(PlannedQuery(self._session, as_text(query), compiles).batches()) as batches:
            for batch in batches:
                rows = zip(*(column.to_pylist() for column in batch.columns), strict=True)
                sys.stdout.write(lead + "".join(map(_row, rows)))
                lead = ""
        print(lead)

    def _lines(self, result: Result) -> None:
        from pelton.io.output.options import CsvOptions, LineOptions
        from pelton.session.write import Write

        options = CsvOptions() if self._format == "csv" else LineOptions()
        stream = cast(BinaryIO, _Terminal()) if sys.stdout.isatty() else sys.stdout.buffer
        Write(self._session, *result._query(), "-", options, "").into(stream)


def _row(cells: Sequence[str | None]) -> str:
    texts = ("NULL" if cell is None else _MARKUP.sub(r"\\\g<0>", printable(cell)) for cell in cells)
    return f"| {' | '.join(texts).translate(_ENTITIES)} |\n"


class _Terminal:
    """Takes whole lines, and shows their control characters."""

    def writelines(self, buffers: Iterable[Any]) -> None:
        for buffer in buffers:
            sys.stdout.write("\n".join(map(printable, bytes(buffer).decode().split("\n"))))
