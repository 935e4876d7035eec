"""Finds the members of JSON objects that have given keys, all in one pass over each object."""

from collections.abc import Sequence
from typing import NamedTuple

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U8, U32, Record, Texts, window
from pelton.kernels.compiler.primitives import address
from pelton.kernels.functions.scalar.json.scanning import OBJECT
from pelton.kernels.functions.scalar.json.tape import (
    NO_VALUE,
    Parsed,
    after_node,
    has_key,
    is_null,
    key_of,
    opener_of,
    start_of,
)
from pelton.kernels.vectors.buffers import HeapBuffer, allocate, zeroed
from pelton.kernels.vectors.raw import vector_of
from pelton.planner.types import VARCHAR

# What a row is or has, as bits. A row that is none of the first three is an object.
ABSENT, IS_NULL, NO_OBJECT, UNKNOWN_KEY, REPEATED_KEY, MISSING_KEY = (1 << bit for bit in range(6))


class Members(NamedTuple):
    """For each key that was wanted, the values. `states` has a byte for each row.

    For a row with an unknown key or a repeated one, `culprits` says how far into it such a key starts.
    """

    values: list[Parsed]
    states: int
    culprits: int


class _Keys(Record):
    """`count` texts, with `slots` that give the places of the `wanted` ones, or -1."""

    texts: int
    count: int
    slots: int
    wanted: int


def members_of(objects: Parsed, keys: Sequence[str], wanted: Sequence[int]) -> Members:
    """Find the members whose keys are at the `wanted` positions. Of a repeated key, the first counts."""
    rows, texts = objects.rows, vector_of(keys, VARCHAR)
    slots = HeapBuffer.of_words([-1] * len(keys))
    for slot, position in enumerate(wanted):
        window(slots, I64.width * len(keys)).cast("q")[position] = slot
    known = HeapBuffer.of_words([texts.data, len(keys), slots, len(wanted)])
    table, states, culprits = (
        zeroed(U32.width * rows * len(wanted)),
        allocate(rows),
        allocate(I64.width * rows),
    )
    _find_members(objects.tape, objects.nodes, rows, known, table, states, culprits)
    held = objects._replace(texts=(objects.texts, table))
    return Members(
        [held.at(table + U32.width * rows * slot, rows) for slot in range(len(wanted))], states, culprits
    )


@helper
def _number_of(tape: I64, node: int, keys: _Keys, likeliest: int) -> int:
    for step in range(keys.count):
        number = likeliest + step - keys.count * (likeliest + step >= keys.count)
        if has_key(tape, node, Texts(keys.texts)[number]):
            return number
    return -1


@kernel
def _find_members(
    tape: I64, nodes: U32, rows: int, keys: _Keys, table: U32, states: U8, culprits: I64
) -> None:
    for row in range(rows):
        node = nodes[row]
        if opener_of(tape, node) != OBJECT:
            states[row] = ABSENT if node == NO_VALUE else IS_NULL if is_null(tape, node) else NO_OBJECT
            continue
        child, number, found, state = node + 1, -1, 0, 0
        while child < after_node(tape, node):
            number = _number_of(tape, child, keys, number + 1)
            slot = I64(keys.slots)[number] if number >= 0 else -1
            if slot >= 0 and table[slot * rows + row] == NO_VALUE:
                table[slot * rows + row], found = child, found + 1
            elif slot >= 0 or number < 0:
                if slot >= 0 or not state:
                    culprits[row] = address(key_of(tape, child)[0]) - address(start_of(tape, node))
                state |= REPEATED_KEY if slot >= 0 else UNKNOWN_KEY
            child = after_node(tape, child)
        states[row] = state | MISSING_KEY * (found < keys.wanted)


@kernel
def flag_without(states: U8, rows: int, bits: int, flags: U8) -> int:
    """Flag the rows whose state has none of `bits`, and return how many they are."""
    count = 0
    for row in range(rows):
        flags[row] = int(states[row] & bits == 0)
        count += flags[row]
    return count
