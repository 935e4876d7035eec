"""Python's regular expressions. A match is the start and the end of each group, in bytes, or -1 for none."""

from pelton.kernels.compiler.declare import helper, outlined
from pelton.kernels.compiler.memory import I64, U8, Text
from pelton.kernels.compiler.primitives import copy_bytes, make_text, stack_bytes
from pelton.kernels.functions.scalar.regexes.backtracking import (
    BARRED_END,
    BUDGET,
    GAVE_UP,
    MATCHED,
    STATE_BYTES,
    UNSET,
    search,
)
from pelton.kernels.functions.scalar.regexes.programs import Header
from pelton.kernels.udf.runtime.scratch import Scratch, has_room, reserve

# A search that takes longer is left to Python, which can be interrupted.
_STEPS_PER_BYTE, _STEPS_PER_TEXT = 100, 100_000
_SPAN_BYTES = 16


@helper
def _next_match(state: I64, text: Text, program: int) -> int:
    """Search on from the match that `state` has. After an empty one, the next must end further on."""
    state[BARRED_END] = state[1] if state[0] == state[1] else UNSET
    return search(state, text, state[1], make_text(U8(program), 0), True)


@outlined
def match_after(scratch: int, program: int, start: int, size: int, previous: int) -> tuple[int, bool]:
    """The match after `previous`, or the first if that is 0. It is 0 itself if there is none."""
    state = I64(stack_bytes(STATE_BYTES))
    state[0], state[1] = (I64(previous)[0], I64(previous)[1]) if previous else (UNSET, 0)
    state[BUDGET] = _STEPS_PER_TEXT + _STEPS_PER_BYTE * size
    outcome = _next_match(state, make_text(U8(start), size), program)
    if outcome != MATCHED:
        return 0, outcome != GAVE_UP
    spans, fits = reserve(scratch, _SPAN_BYTES * (Header(program).groups + 1))
    for word in range(2 * (Header(program).groups + 1) * fits):
        I64(spans)[word] = state[word]
    return spans, fits


@helper
def _add(scratch: int, start: int, size: int) -> bool:
    if not has_room(scratch, size + _SPAN_BYTES):
        return False
    top = Scratch(scratch).top
    if size <= _SPAN_BYTES:  # Most pieces are too short to be worth a call.
        for offset in range(size):
            U8(top)[offset] = U8(start)[offset]
    else:
        copy_bytes(top, start, size)
    Scratch(scratch).top = top + size
    return True


@outlined
def substituted(
    scratch: int, program: int, start: int, size: int, literal: int, literal_size: int, cuts: int, most: int
) -> tuple[int, int, int, bool]:
    """The text with up to `most` matches replaced, or all if that is 0, and how many they were.

    The replacement is `literal` with groups put in. `cuts` has a count, then an offset and a group for each.
    """
    state, text = I64(stack_bytes(STATE_BYTES)), make_text(U8(start), size)
    state[0], state[1], state[BUDGET] = UNSET, 0, _STEPS_PER_TEXT + _STEPS_PER_BYTE * size
    result, count, copied, is_right = Scratch(scratch).top, 0, 0, True
    while is_right and (most == 0 or count < most):
        outcome = _next_match(state, text, program)
        if outcome != MATCHED:
            is_right = outcome != GAVE_UP
            break
        is_right, written = _add(scratch, start + copied, state[0] - copied), 0
        for cut in range(I64(cuts)[0]):
            offset, span = I64(cuts)[1 + 2 * cut], state + 2 * I64(cuts)[2 + 2 * cut]
            is_right &= _add(scratch, literal + written, offset - written)
            is_right, written = is_right & _add(scratch, start + span[0], span[1] - span[0]), offset
        is_right &= _add(scratch, literal + written, literal_size - written)
        count, copied = count + 1, state[1]
    if count == 0:
        return start, size, 0, is_right
    is_right &= _add(scratch, start + copied, size - copied)
    return result, Scratch(scratch).top - result, count, is_right


@helper
def span_of(spans: int, group: int) -> tuple[int, int]:
    return I64(spans)[2 * group], I64(spans)[2 * group + 1]
