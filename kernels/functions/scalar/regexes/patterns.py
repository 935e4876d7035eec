"""Patterns as Arrow needs them: with their options spelt inline, and with names for the groups it reports."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Any

from pelton.planner.errors import BinderException, InvalidDataError

# Quoted text, an escape, a class, the opening of a group that captures, or any other character.
_TOKEN = re.compile(
    r"""(?P<quoted>\\Q.*?(?:\\E|\Z)) | \\.
      | \[ \^? \]? (?: \[:\^?[a-z]+:\] | \\. | [^\]] )* \]
      | (?P<group> \( (?!\?) | \(\?P?<\w+> ) | .""",
    re.VERBOSE | re.DOTALL,
)
_GLOB_TOKEN = re.compile(r"\[(?P<negated>!?+)(?P<members>.[^\]]*)\]|\\?.", re.DOTALL)
_GLOB_MEMBER = re.compile(r"(.)(?:-(.))?", re.DOTALL)
_REFERENCE = re.compile(r"\\(.?)", re.DOTALL)
_NOTHING = r"[^\x00-\x{10FFFF}]"


def check_options(options: object, extra: str = "") -> str:
    if not isinstance(options, str):
        raise BinderException("The options of a regular expression can't be NULL")
    for option in options:
        if option not in f"cilmnps \t\n{extra}":
            raise BinderException(f'"{option}" is not an option of this regular expression function')
    return options


def ignores_case(options: str) -> bool:
    return options.rfind("i") > options.rfind("c")


def escaped(text: str) -> str:
    return "".join(c if c.isalnum() or not c.isascii() else f"\\x{ord(c):02x}" for c in text)


@lru_cache(maxsize=256)
def prepared(pattern: str, options: str) -> str:
    """A valid pattern that can stand inside another. Of options that contradict, the last counts."""
    import pyarrow as pa
    import pyarrow.compute as pc

    plain = escaped(pattern) if "l" in options else pattern
    try:
        pc.match_substring_regex(pa.nulls(1, pa.string()), plain)
    except pa.ArrowInvalid as error:
        raise InvalidDataError(str(error)) from None
    last = _TOKEN.findall(plain)[-1:]
    if last and last[0][0] and not last[0][0][2:].endswith(r"\E"):
        plain += r"\E"
    flags = "i" * ignores_case(options)
    flags += "s" * (options.rfind("s") > max(map(options.rfind, "mnp")))
    return f"(?{flags}:{plain})"


def group_count(pattern: str) -> int:
    return sum(bool(token["group"]) for token in _TOKEN.finditer(pattern))


def naming(pattern: str, groups: Collection[int]) -> str:
    """The pattern in which only these groups capture, each named `g` and its number. 0 is the whole."""
    pieces, number = [], 0
    for token in _TOKEN.finditer(f"({pattern})"):
        pieces.append(token[0] if not token["group"] else f"(?P<g{number}>" if number in groups else "(?:")
        number += bool(token["group"])
    return "".join(pieces)


def replacement_parts(replacement: str, pattern: str) -> list[Any]:
    """Split a replacement into its plain texts and the numbers of the groups that it refers to."""
    parts: list[Any] = _REFERENCE.split(replacement)
    for at in range(1, len(parts), 2):
        if parts[at].isascii() and parts[at].isdigit() and int(parts[at]) <= group_count(pattern):
            parts[at] = int(parts[at])
        elif parts[at] != "\\":
            raise InvalidDataError(
                f"In a replacement, \\{parts[at]} is neither a backslash nor one of the groups"
            )
    return parts


def of_glob(glob: str) -> str:
    """Translate a glob to a pattern. An open class or a last lone backslash makes it match nothing."""
    pieces = []
    for token in _GLOB_TOKEN.finditer(glob):
        if token["members"]:
            ranges = [(low, high or low) for low, high in _GLOB_MEMBER.findall(token["members"])]
            members = "".join(f"{escaped(low)}-{escaped(high)}" for low, high in ranges if low <= high)
            negated = bool(token["negated"])
            pieces.append(f"[{'^' * negated}{members}]" if members else "." if negated else _NOTHING)
        else:
            pieces.append(
                {"*": ".*", "?": ".", "[": _NOTHING, "\\": _NOTHING}.get(token[0]) or escaped(token[0][-1])
            )
    return rf"\A(?s:{''.join(pieces)})\z"
