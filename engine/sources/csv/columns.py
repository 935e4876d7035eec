"""Chooses how each column of a CSV file is read."""

import re
from collections.abc import Collection, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from pelton.kernels.functions.casts.scanning import POINT
from pelton.kernels.text_files import kinds, numbers
from pelton.kernels.text_files.numbers import COMMA
from pelton.kernels.text_files.spellings import Spelling
from pelton.planner.types import BIGINT, BOOLEAN, DOUBLE, VARCHAR, SqlType
from pelton.sources.csv.options import CsvOptions
from pelton.sources.text.faults import shown
from pelton.sources.text.guessing import MOMENTS, NUMBERS, Evidence, given_moment, guessed_moment, is_moment

_CODE = re.compile("[0-9]+")
_DATE_NAME = re.compile("date|datum|^day$|_(at|on)$", re.IGNORECASE)
_SERIAL = re.compile("[345][0-9]{4}([.,][0-9]+)?")
_ADDRESS = re.compile(r"[0-9]{1,3}(\.[12][0-9]{2}){3}")
_SHIFTS = {POINT: kinds.POINTED, COMMA: kinds.COMMAED}


class Habits(NamedTuple):
    """What settles a column that could be read in two ways: the `points` and date `orders` of the others."""

    options: CsvOptions
    delimiter: str
    points: Set[int]
    orders: Set[str]


class Choice(NamedTuple):
    spelling: Spelling
    caution: str = ""


def group_of(options: CsvOptions) -> int:
    if options.thousands is None:
        return numbers.ANY_GROUPS
    return ord(options.thousands) if options.thousands else numbers.NO_GROUPS


def decimal_points(columns: Sequence[Evidence], options: CsvOptions) -> set[int]:
    """The mark that the options imply, or else those that some column leaves no doubt of."""
    if _is_told(options):
        return {ord(options.decimal_separator or ",."[options.thousands == ","])}
    fitting = [(each, _fitting_points(each)) for each in columns]
    return {own[0] for each, own in fitting if len(own) == 1 and _seen(each, own[0]) & numbers.HAS_POINT}


def _seen(evidence: Evidence, point: int) -> int:
    return evidence.some >> _SHIFTS[point]


def _fitting_points(evidence: Evidence) -> list[int]:
    return [point for point in _SHIFTS if evidence.count and _is_credible(evidence, point)]


def _is_credible(evidence: Evidence, point: int) -> bool:
    """Without fractions, `555 123 456` is rather a phone number, and a column of `(1)` and `(2)` notes."""
    every, some = evidence.every >> _SHIFTS[point], _seen(evidence, point)
    is_doubtful = some & numbers.HAS_SPACES or every & numbers.HAS_ODD_SIGN
    return bool(every & numbers.IS_NUMBER and (some & numbers.HAS_POINT or not is_doubtful))


def choose(name: str, evidence: Evidence, type: SqlType | None, habits: Habits) -> Choice:
    """`type` is the one that the options give, if any."""
    options = habits.options
    if type is not None:
        return Choice(_as_given(evidence, type, habits))
    if options.all_varchar or evidence.is_empty:
        return Choice(Spelling(VARCHAR))
    if moment := given_moment(evidence, options):
        return Choice(moment)
    if moment := guessed_moment(evidence, habits.orders):
        if options.rejects_rows or not moment.formats or evidence.fits(moment):
            return Choice(moment)
        return Choice(Spelling(VARCHAR), "it is text, since some of its dates don't exist")
    is_truth = evidence.count and evidence.every & kinds.BOOLEAN
    guess = Spelling(BOOLEAN) if is_truth else _number(evidence, habits)
    if evidence.marker:
        marker, would_be = shown(evidence.marker), guess.type if guess else evidence.narrowest(MOMENTS)
        caution = f"{marker} makes it text. With nullstr = ['', {marker}] it would be {would_be}"
        return Choice(Spelling(VARCHAR), caution if would_be else "")
    if guess is None:
        return Choice(Spelling(VARCHAR), _why_text(evidence))
    return Choice(guess, _serials(name, evidence, guess) or _caution(evidence, guess, habits))


def _why_text(evidence: Evidence) -> str:
    """Of a column that would be taken for numbers at a glance."""
    if evidence.every & kinds.WITH_UNIT and not _is_bare(evidence) and not _CODE.fullmatch(evidence.example):
        return "it is text, since its numbers have units or signs beside them"
    is_spoilt = evidence.words and 4 * evidence.words <= evidence.count
    return f"it is text, since it has {shown(evidence.word)} among its numbers" if is_spoilt else ""


def _serials(name: str, evidence: Evidence, guess: Spelling) -> str:
    if not (guess.type.is_numeric and _DATE_NAME.search(name) and _SERIAL.fullmatch(evidence.example)):
        return ""
    return (
        f"{shown(evidence.example)} may be a spreadsheet's serial number for a date. It is read as a number. "
        "Add it to DATE '1899-12-30' for the date, or give the column a type"
    )


def _is_bare(evidence: Evidence) -> bool:
    return any(evidence.every >> shift & numbers.IS_NUMBER for shift in _SHIFTS.values())


def _as_given(evidence: Evidence, type: SqlType, habits: Habits) -> Spelling:
    options, plain = habits.options, Spelling(type, is_guessed=False)
    if is_moment(type):
        return given_moment(evidence, options, type) or guessed_moment(evidence, habits.orders, type) or plain
    if not type.is_numeric:
        return plain
    if number := _number(evidence, habits):
        return Spelling(type, False, number.point, number.group, doubt=number.doubt)
    point = COMMA if habits.points == {COMMA} else POINT
    return Spelling(type, False, point, group_of(options) if options.thousands else numbers.NO_GROUPS)


def _number(evidence: Evidence, habits: Habits) -> Spelling | None:
    options, points = habits.options, _fitting_points(evidence)
    plain = evidence.narrowest(NUMBERS)
    if plain and plain is not DOUBLE:
        return (
            Spelling(plain)
            if not (options.thousands and points)
            else _marked(evidence, habits, habits.points or points)
        )
    # Where commas part the fields, only an option makes a point anything but a decimal mark.
    follows_others = _is_told(options) or (len(points) > 1 and not (plain and habits.delimiter == ","))
    if len(habits.points) == 1 and follows_others:
        points = [point for point in points if point in habits.points]
    if plain and not options.thousands and (POINT in points or not (points or habits.points == {COMMA})):
        return Spelling(plain)
    if not points or (points == [COMMA] and not _is_told(options) and not _suits_commas(evidence, habits)):
        return None
    spelling = _marked(evidence, habits, points)
    if len(points) == 1 or habits.delimiter == "," or not _seen(evidence, COMMA) & numbers.HAS_POINT:
        return spelling
    choices = "decimal_separator = ',' or thousands = ','"
    doubt = f"numbers such as {shown(evidence.example)} are ambiguous. Say which is meant: {choices}"
    return replace(spelling, doubt=doubt)


def _marked(evidence: Evidence, habits: Habits, points: Collection[int]) -> Spelling:
    point = POINT if POINT in points else COMMA
    type = DOUBLE if _seen(evidence, point) & numbers.HAS_FRACTION else BIGINT
    return Spelling(type, point=point, group=group_of(habits.options))


def _is_told(options: CsvOptions) -> bool:
    return bool(options.decimal_separator or options.thousands in (".", ","))


def _suits_commas(evidence: Evidence, habits: Habits) -> bool:
    """Beside decimal points, `1,5` is more likely a list. `10.200.100.100` is an address anywhere."""
    if habits.delimiter == "," and POINT in habits.points:
        return False
    return (COMMA in habits.points or habits.delimiter == ";") and not _ADDRESS.fullmatch(evidence.example)


def _caution(evidence: Evidence, guess: Spelling, habits: Habits) -> str:
    example = shown(evidence.example)
    if guess.point == COMMA and habits.delimiter == "," and not habits.options.decimal_separator:
        return "its commas are taken as decimal marks. Otherwise give it a type"
    may_be_groups = len(_fitting_points(evidence)) > 1 and _seen(evidence, COMMA) & numbers.HAS_GROUPS
    if may_be_groups and guess.type is DOUBLE and habits.delimiter == ";" and not habits.points:
        return f"the point in {example} is taken as a decimal mark. Otherwise set thousands = '.'"
    return ""
