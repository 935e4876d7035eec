"""pyarrow's reading of a footer. A column that pyarrow doesn't understand must not spoil the others.

pyarrow refuses a whole file for one annotation, for a map whose keys are optional, or for one type in the
Arrow schema that some writers add. Such a footer is parsed again without them.
"""

import os
from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import pyarrow as pa

# Where `pyarrow.parquet` has it from. That also loads every cloud's file system, for a twentieth of a start.
from pyarrow._parquet import ParquetReader

from pelton.io.filesystem.formats import PARQUET_MAGIC, PARQUET_TRAILER_BYTES
from pelton.io.filesystem.opening import OpenFile
from pelton.io.parquet import thrift
from pelton.io.parquet.entries import Entries
from pelton.planner.common import limits
from pelton.planner.errors import (
    InvalidDataError,
    IOException,
    NotImplementedException,
)

# The numbers of fields in parquet.thrift.
_SCHEMA, _GROUPS, _NOTES, _ORDERS = 2, 4, 5, 7
_PHYSICAL_TYPE, _REPETITION, _CHILDREN, _CONVERTED_TYPE, _LOGICAL_TYPE = 1, 3, 5, 6, 10
_REQUIRED, _OPTIONAL, _REPEATED = ((thrift.I32, number) for number in range(3))
_CONVERTED_MAPS, _LOGICAL_MAP = ((thrift.I32, 1), (thrift.I32, 2)), 2
_KNOWN_LOGICAL_TYPES = range(1, 19)
_REFUSALS = (pa.ArrowException, OSError)
_ENCRYPTED = b"PARE"


class Metadata(NamedTuple):
    """A `parsed` footer, with the numbers of the leaves that lost an `unknown` or `invalid` annotation.

    The leaves that are `optional_keys` of maps pass for required ones in it.
    """

    parsed: Any
    unknown: Set[int] = frozenset()
    invalid: Set[int] = frozenset()
    optional_keys: Set[int] = frozenset()


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Turns what pyarrow raises over a file into Pelton's errors."""
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, LookupError) as error:
        if isinstance(error, OSError) and error.errno:
            raise IOException(f'Could not read "{path}": {os.strerror(error.errno)}') from None
        raise InvalidDataError(
            f'"{path}" is damaged, or is not a Parquet file: {str(error).strip()}'
        ) from None


def content_of(file: OpenFile) -> bytes:
    """The footer with its trailer, and nothing else of the file."""
    size = file.identity.size
    trailer = file.bytes_at(max(size - PARQUET_TRAILER_BYTES, 0), min(size, PARQUET_TRAILER_BYTES))
    if trailer.endswith(_ENCRYPTED):
        raise NotImplementedException(f'"{file.identity.path}" is encrypted, which is not supported')
    length = int.from_bytes(trailer[:4], "little") + PARQUET_TRAILER_BYTES
    if not trailer.endswith(PARQUET_MAGIC) or length > size:
        raise ValueError("it doesn't end with a footer" if size else "it is empty")
    limits.FOOTER_BYTES.check_file(length, file.identity.path)
    return file.bytes_at(size - length, length)


def metadata_of(footer: bytes) -> Metadata:
    """Parse a footer, which includes its trailer."""
    with suppress(*_REFUSALS):
        if not _has_undefined_type(parsed := _parsed(footer)):
            return Metadata(parsed)
    return _without_foreign_types(footer)


def _without_foreign_types(footer: bytes) -> Metadata:
    content = footer[:-PARQUET_TRAILER_BYTES]
    Entries(content, (), 0)  # The decoder trusts its input, so this checks that it is well formed.
    try:
        fields = thrift.Decoder(content).struct()
        unknown, invalid = _drop_annotations(fields)
        optional_keys = _require_keys(fields[_SCHEMA][1][1][1:])
        if _NOTES in fields:
            notes = fields[_NOTES][1][1]
            notes[:] = [note for note in notes if note[1][1] != b"ARROW:schema"]
        return Metadata(_parsed(_encoded(fields)), unknown, invalid, optional_keys)
    except (TypeError, AttributeError):  # A field holds another kind of value than it should.
        raise ValueError("its footer is malformed") from None


def _is_leaf(element: thrift.Struct) -> bool:
    return _PHYSICAL_TYPE in element and not element.get(_CHILDREN, (thrift.I32, 0))[1]


def _require_keys(elements: list[thrift.Struct]) -> set[int]:
    """Make maps' keys required, which Presto's and Hive's aren't, and return the numbers of those changed."""
    changed, number = set(), 0
    for outer, entry, key in zip([{}, {}, *elements], [{}, *elements], elements, strict=False):
        is_map = (
            outer.get(_CONVERTED_TYPE) in _CONVERTED_MAPS
            or _LOGICAL_MAP in outer.get(_LOGICAL_TYPE, (0, ()))[1]
        )
        is_key = (
            is_map and outer.get(_REPETITION) != _REPEATED == entry.get(_REPETITION) and not _is_leaf(entry)
        )
        if is_key and _is_leaf(key) and key.get(_REPETITION) == _OPTIONAL:
            key[_REPETITION] = _REQUIRED
            changed.add(number)
        number += _is_leaf(key)
    return changed


def _drop_annotations(fields: thrift.Struct) -> tuple[set[int], set[int]]:
    root, *elements = fields[_SCHEMA][1][1]
    unknown, invalid, number = set(), set(), 0
    for element in elements:
        kinds = element.get(_LOGICAL_TYPE, (thrift.STRUCT, {}))[1]
        if is_unknown := any(kind not in _KNOWN_LOGICAL_TYPES for kind in kinds):
            del element[_LOGICAL_TYPE]
        if not _is_leaf(element):
            continue
        if is_unknown:
            unknown.add(number)
        if not _is_understood(fields, root, element):
            invalid.add(number)
            element.pop(_LOGICAL_TYPE, None)
            element.pop(_CONVERTED_TYPE, None)
        number += 1
    return unknown, invalid


def _is_understood(fields: thrift.Struct, root: thrift.Struct, leaf: thrift.Struct) -> bool:
    """Tell whether pyarrow understands a column, by parsing a footer of that column alone."""
    alone = {number: field for number, field in fields.items() if number not in (_NOTES, _ORDERS)}
    alone[_SCHEMA] = thrift.LIST, (thrift.STRUCT, [{**root, _CHILDREN: (thrift.I32, 1)}, leaf])
    alone[_GROUPS] = thrift.LIST, (thrift.STRUCT, [])
    try:
        return not _has_undefined_type(_parsed(_encoded(alone)))
    except _REFUSALS:
        return False


def _has_undefined_type(parsed: Any) -> bool:
    """Tell whether pyarrow has met a type that it doesn't know, or one that doesn't suit its column."""
    return any(column.logical_type.type == "UNDEFINED" for column in parsed.schema)


def _encoded(fields: thrift.Struct) -> bytes:
    content = thrift.encoded(thrift.STRUCT, fields)
    return content + len(content).to_bytes(4, "little") + PARQUET_MAGIC


def _parsed(footer: bytes) -> Any:
    reader = ParquetReader()
    reader.open(pa.BufferReader(footer), arrow_extensions_enabled=True)
    return reader.metadata
