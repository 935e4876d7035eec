"""Finds the cells of an .xlsx sheet for which python-calamine would give a value that they don't have.

It gives nothing for a formula that was never calculated, and midnight for a date before 1900.
"""

import posixpath
import re
from collections.abc import Iterator
from xml.etree import ElementTree
from zipfile import ZipFile

from pelton.io.excel.areas import column_of

_BOOK, _PARTS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_BLOCK_BYTES = 1 << 20
_CELL, _FORMULA, _VALUE = (rb"<(?:\w+:)?%b\b" % tag for tag in (b"c", b"f", b"v"))
_FORMULA_CELL = re.compile(
    rb"%b([^>/]*)>\s*%b[^>]*?(?:/>|>[^<]*<[^>]*>)\s*(?:%b[^>/]*>([^<]*))?" % (_CELL, _FORMULA, _VALUE)
)
_NEGATIVE_CELL = re.compile(
    rb"%b([^>/]*)>(?:\s*%b[^>]*>(?:[^<]*</[^>]*>)?)?\s*%b[^>/]*>-" % (_CELL, _FORMULA, _VALUE)
)
_GIVES_TEXT = re.compile(rb"""\bt=["'](?:str|inlineStr)""")
_REFERENCE = re.compile(rb"""\br=["']([A-Z]+)(\d+)""")


def has_markup(archive: ZipFile) -> bool:
    return _BOOK in archive.namelist()


class Markup:
    """The XML of one sheet."""

    def __init__(self, archive: ZipFile, sheet: str) -> None:
        book, parts = (ElementTree.fromstring(archive.read(name)) for name in (_BOOK, _PARTS))
        entry = {each.get("name"): each for each in book.iterfind("{*}sheets/{*}sheet")}[sheet]
        ids = [value for key, value in entry.items() if key.endswith("}id")]
        target = {part.get("Id"): part.attrib["Target"] for part in parts}[ids[0]]
        path = posixpath.normpath(posixpath.join("/xl", target))[1:]
        self._archive = archive
        self._path = {name.lower(): name for name in archive.namelist()}[path.lower()]
        self._awaits_calculation = any(
            each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr")
        )

    def uncalculated(self) -> list[tuple[int, int]]:
        """The formulas without a result. XlsxWriter stores 0 for every one, and asks for a calculation."""
        missing, zeros, has_results = list[bytes](), list[bytes](), not self._awaits_calculation
        for block in (block for block in self._blocks() if b"<f" in block or b":f" in block):
            for attributes, value in _FORMULA_CELL.findall(block):
                if not value and not _GIVES_TEXT.search(attributes):
                    missing.append(attributes)
                elif value == b"0" and not has_results:
                    zeros.append(attributes)
                else:
                    has_results = True
        return list(map(_place, missing if has_results else missing + zeros))

    def negative(self) -> list[tuple[int, int]]:
        return [_place(each) for block in self._blocks() for each in _NEGATIVE_CELL.findall(block)]

    def _blocks(self) -> Iterator[bytes]:
        """Yield the XML in blocks that cut no cell in two."""
        rest = b""
        with self._archive.open(self._path) as part:
            while block := part.read(_BLOCK_BYTES):
                whole, end, rest = (rest + block).rpartition(b"row>")
                yield whole + end


def _place(attributes: bytes) -> tuple[int, int]:
    if not (found := _REFERENCE.search(attributes)):
        raise ValueError("a cell whose value can't be read doesn't say where it is")
    return int(found[2]) - 1, column_of(found[1].decode())
