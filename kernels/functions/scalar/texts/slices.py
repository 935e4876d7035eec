"""Parts of a text, which share its bytes."""

from pelton.kernels.compiler.memory import Text
from pelton.kernels.compiler.primitives import make_text
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.texts.scanning import (
    after_characters,
    continues_character,
    count_characters,
)
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BIGINT, VARCHAR

_FARTHEST = (1 << 32) - 1
_THE_REST = integer(_FARTHEST)
_END = ((VARCHAR, BIGINT), VARCHAR)


@macro(
    "substring substr",
    (VARCHAR, BIGINT),
    (VARCHAR, BIGINT, BIGINT),
    examples={"substring('turbine', 2, 3)": "urb", "substring('żółw', -2)": "łw"},
)
def substring(text: Expr, first: Expr, count: Expr = _THE_REST) -> Expr:
    """Characters from a position, counted from 1 or back from -1. A negative count takes those before it."""
    # Constants are checked here, so that the call can't fail and may run on a dictionary.
    safe = all(
        isinstance(number, Literal) and isinstance(number.value, int) and abs(number.value) <= _FARTHEST
        for number in (first, count)
    )
    return call(_substring if safe else _checked_substring, [text, first, count], VARCHAR)


@native(fails="The position {1} or the length {2} of a substring is out of range")
def _checked_substring(text: Text, first: int, count: int) -> tuple[Text, bool]:
    if min(first, count) < -_FARTHEST - 1 or max(first, count) > _FARTHEST:
        return text, False
    return _substring(text, first, count), True


@native()
def _substring(text: Text, first: int, count: int) -> Text:
    one_end = first - 1 if first >= 0 else count_characters(text.data, len(text)) + first
    other_end = one_end + count
    skipped = max(min(one_end, other_end), 0)
    start = after_characters(text, 0, skipped)
    taken = max(one_end, other_end, 0) - skipped
    end = len(text) if taken >= len(text) - start else after_characters(text, start, taken)
    return make_text(text.data + start, end - start)


@native("left", _END, examples={"left('żółw', 2)": "żó", "left('żółw', -1)": "żół"})
def first_characters(text: Text, count: int) -> Text:
    """The first characters. A negative count takes all but that many of the last."""
    if count < 0:
        count += count_characters(text.data, len(text))
    return make_text(text.data, after_characters(text, 0, count))


@native("right", _END, examples={"right('żółw', 2)": "łw", "right('żółw', -1)": "ółw"})
def last_characters(text: Text, count: int) -> Text:
    """The last characters. A negative count takes all but that many of the first."""
    start = after_characters(text, 0, -max(count, -len(text))) if count < 0 else len(text)
    while count > 0 and start > 0:
        start -= 1
        count -= not continues_character(text.data[start])
    return make_text(text.data + start, len(text) - start)
