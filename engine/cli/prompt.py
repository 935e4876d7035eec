"""The prompt, whose history lasts from one run to the next."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pelton
from pelton.cli.messages import complain
from pelton.cli.printing import Printer
from pelton.planner.parser import is_complete
from pelton.planner.urls import redacted

_HISTORY_LINES = 1000
_FAREWELLS = ("exit", "quit", ".exit", ".quit", "\\q")


def converse(printer: Printer) -> None:
    print(
        f"Pelton {pelton.__version__}. A statement ends with a semicolon. Ctrl-C cancels, and Ctrl-D leaves."
    )
    with _history():
        while True:
            try:
                if (text := _statement()) is None:
                    return
                printer.run(text)
            except KeyboardInterrupt:
                print()
            except pelton.Error as error:
                complain("Error", error)


def _statement() -> str | None:
    text = ""
    while not is_complete(text):
        try:
            text += input("   ...> " if text.strip() else "pelton> ") + "\n"
        except EOFError:
            print()
            return None
        if text.strip().rstrip(";").lower() in _FAREWELLS:
            return None
    return text


@contextmanager
def _history() -> Iterator[None]:
    """Load and save the history, without URLs' keys, in a file that only its owner may read."""
    try:
        import readline
    except ImportError:
        yield
        return
    path = os.environ.get("PELTON_HISTORY") or os.path.expanduser("~/.pelton_history")
    readline.set_history_length(_HISTORY_LINES)
    with suppress(OSError):
        os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
        readline.read_history_file(path)
    known = readline.get_current_history_length()
    try:
        yield
    finally:
        for at in range(known, readline.get_current_history_length()):
            readline.replace_history_item(at, redacted(readline.get_history_item(at + 1) or ""))
        with suppress(OSError):
            readline.append_history_file(readline.get_current_history_length() - known, path)
