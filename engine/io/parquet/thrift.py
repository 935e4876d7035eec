"""Thrift's compact protocol, in which a Parquet footer is written: enough to change some fields of one.

A struct is a dict from each field's number to its type and value. A list is its elements' type and a list.
"""

from typing import Any

Struct = dict[int, tuple[int, Any]]

TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, SET, _, STRUCT = range(1, 13)
_LONG_LIST = 15


class Decoder:
    """Decodes Thrift. It checks nothing, so a caller with a foreign footer must expect any error."""

    def __init__(self, content: bytes) -> None:
        self._content, self._position = content, 0

    def struct(self) -> Struct:
        fields, number = {}, 0
        while header := self._bytes(1)[0]:
            step, type = divmod(header, 16)
            number = number + step if step else self._value(I16)
            fields[number] = type, None if type in (TRUE, FALSE) else self._value(type)
        return fields

    def _value(self, type: int) -> Any:
        if type in (I16, I32, I64):
            zigzag = self._varint()
            return zigzag >> 1 ^ -(zigzag & 1)
        if type == STRUCT:
            return self.struct()
        if type in (LIST, SET):
            count, element = divmod(self._bytes(1)[0], 16)
            return element, [
                self._value(element) for _ in range(self._varint() if count == _LONG_LIST else count)
            ]
        return self._bytes(self._varint() if type == BINARY else 8 if type == DOUBLE else 1)

    def _bytes(self, count: int) -> bytes:
        self._position += count
        return self._content[self._position - count : self._position]

    def _varint(self) -> int:
        number = shift = 0
        while (byte := self._bytes(1)[0]) & 0x80:
            number, shift = number | (byte & 0x7F) << shift, shift + 7
        return number | byte << shift


def encoded(type: int, value: Any) -> bytes:
    """Encode a value as Thrift. A struct that is given as bytes is taken to be encoded already.

    >>> fields = {1: (I64, -300), 20: (LIST, (BINARY, [b"a"] * 16)), 21: (TRUE, None)}
    >>> Decoder(encoded(STRUCT, fields)).struct() == fields
    True
    """
    if type in (I16, I32, I64):
        return _varint(value << 1 ^ value >> 63)
    if type in (LIST, SET):
        element, items = value
        size = _varint(len(items)) if len(items) >= _LONG_LIST else b""
        header = bytes([min(len(items), _LONG_LIST) << 4 | element])
        return b"".join([header, size, *(encoded(element, item) for item in items)])
    if not isinstance(value, dict):
        return _varint(len(value)) + value if type == BINARY else value or b""
    parts, last = [], 0
    for number, (own, content) in value.items():
        is_near = 0 < number - last < 16
        parts += [bytes([(number - last) * is_near << 4 | own]), b"" if is_near else encoded(I16, number)]
        parts.append(encoded(own, content))
        last = number
    return b"".join([*parts, b"\0"])


def _varint(number: int) -> bytes:
    content = bytearray()
    while number > 0x7F:
        content.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*content, number])
