"""Where a stored database keeps what. `docs/stored-format.md` describes it."""

import os
import re
from collections.abc import Iterator

from pelton.io.filesystem.lakes import DELTA_LOG
from pelton.planner.errors import InvalidInputException, IOException
from pelton.platform import paths

OWN_FOLDER = ".pelton"
# A `%` would be decoded by tools that take the table's path for a URL.
_UNSAFE = re.compile(r"[^\w \-.]|^[. ]|^_(?=delta_log$)|[. ]$")
_ESCAPED = re.compile(r"(?:\+[0-9A-F]{2})+")
_LONGEST_NAME_BYTES = 255
_DUCKDB_MAGIC, _SQLITE_MAGIC = b"DUCK", b"SQLite format 3"


def folder_name(name: str) -> str:
    """Make one folder's name of any table's or schema's.

    >>> folder_name("../a b"), name_in(folder_name("../a b"))
    ('+2E.+2Fa b', '../a b')
    """
    spelt = _UNSAFE.sub(lambda found: "".join(f"+{byte:02X}" for byte in found[0].encode()), name)
    for at in reversed(paths.forbidden_in(spelt)):
        spelt = f"{spelt[:at]}+{ord(spelt[at]):02X}{spelt[at + 1 :]}"
    if len(spelt.encode()) > _LONGEST_NAME_BYTES:
        raise InvalidInputException(f'The name "{name[:40]}..." is too long for a stored table or schema')
    return spelt


def name_in(folder: str) -> str:
    return _ESCAPED.sub(
        lambda found: bytes.fromhex(found[0].replace("+", "")).decode(errors="replace"), folder
    )


def folders_in(parent: str) -> Iterator[str]:
    """Yield the names of the folders that aren't hidden. One that has gone, or is another's, has none."""
    try:
        with os.scandir(parent) as entries:
            yield from sorted(each.name for each in entries if each.name[0] != "." and each.is_dir())
    except (FileNotFoundError, PermissionError):
        return


def check_folder(path: str, *, is_read_only: bool) -> None:
    """Raise unless the path can be a database's."""
    if os.path.isfile(path):
        with open(path, "rb") as file:
            head = file.read(16)
        if head[8:12] == _DUCKDB_MAGIC:
            raise IOException(
                f'"{path}" is a DuckDB database, which Pelton can\'t open. In DuckDB, run EXPORT DATABASE '
                "'folder' (FORMAT parquet). Then connect to a new path, and CREATE TABLE each from its file"
            )
        remedy = ". ATTACH it with (TYPE sqlite)" if head.startswith(_SQLITE_MAGIC) else ""
        raise IOException(f'"{path}" is a file, but a stored database is a folder{remedy}')
    if is_read_only and not os.path.isdir(path):
        raise IOException(f'There is no database at "{path}" to open read-only')
    if os.path.isdir(os.path.join(path, DELTA_LOG)):
        raise IOException(f"\"{path}\" is one Delta Lake table, and no database. Read it with FROM '{path}'")
