"""Operations that Numba lacks. Each exists only in compiled code, where `lowering` emits it inline.

Numba assumes that `+`, `-` and `*` on integers never overflow, so use the checked or the wrapping forms
wherever they might. A `Wide` takes those three operators, comparisons, bitwise operators, shifts and `abs`.

`int` of a float that doesn't fit in 64 bits, or of NaN, differs between CPUs. Check the range first.

Each atomic both acquires and releases, and its target must be aligned to its width, or ARM faults. ARM may
reorder plain loads and stores, so say beside any that races why an old value will do. Between jobs nothing
races: a task is started and reports through a pipe or a lock, which orders all that came before.
"""

from typing import Any, TypeVar

from pelton.kernels.compiler.memory import U8, U16, U32, Pointer, Record, Text

Value = TypeVar("Value")
Address = int | Pointer[Any] | Record
WORD_LANES = 16


# mypy: disable-error-code="empty-body"


def wide(number: int) -> int:
    """An integer or a boolean as a Wide."""


def narrow(number: int) -> int:
    """The low 64 bits of an integer."""


def single(number: float) -> float:
    """A float rounded to 32 bits."""


def checked_add(left: int, right: int) -> tuple[int, bool]:
    """The sum and whether it fits: in 128 bits if either operand is Wide, else in 64."""


def checked_subtract(left: int, right: int) -> tuple[int, bool]:
    """The difference and whether it fits."""


def checked_multiply(left: int, right: int) -> tuple[int, bool]:
    """The product and whether it fits."""


def wrapping_add(left: int, right: int) -> int:
    """The sum's low bits."""


def wrapping_subtract(left: int, right: int) -> int:
    """The difference's low bits."""


def wrapping_multiply(left: int, right: int) -> int:
    """The product's low bits."""


def folded_multiply(left: int, right: int) -> int:
    """The two halves of the unsigned 128-bit product, XORed."""


def quotient(left: int, right: int) -> int:
    """Division that truncates. The caller rules out zero, and the least integer over -1."""


def remainder(left: int, right: int) -> int:
    """What `quotient` leaves, with the sign of `left`. The same two cases are ruled out."""


def shift_right(bits: int, count: int) -> int:
    """A shift that brings in zeros. `count` is less than the width."""


def is_below(left: int, right: int) -> bool:
    """`left < right`, both taken as unsigned: one test for `0 <= left < right`."""


def leading_zeros(bits: int) -> int:
    """Zero bits above the highest one; 64 for 0."""


def trailing_zeros(bits: int) -> int:
    """Zero bits below the lowest one; 64 for 0."""


def count_ones(bits: int) -> int:
    """How many bits are set."""


def swap_bytes(bits: int) -> int:
    """The bytes in reverse order."""


def float_bits(number: float) -> int:
    """The bits of a double."""


def bits_float(bits: int) -> float:
    """The double with these bits."""


def choose(condition: bool, if_true: Value, if_false: Value) -> Value:
    """One of two values that are already computed, without a branch."""


def unlikely(condition: bool) -> bool:
    """`condition`, with a hint that it is rarely true."""


def address(pointer: Address) -> int:
    """Where a pointer or a record points."""


def advanced(pointer: Value, count: int) -> Value:
    """A pointer or a record, moved by `count` bytes."""


def copy_bytes(target: Address, source: Address, count: int) -> None:
    """Copy bytes, as memcpy does. With a constant `count` it becomes plain loads and stores."""


def move_bytes(target: Address, source: Address, count: int) -> None:
    """Copy bytes between ranges that may overlap, as memmove does."""


def fill_bytes(target: Address, byte: int, count: int) -> None:
    """Set `count` bytes to `byte`, as memset does."""


def compare_bytes(left: Address, right: Address, count: int) -> int:
    """Compare two ranges of bytes, as memcmp does."""


def match_mask(source: Address, byte: int) -> int:
    """Bit i is set where byte i of the 32 at `source` equals `byte`."""


def below_mask(source: Address, byte: int) -> int:
    """Bit i is set where byte i of the 32 at `source` is less than `byte`, with all taken as signed."""


def stack_bytes(count: int) -> U8:
    """Scratch space for the current function. `count` is a constant."""


def prefetch(target: Address) -> None:
    """Start loading a cache line. Any address is safe."""


def atomic_exchange(target: Pointer[int], value: int) -> int:
    """Store `value` and return what was there, atomically, across processes too."""


def atomic_or(target: Pointer[int], bits: int) -> int:
    """Set `bits` and return what was there."""


def atomic_add(target: Pointer[int], amount: int) -> int:
    """Add `amount` and return what was there."""


def atomic_minimum(target: Pointer[int], value: int) -> int:
    """Store `value` if it is less, as a signed number, and return what was there."""


def atomic_replace(target: Pointer[int], expected: int, value: int) -> int:
    """Store `value` if `expected` is there, and return what was there."""


def unpack_groups(source: Address, bits: int, groups: int, target: U32) -> None:
    """Unpack `groups` times eight values of `bits` bits each, 0 to 32. Reads 32 bytes for each group."""


def fill_group(target: U32, value: int) -> None:
    """Store `value` eight times."""


def spread_group(source: U32, present: int, filler: int, target: U32) -> None:
    """Store eight values: the next of `source` for each set bit of the byte `present`, and else `filler`."""


def gather_group(source: U32, present: int, first: int, places: U32, target: U32) -> None:
    """Of eight values, store those whose bit is set side by side, and their places counted from `first`.

    Eight of each are written.
    """


def beyond_mask(source: U32, limit: int) -> int:
    """Bit i is set where value i of the eight at `source` is `limit` or more."""


def load_words(source: U32) -> int:
    """`WORD_LANES` words as one value, which takes `+`, `>>` and bitwise operators lane by lane.

    An integer beside such a value stands for itself in every lane.
    """


def store_words(target: U32, words: int) -> None:
    """Store what `load_words` loads."""


def rotate_words(words: int, count: int) -> int:
    """Rotate each lane's word to the left."""


def survey_pairs(source: Address, sizes: U8, offsets: U16) -> None:
    """For each of 32 bytes of Snappy, the size and the offset of the pair that would start there.

    A pair is a literal of up to four bytes, and a copy from 8 or more back that makes it up to a word. Where
    there is none, the size is 0.
    """


def survey_elements(source: Address, sizes: U8, lengths: U8, offsets: U16) -> None:
    """For each of 32 bytes of Snappy, the size, length and offset of the element that would start there.

    A literal's offset is 0. The size is 0 for what is rare: a long literal, a far copy, or one that overlaps.
    """


def hop_twice(sizes: U8, doubled: U8) -> None:
    """For each of 32 sizes, add the size that lies that far ahead. It reads 48.

    The sum is 0 if either is, and perhaps if the first is over 16.
    """


def make_text(data: U8, length: int) -> Text:
    """The `length` bytes at `data`, which must outlive the value. Safe at the very end of a mapping."""


def empty_text() -> Text:
    """The text of no bytes."""


def c_math(name: str, *numbers: float) -> float:
    """The C library's or LLVM's function of doubles with this constant `name`."""


def call_back(function: int) -> None:
    """Call the C function at this address, which takes nothing."""


def c_parse_float(digits: U8, to_single: bool) -> float:
    """Call strtod or strtof on zero-terminated text. Avoid the decimal point: it follows the locale."""


def c_read_at(descriptor: int, target: Address, count: int, offset: int) -> int:
    """Read bytes from a file at an offset, and return how many, up to 1 GiB. For none it may give -1.

    On Windows it moves the file's position.
    """
