"""Compiles Python's regular expressions for the backtracking matcher.

Python's own parser reads the pattern, and its engine is asked which characters are in each class.
"""

import importlib
import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from pelton.kernels.functions.scalar.regexes import programs as p
from pelton.kernels.functions.scalar.regexes.backtracking import MOST_SLOTS
from pelton.kernels.functions.scalar.regexes.programs import Class, Instruction, UnsupportedPatternError

_parser, _compiler = (importlib.import_module(f"re._{name}") for name in ("parser", "compiler"))

_CODE_POINTS, _ASCII = 0x110000, 128
_MOST_STEPS = 3000
_KIND_OF_TEXT = re.ASCII | re.UNICODE
_ANCHORS = {"match": ([p.BEGIN], []), "fullmatch": ([p.BEGIN], [p.END]), "search": ([], [])}


class Compiled(NamedTuple):
    """A pattern's `program`, and the groups that take part in every match."""

    program: bytes
    certain: frozenset[int]


@lru_cache(256)
def compiled(pattern: re.Pattern[str], method: str) -> Compiled:
    """Compile a pattern for `match`, `fullmatch` or `search`. Raises UnsupportedPatternError."""
    parsed = _parser.parse(pattern.pattern, pattern.flags)
    reader = _Reader(parsed.state)
    steps = reader.steps(parsed, pattern.flags, is_certain=True)
    if reader.slots > MOST_SLOTS or len(steps) > _MOST_STEPS:
        raise UnsupportedPatternError("a pattern that is so long")
    before, after = (list(map(Instruction, kinds)) for kinds in _ANCHORS[method])
    return Compiled(p.assembled(before + steps + after, pattern.groups), frozenset(reader.certain))


class _Reader:
    def __init__(self, state: Any) -> None:
        self.slots, self.certain, self._widths = 2 * int(state.groups), {0}, state.groupwidths

    def steps(self, items: Any, flags: int, *, is_certain: bool = False) -> list[Instruction]:
        return [step for code, given in items for step in self._item(code, given, flags, is_certain)]

    def _item(self, code: Any, given: Any, flags: int, is_certain: bool) -> list[Instruction]:
        match str(code):
            case "LITERAL" if not flags & re.IGNORECASE and not 0xD800 <= given < 0xE000:
                return [Instruction(p.BYTE, byte) for byte in chr(given).encode()]
            case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN":
                return [p.one_of(_class_of(code, tuple(given) if isinstance(given, list) else given, flags))]
            case "AT":
                return [_assertion(str(given), flags)]
            case "BRANCH":
                return p.either([self.steps(option, flags) for option in given[1]])
            case "SUBPATTERN":
                group, added, removed, body = given
                if added & _KIND_OF_TEXT:  # Python itself doesn't always heed that.
                    raise UnsupportedPatternError("a pattern with (?a:...) or (?u:...)")
                inner = self.steps(body, (flags | added) & ~removed, is_certain=is_certain)
                self.certain |= {group} if group and is_certain else set()
                return (
                    [Instruction(p.SAVE, 2 * group), *inner, Instruction(p.SAVE, 2 * group + 1)]
                    if group
                    else inner
                )
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT" as kind:
                least, most, body = given
                inner = self.steps(body, flags, is_certain=is_certain and least > 0)
                steps = p.repeated(
                    inner, least, min(most, p.UNBOUNDED), is_lazy=kind == "MIN_REPEAT", most_steps=_MOST_STEPS
                )
                if kind == "POSSESSIVE_REPEAT" and len(steps) > 1:  # Python's versions differ on it.
                    raise UnsupportedPatternError("a pattern with a possessive group")
                return self._atomic(steps) if kind == "POSSESSIVE_REPEAT" else steps
            case "ATOMIC_GROUP":
                return self._atomic(self.steps(given, flags))
            case "ASSERT" | "ASSERT_NOT" as kind:
                direction, body = given
                back = [Instruction(p.BACK, body.getwidth()[0])] * (direction < 0)
                return self._looking([*back, *self.steps(body, flags)], is_wanted=kind == "ASSERT")
            case "GROUPREF" if not flags & re.IGNORECASE:
                return [Instruction(p.SAME, given, self._widths[given][0])]
            case "FAILURE":
                return [Instruction(p.FAIL)]
        raise UnsupportedPatternError("a pattern with a condition, or a reference that ignores case")

    def _new_mark(self, steps: list[Instruction]) -> int:
        if any(step.kind == p.SAVE for step in steps):  # Cutting would lose the way to undo it.
            raise UnsupportedPatternError("a pattern with a group inside a lookaround or an atomic group")
        self.slots += 2
        return self.slots - 2

    def _atomic(self, steps: list[Instruction]) -> list[Instruction]:
        slot = self._new_mark(steps)
        return [Instruction(p.MARK, slot, 1), *steps, Instruction(p.CUT, slot)]

    def _looking(self, steps: list[Instruction], *, is_wanted: bool) -> list[Instruction]:
        slot = self._new_mark(steps)
        steps = [*steps, Instruction(p.CUT, slot, True)]
        if not is_wanted:
            steps = [Instruction(p.SPLIT, 1, len(steps) + 2), *steps, Instruction(p.FAIL)]
        return [Instruction(p.MARK, slot, len(steps) + 1), *steps]


def _assertion(name: str, flags: int) -> Instruction:
    if name.endswith("BOUNDARY"):
        is_wanted, ((code, word),) = name == "AT_BOUNDARY", _parser.parse(r"\w")
        holds_if_empty = bool(re.match(r"\b" if is_wanted else r"\B", ""))
        return Instruction(
            p.BOUNDARY, _class_of(code, tuple(word), flags & _KIND_OF_TEXT), is_wanted, holds_if_empty
        )
    is_by_line = bool(flags & re.MULTILINE)
    kinds = {
        "AT_BEGINNING": p.LINE_BEGIN if is_by_line else p.BEGIN,
        "AT_END": p.LINE_END if is_by_line else p.LAST_LINE_END,
        "AT_BEGINNING_STRING": p.BEGIN,
        "AT_END_STRING": p.END,
    }
    return Instruction(kinds[name])


@lru_cache(1024)
def _class_of(code: Any, given: Any, flags: int) -> Class:
    """Work out a class from its parts. Ignoring case changes only letters, which Python is asked about."""
    parts = given if str(code) == "IN" else [(code, given)]
    members = np.zeros(_CODE_POINTS, bool)
    for kind, part in parts:
        match str(kind):
            case "LITERAL" | "NOT_LITERAL":
                members[part] = True
            case "RANGE":
                members[part[0] : part[1] + 1] = True
            case "CATEGORY":
                members |= _category(code, (kind, part), flags & _KIND_OF_TEXT)
            case "ANY":
                members[ord("\n")] = not flags & re.DOTALL
    members ^= str(parts[0][0]) in ("NEGATE", "NOT_LITERAL", "ANY")
    if flags & re.IGNORECASE:
        letters, engine = _cased_letters(), _engine_for([(code, given)], flags)
        members[list(map(ord, letters))] = False
        members[list(map(ord, engine.findall(letters)))] = True
    low, high = frozenset(np.flatnonzero(members[:_ASCII]).tolist()), members[_ASCII:]
    edges = () if high.all() else tuple((_ASCII + np.flatnonzero(np.diff(high, prepend=False))).tolist())
    return Class(low | p.HIGH_BYTES if high.any() else low, edges)


def _engine_for(items: Any, flags: int) -> Any:
    state = _parser.State()
    state.flags = flags
    return _compiler.compile(_parser.SubPattern(state, items), flags)


@cache
def _early_characters() -> str:
    """The first four planes. Unicode puts no letter, digit or space in the others."""
    return np.arange(4 << 16, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")


@cache
def _category(code: Any, category: Any, flags: int) -> Any:
    one = _parser.SubPattern(_parser.State(), [(code, [category])])
    members = np.zeros(_CODE_POINTS, bool)
    early = _early_characters()
    for run in _engine_for([(_parser.MAX_REPEAT, (1, _parser.MAXREPEAT, one))], flags).finditer(early):
        members[run.start() : run.end()] = True
    members[len(early) :] = members[len(early) - 1]
    return members


@cache
def _cased_letters() -> str:
    every = _early_characters()
    blocks = (every[start : start + 256] for start in range(0, len(every), 256))
    return "".join(letter for block in blocks if _has_case(block) for letter in block if _has_case(letter))


def _has_case(text: str) -> bool:
    return text.lower() != text or text.upper() != text
