"""SQL's regular expressions, by backtracking. Where that gives up, a body gives NULL for RE2 to work out."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, U8, Text
from pelton.kernels.compiler.primitives import copy_bytes, make_text, stack_bytes
from pelton.kernels.declarations.scalar import Space, native
from pelton.kernels.functions.scalar.regexes.backtracking import (
    BUDGET,
    GAVE_UP,
    MATCHED,
    NO_MATCH,
    STATE_BYTES,
    UNSET,
    group_of,
    search,
)
from pelton.kernels.functions.scalar.regexes.programs import FOLDING_LEADS, Header
from pelton.kernels.functions.scalar.regexes.syntax import MOST_GROUPS
from pelton.kernels.functions.scalar.texts.scanning import after_characters
from pelton.kernels.vectors.items import between, text_item_size, write_text
from pelton.planner.types import NULL_TAG

_STEPS_PER_BYTE, _STEPS_PER_TEXT = 12, 100
_BACKSLASH, _ZERO = b"\\0"


@helper
def _new_state(memory: U8, text: Text, program: Text) -> I64:
    state = I64(memory)
    state[BUDGET] = _STEPS_PER_TEXT + _STEPS_PER_BYTE * len(text)
    if Header(program.data).folds:
        is_doubtful = False
        for at in range(len(text)):
            is_doubtful |= text.data[at] in FOLDING_LEADS
        state[BUDGET] *= not is_doubtful
    return state


@helper
def _search(state: I64, text: Text, start: int, program: Text) -> int:
    return search(state, text, start, program, False)


@native(partial=True)
def matches(text: Text, program: Text) -> tuple[bool, bool]:
    outcome = _search(_new_state(stack_bytes(STATE_BYTES), text, program), text, 0, program)
    return outcome == MATCHED, outcome != GAVE_UP


@native(partial=True)
def extract(text: Text, program: Text, group: int, keeps: bool) -> tuple[Text, bool]:
    state = _new_state(stack_bytes(STATE_BYTES), text, program)
    outcome = _search(state, text, 0, program) if group <= MOST_GROUPS else GAVE_UP
    if outcome == MATCHED and group <= Header(program.data).groups:
        return group_of(state, text, group), True
    return between(text, 0, len(text) * keeps), outcome != GAVE_UP


@helper
def _replaced_size(text: Text, program: Text, replacement: Text, is_global: bool) -> int:
    return min(len(text) + (len(text) >> 1) + 4 * len(replacement), 1 << 30)


@helper
def _appended(space: U8, end: int, room: int, data: U8, size: int) -> int:
    if end + size <= room:
        copy_bytes(space + end, data, size)
    return end + size


@native(partial=True, size=_replaced_size)
def replace(space: U8, text: Text, program: Text, replacement: Text, is_global: bool) -> tuple[Text, bool]:
    state, room = (
        _new_state(stack_bytes(STATE_BYTES), text, program),
        _replaced_size(text, program, replacement, True),
    )
    start = copied = end = 0
    last_end, outcome = UNSET, NO_MATCH
    while start <= len(text) and end <= room:
        outcome = _search(state, text, start, program)
        if outcome != MATCHED:
            break
        if state[1] == last_end:  # An empty match doesn't count where the last one ended.
            start = max(after_characters(text, start, 1), start + 1)
            continue
        end, at = _appended(space, end, room, text.data + copied, state[0] - copied), 0
        while at < len(replacement):
            is_escape = replacement.data[at] == _BACKSLASH
            byte, at = replacement.data[at + is_escape], at + 1 + is_escape
            if is_escape and byte != _BACKSLASH:
                group = group_of(state, text, byte - _ZERO)
                end = _appended(space, end, room, group.data, len(group))
            else:
                space[min(end, room)], end = byte, end + 1
        start = copied = last_end = state[1]
        if not is_global:
            break
    if last_end == UNSET:
        return text, outcome != GAVE_UP
    end = _appended(space, end, room, text.data + copied, len(text) - copied)
    return make_text(space, min(end, room)), outcome != GAVE_UP and end <= room


_LIST_SPACE = Space(16, per_byte=3)
_LIST_BYTES, _LIST_BYTES_PER_BYTE = _LIST_SPACE


@helper
def _with_item(space: U8, end: int, text: Text, piece: Text) -> int:
    """Add an item for a piece of `text`, and return the new end, or UNSET if there is no room."""
    if end + text_item_size(piece, True) >= _LIST_BYTES + _LIST_BYTES_PER_BYTE * len(text):
        return UNSET
    return write_text(space, end, piece)


@native(partial=True, size=_LIST_SPACE)
def extract_all(space: U8, text: Text, program: Text, group: int) -> tuple[Text, bool]:
    state, start, end, outcome = _new_state(stack_bytes(STATE_BYTES), text, program), 0, 0, NO_MATCH
    while start <= len(text) and end != UNSET:
        outcome = _search(state, text, start, program)
        if outcome != MATCHED:
            break
        # A group that the pattern lacks is an error only where it matches, and RE2's path raises that.
        if not 0 <= group <= min(Header(program.data).groups, MOST_GROUPS):
            outcome = GAVE_UP
            break
        after = _with_item(space, end, text, group_of(state, text, group))
        if state[2 * group] == UNSET and after != UNSET:
            space[end], after = NULL_TAG, end + 1
        end, start = (
            after,
            state[1] if state[1] > state[0] else max(after_characters(text, state[1], 1), state[1] + 1),
        )
    return make_text(space, max(end, 0)), outcome != GAVE_UP and end != UNSET


@native(partial=True, size=_LIST_SPACE)
def split(space: U8, text: Text, program: Text) -> tuple[Text, bool]:
    """Split a text at the matches, if none can be empty."""
    state, start, end = _new_state(stack_bytes(STATE_BYTES), text, program), 0, 0
    outcome = GAVE_UP if Header(program.data).may_be_empty else MATCHED
    while outcome == MATCHED and end != UNSET:
        outcome = _search(state, text, start, program)
        end = _with_item(
            space, end, text, between(text, start, state[0] if outcome == MATCHED else len(text))
        )
        start = state[1]
    return make_text(space, max(end, 0)), outcome != GAVE_UP and end != UNSET
