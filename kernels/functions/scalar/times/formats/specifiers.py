"""The letter of each specifier in a format of strftime or strptime."""

WEEKDAY, FULL_WEEKDAY, MONTH_NAME, FULL_MONTH_NAME, HALF, OFFSET, ZONE = b"aAbBpzZ"
YEAR, SHORT_YEAR, MONTH, DAY, DAY_OF_YEAR, DAY_OF_WEEK, SUNDAY_WEEK, MONDAY_WEEK = b"YymdjwUW"
ISO_YEAR, ISO_WEEK, ISO_DAY = b"GVu"
HOUR, CLOCK_HOUR, MINUTE, SECOND, MILLISECOND, MICROSECOND, NANOSECOND = b"HIMSgfn"
# A bit for each of the commonest, by the low six bits of its letter.
USUAL = sum(1 << (letter & 63) for letter in (YEAR, MONTH, DAY, HOUR, MINUTE, SECOND))
