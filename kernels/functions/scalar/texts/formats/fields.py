"""A format as a list of `Field`s, each some plain text and then perhaps a value, for a kernel to follow."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence

from pelton.kernels.compiler.memory import Record
from pelton.planner.errors import InvalidDataError, NotImplementedException
from pelton.planner.types import BOOLEAN, DOUBLE, VARCHAR, SqlType

TEXT, TRUTH, CHARACTER, INTEGER, FLOAT = range(1, 6)
ABSENT, WIDEST = -1, 1 << 24
# When a `#` applies.
ALWAYS, UNLESS_ZERO = 1, 2

_PERCENT = re.compile(
    r"%(?:(?P<place>\d+)\$)?(?P<flags>[-+ #0,_']*)(?P<width>\*|\d*)(?:\.(?P<precision>\*|\d*))?"
    r"(?P<size>hh|ll|[hljztL]|)(?P<kind>.?)",
    re.DOTALL | re.ASCII,
)
_BRACES = re.compile(r"\{\{|\}\}|\{(?P<place>\d*)(?::(?P<spec>(?:[^{}]|\{\d*\})*))?\}|[{}]", re.ASCII)
_SPEC = re.compile(
    r"(?:(?P<fill>[^{}])?(?P<align>[<>^=]))?(?P<sign>[-+ ]?)(?:t(?P<chosen>.)|(?P<separator>[,_']))?"
    r"(?P<alternate>#?)(?P<zero>0?)(?P<width>\{\d*\}|\d*)(?:\.(?P<precision>\{\d*\}|\d+))?(?P<kind>[a-zA-Z]?)",
    re.DOTALL | re.ASCII,
)
_BITS = {"hh": 8, "h": 16}


class Field(Record):
    """`fill` and `separator` are characters as `word`s. A `style` of 0 has no value.

    A width or a precision is ABSENT, or a number, or else the value at `width_place` or `precision_place`.
    An integer is cut to `bits`, unless those are 0, or are 64 and it isn't negative.
    """

    plain_start: int
    plain_end: int
    style: int
    place: int
    kind: int
    fill: int
    align: int
    sign: int
    separator: int
    alternate: int
    width: int
    width_place: int
    precision: int
    precision_place: int
    bits: int
    is_signed: int
    is_percent: int


Settings = dict[str, int | str]
Take = Callable[[str], int]


def fields_of(template: str, types: Sequence[SqlType], *, is_percent: bool) -> tuple[bytes, list[int]]:
    """The plain texts, and the words of the fields, for values of these types."""
    take, describe = _taker(len(types), int(is_percent)), _of_percent if is_percent else _of_braces
    plain, words, position, start = b"", list[int](), 0, 0

    def add(settings: Settings) -> None:
        given: Settings = {"width_place": ABSENT, "precision_place": ABSENT, "is_percent": is_percent}
        given |= settings | {"plain_start": start, "plain_end": len(plain)}
        values = (given.get(name, 0) for name, _, _ in Field.fields)
        words.extend(
            int.from_bytes(each.encode(), "little") if isinstance(each, str) else each for each in values
        )

    for match in (_PERCENT if is_percent else _BRACES).finditer(template):
        plain, position = plain + template[position : match.start()].encode(), match.end()
        if match[0] in ("%%", "{{", "}}"):
            plain += match[0][0].encode()
        else:
            add(_checked(describe(match, types, take), types))
            start = len(plain)
    plain += template[position:].encode()
    add({})
    return plain, words


def _of_percent(match: re.Match[str], types: Sequence[SqlType], take: Take) -> Settings:
    flags, kind = match["flags"], match["kind"]
    sizes = {name: take("") if match[name] == "*" else ABSENT for name in ("width", "precision")}
    place = take(match["place"] or "")
    if not kind:
        raise InvalidDataError(f"The format {match.string!r} has an invalid specifier, {match[0]}")
    is_integer, precision = types[place] not in (VARCHAR, BOOLEAN, DOUBLE), match["precision"]
    if is_integer and precision == "" and kind != "c":  # A bare point parts the thousands.
        flags, precision = f"{flags}.", None
    has_zeros = "0" in flags and "-" not in flags and types[place] is not VARCHAR and kind != "c"
    return {
        "place": place,
        "kind": "d" if kind in "iu" else kind,
        "fill": "0" if has_zeros else " ",
        "align": "=" if has_zeros else "<" if "-" in flags else ">",
        "sign": "+" if "+" in flags else " " * (" " in flags),
        "separator": next((flag for flag in flags if flag in ",_'."), ""),
        "alternate": UNLESS_ZERO * ("#" in flags),
        "width": int(match["width"].strip("*") or 0),
        "width_place": sizes["width"],
        "precision": ABSENT if precision is None else int(precision.strip("*") or 0),
        "precision_place": sizes["precision"],
        "bits": _BITS.get(match["size"], 64 * (kind not in "di")) * is_integer,
        "is_signed": kind in "di",
        "style": CHARACTER * (is_integer and kind == "c"),
    }


def _of_braces(match: re.Match[str], types: Sequence[SqlType], take: Take) -> Settings:
    if match["place"] is None:
        raise InvalidDataError(f"The format {match.string!r} has a brace that opens or closes no valid field")
    place, parts = take(match["place"]), _SPEC.fullmatch(match["spec"] or "")
    is_text = types[place] is VARCHAR
    if (
        not parts
        or (is_text and (parts["zero"] or parts["sign"]))
        or (parts["precision"] and not is_text and types[place] is not DOUBLE)
    ):
        raise InvalidDataError(f"The format {match[0]} doesn't suit a {types[place]}")
    is_word = is_text or (types[place] is BOOLEAN and not parts["kind"])
    settings: Settings = {
        "place": place,
        "kind": parts["kind"],
        "fill": "0" if parts["zero"] else parts["fill"] or " ",
        "align": "=" if parts["zero"] else parts["align"] or ("<" if is_word else ">"),
        "sign": parts["sign"].strip("-"),
        "separator": parts["chosen"] or parts["separator"] or "",
        "alternate": ALWAYS * bool(parts["alternate"]),
    }
    for name, default in (("width", 0), ("precision", ABSENT)):
        if (parts[name] or "").startswith("{"):
            settings[f"{name}_place"] = take(parts[name][1:-1])
        else:
            settings[name] = int(parts[name] or default)
    return settings


def _checked(settings: Settings, types: Sequence[SqlType]) -> Settings:
    """Add the field's style, if its kind suits the value."""
    kind, type = str(settings["kind"]), types[int(settings["place"])]
    if max(int(settings.get(name, 0)) for name in ("width", "precision")) > WIDEST:
        raise InvalidDataError("A field of a format is too wide")
    places = (int(settings.get(name, ABSENT)) for name in ("width_place", "precision_place"))
    if any(types[place] in (VARCHAR, DOUBLE) for place in places if place != ABSENT):
        raise InvalidDataError("A format has an invalid specifier: a width or a precision must be an integer")
    if kind in ("a", "A", "n", "L") or (settings["separator"] and kind in ("x", "X", "o", "b", "B")):
        raise NotImplementedException(
            f'The specifier "{settings["separator"]}{kind}" of a format is not supported'
        )
    if type in (VARCHAR, BOOLEAN) and kind in ("", "s"):
        return settings | {"style": TEXT if type is VARCHAR else TRUTH}
    if type not in (VARCHAR, DOUBLE) and kind in ("", "d", "x", "X", "o", "b", "B"):
        return settings | {"style": INTEGER}
    if type is DOUBLE and kind in ("", "e", "E", "f", "F", "g", "G"):
        return settings | {"style": FLOAT}
    if not settings.get("style"):
        raise InvalidDataError(f'The specifier "{kind}" doesn\'t suit a {type}')
    return settings


def _taker(count: int, first: int) -> Take:
    """A function that gives the index of the value at a place, counted from `first`, or else of the next."""
    following: Iterator[int] = itertools.count()
    kinds: set[bool] = set()

    def take(place: str) -> int:
        kinds.add(bool(place))
        at = int(place) - first if place else next(following)
        if len(kinds) > 1 or not 0 <= at < count:
            raise InvalidDataError("A format must number all its fields or none, and have a value for each")
        return at

    return take
