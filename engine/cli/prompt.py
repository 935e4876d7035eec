"""The prompt, whose history lasts from one run to the next."""

import os
from collections.abc import Iterator
from contextlib import suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import ThreadedCompleter
from prompt_toolkit.enums import DEFAULT_BUFFER
from prompt_toolkit.filters import has_focus
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output

import pelton
from pelton.cli.completion import SqlCompleter
from pelton.cli.lexing import Highlighter
from pelton.cli.messages import complain
from pelton.cli.scripts import parts_of
from pelton.cli.shell import Shell
from pelton.planner.parser import is_complete
from pelton.planner.urls import redacted

_FAREWELLS = ("exit", "quit", "\\q")


def converse(shell: Shell) -> None:
    output = create_output(always_prefer_tty=True)
    output.write(f"Pelton {pelton.__version__}. A statement ends with a semicolon. Type .help for more.\n")
    output.flush()
    prompt = PromptSession[str](
        "pelton> ",
        prompt_continuation="   ...> ",
        multiline=True,
        lexer=Highlighter(),
        completer=ThreadedCompleter(SqlCompleter(shell)),
        complete_while_typing=False,
        history=_History(os.environ.get("PELTON_HISTORY") or os.path.expanduser("~/.pelton_history")),
        key_bindings=_keys(),
        enable_suspend=True,
        output=output,
    )
    while True:
        try:
            if _is_farewell(text := prompt.prompt()):
                return
            _answer(shell, text)
        except EOFError:
            return
        except KeyboardInterrupt:
            pass


def _answer(shell: Shell, text: str) -> None:
    try:
        shell.run(text)
    except KeyboardInterrupt:
        complain("\nInterrupted", "the statement was cancelled")
    except pelton.Error as error:
        complain("Error", error)


def _is_farewell(text: str) -> bool:
    return text.strip().rstrip(";").lower() in _FAREWELLS


def _is_ready(text: str) -> bool:
    """Whether the text ends in a whole statement or a command.

    >>> [_is_ready(text) for text in ("", "FROM t;\\n.tables", "SELECT t\\n.name", "SELECT ';")]
    [True, True, False, False]
    """
    *_, (statements, _) = parts_of(text)
    return _is_farewell(text) or is_complete(";" + statements)


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=has_focus(DEFAULT_BUFFER))
    def enter(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
        elif _is_ready(buffer.text):
            buffer.validate_and_handle()
        else:
            buffer.newline(copy_margin=False)

    @keys.add("escape", "enter", filter=has_focus(DEFAULT_BUFFER))
    def add_line(event: KeyPressEvent) -> None:
        event.current_buffer.newline(copy_margin=False)

    return keys


class _History(FileHistory):
    """Keeps no URL's keys, in a file that only its owner may read. The prompt works without the file too."""

    def load_history_strings(self) -> Iterator[str]:
        with suppress(OSError):
            yield from super().load_history_strings()

    def store_string(self, string: str) -> None:
        with suppress(OSError, UnicodeError):
            os.close(os.open(self.filename, os.O_CREAT | os.O_RDONLY, 0o600))
            super().store_string(redacted(string))
