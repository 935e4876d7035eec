"""How a column's texts become its values."""

from pelton.kernels.declarations.scalar import call
from pelton.kernels.formats.text import moments, numbers
from pelton.kernels.functions.scalar.casts.scanning import POINT
from pelton.kernels.functions.scalar.constants import integer
from pelton.planner import types
from pelton.planner.common.frozen import frozen
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Case, Cast, Coalesce, Compare, Comparison, Expr, Literal
from pelton.planner.types import VARCHAR, Family, SqlType

LONG_DECIMAL = types.decimal(numbers.MOST_DIGITS, numbers.MOST_DECIMALS)
_EXACT = {
    types.BIGINT: numbers.whole_number,
    types.HUGEINT: numbers.long_number,
    types.DOUBLE: numbers.real_number,
    LONG_DECIMAL: numbers.fixed_number,
    types.DATE: moments.iso_date,
    types.TIMESTAMP: moments.iso_timestamp,
    types.TIMESTAMP_NS: moments.iso_nanoseconds,
}
_YEAR_1000, _YEAR_2040 = -354_285, 25_567


@frozen
class Spelling:
    """How a column is read. A type that `is_guessed` takes only the values that it could be guessed from.

    `point` and `group` are a number's marks, and `formats` are strptime's. With a `doubt`, the column can't
    be read until an option has settled that.
    """

    type: SqlType
    is_guessed: bool = True
    point: int = POINT
    group: int = numbers.NO_GROUPS
    formats: tuple[str, ...] = ()
    doubt: str = ""

    def __str__(self) -> str:
        marks = " with a decimal comma" * (self.point != POINT)
        return f"{self.type}{marks}" + (f" as {self.formats[0]}" if self.formats else "")

    def read(self, text: Expr) -> Expr:
        """An expression that reads a text as this type, and gives NULL for one that isn't spelled so."""
        if self.formats:
            return self._by_formats(text)
        if self.type.is_numeric and (self.point, self.group) != (POINT, numbers.NO_GROUPS):
            marks = integer(self.point), integer(self.group)
            text = call(numbers.respelled, [text, *marks], VARCHAR, lenient=True)
        if self.is_guessed and self.type in _EXACT:
            return call(_EXACT[self.type], [text], self.type, lenient=True)
        if self.is_guessed and self.type.family is Family.INTEGER:  # A cast of the text would round `1.5`.
            return Cast(call(numbers.long_number, [text], types.HUGEINT, lenient=True), self.type, True)
        if self.is_guessed and self.type.family is Family.TIME:
            tick = integer(10**9 // self.type.ticks_per_second)
            return call(moments.iso_time, [text, tick], self.type, lenient=True)
        if self.is_guessed and self.type.family is Family.TIMESTAMPTZ:
            digits = integer(len(str(self.type.ticks_per_second)) - 1)
            text = call(moments.within_digits, [text, digits], VARCHAR, lenient=True)
        return text if self.type is VARCHAR else Cast(text, self.type, True)

    def _by_formats(self, text: Expr) -> Expr:
        from pelton.kernels.functions.scalar.times.formats.reading import try_strptime

        tries = [Cast(try_strptime(text, Literal(each, VARCHAR)), self.type, True) for each in self.formats]
        moment = Coalesce(tuple(tries)) if tries[1:] else tries[0]
        if not self.is_guessed or self.type is types.TIME:
            return moment
        # `%Y` would take the `26` of a late 03/04/26 for the year 26, and `%y` a birth in `65` for 2065.
        is_short = "%y" in self.formats[0]
        bound = cast(Literal(_YEAR_2040 if is_short else _YEAR_1000, types.DATE), self.type)
        is_likely = Compare(Comparison.LESS if is_short else Comparison.GREATER_OR_EQUAL, moment, bound)
        return Case(((is_likely, moment),), Literal(None, self.type))
