"""Compiles the everyday patterns to programs for a backtracking matcher, which finds what RE2 would.

    header   a `Header`, and a table of the bytes that can start a match
    needle   `NEEDLE_BYTES`, of which some are a text that every match holds, or even starts with
    steps    each a `Step`
    tables   a byte for each byte, set where it is in a class

A class holds some ASCII characters, and either all others or none. Anything else is left to RE2, as is a loop
over what may be empty, on which backtracking and RE2 differ.

A program that `is_plain` is only a `Header` and the text to look for. If anchored, it is so at both ends.
"""

import re
import string
import struct
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby, takewhile
from typing import NamedTuple

from pelton.kernels.compiler.memory import Record

BYTE, RUN, LAZY_RUN, SPLIT, JUMP, SAVE, BEGIN, END, BOUNDARY, MATCH = range(10)
TABLE_BYTES, NEEDLE_BYTES, MOST_GROUPS, UNBOUNDED = 256, 32, 9, 1 << 31
# The first bytes of the long s and the Kelvin sign, which match ASCII letters when case is ignored.
FOLDING_LEADS = "\u017f".encode()[0], "\u212a".encode()[0]
_MOST_STEPS = 300


class Header(Record):
    """A pattern that `folds` ignores case, and so can't tell whether the Kelvin sign or a long s matches."""

    is_anchored: int
    may_be_empty: int
    folds: int
    needle_size: int
    is_prefix: int
    groups: int
    is_plain: int


class Step(Record):
    """A run takes from `least` to `most` characters of the table at the offset `value`.

    A split goes on at `value` steps from itself, and if that fails, at `least` steps.
    """

    kind: int
    value: int
    least: int
    most: int


STEPS_START = Header.size + TABLE_BYTES + NEEDLE_BYTES

Class = frozenset[int]
_ALL = frozenset(range(256))
_NAMED = {"d": string.digits, "w": string.ascii_letters + string.digits + "_", "s": "\t\n\f\r "}
_CONTROLS = dict(zip("afnrtv", "\a\f\n\r\t\v", strict=True))
_ASSERTIONS = {"^": BEGIN, r"\A": BEGIN, "$": END, r"\z": END, r"\b": BOUNDARY}
_ATOM = re.compile(r"\\x[0-7][0-9a-fA-F]|\\.|\(\?[is]*[:)]|\(\?P?<\w+>|\(\??|\[\^?|.", re.DOTALL | re.ASCII)
_MEMBER = re.compile(r"\\x[0-7][0-9a-fA-F]|\\.|\[:|.", re.DOTALL)
_REPEAT = re.compile(r"(?:([*+?])|\{([1-9]\d*|0)(,([1-9]\d*|0)?)?\})(\??)", re.ASCII)


class _UnsupportedError(Exception):
    pass


class _Step(NamedTuple):
    kind: int
    value: int | Class = 0
    least: int = 0
    most: int = 0


@lru_cache(256)
def program_of(pattern: str) -> bytes | None:
    """The program for a pattern that RE2 has accepted, or None if it needs RE2."""
    parser = _Parser(pattern)
    try:
        steps = [*parser.choice(""), _Step(MATCH)]
    except (_UnsupportedError, RecursionError):
        return None
    tables = list(dict.fromkeys(step.value for step in steps if isinstance(step.value, frozenset)))
    start = STEPS_START + Step.size * len(steps)
    words = [
        start + TABLE_BYTES * tables.index(field) if isinstance(field, frozenset) else field
        for step in steps
        for field in step
    ]
    leading = [step for step in steps if step.kind != SAVE]
    # Every match takes the steps before the first split. Of their plain texts, a leading one helps the most.
    certain = takewhile(lambda step: step.kind != SPLIT, leading)
    texts = [list(run) for is_plain, run in groupby(certain, lambda step: step.kind == BYTE) if is_plain]
    is_prefix = leading[0].kind == BYTE
    longest = texts[0] if is_prefix else max(texts, key=len, default=[])
    needle = bytes(step.value for step in longest[:NEEDLE_BYTES] if isinstance(step.value, int))
    firsts, may_be_empty = _firsts(steps[:-1])
    fields = (
        leading[0].kind == BEGIN,
        may_be_empty,
        parser.folds,
        len(needle),
        is_prefix,
        parser.groups,
        False,
    )
    header = struct.pack(f"{len(fields)}q", *fields)
    starts = table_of((_ALL if may_be_empty else firsts) - frozenset(range(0x80, 0xC0)))
    parts = header, starts, needle.ljust(NEEDLE_BYTES), struct.pack(f"{len(words)}q", *words)
    return b"".join([*parts, *map(table_of, tables)])


def table_of(members: Class) -> bytes:
    return bytes(byte in members for byte in range(TABLE_BYTES))


def _firsts(steps: Sequence[_Step]) -> tuple[Class, bool]:
    """The bytes that a match can start with, and whether it may be empty."""
    found, seen, pending = set[int](), set(), [0]
    while pending:
        at = pending.pop()
        if at not in seen and at < len(steps):
            kind, value, least, _ = steps[at]
            if isinstance(value, frozenset):
                found |= value
                pending += [at + 1] * (least == 0)
            elif kind == BYTE:
                found.add(value)
            else:
                pending += {SPLIT: [at + value, at + least], JUMP: [at + value]}.get(kind, [at + 1])
        seen.add(at)
    return frozenset(found), len(steps) in seen


class _Parser:
    def __init__(self, pattern: str) -> None:
        self._pattern, self._at, self.groups, self.folds = pattern, 0, 0, False

    def choice(self, flags: str) -> list[_Step]:
        """Parse as far as a closing bracket or the end."""
        options: list[list[_Step]] = [[]]
        while (token := self._take(_ATOM)) not in ("", ")"):
            if token == "|":
                options.append([])
            elif token.startswith("(?") and token.endswith(")"):
                if _REPEAT.match(self._pattern, self._at):
                    raise _UnsupportedError
                flags += token[2:-1]
            else:
                options[-1] += self._repeated(self._atom(token, flags))
        steps = options.pop()
        for option in reversed(options):
            steps = [_Step(SPLIT, 1, len(option) + 2), *option, _Step(JUMP, len(steps) + 1), *steps]
        if len(steps) > _MOST_STEPS:
            raise _UnsupportedError
        return steps

    def _take(self, token: re.Pattern[str]) -> str:
        match = token.match(self._pattern, self._at)
        self._at = match.end() if match else self._at
        return match[0] if match else ""

    def _atom(self, token: str, flags: str) -> list[_Step]:
        if token in _ASSERTIONS:
            return [_Step(_ASSERTIONS[token])]
        if token.startswith("(?") and token.endswith(":"):
            return self.choice(flags + token[2:-1])
        if token == "(?" or token in "{*+?":
            raise _UnsupportedError
        if token[0] == "(":
            number = self.groups = self.groups + 1
            inner = self.choice(flags)
            saved = [_Step(SAVE, 2 * number), *inner, _Step(SAVE, 2 * number + 1)]
            return saved if number <= MOST_GROUPS else inner
        if len(token) == 1 and not token.isascii() and "i" not in flags:
            return [_Step(BYTE, byte) for byte in token.encode()]
        if token == ".":
            members = _ALL if "s" in flags else _ALL - {ord("\n")}
        else:
            members = self._folded(self._class() if token[0] == "[" else _members(token), flags)
            members = _ALL - members if token == "[^" else members
        return [_Step(BYTE, min(members)) if len(members) == 1 else _Step(RUN, members, 1, 1)]

    def _folded(self, members: Class, flags: str) -> Class:
        if "i" not in flags:
            return members
        self.folds = True
        return members | frozenset(bytes(members).swapcase())

    def _class(self) -> Class:
        members, is_first = frozenset[int](), True
        while (token := self._take(_MEMBER)) != "]" or is_first:
            own, is_first = _members(token), False
            if self._pattern.startswith("-", self._at) and not self._pattern.startswith("-]", self._at):
                self._at += 1
                last = _members(self._take(_MEMBER))
                if len(own) != 1 or len(last) != 1:
                    raise _UnsupportedError
                own = frozenset(range(min(own), min(last) + 1))
            members |= own
        return members

    def _repeated(self, steps: list[_Step]) -> list[_Step]:
        if not (match := _REPEAT.match(self._pattern, self._at)):
            return steps
        self._at = match.end()
        sign, low, comma, high, is_lazy = match.groups()
        least = int(sign == "+" if sign else low)
        most = 1 if sign == "?" else UNBOUNDED if sign or (comma and not high) else int(high or low)
        if len(steps) == 1 and (steps[0].kind == BYTE or (steps[0].kind, *steps[0][2:]) == (RUN, 1, 1)):
            members = steps[0].value
            members = members if isinstance(members, frozenset) else frozenset([members])
            return [_Step(LAZY_RUN if is_lazy else RUN, members, least, most)]
        optional = 1 if most == UNBOUNDED else most - least
        if (most > 1 and _firsts(steps)[1]) or (least + optional) * len(steps) > _MOST_STEPS:
            raise _UnsupportedError

        def split(skipped: int) -> _Step:
            return _Step(SPLIT, skipped + 1, 1) if is_lazy else _Step(SPLIT, 1, skipped + 1)

        if most == UNBOUNDED:
            return [*steps * least, split(len(steps) + 1), *steps, _Step(JUMP, -len(steps) - 1)]
        rest: list[_Step] = []
        for _ in range(optional):
            rest = [split(len(steps) + len(rest)), *steps, *rest]
        return steps * least + rest


def _members(token: str) -> Class:
    """The bytes that one character or escape stands for."""
    if len(token) == 4:
        return frozenset([int(token[2:], 16)])
    if token[:1] == "\\" and token[1:].lower() in _NAMED:
        named = frozenset(_NAMED[token[1].lower()].encode())
        return named if token[1].islower() else _ALL - named
    if token[:1] == "\\" and token[1:] in _CONTROLS:
        return frozenset(_CONTROLS[token[1]].encode())
    if not token.isascii() or token in ("", "[:") or token[1:].isalnum():
        raise _UnsupportedError
    return frozenset(token[-1].encode())
