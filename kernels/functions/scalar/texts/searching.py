"""Measuring a text, and looking for another in it."""

from pelton.kernels.compiler.memory import Text
from pelton.kernels.compiler.primitives import compare_bytes
from pelton.kernels.declarations.scalar import native
from pelton.kernels.functions.scalar.texts.scanning import NOT_FOUND, count_characters, find
from pelton.planner.types import BIGINT, BLOB, BOOLEAN, VARCHAR

_ONE = ((VARCHAR,), BIGINT)
_TEST = ((VARCHAR, VARCHAR), BOOLEAN)


@native("length len char_length character_length", _ONE, examples={"length('żółw')": 4})
def length(text: Text) -> int:
    """The number of characters."""
    return count_characters(text.data, len(text))


@native("strlen", _ONE, examples={"strlen('żółw')": 7})
def text_bytes(text: Text) -> int:
    """The number of bytes in a text."""
    return len(text)


@native("octet_length", ((BLOB,), BIGINT), examples={r"octet_length('\xAB'::BLOB)": 1})
def blob_bytes(blob: Text) -> int:
    """The number of bytes in a blob."""
    return len(blob)


@native("strpos instr position", ((VARCHAR, VARCHAR), BIGINT), examples={"strpos('żółw', 'w')": 4})
def position_of(text: Text, part: Text) -> int:
    """The character at which the second text first occurs, counted from 1; or 0."""
    found = find(text.data, 0, len(text), part.data, len(part)) if len(part) else 0
    return 0 if found == NOT_FOUND else count_characters(text.data, found) + 1


@native("contains", _TEST, examples={"contains('turbine', 'bin')": True})
def contains(text: Text, part: Text) -> bool:
    """Whether the second text occurs in the first."""
    return len(part) == 0 or find(text.data, 0, len(text), part.data, len(part)) != NOT_FOUND


@native("starts_with prefix", _TEST, examples={"starts_with('turbine', 'tur')": True})
def starts_with(text: Text, part: Text) -> bool:
    """Whether the first text begins with the second, also written `^@`."""
    return len(part) <= len(text) and compare_bytes(text.data, part.data, len(part)) == 0


@native("ends_with suffix", _TEST, examples={"ends_with('turbine', 'bin')": False})
def ends_with(text: Text, part: Text) -> bool:
    """Whether the first text ends with the second."""
    start = len(text) - len(part)
    return start >= 0 and compare_bytes(text.data + start, part.data, len(part)) == 0
