"""Guesses how a column is spelled, from a sample of its texts."""

from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass
from functools import cached_property

from pelton.io.text.conversion import TEXT, failures
from pelton.io.text.date_formats import Formats, formats_of, may_be_a_date, order_of
from pelton.io.text.faults import shown
from pelton.io.text.options import TextOptions
from pelton.kernels.compiler.memory import window
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.formats.text import kinds, numbers
from pelton.kernels.formats.text.spellings import LONG_DECIMAL, Spelling
from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.kernels.vectors.raw import value_at
from pelton.kernels.vectors.vector import Batch, Vector
from pelton.planner import types
from pelton.planner.types import DATE, TIME, TIMESTAMP, Family, SqlType

# Narrowest first.
NUMBERS = {
    kinds.BIGINT: types.BIGINT,
    kinds.HUGEINT: types.HUGEINT,
    kinds.DOUBLE: types.DOUBLE,
    kinds.DECIMAL: LONG_DECIMAL,
}
MOMENTS = {
    kinds.DATE: DATE,
    kinds.TIMESTAMP: TIMESTAMP,
    kinds.TIMESTAMP_NS: types.TIMESTAMP_NS,
    kinds.TIMESTAMPTZ: types.TIMESTAMPTZ,
    kinds.TIMESTAMPTZ_NS: types.TIMESTAMPTZ_NS,
    kinds.TIME: TIME,
    kinds.TIME_NS: types.TIME_NS,
}


@dataclass
class Evidence:
    """What a sample shows of one column. `texts` gives the sample again, for a closer look."""

    texts: Callable[[], Iterable[Vector]]
    group: int = numbers.ANY_GROUPS
    every: int = -1
    some: int = 0
    count: int = 0
    example: str = ""
    marker: str = ""
    word: str = ""
    words: int = 0
    is_text: bool = False

    def add(self, texts: Vector) -> None:
        record = HeapBuffer.of_words([self.every, self.some, self.count, -1, self.words, -1])
        self.is_text = bool(kinds.classify(texts.data, texts.validity(), texts.rows, self.group, record))
        seen = kinds.Kinds.view(record)
        if seen.marker_row >= 0:
            self.marker = str(value_at(texts, seen.marker_row))
        if seen.word_row >= 0:
            self.word = str(value_at(texts, seen.word_row))
        if seen.values and not self.count:
            self.example = str(value_at(texts, bytes(window(texts.validity(), texts.rows)).index(1)))
        self.every, self.some, self.count, self.words = seen.every, seen.some, seen.values, seen.words

    @property
    def is_empty(self) -> bool:
        return not self.count and not self.marker

    def narrowest(self, choices: dict[int, SqlType]) -> SqlType | None:
        """Return the first type that every value is. Words such as `nan` make no type on their own."""
        fitting = self.every if self.some & (kinds.FINITE | kinds.UUID) else 0
        return next((type for kind, type in choices.items() if fitting & kind), None)

    @cached_property
    def formats(self) -> Formats:
        example = self.example
        if self.every or self.marker or not may_be_a_date(example) or not formats_of([example]).dates:
            return Formats()
        from pelton.kernels.arrow.arrays import to_arrow

        return formats_of({text for part in self.texts() for text in to_arrow(part).to_pylist()} - {None})

    def admits(self, moment: Spelling, *, is_lenient: bool) -> bool:
        """Tell whether a guessed date or time stands. Unless `is_lenient`, its formats must fit all texts."""
        return not moment.formats or is_lenient or self.fits(moment)

    def fits(self, spelling: Spelling) -> bool:
        read = Projection([spelling.read(TEXT)])
        parts = (
            (part, read(Batch(part.rows, {TEXT.id: part}))[0].flat()) for part in self.texts() if part.rows
        )
        return not any(next(failures(*pair), None) is not None for pair in parts)


def date_orders(columns: Iterable[Evidence], options: TextOptions) -> set[str]:
    """The orders that the options name, or else the formats that some column leaves no doubt of."""
    given = {order_of(format) for format in (options.dateformat, options.timestampformat) if format}
    return given or {each.formats.dates[0].lower() for each in columns if len(each.formats.dates) == 1}


def given_moment(evidence: Evidence, options: TextOptions, type: SqlType | None = None) -> Spelling | None:
    """Return the spelling of a format from the options, if it fits or the column was given its `type`."""
    for format, own in ((options.dateformat, DATE), (options.timestampformat, TIMESTAMP)):
        own = types.TIMESTAMPTZ if "%z" in format.lower() else own
        is_for_type = type is not None and (type is DATE) == (own is DATE) and type is not TIME
        spelling = Spelling(type or own, is_guessed=False, formats=(format,))
        if format and (is_for_type or (type is None and not evidence.is_empty and evidence.fits(spelling))):
            return spelling
    return None


def guessed_moment(evidence: Evidence, orders: Set[str], type: SqlType | None = None) -> Spelling | None:
    if not evidence.marker and (iso := evidence.narrowest(MOMENTS)):
        return Spelling(type or iso, is_guessed=type is None)
    dates, clocks = formats = evidence.formats
    if not dates:
        return None
    own = TIME if not dates[0] else DATE if clocks == ("",) else TIMESTAMP
    agreeing = [date for date in dates if order_of(date) in orders or date.lower() in orders]
    dates = tuple(agreeing) if len(agreeing) == 1 else dates
    doubt = ""
    if len(dates) > 1:
        option, clock = ("dateformat", "") if own is DATE else ("timestampformat", clocks[-1])
        choices = " or ".join(f"{option} = '{date}{clock}'" for date in dates)
        doubt = f"dates such as {shown(evidence.example)} are ambiguous. Say which is meant: {choices}"
    return Spelling(type or own, formats=formats.whole(dates[0]), doubt=doubt)


def is_moment(type: SqlType) -> bool:
    return type.family in (Family.DATE, Family.TIMESTAMP, Family.TIMESTAMPTZ, Family.TIME)
