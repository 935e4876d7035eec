"""Writes a nested result's byte form (`pelton.planner.types.items`) at the top of the scratch memory."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8
from pelton.kernels.compiler.primitives import make_text
from pelton.kernels.udf.runtime.scratch import Scratch, has_room
from pelton.kernels.vectors.items import FLOAT_ITEM_BYTES, write_float, write_integer, write_text

_MOST_INTEGER_BYTES = 9


@helper
def top_of(scratch: int) -> int:
    return Scratch(scratch).top


@helper
def add_tag(scratch: int, tag: int) -> bool:
    if not has_room(scratch, 1):
        return False
    U8(Scratch(scratch).top)[0] = tag
    Scratch(scratch).top += 1
    return True


@helper
def add_integer(scratch: int, number: int) -> bool:
    if not has_room(scratch, _MOST_INTEGER_BYTES):
        return False
    Scratch(scratch).top += write_integer(U8(Scratch(scratch).top), int(number))
    return True


@helper
def add_float(scratch: int, number: float) -> bool:
    if not has_room(scratch, FLOAT_ITEM_BYTES):
        return False
    Scratch(scratch).top += write_float(U8(Scratch(scratch).top), number)
    return True


@helper
def add_text(scratch: int, start: int, size: int) -> bool:
    if not has_room(scratch, 2 * size + 2):
        return False
    Scratch(scratch).top += write_text(U8(Scratch(scratch).top), 0, make_text(U8(start), size))
    return True
