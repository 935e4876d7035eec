"""Writes Parquet files level by level, in the forms that no installed library writes."""

from typing import NamedTuple
from unittest.mock import patch

from pelton.io.parquet import pages, thrift
from pelton.io.parquet.thrift import BINARY, I32, I64, LIST, STRUCT

REQUIRED, OPTIONAL, REPEATED = range(3)
INT32, INT96, BYTE_ARRAY, FIXED = 1, 3, 6, 7
# Converted types.
UTF8, MAP, MAP_KEY_VALUE, AS_LIST, DECIMAL = 0, 1, 2, 3, 5


def small_windows():
    """Have this process read a small file as it would a huge one, while the returned context lasts."""
    return patch.multiple(pages, _LEAST_LOCAL_WINDOW_BYTES=150, _PROBE_BYTES=8, MOST_WINDOW_BYTES=2000)


class Node(NamedTuple):
    """A leaf has `entries`, each a repetition level, a definition level and perhaps a value's plain bytes."""

    name: str
    repetition: int
    children: tuple = ()
    entries: tuple = ()
    converted: int | None = None
    physical: int = INT32
    more: dict | None = None


def group(name, repetition, *children, converted=None):
    return Node(name, repetition, children, converted=converted)


def ints(name, repetition, *entries):
    packed = [(*entry[:2], *(number.to_bytes(4, "little") for number in entry[2:])) for entry in entries]
    return Node(name, repetition, entries=tuple(packed))


def write(path, rows, *columns, page_entries=2, codec=0, compress=bytes):
    """Write one row group, whose pages end after `page_entries` even if that is within a row."""
    content, elements, chunks = bytearray(b"PAR1"), [{4: (BINARY, b"root"), 5: (I32, len(columns))}], []

    def add(node, names, depth, defined):
        names = [*names, node.name.encode()]
        depth, defined = depth + (node.repetition == REPEATED), defined + (node.repetition != REQUIRED)
        element = {3: (I32, node.repetition), 4: (BINARY, names[-1]), **(node.more or {})}
        element |= {5: (I32, len(node.children))} if node.children else {1: (I32, node.physical)}
        element |= {} if node.converted is None else {6: (I32, node.converted)}
        elements.append(dict(sorted(element.items())))
        for child in node.children:
            add(child, names, depth, defined)
        if node.children:
            return
        start = len(content)
        for at in range(0, len(node.entries), page_entries):
            content.extend(_page(node.entries[at : at + page_entries], depth, defined, compress))
        size = I64, len(content) - start
        chunk = {1: (I32, node.physical), 2: (LIST, (I32, [0])), 3: (LIST, (BINARY, names)), 4: (I32, codec)}
        chunk |= {5: (I64, len(node.entries)), 6: size, 7: size, 9: (I64, start)}
        chunks.append({2: (I64, start), 3: (STRUCT, chunk)})

    for column in columns:
        add(column, [], 0, 0)
    groups = [{1: (LIST, (STRUCT, chunks)), 2: (I64, len(content)), 3: (I64, rows)}]
    fields = {1: (I32, 1), 2: (LIST, (STRUCT, elements)), 3: (I64, rows), 4: (LIST, (STRUCT, groups))}
    footer = thrift.encoded(STRUCT, fields)
    path.write_bytes(content + footer + len(footer).to_bytes(4, "little") + b"PAR1")
    return path


def _page(entries, depth, defined, compress):
    body = b""
    for which, greatest in enumerate((depth, defined)):
        runs = b"".join(bytes([2, entry[which]]) for entry in entries)
        body += len(runs).to_bytes(4, "little") + runs if greatest else b""
    body += b"".join(value for entry in entries for value in entry[2:])
    stored = compress(body)
    data = {1: (I32, len(entries)), 2: (I32, 0), 3: (I32, 3), 4: (I32, 3)}
    return (
        thrift.encoded(STRUCT, {1: (I32, 0), 2: (I32, len(body)), 3: (I32, len(stored)), 5: (STRUCT, data)})
        + stored
    )
