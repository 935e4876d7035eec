"""What a column of texts could be, by the same bodies that will read it."""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import U8, Bools, Record, Text, Texts
from pelton.kernels.compiler.primitives import make_text, stack_bytes
from pelton.kernels.formats.text import moments, numbers
from pelton.kernels.functions.scalar.casts.numbers import EXACT_IN_DOUBLE
from pelton.kernels.functions.scalar.casts.scanning import (
    MINUS,
    POINT,
    ZERO,
    hex_digit,
    is_digit,
    read_word,
    word,
)

(
    TRUE_OR_FALSE,
    T_OR_F,
    YES_OR_NO,
    SAYS_YES,
    SAYS_NO,
    BIGINT,
    HUGEINT,
    DOUBLE,
    DECIMAL,
    FINITE,
    BEYOND_DOUBLE,
    DATE,
    TIMESTAMP,
    TIMESTAMP_NS,
    TIMESTAMPTZ,
    TIMESTAMPTZ_NS,
    TIME,
    TIME_NS,
    UUID,
    WITH_UNIT,  # A number with a currency or a unit beside it.
) = (1 << bit for bit in range(20))
BOOLEAN = TRUE_OR_FALSE | T_OR_F | YES_OR_NO
# What `respell` has seen, for each of the two decimal marks, lies this many bits up.
POINTED, COMMAED = 24, 40
_BOTH_MARKS = 1 << POINTED | 1 << COMMAED

# The pairs of words for true and false, in the order of their kinds.
TRUTHS = (("true", "false"), ("t", "f"), ("yes", "no"))
_YESES, _NOES = (tuple(map(word, words)) for words in zip(*TRUTHS, strict=True))
# What people write for a missing value.
MARKERS = ("na", "n/a", "null", "none", "nil", "-", "--", "?", "\\n", ".")
_MARKERS = tuple(map(word, MARKERS))
_HASH, _DOLLAR, _PERCENT, _EXCLAMATION, _QUESTION, _UPPER_A, _NINE = b"#$%!?A9"
_IN_NUMERALS = tuple(b"+-., ")
_LONGEST = 64
_SPACE_BYTES = _LONGEST + 8
_UUID_BYTES = 36


class Kinds(Record):
    """What a column's values are, markers of NULL aside: the kinds that `every` one is, and that `some` are.

    `words` are the values that are no numbers at all.
    """

    every: int
    some: int
    values: int
    marker_row: int
    words: int
    word_row: int


@helper
def _is_marker(text: Text) -> bool:
    if len(text) > 8 or len(text) == 0:
        return False
    letters = 0
    for position in range(len(text)):
        byte = text.data[position]
        letters |= (byte | 0x20 if _UPPER_A <= byte < _UPPER_A + 26 else byte) << 8 * position
    is_error = text.data[0] == _HASH and text.data[len(text) - 1] in (_EXCLAMATION, _QUESTION, _UPPER_A)
    return letters in _MARKERS or is_error


@helper
def _is_numeral(text: Text) -> bool:
    """Whether the text has only digits and numbers' marks. It is loose, so that codes like `007` count."""
    for position in range(len(text)):
        if not is_digit(text.data[position]) and text.data[position] not in _IN_NUMERALS:
            return False
    return True


@helper
def _is_uuid(text: Text) -> bool:
    ok = len(text) == _UUID_BYTES
    for position in range(_UUID_BYTES * ok):
        byte = text.data[position]
        ok &= byte == MINUS if position in (8, 13, 18, 23) else hex_digit(byte) < 16
    return ok


@helper
def _has_unit(space: U8, text: Text) -> bool:
    start, end = 0, len(text)
    while start < min(end, 5) and (text.data[start] in (_DOLLAR, MINUS, 0x20) or text.data[start] >= 0x80):
        start += 1
    while end > max(start, len(text) - 5) and (
        text.data[end - 1] in (_PERCENT, 0x20) or text.data[end - 1] >= 0x80
    ):
        end -= 1
    bare = make_text(text.data + start, end - start)
    seen = numbers.respell(space, bare, POINT, numbers.ANY_GROUPS)[1]
    return (seen | numbers.respell(space, bare, numbers.COMMA, numbers.ANY_GROUPS)[1]) != 0


@helper
def _respelled(space: U8, text: Text, point: int, group: int) -> int:
    length, seen = numbers.respell(space, text, point, group)
    start = int(space[0] == MINUS)
    is_code = length > start + 1 and space[start] == ZERO and is_digit(space[start + 1])
    plain = make_text(space, length)
    is_exact = (
        numbers.real_number(plain)[1] if seen & numbers.HAS_FRACTION else numbers.whole_number(plain)[1]
    )
    return seen if seen and is_exact and not is_code else 0


@helper
def _truth_kinds(text: Text) -> int:
    letters, end = read_word(text, 0)
    kinds, kind = 0, TRUE_OR_FALSE
    for yes in _YESES:
        kinds, kind = kinds | (kind | SAYS_YES) * (letters == yes), 2 * kind
    kind = TRUE_OR_FALSE
    for no in _NOES:
        kinds, kind = kinds | (kind | SAYS_NO) * (letters == no), 2 * kind
    return kinds if end == len(text) else 0


@helper
def _number_kinds(space: U8, text: Text, wanted: int, group: int) -> int:
    kinds = HUGEINT * numbers.long_number(text)[1] if wanted & HUGEINT else 0
    if wanted & (DOUBLE | DECIMAL):
        kinds |= DOUBLE * numbers.real_number(text)[1] | DECIMAL * numbers.fixed_number(text)[1]
    if kinds & DOUBLE and text.data[len(text) - 1] > _NINE:  # It is NaN or infinity.
        return DOUBLE | WITH_UNIT | (numbers.IS_NUMBER | numbers.HAS_FRACTION) * _BOTH_MARKS
    if wanted & WITH_UNIT:
        kinds |= _respelled(space, text, POINT, group) << POINTED
        if not kinds or wanted >> COMMAED:
            kinds |= _respelled(space, text, numbers.COMMA, group) << COMMAED
        is_bare = is_digit(text.data[0]) and is_digit(text.data[len(text) - 1])
        kinds |= WITH_UNIT * (kinds != 0 or (not is_bare and _has_unit(space, text)))
    return kinds | FINITE if kinds else 0


@helper
def _moment_kinds(text: Text, wanted: int) -> int:
    kinds, digits = 0, moments.fraction_digits(text)
    if wanted & (TIMESTAMPTZ | TIMESTAMPTZ_NS) and moments.is_zoned_timestamp(text):
        kinds = TIMESTAMP * moments.iso_timestamp(text)[1] | DATE * moments.iso_date(text)[1]
        kinds |= TIMESTAMPTZ * (digits <= moments.MICROSECOND_DIGITS) | FINITE * is_digit(text.data[0])
        if digits <= moments.NANOSECOND_DIGITS and moments.has_nanosecond_year(text):
            kinds |= TIMESTAMPTZ_NS | TIMESTAMP_NS * (
                kinds & TIMESTAMP != 0 or moments.iso_nanoseconds(text)[1]
            )
    if wanted & TIME_NS:
        kinds |= TIME * moments.iso_time(text, 1000)[1] | (TIME_NS | FINITE) * moments.iso_time(text, 1)[1]
    return kinds


@helper
def _kinds_of(space: U8, text: Text, wanted: int, group: int) -> int:
    if wanted & (HUGEINT | DOUBLE | DECIMAL):
        number, is_whole = numbers.whole_number(text)
        if is_whole:
            is_double = -EXACT_IN_DOUBLE < number < EXACT_IN_DOUBLE or numbers.real_number(text)[1]
            whole = BIGINT | HUGEINT | DECIMAL | FINITE | WITH_UNIT | numbers.IS_NUMBER * _BOTH_MARKS
            return whole | (DOUBLE if is_double else BEYOND_DOUBLE)
    kinds = _truth_kinds(text) if wanted & BOOLEAN and len(text) <= 5 else 0
    kinds |= _number_kinds(space, text, wanted, group)
    if wanted & (TIMESTAMPTZ | TIMESTAMPTZ_NS | TIME_NS):
        kinds |= _moment_kinds(text, wanted)
    return kinds | UUID * _is_uuid(text)


@kernel
def classify(texts: Texts, valid: Bools, rows: int, group: int, kinds: Kinds) -> int:
    """Add the texts to `kinds`. Returns whether they are plainly text, at which it stops."""
    space = stack_bytes(_SPACE_BYTES)
    for row in range(rows):
        text = texts[row]
        if not valid[row]:
            continue
        own = _kinds_of(space, text, kinds.every, group) if 0 < len(text) <= _LONGEST else 0
        if own == 0 and _is_marker(text):
            kinds.marker_row = row
            continue
        kinds.every, kinds.some = kinds.every & own & ~FINITE, kinds.some | own
        kinds.values = kinds.values + 1
        if not own & (DOUBLE | WITH_UNIT) and not _is_numeral(text):
            kinds.words, kinds.word_row = kinds.words + 1, row
        if kinds.every == 0 and kinds.words > 8 + kinds.values // 4:
            return 1
    return 0
