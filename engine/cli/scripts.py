"""Reads scripts, in which a line that starts with a dot between two statements is a command."""

import re
from collections.abc import Iterator

import pelton
from pelton.io.filesystem.stores import failing_as
from pelton.io.text.decoding import marked_encoding, naming_encoding
from pelton.planner.parser import is_complete

_COMMAND = re.compile(r"^[ \t]*(\.[a-zA-Z][^\n]*)", re.MULTILINE)


def script_at(path: str, encoding: str) -> str:
    with failing_as("read", path), open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
        content = file.read()
    encoding = marked_encoding(content) or encoding
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise pelton.InvalidInputException(
            f"--encoding must name an encoding, and not {encoding!r}"
        ) from None
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding).count("\n") + 1
        remedy = naming_encoding("--encoding {}")
        raise pelton.InvalidDataError(f'"{path}", line {line} is not valid {encoding}. {remedy}') from None


def parts_of(script: str) -> Iterator[tuple[str, str]]:
    """Yield each run of statements, with the command after it. The last has none.

    Blank lines stand for the earlier parts, so that an error's line is the script's.

    >>> list(parts_of("FROM t;\\n.mode csv\\nSELECT t\\n.a"))
    [('FROM t;\\n', '.mode csv'), ('\\n\\nSELECT t\\n.a', '')]
    """
    done, lead = 0, ""
    for line in _COMMAND.finditer(script):
        if is_complete(";" + (statements := script[done : line.start()])):
            yield lead + statements, line[1]
            done, lead = line.end(), lead + "\n" * statements.count("\n")
    yield lead + script[done:], ""
