"""Programs for the backtracking matcher, which SQL's patterns and Python's are both compiled to.

    header   a `Header`, and a table of the bytes that can start a match
    needle   `NEEDLE_BYTES`, of which some are a text that every match holds, or even starts with
    steps    each a `Step`
    tables   a byte for each byte, set where it is in a class; then a count of edges, and those

A loop over what may be empty is unsupported, since engines differ on it.

A program that `is_plain` is only a `Header` and the text to look for. If anchored, it is so at both ends.
"""

import struct
from collections.abc import Sequence
from itertools import groupby, takewhile
from typing import NamedTuple

from pelton.kernels.compiler.memory import Record

BYTE, RUN, FINAL_RUN, LAZY_RUN, SPLIT, JUMP, SAVE, BEGIN, END, BOUNDARY, MATCH = range(11)
# Only Python's patterns have these.
LINE_BEGIN, LINE_END, LAST_LINE_END, MARK, CUT, BACK, SAME, FAIL = range(11, 19)
TABLE_BYTES, NEEDLE_BYTES, UNBOUNDED = 256, 32, 1 << 31
# What a class's table says of the characters that start with a byte, if any may be members.
ASCII_MEMBER, LONG_MEMBER, BY_EDGES = 1, 2, 3
# The first bytes of the long s and the Kelvin sign, which match ASCII letters when case is ignored.
FOLDING_LEADS = "\u017f".encode()[0], "\u212a".encode()[0]
ALL_BYTES, HIGH_BYTES = frozenset(range(256)), frozenset(range(128, 256))


class Header(Record):
    """A pattern that `folds` ignores case, and so can't tell whether the Kelvin sign or a long s matches.

    One that starts with an endless run has its table at `leading_run`. If it fails, so it does within that.
    """

    is_anchored: int
    may_be_empty: int
    folds: int
    needle_size: int
    is_prefix: int
    groups: int
    is_plain: int
    leading_run: int


class Step(Record):
    """One step of a program.

    | Kind | Does |
    |---|---|
    | RUN | Takes from `least` to `most` characters of the table at the offset `value` |
    | FINAL_RUN | The same, where to give any back could never help |
    | SPLIT | Goes on at `value` steps from itself, and if that fails, at `least` steps |
    | BOUNDARY | Holds if `least` says whether one side is in the table; in an empty text, if `most` is set |
    | MARK | Notes the position and the retries at the slot `value`. What it opens takes `least` steps |
    | CUT | Drops the retries since that mark, and goes back to its position if `least` is set |
    | BACK | Goes back by `value` characters |
    | SAME | Takes what the group `value` took, which is `least` characters or more |
    """

    kind: int
    value: int
    least: int
    most: int


STEPS_START = Header.size + TABLE_BYTES + NEEDLE_BYTES


class Class(NamedTuple):
    """Characters, by their first `bytes`. Beyond ASCII, any `edges` start and end its ranges by turns."""

    bytes: frozenset[int]
    edges: tuple[int, ...] = ()


class Instruction(NamedTuple):
    """A step, before its class has a place."""

    kind: int
    value: int | Class = 0
    least: int = 0
    most: int = 0


class UnsupportedPatternError(Exception):
    pass


def one_of(members: Class) -> Instruction:
    is_single = len(members.bytes) == 1
    return Instruction(BYTE, min(members.bytes)) if is_single else Instruction(RUN, members, 1, 1)


def either(options: Sequence[list[Instruction]]) -> list[Instruction]:
    steps = options[-1]
    for option in reversed(options[:-1]):
        steps = [Instruction(SPLIT, 1, len(option) + 2), *option, Instruction(JUMP, len(steps) + 1), *steps]
    return steps


def repeated(
    steps: list[Instruction], least: int, most: int, *, is_lazy: bool, most_steps: int
) -> list[Instruction]:
    if len(steps) == 1 and (steps[0].kind == BYTE or (steps[0].kind, *steps[0][2:]) == (RUN, 1, 1)):
        members = steps[0].value
        members = members if isinstance(members, Class) else Class(frozenset([members]))
        return [Instruction(LAZY_RUN if is_lazy else RUN, members, least, most)]
    optional = 1 if most == UNBOUNDED else most - least
    if most > 1 and _firsts(steps)[1]:
        raise UnsupportedPatternError("a pattern that repeats what may be empty")
    if (least + optional) * len(steps) > most_steps:
        raise UnsupportedPatternError("a pattern that is so long")

    def split(skipped: int) -> Instruction:
        return Instruction(SPLIT, skipped + 1, 1) if is_lazy else Instruction(SPLIT, 1, skipped + 1)

    if most == UNBOUNDED:
        return [*steps * least, split(len(steps) + 1), *steps, Instruction(JUMP, -len(steps) - 1)]
    rest: list[Instruction] = []
    for _ in range(optional):
        rest = [split(len(steps) + len(rest)), *steps, *rest]
    return steps * least + rest


def assembled(body: Sequence[Instruction], groups: int, *, folds: bool = False) -> bytes:
    steps = [*(_without_retries(body, at) for at in range(len(body))), Instruction(MATCH)]
    tables, offsets = bytearray(), {}
    for members in dict.fromkeys(step.value for step in steps if isinstance(step.value, Class)):
        offsets[members] = STEPS_START + Step.size * len(steps) + len(tables)
        table = table_of(members.bytes)
        tables += table[:128] + table[128:].replace(
            b"\1", bytes([BY_EDGES if members.edges else LONG_MEMBER])
        )
        tables += struct.pack(f"{1 + len(members.edges)}I", len(members.edges), *members.edges)
    words = [offsets[field] if isinstance(field, Class) else field for step in steps for field in step]
    leading = [step for step in steps if step.kind != SAVE]
    # Every match takes the steps before the first split. Of their plain texts, a leading one helps the most.
    certain = takewhile(lambda step: step.kind not in (SPLIT, MARK), leading)
    texts = [list(run) for is_plain, run in groupby(certain, lambda step: step.kind == BYTE) if is_plain]
    is_prefix = leading[0].kind == BYTE
    longest = texts[0] if is_prefix else max(texts, key=len, default=[])
    needle = bytes(step.value for step in longest[:NEEDLE_BYTES] if isinstance(step.value, int))
    firsts, may_be_empty = _firsts(body)
    first, has_references = leading[0], any(step.kind == SAME for step in steps)
    is_endless = first.kind in (RUN, FINAL_RUN) and first.most == UNBOUNDED and not has_references
    skipped = offsets[first.value] if is_endless and isinstance(first.value, Class) else 0
    fields = (leading[0].kind == BEGIN, may_be_empty, folds, len(needle), is_prefix, groups, False, skipped)
    header = struct.pack(f"{len(fields)}q", *fields)
    starts = table_of((ALL_BYTES if may_be_empty else firsts) - frozenset(range(0x80, 0xC0)))
    return b"".join(
        [header, starts, needle.ljust(NEEDLE_BYTES), struct.pack(f"{len(words)}q", *words), tables]
    )


def _without_retries(steps: Sequence[Instruction], at: int) -> Instruction:
    """The step at a place, made final if it is a run and what follows can't start with a member."""
    step = steps[at]
    if step.kind != RUN or step.least == step.most or not isinstance(step.value, Class):
        return step
    following, may_be_empty = _firsts(steps, at + 1)
    # Before a cut, another way through would not be the same as failing.
    is_before_a_cut = sum((each.kind == MARK) - (each.kind == CUT) for each in steps[:at]) > 0
    return (
        step
        if may_be_empty or is_before_a_cut or following & step.value.bytes
        else step._replace(kind=FINAL_RUN)
    )


def table_of(members: frozenset[int]) -> bytes:
    return bytes(byte in members for byte in range(TABLE_BYTES))


def _firsts(steps: Sequence[Instruction], start: int = 0) -> tuple[frozenset[int], bool]:
    """The bytes that a match can start with, and whether it may be empty."""
    found, seen, pending = set[int](), set(), [start]
    while pending:
        at = pending.pop()
        if at not in seen and at < len(steps):
            kind, value, least, _ = steps[at]
            if isinstance(value, Class):
                found |= set() if kind == BOUNDARY else value.bytes
                pending += [at + 1] * (least == 0 or kind == BOUNDARY)
            elif kind == BYTE:
                found.add(value)
            elif kind == SAME:
                found |= ALL_BYTES
                pending += [at + 1] * (least == 0)
            else:
                pending += {SPLIT: [at + value, at + least], JUMP: [at + value], MARK: [at + least]}.get(
                    kind, [at + 1]
                )
        seen.add(at)
    return frozenset(found), len(steps) in seen
