"""Orders rows by the bin that each belongs in."""

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I32


@kernel
def order_by_bin(codes: I32, rows: int, bin_of_code: I32, ends: I32, bins: int, order: I32) -> None:
    """List each bin's rows in turn, in their order. `ends` starts as zeros, and gets where each bin's end."""
    for row in range(rows):
        ends[bin_of_code[codes[row]]] += 1
    start = 0
    for number in range(bins):
        ends[number], start = start, start + ends[number]
    for row in range(rows):
        number = bin_of_code[codes[row]]
        order[ends[number]] = row
        ends[number] += 1
