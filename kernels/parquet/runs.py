"""Parquet's hybrid of repeated and bit-packed runs, which holds dictionary codes and definition levels."""

from pelton.kernels.native.declare import helper
from pelton.kernels.native.memory import U32, Record
from pelton.kernels.native.primitives import is_below, move_bytes, quotient, unpack_groups
from pelton.kernels.parquet.varint import read_varint

_GROUP = 8


class Runs(Record):
    """A place in a stream of runs. `packed` is 0 in a repeated run, and else where the run's bits start."""

    position: int
    end: int
    bits: int
    left: int
    value: int
    packed: int
    taken: int


@helper
def start_runs(runs: Runs, position: int, end: int, bits: int) -> None:
    runs.position, runs.end, runs.bits, runs.left = position, end, bits, 0


@helper
def next_run(runs: Runs) -> bool:
    header, position = read_varint(runs.position, runs.end)
    if position > runs.end or not is_below(header, 1 << 33):
        return False
    runs.left, runs.packed, runs.taken = header >> 1, 0, 0
    if header & 1:
        size = runs.left * runs.bits
        runs.packed, runs.left = position, runs.left * _GROUP
        if size > runs.end - position:  # Some writers leave off the last group's padding.
            size = runs.end - position
            runs.left = quotient(size * 8, runs.bits)
    else:
        size = (runs.bits + 7) >> 3
        runs.value = U32(position)[0] & (1 << 8 * size) - 1
    runs.position = position + size
    return runs.position <= runs.end


@helper
def read_runs(runs: Runs, count: int, target: U32) -> bool:
    """Decode the next `count` values; False if the stream doesn't have them."""
    while count > 0:
        if runs.left == 0 and not next_run(runs):
            return False
        step = min(count, runs.left)
        if runs.packed:
            inside = runs.taken & _GROUP - 1
            if inside:
                step = min(step, _GROUP - inside)
            unpack_groups(runs.packed + (runs.taken >> 3) * runs.bits, runs.bits, (step + 7) >> 3, target)
            if inside:
                move_bytes(target, target + inside, 4 * _GROUP)
            runs.taken += step
        else:
            value = runs.value
            for index in range(step):
                target[index] = value
        runs.left -= step
        target += step
        count -= step
    return True
