"""A function as basic blocks, for control flow that Python source can't spell. Kernels call one as a helper.

A kernel passes one tuple of arguments, and gets back a tuple of a status and the results. An operand is a
number, or the name of a register, whose first letter is its kind. Registers may be assigned many times.

| Action | Subject | Does |
|---|---|---|
| call | a helper or an operator | Sets the targets, if it has any, from its results |
| c_math | a C function's name | Sets the target, to the very bits that the C library gives |
| move | | Sets all the targets at once |
| guard | | Gives up unless the operand is true |
| poll | | Gives up if the word at the operand's address isn't zero |
| recurse | a body's number | Calls it, and gives up if it does |
| jump | a block's number | |
| branch | two blocks' numbers | Takes the first if the operand is true |
| return | a status | Has operands only if that is RETURNED |
"""

from typing import Any, NamedTuple

RETURNED, GAVE_UP = range(2)
INTEGER, FLOAT, BOOLEAN = "i", "f", "b"

Operand = str | int | float | bool


class Instruction(NamedTuple):
    action: str
    subject: Any = None
    targets: tuple[str, ...] = ()
    operands: tuple[Operand, ...] = ()


class Body(NamedTuple):
    """One function of a routine, entered at its first block. `results` has a letter for each kind."""

    parameters: tuple[str, ...]
    results: str
    blocks: list[list[Instruction]]


class Routine:
    """A translated function. Its first body is the entry, and the others are the functions that recurse."""

    def __init__(self, *bodies: Body) -> None:
        self.bodies = bodies


def kind_of(operand: Operand) -> str:
    if isinstance(operand, str):
        return operand[0]
    return BOOLEAN if isinstance(operand, bool) else INTEGER if isinstance(operand, int) else FLOAT
