"""Reads the command's arguments, and turns whatever goes wrong into a short message and an exit status."""

import argparse
import io
import os
import re
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any, NoReturn

import pelton
from pelton.cli.formats import FORMATS
from pelton.cli.messages import complain
from pelton.planner.common.keywords import KEYWORDS
from pelton.planner.urls import redacted
from pelton.platform import processes

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise pelton.InvalidInputException(f"{redacted(message)}. See {self.prog} --help")


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = _in_utf8(text).partition("=")
    if not equals or not name.strip():
        raise argparse.ArgumentTypeError(f"expected name=value, not {text!r}")
    return name.strip().removeprefix("$"), value


def _in_utf8(argument: str) -> str:
    """Decode an argument as UTF-8 whatever the locale says, since a job's is often plain ASCII."""
    return os.fsencode(argument).decode(errors="surrogateescape")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        "pelton",
        description="Runs SQL. With none given, it reads standard input, or on a terminal opens a prompt.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("database", nargs="?", help="the folder of a stored database")
    add("sql", nargs="?", type=_in_utf8, help="statements, with semicolons between them")
    in_turn: dict[str, Any] = {"action": "append", "dest": "scripts", "default": []}
    add("-c", "--command", **in_turn, type=_in_utf8, metavar="SQL", help="statements or a dot command")
    add(
        "-f",
        "--file",
        **in_turn,
        type=Path,
        metavar="FILE",
        help="a script; -c and -f repeat, and run in turn",
    )
    add("--encoding", default="utf-8", help="that of scripts with no byte-order mark (default: %(default)s)")
    add("--format", choices=FORMATS, default=FORMATS[0], help="how rows are printed (default: %(default)s)")
    add("--set", action="append", default=[], type=_pair, metavar="NAME=VALUE", help="a setting")
    add("--param", action="append", default=[], type=_pair, metavar="NAME=VALUE", help="the value of $NAME")
    add("--read-only", "--readonly", action="store_true", help="write nothing to the database")
    add("--verbose", action="store_true", help="print the engine's decisions on standard error")
    add("--warm", action="store_true", help="compile the common kernels into the cache")
    add("--version", action="version", version=f"pelton {pelton.__version__}")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    if isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr.reconfigure(newline="\n")
    warnings.showwarning = lambda message, *_: complain("Warning", message)
    # So that a job which is stopped removes what it has staged.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        _run(_parser().parse_intermixed_args(arguments))
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except pelton.Error as error:
        complain("Error", error)
        return 1
    except OSError as error:
        _forget_output()
        if not processes.is_broken_pipe(error):
            complain("Error", f"Could not print the rows: {error.strerror or error}")
            return 1
    return 0


def _forget_output() -> None:
    """Point standard output at nothing, or Python would flush it again as it exits, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run(given: argparse.Namespace) -> None:
    from pelton.cli.scripts import script_at
    from pelton.cli.shell import Leaving, Shell

    if given.verbose:
        import logging

        logging.basicConfig(format="%(message)s")
        logging.getLogger("pelton").setLevel(logging.INFO)
    scripts = [
        script_at(str(each), given.encoding) if isinstance(each, Path) else each for each in given.scripts
    ]
    database, sql = given.database, given.sql
    if database is not None and sql is None and not _is_database(database):
        sql, database = _in_utf8(database), None
    scripts += [sql] if sql is not None else []
    with pelton.connect(database or "", given.read_only, dict(given.set)) as db, suppress(Leaving):
        shell = Shell(db, given.format, {name: _value(text) for name, text in given.param}, given.encoding)
        if given.warm:
            from pelton.cli.warming.warm import warm

            warm(dict(given.set))
        elif not scripts and sys.stdin and sys.stdin.isatty():
            from pelton.cli.prompt import converse

            converse(shell)
        elif not scripts:
            scripts = [script_at("-", given.encoding)]
        for script in scripts:
            shell.run(script)


def _is_database(argument: str) -> bool:
    """Tell whether a lone argument is a path, and no statement or dot command.

    >>> [_is_database(each) for each in ("data/shop", "../shop.db", "FROM t", "begin", ".tables")]
    [True, True, False, False, False]
    """
    is_plain = re.fullmatch(r"(?!\.\w)[^\s;()'\"*]+", argument) and argument.lower() not in KEYWORDS
    return bool(is_plain) or os.path.isdir(argument)


def _value(text: str) -> object:
    """Read a parameter as a number if SQL would print one so, and else as text, which quotes can force.

    >>> _value("40"), _value("0.5"), _value("007"), _value("'40'")
    (40, Decimal('0.5'), '007', '40')
    """
    if _NUMBER.fullmatch(text):
        return Decimal(text) if "." in text else int(text)
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == "'" else text
