"""Reading and writing one register's value in memory, where each takes a word."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import F64, I64

WORD_BYTES = I64.width


@helper
def integer_at(address: int, position: int) -> int:
    return I64(address)[position]


@helper
def float_at(address: int, position: int) -> float:
    return F64(address)[position]


@helper
def truth_at(address: int, position: int) -> bool:
    return I64(address)[position] != 0


@helper
def put_integer(address: int, position: int, number: int) -> None:
    I64(address)[position] = int(number)


@helper
def put_float(address: int, position: int, number: float) -> None:
    F64(address)[position] = number
