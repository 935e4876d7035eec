"""Text whose encoding nobody has named is UTF-8, or else Windows-1252 if it looks like that."""

import codecs
import re

from pelton.kernels.native.memory import window
from pelton.kernels.text_files.rows import is_ascii
from pelton.sources.text.faults import Flaw, shown
from pelton.sources.text.pieces import Piece

_BAD_BYTES = re.compile("[\udc80-\udcff]+")
_HIGH_RUN = re.compile(rb"[\x80-\xff]+")
_UNDEFINED_IN_WINDOWS = re.compile(rb"[\x81\x8d\x8f\x90\x9d]")
_GOOD_LETTER = re.compile("[\x80-\ud7ff\ue000-\U0010ffff]")
_LONG_RUN = 3


def in_utf8(piece: Piece, *, may_be_windows: bool) -> tuple[Piece, list[int]]:
    """The piece, and where it has bytes that can't be decoded."""
    if is_ascii(piece.data, piece.size):
        return piece, []
    try:
        codecs.utf_8_decode(window(piece.data, piece.size), "strict", True)
        return piece, []
    except UnicodeDecodeError:
        content = piece.text()
    if may_be_windows and is_windows(content):
        return Piece.of(content.decode("cp1252").encode(), piece.offset, is_last=piece.is_last), []
    text, places, position, done = content.decode(errors="surrogateescape"), [], 0, 0
    for bad in _BAD_BYTES.finditer(text):
        position += len(text[done : bad.start()].encode(errors="surrogateescape"))
        places.append(position)
        done = bad.start()
    return piece, places


def is_windows(content: bytes) -> bool:
    """Western text has its accents among plain letters. Other scripts, and UTF-8, make runs of high bytes."""
    text = content.decode(errors="surrogateescape")
    bad, good = len(_BAD_BYTES.findall(text)), len(_GOOD_LETTER.findall(text))
    runs = list(map(len, _HIGH_RUN.findall(content)))
    in_long_runs = sum(length for length in runs if length > _LONG_RUN)
    return bad > 20 * good and 4 * in_long_runs <= sum(runs) and not _UNDEFINED_IN_WINDOWS.search(content)


def decoded(content: bytes) -> str:
    """For names and messages."""
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")


def undecodable(piece: Piece, start: int, end: int) -> Flaw:
    problem = f"the row {shown(piece.text(start, end).decode(errors='replace'))} is not valid UTF-8"
    return Flaw(
        start, end, "INVALID ENCODING", problem, remedy="Name the file's encoding, as in encoding = 'cp1251'"
    )
