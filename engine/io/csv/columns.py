"""Chooses how each column of a CSV file is read. Texts that allow two readings stay text, or raise."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pelton.io.csv.numerals import Habits, decimal_marks, given_number, guessed_number
from pelton.io.text.faults import shown
from pelton.io.text.guessing import MOMENTS, Evidence, given_moment, guessed_moment, is_moment
from pelton.kernels.formats.text import kinds
from pelton.kernels.formats.text.spellings import Spelling
from pelton.planner.types import BOOLEAN, DATE, TIMESTAMP, VARCHAR, Family, SqlType

_CODE = re.compile("[0-9]+")
_DATE_NAME = re.compile("date|datum|^day$|_(at|on)$", re.IGNORECASE)
_SERIAL = re.compile("[345][0-9]{4}([.,][0-9]+)?")


class Choice(NamedTuple):
    spelling: Spelling
    caution: str = ""


def choose(name: str, evidence: Evidence, type: SqlType | None, habits: Habits) -> Choice:
    """Choose how a column is read. `type` is the one that the options give, if any."""
    if type is not None:
        return Choice(_as_given(evidence, type, habits))
    guess, candidates = _guessed(name, evidence, habits), habits.options.auto_type_candidates
    return _among(candidates, guess, evidence) if candidates else guess


def _among(candidates: Sequence[SqlType], guess: Choice, evidence: Evidence) -> Choice:
    """Choose the narrowest of the candidates that holds what was guessed, or else text."""
    own = guess.spelling.type
    alike = [type for type in candidates if type is own or _may_stand_for(type, own)]
    for type in sorted(alike, key=lambda type: (type.family is Family.FLOAT, type.width)):
        spelling = replace(guess.spelling, type=type)
        if type is own or evidence.fits(spelling):
            return guess._replace(spelling=spelling)
    return Choice(Spelling(VARCHAR))


def _may_stand_for(type: SqlType, guessed: SqlType) -> bool:
    if guessed.is_numeric:
        return type.family is Family.FLOAT or type.family is guessed.family is Family.INTEGER
    return guessed is DATE and type is TIMESTAMP


def _guessed(name: str, evidence: Evidence, habits: Habits) -> Choice:
    options = habits.options
    if options.all_varchar or evidence.is_empty:
        return Choice(Spelling(VARCHAR))
    if moment := given_moment(evidence, options):
        return Choice(moment)
    if moment := guessed_moment(evidence, habits.orders):
        is_lenient = options.rejects_rows and "%y" not in "".join(moment.formats[:1])
        if evidence.admits(moment, is_lenient=is_lenient):
            return Choice(moment)
        return Choice(Spelling(VARCHAR), "it is text, since some dates don't exist, or lack their century")
    guess = Spelling(BOOLEAN) if _are_truths(evidence) else guessed_number(evidence, habits)
    if evidence.marker:
        marker, would_be = shown(evidence.marker), guess.type if guess else evidence.narrowest(MOMENTS)
        caution = f"{marker} makes it text. With nullstr = ['', {marker}] it would be {would_be}"
        return Choice(Spelling(VARCHAR), caution if would_be else "")
    if guess:
        return Choice(guess, serials_caution(name, evidence.example) if guess.type.is_numeric else "")
    return Choice(Spelling(VARCHAR), _why_text(evidence))


def _are_truths(evidence: Evidence) -> bool:
    """Tell whether a column is of booleans. `NO` on its own may be Norway, and `F` a grade."""
    has_both = evidence.some & kinds.SAYS_YES and evidence.some & kinds.SAYS_NO
    return bool(evidence.count and evidence.every & (kinds.BOOLEAN if has_both else kinds.TRUE_OR_FALSE))


def _why_text(evidence: Evidence) -> str:
    """Say why a column is text, if it would be taken for numbers at a glance."""
    has_units = evidence.every & kinds.WITH_UNIT and not decimal_marks(evidence)
    if has_units and not _CODE.fullmatch(evidence.example):
        return "it is text, since its numbers have units or signs beside them, or too many digits"
    is_spoilt = evidence.words and 4 * evidence.words <= evidence.count
    return f"it is text, since it has {shown(evidence.word)} among its numbers" if is_spoilt else ""


def serials_caution(name: str, example: str) -> str:
    """Say so if a column of numbers, by its name and its first value, may be one of dates."""
    if not (_DATE_NAME.search(name) and _SERIAL.fullmatch(example)):
        return ""
    return (
        f"{shown(example)} may be a spreadsheet's serial number for a date. It is read as a number. "
        "Add it to DATE '1899-12-30' for the date, or give the column a type"
    )


def _as_given(evidence: Evidence, type: SqlType, habits: Habits) -> Spelling:
    options, plain = habits.options, Spelling(type, is_guessed=False)
    if is_moment(type):
        return given_moment(evidence, options, type) or guessed_moment(evidence, habits.orders, type) or plain
    return given_number(evidence, type, habits) if type.is_numeric else plain
