"""Counts, times and sizes, as people read them."""


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.1f} ms"


def megabytes(size: int) -> str:
    """Spell a size in the units of `memory_limit`.

    >>> megabytes(1_234_500_000), megabytes(4096)
    ('1,234.5 MB', '4 kB')
    """
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{max(size / 1e3, 1):.0f} kB"
