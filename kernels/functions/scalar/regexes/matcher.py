"""Runs a pattern's program over a text, by backtracking.

That is quick for everyday patterns, but may take very long for others. So each text has a budget of steps,
and a body that runs out of it, or of room, gives NULL, for RE2 to work out the answer.
"""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, U8, Record, Text
from pelton.kernels.compiler.primitives import copy_bytes, fill_bytes, is_below, make_text, stack_bytes
from pelton.kernels.declarations.scalar import Space, native
from pelton.kernels.functions.scalar.regexes import programs
from pelton.kernels.functions.scalar.regexes.programs import Header, Step
from pelton.kernels.functions.scalar.texts.scanning import (
    NOT_FOUND,
    after_characters,
    continues_character,
    find,
)
from pelton.kernels.vectors.items import between, text_item_size, write_text
from pelton.planner.types import NULL_TAG

_NO_MATCH, _MATCHED, _GAVE_UP = range(3)
_STEPS_PER_BYTE, _STEPS_PER_TEXT, _MOST_RETRIES = 12, 100, 200
_UNSET, _FIRST_GROUP = -1, 2
_BACKSLASH, _ZERO, _A, _UNDERSCORE = b"\\0a_"


class Retry(Record):
    """What to try when a match fails: the step at an address, from `position`.

    For a run, `limit` is where it may shrink to, or how many more characters a lazy one may take.
    """

    step: int
    position: int
    limit: int


_HEADER_BYTES = Header.size
# The start and the end of each group, then the budget, and then the retries.
_BUDGET = 2 * programs.MOST_GROUPS + 2
_STATE_BYTES = 8 * (_BUDGET + 1) + Retry.size * _MOST_RETRIES


@helper
def _new_state(memory: U8, text: Text, program: Text) -> I64:
    state = I64(memory)
    state[_BUDGET] = _STEPS_PER_TEXT + _STEPS_PER_BYTE * len(text)
    if Header(program.data).folds:
        is_doubtful = False
        for at in range(len(text)):
            is_doubtful |= text.data[at] in programs.FOLDING_LEADS
        state[_BUDGET] *= not is_doubtful
    return state


@helper
def _is_word(text: Text, at: int) -> bool:
    byte = text.data[at] if is_below(at, len(text)) else 0
    return is_below((byte | 0x20) - _A, 26) | is_below(byte - _ZERO, 10) | (byte == _UNDERSCORE)


@helper
def _after_run(text: Text, position: int, members: U8, most: int) -> tuple[int, int]:
    """Where up to `most` members end, and how many they are."""
    count = 0
    while count < most and position < len(text) and members[text.data[position]]:
        position, count = position + 1, count + 1
        while (
            text.data[position - 1] >= 0x80
            and position < len(text)
            and continues_character(text.data[position])
        ):
            position += 1
    return position, count


@helper
def _match_at(state: I64, text: Text, start: int, program: Text) -> int:
    first, retries = Step(program.data + programs.STEPS_START), Retry(state + (_BUDGET + 1))
    at, position, depth, budget, length = 0, start, 0, state[_BUDGET], len(text)
    while budget > 0 and depth < _MOST_RETRIES:
        step, retry, holds = first + at, retries + depth, True
        budget, retry.step, retry.position, at = budget - 1, at, position, at + 1
        if step.kind == programs.BYTE:
            holds = position < length and text.data[position] == step.value
            position += 1
        elif step.kind <= programs.LAZY_RUN:
            members = program.data + step.value
            position, count = _after_run(text, position, members, step.least)
            holds, retry.limit = count == step.least, step.most - count
            if holds and step.kind == programs.RUN:
                retry.limit = position
                if step.most == programs.UNBOUNDED:
                    while position < length and members[text.data[position]]:
                        position += 1
                else:
                    position = _after_run(text, position, members, step.most - count)[0]
                depth += position > retry.limit
            else:
                depth += holds and retry.limit > 0
            budget, retry.position = budget - (position - retry.position), position
        elif step.kind == programs.MATCH:
            state[0], state[1], state[_BUDGET] = start, position, budget
            return _MATCHED
        elif step.kind == programs.SAVE:
            retry.limit, state[step.value], depth = state[step.value], position, depth + 1
        elif step.kind <= programs.JUMP:
            at, depth = at - 1 + step.value, depth + (step.kind == programs.SPLIT)
        elif step.kind == programs.BOUNDARY:
            holds = _is_word(text, position - 1) != _is_word(text, position)
        else:
            holds = position == (0 if step.kind == programs.BEGIN else length)
        while not holds:
            if depth == 0:
                state[_BUDGET] = budget
                return _NO_MATCH
            depth -= 1
            retry = retries + depth
            step, at, position, holds = first + retry.step, retry.step + 1, retry.position, True
            if step.kind == programs.SAVE:
                state[step.value], holds = retry.limit, False
            elif step.kind == programs.SPLIT:
                at += step.least - 1
            elif step.kind == programs.LAZY_RUN:
                position, count = _after_run(text, position, program.data + step.value, 1)
                holds, retry.position, retry.limit = count > 0, position, retry.limit - 1
                depth += holds and retry.limit > 0
            else:
                wanted = (step + 1).value if (step + 1).kind == programs.BYTE else _UNSET
                position -= 1
                while position > retry.limit and (
                    continues_character(text.data[position]) or wanted not in (_UNSET, text.data[position])
                ):
                    position -= 1
                retry.position, depth = position, depth + (position > retry.limit)
    return _GAVE_UP


@helper
def _folded(byte: int) -> int:
    return byte | 0x20 if is_below((byte | 0x20) - _A, 26) else byte


@helper
def _search_plainly(state: I64, text: Text, start: int, program: Text) -> int:
    """Search for a plain text. Where case is ignored, only RE2 knows if two bytes beyond ASCII may differ."""
    header, needle = Header(program.data), program.data + _HEADER_BYTES
    size = header.needle_size
    if not header.folds:
        is_possible = not header.is_anchored or len(text) == size
        state[0] = find(text.data, start, len(text), needle, size) if is_possible else NOT_FOUND
        state[1] = state[0] + size
        return _NO_MATCH if state[0] == NOT_FOUND else _MATCHED
    for first in range(start, 1 if header.is_anchored else len(text)):
        same, most = 0, min(size, len(text) - first)
        while same < most and _folded(text.data[first + same]) == _folded(needle[same]):
            same += 1
        if same == size and (not header.is_anchored or size == len(text)):
            state[0], state[1] = first, first + size
            return _MATCHED
        state[_BUDGET] -= same
        if state[_BUDGET] <= 0 or (same < most and text.data[first + same] & needle[same] >= 0x80):
            return _GAVE_UP
    return _NO_MATCH


@helper
def _search(state: I64, text: Text, start: int, program: Text) -> int:
    """Find the first match that starts at `start` or later."""
    header, firsts = Header(program.data), program.data + _HEADER_BYTES
    if state[_BUDGET] <= 0:
        return _GAVE_UP
    if header.is_plain:
        return _search_plainly(state, text, start, program)
    needle, size = firsts + programs.TABLE_BYTES, header.needle_size
    is_wanted = size > 0 and not (header.is_prefix or header.is_anchored)
    if is_wanted and find(text.data, start, len(text), needle, size) == NOT_FOUND:
        return _NO_MATCH
    fill_bytes(state + _FIRST_GROUP, _UNSET, 8 * (_BUDGET - _FIRST_GROUP))
    while start <= (0 if header.is_anchored else len(text)):
        if header.is_prefix:
            start = find(text.data, start, len(text), needle, size)
        elif not header.is_anchored:
            while start < len(text) and not firsts[text.data[start]]:
                start += 1
        if start == NOT_FOUND or (start == len(text) and not header.may_be_empty):
            break
        outcome = _match_at(state, text, start, program)
        if outcome != _NO_MATCH:
            return outcome
        start += 1
    return _NO_MATCH


@helper
def _group(state: I64, text: Text, number: int) -> Text:
    """What a group has matched, which is empty if it took no part."""
    return between(text, max(state[2 * number], 0), state[2 * number + 1])


@native(partial=True)
def matches(text: Text, program: Text) -> tuple[bool, bool]:
    outcome = _search(_new_state(stack_bytes(_STATE_BYTES), text, program), text, 0, program)
    return outcome == _MATCHED, outcome != _GAVE_UP


@native(partial=True)
def extract(text: Text, program: Text, group: int, keeps: bool) -> tuple[Text, bool]:
    state = _new_state(stack_bytes(_STATE_BYTES), text, program)
    outcome = _search(state, text, 0, program) if group <= programs.MOST_GROUPS else _GAVE_UP
    if outcome == _MATCHED and group <= Header(program.data).groups:
        return _group(state, text, group), True
    return between(text, 0, len(text) * keeps), outcome != _GAVE_UP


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
        _new_state(stack_bytes(_STATE_BYTES), text, program),
        _replaced_size(text, program, replacement, True),
    )
    start = copied = end = 0
    last_end, outcome = _UNSET, _NO_MATCH
    while start <= len(text) and end <= room:
        outcome = _search(state, text, start, program)
        if outcome != _MATCHED:
            break
        if state[1] == last_end:  # An empty match doesn't count where the last one ended.
            start = max(after_characters(text, start, 1), start + 1)
            continue
        end, at = _appended(space, end, room, text.data + copied, state[0] - copied), 0
        while at < len(replacement):
            is_escape = replacement.data[at] == _BACKSLASH
            byte, at = replacement.data[at + is_escape], at + 1 + is_escape
            if is_escape and byte != _BACKSLASH:
                group = _group(state, text, byte - _ZERO)
                end = _appended(space, end, room, group.data, len(group))
            else:
                space[min(end, room)], end = byte, end + 1
        start = copied = last_end = state[1]
        if not is_global:
            break
    if last_end == _UNSET:
        return text, outcome != _GAVE_UP
    end = _appended(space, end, room, text.data + copied, len(text) - copied)
    return make_text(space, min(end, room)), outcome != _GAVE_UP and end <= room


_LIST_SPACE = Space(16, per_byte=3)
_LIST_BYTES, _LIST_BYTES_PER_BYTE = _LIST_SPACE


@helper
def _with_item(space: U8, end: int, text: Text, piece: Text) -> int:
    """Add an item for a piece of `text`, and return the new end, or _UNSET if there is no room."""
    if end + text_item_size(piece, True) >= _LIST_BYTES + _LIST_BYTES_PER_BYTE * len(text):
        return _UNSET
    return write_text(space, end, piece)


@native(partial=True, size=_LIST_SPACE)
def extract_all(space: U8, text: Text, program: Text, group: int) -> tuple[Text, bool]:
    state, start, end, outcome = _new_state(stack_bytes(_STATE_BYTES), text, program), 0, 0, _NO_MATCH
    while start <= len(text) and end != _UNSET:
        outcome = _search(state, text, start, program)
        if outcome != _MATCHED:
            break
        # A group that the pattern lacks is an error only where it matches, and RE2's path raises that.
        if not 0 <= group <= min(Header(program.data).groups, programs.MOST_GROUPS):
            outcome = _GAVE_UP
            break
        after = _with_item(space, end, text, _group(state, text, group))
        if state[2 * group] == _UNSET and after != _UNSET:
            space[end], after = NULL_TAG, end + 1
        end, start = (
            after,
            state[1] if state[1] > state[0] else max(after_characters(text, state[1], 1), state[1] + 1),
        )
    return make_text(space, max(end, 0)), outcome != _GAVE_UP and end != _UNSET


@native(partial=True, size=_LIST_SPACE)
def split(space: U8, text: Text, program: Text) -> tuple[Text, bool]:
    """Split a text at the matches, if none can be empty."""
    state, start, end = _new_state(stack_bytes(_STATE_BYTES), text, program), 0, 0
    outcome = _GAVE_UP if Header(program.data).may_be_empty else _MATCHED
    while outcome == _MATCHED and end != _UNSET:
        outcome = _search(state, text, start, program)
        end = _with_item(
            space, end, text, between(text, start, state[0] if outcome == _MATCHED else len(text))
        )
        start = state[1]
    return make_text(space, max(end, 0)), outcome != _GAVE_UP and end != _UNSET
