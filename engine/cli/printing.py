"""Prints a result's rows in one of the formats."""

import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, BinaryIO, cast

from pelton.api.result import Result
from pelton.cli.messages import safe_lines
from pelton.planner.logical.values import printable
from pelton.session.explain import COLUMNS
from pelton.session.query import PlannedQuery, as_text

_TERMINAL_ROWS, _PIPED_ROWS = 40, 10_000
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def print_result(result: Result, format: str) -> None:
    if format == "table":
        _table(result)
    elif format == "markdown":
        _markdown(result)
    else:
        _lines(result, format)
    sys.stdout.flush()


def _table(result: Result) -> None:
    """Print a result as a table, which is cut to fit only on a terminal. A plan is printed as it is."""
    if tuple(result.columns) == COLUMNS:
        for _, plan in result.fetchall():
            print(safe_lines(str(plan).rstrip()))
    elif sys.stdout.isatty():
        print(result._preview(_TERMINAL_ROWS).text(shutil.get_terminal_size().columns))
    else:
        print(replace(result._preview(_PIPED_ROWS), most_cell_width=1 << 32).text(sys.maxsize))


def _markdown(result: Result) -> None:
    query, compiles = result._query()
    rules = ("--:" if column.type.is_numeric else "---" for column in query.plan.columns)
    lead = f"{_row(query.names)}| {' | '.join(rules)} |\n"
    with closing(PlannedQuery(result._session, as_text(query), compiles).batches()) as batches:
        for batch in batches:
            rows = zip(*(column.to_pylist() for column in batch.columns), strict=True)
            sys.stdout.write(lead + "".join(map(_row, rows)))
            lead = ""
    print(lead)


def _lines(result: Result, format: str) -> None:
    from pelton.io.output.options import CsvOptions, LineOptions
    from pelton.session.write import Write

    options = CsvOptions() if format == "csv" else LineOptions()
    write = Write(result._session, *result._query(), "-", options, "")
    stream = cast(BinaryIO, _Terminal()) if sys.stdout.isatty() else sys.stdout.buffer
    sys.stdout.flush()
    if format == "json":
        array = _Array(stream)
        write.into(cast(BinaryIO, array))
        array.end()
    else:
        write.into(stream)


def _row(cells: Sequence[str | None]) -> str:
    texts = ("NULL" if cell is None else _MARKUP.sub(r"\\\g<0>", printable(cell)) for cell in cells)
    return f"| {' | '.join(texts).translate(_ENTITIES)} |\n"


class _Terminal:
    """Takes whole lines, and shows their control characters."""

    def writelines(self, buffers: Iterable[Any]) -> None:
        for buffer in buffers:
            sys.stdout.write("\n".join(map(printable, bytes(buffer).decode().split("\n"))))


class _Array:
    """Takes whole lines of JSON, and passes them on as one array."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self._is_empty = stream, True

    def writelines(self, buffers: Iterable[Any]) -> None:
        for lines in filter(None, map(bytes, buffers)):
            self._stream.writelines([b"[" if self._is_empty else b",\n", lines[:-1].replace(b"\n", b",\n")])
            self._is_empty = False

    def end(self) -> None:
        self._stream.writelines([b"[]\n" if self._is_empty else b"]\n"])
