"""Compiles the everyday patterns in RE2's syntax to programs that find what RE2 would.

A class holds some ASCII characters, and either all others or none. Anything else is left to RE2.
"""

import re
import string
from functools import lru_cache

from pelton.kernels.functions.scalar.regexes.programs import (
    ALL_BYTES,
    BEGIN,
    BOUNDARY,
    BYTE,
    END,
    SAVE,
    UNBOUNDED,
    Class,
    Instruction,
    UnsupportedPatternError,
    assembled,
    either,
    one_of,
    repeated,
)

MOST_GROUPS, _MOST_STEPS = 9, 300

_Bytes = frozenset[int]
_NAMED = {"d": string.digits, "w": string.ascii_letters + string.digits + "_", "s": "\t\n\f\r "}
_CONTROLS = dict(zip("afnrtv", "\a\f\n\r\t\v", strict=True))
_ASSERTIONS = {
    **dict.fromkeys(("^", r"\A"), Instruction(BEGIN)),
    **dict.fromkeys(("$", r"\z"), Instruction(END)),
    r"\b": Instruction(BOUNDARY, Class(frozenset(_NAMED["w"].encode())), True),
}
_ATOM = re.compile(r"\\x[0-7][0-9a-fA-F]|\\.|\(\?[is]*[:)]|\(\?P?<\w+>|\(\??|\[\^?|.", re.DOTALL | re.ASCII)
_MEMBER = re.compile(r"\\x[0-7][0-9a-fA-F]|\\.|\[:|.", re.DOTALL)
_REPEAT = re.compile(r"(?:([*+?])|\{([1-9]\d*|0)(,([1-9]\d*|0)?)?\})(\??)", re.ASCII)


@lru_cache(256)
def program_of(pattern: str) -> bytes | None:
    """The program for a pattern that RE2 has accepted, or None if it needs RE2."""
    parser = _Parser(pattern)
    try:
        return assembled(parser.choice(""), parser.groups, folds=parser.folds)
    except (UnsupportedPatternError, RecursionError):
        return None


class _Parser:
    def __init__(self, pattern: str) -> None:
        self._pattern, self._at, self.groups, self.folds = pattern, 0, 0, False

    def choice(self, flags: str) -> list[Instruction]:
        """Parse as far as a closing bracket or the end."""
        options: list[list[Instruction]] = [[]]
        while (token := self._take(_ATOM)) not in ("", ")"):
            if token == "|":
                options.append([])
            elif token.startswith("(?") and token.endswith(")"):
                if _REPEAT.match(self._pattern, self._at):
                    raise UnsupportedPatternError
                flags += token[2:-1]
            else:
                options[-1] += self._repeated(self._atom(token, flags))
        steps = either(options)
        if len(steps) > _MOST_STEPS:
            raise UnsupportedPatternError
        return steps

    def _take(self, token: re.Pattern[str]) -> str:
        match = token.match(self._pattern, self._at)
        self._at = match.end() if match else self._at
        return match[0] if match else ""

    def _atom(self, token: str, flags: str) -> list[Instruction]:
        if token in _ASSERTIONS:
            return [_ASSERTIONS[token]]
        if token.startswith("(?") and token.endswith(":"):
            return self.choice(flags + token[2:-1])
        if token == "(?" or token in "{*+?":
            raise UnsupportedPatternError
        if token[0] == "(":
            number = self.groups = self.groups + 1
            inner = self.choice(flags)
            saved = [Instruction(SAVE, 2 * number), *inner, Instruction(SAVE, 2 * number + 1)]
            return saved if number <= MOST_GROUPS else inner
        if len(token) == 1 and not token.isascii() and "i" not in flags:
            return [Instruction(BYTE, byte) for byte in token.encode()]
        if token == ".":
            members = ALL_BYTES if "s" in flags else ALL_BYTES - {ord("\n")}
        else:
            members = self._folded(self._class() if token[0] == "[" else _members(token), flags)
            members = ALL_BYTES - members if token == "[^" else members
        return [one_of(Class(members))]

    def _folded(self, members: _Bytes, flags: str) -> _Bytes:
        if "i" not in flags:
            return members
        self.folds = True
        return members | frozenset(bytes(members).swapcase())

    def _class(self) -> _Bytes:
        members, is_first = frozenset[int](), True
        while (token := self._take(_MEMBER)) != "]" or is_first:
            own, is_first = _members(token), False
            if self._pattern.startswith("-", self._at) and not self._pattern.startswith("-]", self._at):
                self._at += 1
                last = _members(self._take(_MEMBER))
                if len(own) != 1 or len(last) != 1:
                    raise UnsupportedPatternError
                own = frozenset(range(min(own), min(last) + 1))
            members |= own
        return members

    def _repeated(self, steps: list[Instruction]) -> list[Instruction]:
        if not (match := _REPEAT.match(self._pattern, self._at)):
            return steps
        self._at = match.end()
        sign, low, comma, high, is_lazy = match.groups()
        least = int(sign == "+" if sign else low)
        most = 1 if sign == "?" else UNBOUNDED if sign or (comma and not high) else int(high or low)
        return repeated(steps, least, most, is_lazy=bool(is_lazy), most_steps=_MOST_STEPS)


def _members(token: str) -> _Bytes:
    """The bytes that one character or escape stands for."""
    if len(token) == 4:
        return frozenset([int(token[2:], 16)])
    if token[:1] == "\\" and token[1:].lower() in _NAMED:
        named = frozenset(_NAMED[token[1].lower()].encode())
        return named if token[1].islower() else ALL_BYTES - named
    if token[:1] == "\\" and token[1:] in _CONTROLS:
        return frozenset(_CONTROLS[token[1]].encode())
    if not token.isascii() or token in ("", "[:") or token[1:].isalnum():
        raise UnsupportedPatternError
    return frozenset(token[-1].encode())
