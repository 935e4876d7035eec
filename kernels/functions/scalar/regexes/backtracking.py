"""Runs a pattern's program over a text, by backtracking.

That is quick for everyday patterns, but may take very long for others. So each text has a budget of steps,
and a search that runs out of it, or of room, gives up. `is_rich` is a constant that admits Python's steps.
"""

from pelton.kernels.compiler.declare import helper, outlined
from pelton.kernels.compiler.memory import I64, U8, U32, Record, Text
from pelton.kernels.compiler.primitives import compare_bytes, is_below
from pelton.kernels.functions.scalar.regexes import programs
from pelton.kernels.functions.scalar.regexes.programs import ASCII_MEMBER, BY_EDGES, Header, Step
from pelton.kernels.functions.scalar.texts.characters import first_code_point
from pelton.kernels.functions.scalar.texts.scanning import NOT_FOUND, continues_character, find
from pelton.kernels.vectors.items import between

NO_MATCH, MATCHED, GAVE_UP = range(3)
UNSET = -1
_A, _NEWLINE = b"a\n"
_MOST_RETRIES = 500


class Retry(Record):
    """What to try when a match fails: the step at an address, from `position`.

    For a run, `limit` is where it may shrink to, or how many more characters a lazy one may take.
    """

    step: int
    position: int
    limit: int


_HEADER_BYTES = Header.size
# A state is words: the start and the end of each group, and two for each mark; the budget; a position at
# which no match may end; and then the retries.
BUDGET = MOST_SLOTS = 128
BARRED_END = BUDGET + 1
STATE_BYTES = 8 * (BARRED_END + 1) + Retry.size * _MOST_RETRIES


@outlined
def _is_between_edges(text: Text, position: int, members: U8) -> bool:
    point, edges = first_code_point(between(text, position, len(text))), U32(members + programs.TABLE_BYTES)
    low, high = 0, edges[0]
    while low < high:
        middle = low + high >> 1
        low, high = (middle + 1, high) if edges[1 + middle] <= point else (low, middle)
    return low & 1 != 0


@helper
def _is_member(text: Text, position: int, members: U8, is_rich: bool) -> bool:
    if not is_below(position, len(text)):
        return False
    verdict = members[text.data[position]]
    return _is_between_edges(text, position, members) if is_rich and verdict == BY_EDGES else verdict != 0


@helper
def _before(text: Text, position: int) -> int:
    """Where the character before `position` starts, or -1."""
    position -= 1
    while position > 0 and continues_character(text.data[position]):
        position -= 1
    return position


@helper
def _after_ascii(text: Text, position: int, members: U8, most: int) -> int:
    """Where up to `most` members end that are ASCII."""
    end = min(position + most, len(text))
    while position < end and members[text.data[position]] == ASCII_MEMBER:
        position += 1
    return position


@outlined
def _after_run(text: Text, position: int, members: U8, most: int, is_rich: bool) -> tuple[int, int]:
    """Where up to `most` members end, and how many they are."""
    count = 0
    while count < most and _is_member(text, position, members, is_rich):
        position, count = position + 1, count + 1
        while (
            text.data[position - 1] >= 0x80
            and position < len(text)
            and continues_character(text.data[position])
        ):
            position += 1
    return position, count


@helper
def _take_rich_step(state: I64, text: Text, step: Step, position: int, depth: int) -> tuple[bool, int, int]:
    """Whether it holds, the new position, and how many retries are left."""
    kind, length, holds = step.kind, len(text), True
    if kind == programs.LINE_BEGIN:
        holds = position == 0 or text.data[position - 1] == _NEWLINE
    elif kind <= programs.LAST_LINE_END:
        may_end = kind == programs.LINE_END or position == length - 1
        holds = position == length or (may_end and text.data[position] == _NEWLINE)
    elif kind == programs.MARK:
        state[step.value], state[step.value + 1] = position, depth
    elif kind == programs.CUT:
        position, depth = state[step.value] if step.least else position, state[step.value + 1]
    elif kind == programs.BACK:
        for _ in range(min(step.value, position + 1)):
            position = _before(text, position)
        holds = position >= 0
    elif kind == programs.SAME:
        start = state[2 * step.value]
        size = state[2 * step.value + 1] - start
        holds = start != UNSET and is_below(size, length - position + 1)
        holds, position = (
            holds and compare_bytes(text.data + start, text.data + position, size) == 0,
            position + size,
        )
    else:
        holds = False
    return holds, position, depth


@helper
def _match_at(state: I64, text: Text, start: int, program: Text, is_rich: bool) -> int:
    first, retries = Step(program.data + programs.STEPS_START), Retry(state + (BARRED_END + 1))
    at, position, depth, budget, length = 0, start, 0, state[BUDGET], len(text)
    while budget > 0 and depth < _MOST_RETRIES:
        step, retry, holds = first + at, retries + depth, True
        budget, retry.step, retry.position, at = budget - 1, at, position, at + 1
        if step.kind == programs.BYTE:
            holds = position < length and text.data[position] == step.value
            position += 1
        elif step.kind <= programs.LAZY_RUN:
            members, begin = program.data + step.value, position
            most = step.least if step.kind == programs.LAZY_RUN else step.most
            position = _after_ascii(text, position, members, most)
            count, retry.limit = position - begin, begin + step.least
            if count < most and position < length and members[text.data[position]] != 0:
                position, count = _after_run(text, begin, members, most, is_rich)
                retry.limit = _after_run(text, begin, members, step.least, is_rich)[0]
            holds, budget, retry.position = count >= step.least, budget - count, position
            if step.kind == programs.LAZY_RUN:
                retry.limit = step.most - count
            depth += (
                holds
                & (step.kind != programs.FINAL_RUN)
                & (count > step.least or (count < step.most and step.kind == programs.LAZY_RUN))
            )
        elif step.kind == programs.MATCH:
            if not is_rich or position != state[BARRED_END]:
                state[0], state[1], state[BUDGET] = start, position, budget
                return MATCHED
            holds = False
        elif step.kind == programs.SAVE:
            retry.limit, state[step.value], depth = state[step.value], position, depth + 1
        elif step.kind <= programs.JUMP:
            at, depth = at - 1 + step.value, depth + (step.kind == programs.SPLIT)
        elif step.kind == programs.BOUNDARY:
            members = program.data + step.value
            is_after_word = _is_member(text, _before(text, position), members, is_rich)
            is_edge = is_after_word != _is_member(text, position, members, is_rich)
            holds = is_edge == step.least if length else step.most != 0
        elif is_rich and step.kind > programs.MATCH:
            holds, position, depth = _take_rich_step(state, text, step, position, depth)
        else:
            holds = position == (0 if step.kind == programs.BEGIN else length)
        while not holds:
            if depth == 0:
                state[BUDGET] = budget
                return NO_MATCH
            depth -= 1
            retry = retries + depth
            step, at, position, holds = first + retry.step, retry.step + 1, retry.position, True
            if step.kind == programs.SAVE:
                state[step.value], holds = retry.limit, False
            elif step.kind == programs.SPLIT:
                at += step.least - 1
            elif step.kind == programs.LAZY_RUN:
                position, count = _after_run(text, position, program.data + step.value, 1, is_rich)
                holds, retry.position, retry.limit = count > 0, position, retry.limit - 1
                depth += holds and retry.limit > 0
            else:
                wanted = (step + 1).value if (step + 1).kind == programs.BYTE else UNSET
                position -= 1
                while position > retry.limit and (
                    continues_character(text.data[position]) or wanted not in (UNSET, text.data[position])
                ):
                    position -= 1
                retry.position, depth = position, depth + (position > retry.limit)
    return GAVE_UP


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
        return NO_MATCH if state[0] == NOT_FOUND else MATCHED
    for first in range(start, 1 if header.is_anchored else len(text)):
        same, most = 0, min(size, len(text) - first)
        while same < most and _folded(text.data[first + same]) == _folded(needle[same]):
            same += 1
        if same == size and (not header.is_anchored or size == len(text)):
            state[0], state[1] = first, first + size
            return MATCHED
        state[BUDGET] -= same
        if state[BUDGET] <= 0 or (same < most and text.data[first + same] & needle[same] >= 0x80):
            return GAVE_UP
    return NO_MATCH


@helper
def search(state: I64, text: Text, start: int, program: Text, is_rich: bool) -> int:
    """Find the first match that starts at `start` or later."""
    header, firsts = Header(program.data), program.data + _HEADER_BYTES
    if state[BUDGET] <= 0:
        return GAVE_UP
    if not is_rich and header.is_plain:
        return _search_plainly(state, text, start, program)
    needle, size = firsts + programs.TABLE_BYTES, header.needle_size
    is_wanted = size > 0 and not (header.is_prefix or header.is_anchored)
    if is_wanted and find(text.data, start, len(text), needle, size) == NOT_FOUND:
        return NO_MATCH
    for group in range(1, min(header.groups + 1, MOST_SLOTS >> 1)):
        state[2 * group] = state[2 * group + 1] = UNSET
    while start <= (0 if header.is_anchored else len(text)):
        if header.is_prefix:
            start = find(text.data, start, len(text), needle, size)
        elif not header.is_anchored:
            while start < len(text) and not firsts[text.data[start]]:
                start += 1
        if start == NOT_FOUND or (start == len(text) and not header.may_be_empty):
            break
        outcome = _match_at(state, text, start, program, is_rich)
        if outcome != NO_MATCH:
            return outcome
        after = (
            _after_ascii(text, start, program.data + header.leading_run, len(text))
            if header.leading_run
            else 0
        )
        start = max(after, start + 1)
    return NO_MATCH


@helper
def group_of(state: I64, text: Text, number: int) -> Text:
    """What a group has matched, which is empty if it took no part."""
    return between(text, max(state[2 * number], 0), state[2 * number + 1])
