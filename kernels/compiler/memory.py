"""How kernels see memory: typed pointers, text values and records.

These classes only describe. `lowering` gives them their meaning inside compiled code, where calling one
turns an address, or another pointer, into a pointer of that class. Only atomics need alignment.

Whatever its width in memory, an integer is loaded as 64 signed bits, or as a 128-bit `Wide` when it may
not fit. So a body is written once for all widths, and never meets Numba's unsigned arithmetic.
"""

import ctypes
import struct
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

Value = TypeVar("Value")

if TYPE_CHECKING:
    Wide = int
else:

    class Wide:
        """Marks a record field as a 128-bit integer."""


INLINE_BYTES = 12
VIEW_BYTES = 16
MAX_TEXT_BYTES = (1 << 31) - 1
# Every system's page is a multiple of this, so a load that crosses no such line crosses no page's end.
LEAST_PAGE_BYTES = 4096
# The lowest bit of each of a word's bytes, and the highest.
LOW_BITS, HIGH_BITS = 0x0101010101010101, ~0x7F7F7F7F7F7F7F7F


class Layout(type):
    """The metaclass by which the compiler recognises pointer and record classes."""


class Pointer(Generic[Value], metaclass=Layout):
    """`pointer[i]` loads and stores; `pointer + n` moves by n values. A store truncates."""

    width: ClassVar[int]
    register: ClassVar[str] = "integer"
    signed: ClassVar[bool] = True

    if TYPE_CHECKING:

        def __init__(self, address: "int | Pointer[Any] | Record") -> None: ...
        def __getitem__(self, index: int) -> Value: ...
        def __setitem__(self, index: int, value: Value) -> None: ...
        def __add__(self, count: int) -> Self: ...


class Text:
    """A text or blob value. `len(text)` counts bytes, and `data` points at them.

    In memory it is a 16-byte view. `head` holds the length in its low half and the first four bytes in its
    high half. `tail` holds the next eight bytes of a value of up to 12, zero padded, or else the address.
    """

    if TYPE_CHECKING:
        head: int
        tail: int
        data: "U8"

        def __len__(self) -> int: ...


class Bools(Pointer[bool]):
    width, register = 1, "boolean"


class I8(Pointer[int]):
    width = 1


class I16(Pointer[int]):
    width = 2


class I32(Pointer[int]):
    width = 4


class I64(Pointer[int]):
    width = 8


class I128(Pointer[int]):
    width, register = 16, "wide"


class U8(Pointer[int]):
    width, signed = 1, False


class U16(Pointer[int]):
    width, signed = 2, False


class U32(Pointer[int]):
    width, signed = 4, False


class U64(Pointer[int]):
    width, register, signed = 8, "wide", False


class F32(Pointer[float]):
    width, register = 4, "single"


class F64(Pointer[float]):
    width, register = 8, "double"


class Texts(Pointer[Text]):
    width, register = VIEW_BYTES, "text"


AnyPointer = type[Pointer[Any]]
POINTERS: dict[str, AnyPointer] = {pointer.__name__: pointer for pointer in Pointer.__subclasses__()}
_PLAIN_FIELDS: dict[object, AnyPointer] = {int: I64, float: F64, bool: Bools, Wide: I128, Text: Texts}

Fields = tuple[tuple[str, AnyPointer, int], ...]


class Record(metaclass=Layout):
    """A reference to named fields, laid out from the annotations. `record + n` moves by n records.

    A field is an int, float, bool, Wide or Text, or is annotated with the pointer class that stores it.
    """

    fields: ClassVar[Fields]
    size: ClassVar[int]

    def __init_subclass__(cls) -> None:
        cls.fields, cls.size = lay_out(vars(cls).get("__annotations__") or cls.__annotations__)

    @classmethod
    def view(cls, address: int) -> Self:
        """The record at `address`, for Python to read and write. Its fields must all be ints."""
        view: Self = _structure(cls).from_address(address)
        return view

    @classmethod
    def offset_of(cls, field: str) -> int:
        return next(offset for name, _, offset in cls.fields if name == field)

    if TYPE_CHECKING:

        def __init__(self, address: "int | Pointer[Any]") -> None: ...
        def __add__(self, count: int) -> Self: ...


def lay_out(annotations: dict[str, Any]) -> tuple[Fields, int]:
    """Each field's storage and offset, and the size of the whole. Fields start on 8-byte steps."""
    fields, offset = [], 0
    for name, annotation in annotations.items():
        storage = _PLAIN_FIELDS.get(annotation, annotation)
        fields.append((name, storage, offset))
        offset += max(storage.width, 8)
    return tuple(fields), offset


@cache
def _structure(record: Any) -> Any:
    fields = [(name, ctypes.c_int64) for name, _, _ in record.fields]
    return type("View", (ctypes.Structure,), {"_fields_": fields})


_EVERYTHING = memoryview((ctypes.c_ubyte * (1 << 62)).from_address(1)).cast("B")


def window(address: int, size: int) -> memoryview:
    """`size` bytes at `address`, for Python. The caller keeps them alive."""
    return _EVERYTHING[address - 1 : address - 1 + size]


def read_integer(address: int) -> int:
    return ctypes.c_int64.from_address(address).value


def read_offset(offsets: int, index: int = 0) -> int:
    return ctypes.c_uint32.from_address(offsets + U32.width * index).value


def read_text(view: int) -> bytes:
    length, tail = struct.unpack("<I4xQ", ctypes.string_at(view, VIEW_BYTES))
    return ctypes.string_at(view + 4 if length <= INLINE_BYTES else tail, length)


def text_view(value: bytes, address: int) -> bytes:
    """The view of `value`, whose bytes the caller has put at `address` if they don't fit inline."""
    if len(value) <= INLINE_BYTES:
        return struct.pack("<I12s", len(value), value)
    return struct.pack("<I4sQ", len(value), value, address)
