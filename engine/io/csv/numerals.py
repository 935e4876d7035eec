"""Chooses the marks by which a CSV column is read as numbers: its decimal mark, groups and signs."""

import re
from collections.abc import Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from pelton.io.csv.dialect import NO_DELIMITER
from pelton.io.csv.options import CsvOptions
from pelton.io.text.faults import shown
from pelton.io.text.guessing import NUMBERS, Evidence
from pelton.kernels.formats.text import kinds, numbers
from pelton.kernels.formats.text.numbers import COMMA
from pelton.kernels.formats.text.spellings import Spelling
from pelton.kernels.functions.scalar.casts.scanning import POINT
from pelton.planner.types import BIGINT, DOUBLE, Family, SqlType

_ADDRESS = re.compile(r"[0-9]{1,3}(\.[12][0-9]{2}){3}")
_YEAR = re.compile(r"\(?(1[5-9]|20)\d\d[-)]?")
_SHIFTS = {POINT: kinds.POINTED, COMMA: kinds.COMMAED}
# Those who write decimal commas part their fields with semicolons, and a lone column with nothing.
_BESIDE_COMMAS = (";", NO_DELIMITER)


class Habits(NamedTuple):
    """What the file's columns show, which settles one that could be read in two ways.

    `points` are the decimal marks that some column proves, and `orders` those of its dates. It
    `may_have_commas` if some column may have decimal commas, proven or not.
    """

    options: CsvOptions
    delimiter: str
    points: Set[int]
    may_have_commas: bool
    orders: Set[str]


def group_of(options: CsvOptions) -> int:
    if options.thousands is None:
        return numbers.ANY_GROUPS
    return ord(options.thousands) if options.thousands else numbers.NO_GROUPS


def habits_of(columns: Sequence[Evidence], options: CsvOptions, delimiter: str, orders: Set[str]) -> Habits:
    if _is_told(options):
        point = ord(options.decimal_separator or ",."[options.thousands == ","])
        return Habits(options, delimiter, {point}, point == COMMA, orders)
    pointed, commaed = (
        [each for each in columns if decimal_marks(each) == [mark] and _seen(each, mark) & numbers.HAS_POINT]
        for mark in _SHIFTS
    )
    points = {POINT} if pointed else set()
    points.update(COMMA for each in commaed if _is_no_list(each, delimiter))
    return Habits(options, delimiter, points, bool(commaed), orders)


def _is_told(options: CsvOptions) -> bool:
    return bool(options.decimal_separator or options.thousands in (".", ","))


def _seen(evidence: Evidence, point: int) -> int:
    return evidence.some >> _SHIFTS[point]


def decimal_marks(evidence: Evidence) -> list[int]:
    """The decimal marks with which every value is a number."""
    return [
        mark
        for mark, shift in _SHIFTS.items()
        if evidence.count and evidence.every >> shift & numbers.IS_NUMBER
    ]


def _is_no_list(evidence: Evidence, delimiter: str) -> bool:
    """Whether values such as `1,25` are proven to be numbers. How much that takes goes by the delimiter."""
    signs = numbers.IS_NO_LIST | numbers.IS_LOPSIDED * (delimiter != ",")
    return bool(_seen(evidence, COMMA) & signs) or (
        delimiter in _BESIDE_COMMAS and _may_be_decimals(evidence)
    )


def _may_be_decimals(evidence: Evidence) -> bool:
    has_cents = evidence.every >> kinds.COMMAED & numbers.HAS_CENTS
    return bool(has_cents or _seen(evidence, COMMA) & (numbers.IS_BELOW_ONE | numbers.IS_LOPSIDED))


def given_number(evidence: Evidence, type: SqlType, habits: Habits) -> Spelling:
    """Choose the marks for a column that was given a numeric type, in which a stray `2,4` is no number."""
    options, number = habits.options, _number(evidence, habits)
    if number and (number.point == POINT or COMMA in habits.points or habits.delimiter in _BESIDE_COMMAS):
        return Spelling(type, False, number.point, number.group, doubt=number.doubt)
    point = COMMA if habits.points == {COMMA} else POINT
    return Spelling(type, False, point, group_of(options) if options.thousands else numbers.NO_GROUPS)


def _number(evidence: Evidence, habits: Habits) -> Spelling | None:
    """How the column is read if it holds numbers. `1.250` and `1,250` follow the mark that others prove."""
    options, plain, marks = habits.options, evidence.narrowest(NUMBERS), decimal_marks(evidence)
    if plain and plain.family is Family.INTEGER and not (options.thousands and marks):
        return Spelling(plain)
    has_points, has_commas = (_seen(evidence, mark) & numbers.HAS_POINT for mark in _SHIFTS)
    is_open = len(marks) > 1 and bool(has_points or has_commas)
    if len(habits.points) == 1 and (is_open or _is_told(options)):
        marks = [mark for mark in marks if mark in habits.points]
        if habits.points == {COMMA} and has_points:
            plain = None
        is_open = not _is_told(options) and habits.delimiter == "," and marks == [COMMA]
    elif is_open:  # Where commas part the fields, a comma within one parts thousands.
        is_open = habits.delimiter != "," and bool(
            has_commas or habits.may_have_commas or habits.delimiter == ";"
        )
    if plain and not (options.thousands and marks):
        spelling = Spelling(plain)
    elif marks and evidence.some & kinds.FINITE:
        type = DOUBLE if _seen(evidence, marks[0]) & numbers.HAS_FRACTION else BIGINT
        if type is DOUBLE and evidence.some & kinds.BEYOND_DOUBLE:
            return None
        spelling = Spelling(type, point=marks[0], group=group_of(options))
    else:
        return None
    return (
        _in_doubt(spelling, evidence, "decimal_separator = ',' or thousands = ','") if is_open else spelling
    )


def guessed_number(evidence: Evidence, habits: Habits) -> Spelling | None:
    """Guess how numbers are spelt, or give None if they may be lists, phones, addresses or spans of years."""
    number, options, delimiter = _number(evidence, habits), habits.options, habits.delimiter
    if not number or number.doubt or evidence.narrowest(NUMBERS):
        return number
    seen, every = _seen(evidence, number.point), evidence.every >> _SHIFTS[number.point]
    has_point, is_settled = seen & numbers.HAS_POINT, _is_told(options) or habits.points == {COMMA}
    if number.point == COMMA and has_point and not (_is_told(options) or _is_no_list(evidence, delimiter)):
        if POINT in habits.points or (delimiter == "," and not (is_settled or _may_be_decimals(evidence))):
            return None
        if delimiter not in _BESIDE_COMMAS and not is_settled:
            return _in_doubt(number, evidence, "decimal_separator = ',' for numbers or '.' for text")
    if has_point or (options.thousands and not seen & numbers.HAS_ODD_SIGN):
        return number
    are_triples = every & numbers.IS_TRIPLES and not seen & numbers.IS_NO_LIST and not is_settled
    is_dotted = number.point == COMMA and not (is_settled or delimiter in _BESIDE_COMMAS)
    is_odd = seen & numbers.HAS_SPACES or every & numbers.HAS_ODD_SIGN
    if is_odd or are_triples or is_dotted or _ADDRESS.fullmatch(evidence.example):
        return None
    if seen & numbers.HAS_ODD_SIGN and not seen & numbers.HAS_GROUPS:
        is_year = _YEAR.fullmatch(evidence.example)
        if is_year and seen & numbers.ENDS_IN_MINUS:
            return None
        if is_year or seen & numbers.ENDS_IN_MINUS:
            choices = "types with BIGINT if `5-` and `(5)` are negative, or with VARCHAR"
            return replace(
                number, doubt=f"the signs of its numbers are ambiguous. Say which is meant: {choices}"
            )
    return number


def _in_doubt(spelling: Spelling, evidence: Evidence, choices: str) -> Spelling:
    doubt = f"numbers such as {shown(evidence.example)} are ambiguous. Say which is meant: {choices}"
    return replace(spelling, doubt=doubt)
