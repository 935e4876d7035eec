"""What a file in a folder is, going by its name: data, a writer's marker, or a note for people."""

import posixpath
import re

from pelton.io.filesystem.formats import AMBIGUOUS, FORMATS, WORKBOOKS, suffixes

# It ends the name of a pointer that stands for a folder which a write has moved aside.
GAP = ".staged.gap"
# Hadoop marks a folder on a store with an empty object that has this after the folder's name.
_FOLDER_MARK = "_$folder$"
# Excel keeps a file with this before the name of a workbook that is open.
_OWNER_MARK = "~$"
_MARKER = (
    r"_SUCCESS.*|_(common_)?metadata|_(started|committed)_\w+|\..*\.crc|\.pelton-.*|\.nfs[0-9a-f]+"
    r"|\.DS_Store|\._.*|Thumbs\.db|desktop\.ini|\.(git)?keep"
)
_MARKER_FOLDER = r"_temporary|\.pelton-.*|\.(spark|hive)-staging.*"
_NOTE = (
    r"(?i)(read_?me|licen[cs]e)\b.*|(.*[_.-])?manifest(\.\w+)?|(copying|notice|changelog|changes|authors|todo"
    r"|version|notes?|metadata|schema|makefile|(sha\d+|md5|check)sums?|datapackage|dataset_info)(\.\w+)?"
)
_NOTE_EXTENSION = r"\.(md|rst|html?|pdf|docx?|png|jpe?g|svg|py|ipynb|r|sql|sh|ya?ml|toml|ini)"
_LEFTOVER = r"(?i).*(\.(bak|orig|old|te?mp|part|swp|lock|crc|md5|sha\d+)|~)"
# As Spark, DuckDB, Hive and Trino name their files, not always with an extension.
_WRITTEN = r"part-|data_\d|\d{6}_\d|\d{8}_\d{6}_"


def is_hidden(name: str) -> bool:
    """Tell whether a name is a writer's marker or staging folder. A partition's key may start with `_`.

    >>> [is_hidden(name) for name in ("_SUCCESS", ".k=1.tmp", "k=1_$folder$", "_k=1")]
    [True, True, True, False]
    """
    is_unseen = name.startswith((".", _OWNER_MARK)) or name.endswith(_FOLDER_MARK) or name == "lost+found"
    return is_unseen or (name.startswith("_") and "=" not in name)


def is_marker(path: str) -> bool:
    """Whether a writer or the system has left it, so that it means nothing once the data is gone."""
    *folders, name = path.split("/")
    is_own = name.endswith(_FOLDER_MARK) or re.fullmatch(_MARKER, name)
    return bool(is_own or any(re.fullmatch(_MARKER_FOLDER, folder) for folder in folders))


def is_aside(name: str) -> bool:
    """Whether the name shows it to be no part of the data: a note, a program, or an editor's backup."""
    extension = suffixes(name)[0]
    if extension in ("", *AMBIGUOUS):
        return bool(re.fullmatch(_NOTE, name) or re.fullmatch(_LEFTOVER, name))
    return bool(re.fullmatch(_NOTE_EXTENSION, extension) or re.fullmatch(_LEFTOVER, name) or is_marker(name))


def is_surely_data(path: str, written: str) -> bool:
    """Whether a write of files with the extension `written` may take it for part of the dataset.

    >>> [is_surely_data(path, ".csv") for path in ("a.parquet", "thesis.txt", "k=1/a.json", "part-00000")]
    [True, False, True, True]
    """
    folder, name = posixpath.split(path)
    extension = suffixes(name)[0]
    if extension not in ("", *AMBIGUOUS):
        return extension in FORMATS
    if extension in WORKBOOKS:  # It may be somebody's own work, even in a partition.
        return extension == written and bool(re.match(_WRITTEN, name))
    is_expected = extension == suffixes(f"x{written}")[0] or (bool(extension) and "=" in folder)
    return bool(re.match(_WRITTEN, name)) or (is_expected and not is_hidden(name) and not is_aside(name))
