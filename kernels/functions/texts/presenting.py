"""Bars, sizes in bytes, and the parts of paths."""

import math
import re

from pelton.kernels.functions.per_row import per_row
from pelton.planner.errors import DataError
from pelton.planner.nested_types import list_of
from pelton.planner.types import BIGINT, BOOLEAN, DOUBLE, VARCHAR

_EIGHTHS = ("", *"▏▎▍▌▋▊▉")
_WIDEST_BAR = 1000
_SEPARATORS = {"system": "/", "forward_slash": "/", "backslash": "\\"}
_PATH = [((VARCHAR,), VARCHAR), ((VARCHAR, VARCHAR), VARCHAR)]


@per_row(
    "bar",
    *[((DOUBLE,) * count, VARCHAR) for count in (3, 4)],
    examples={"bar(5, 0, 10, 5)": "██▌  "},
    can_fail=True,
)
def bar(value: float, least: float, greatest: float, width: float = 80.0) -> str:
    """A bar as long as the value is far from the second argument to the third, in 80 or that many columns."""
    if not 1 <= width <= _WIDEST_BAR:
        raise DataError(f"The width of a bar must be from 1 to {_WIDEST_BAR}")
    if math.isnan(value) or math.isnan(least) or math.isnan(greatest) or value <= least:
        length = 0.0
    else:
        length = width if value >= greatest else width * (value - least) / (greatest - least)
    if not math.isfinite(length):
        raise DataError("The length of a bar must be finite")
    whole, rest = divmod(int(length * len(_EIGHTHS)), len(_EIGHTHS))
    return ("█" * whole + _EIGHTHS[rest]).ljust(int(width))


@per_row("format_bytes formatreadablesize", ((BIGINT,), VARCHAR), examples={"format_bytes(1600)": "1.5 KiB"})
def binary_size(count: int) -> str:
    """A number of bytes, in powers of 1,024."""
    return _size(count, 1024, ("KiB", "MiB", "GiB", "TiB", "PiB"))


@per_row(
    "formatreadabledecimalsize", ((BIGINT,), VARCHAR), examples={"formatReadableDecimalSize(1600)": "1.6 kB"}
)
def decimal_size(count: int) -> str:
    """A number of bytes, in powers of 1,000."""
    return _size(count, 1000, ("kB", "MB", "GB", "TB", "PB"))


def _size(count: int, factor: int, units: tuple[str, ...]) -> str:
    sign, size = "-" * (count < 0), abs(count)
    for power in range(len(units), 0, -1):
        whole, rest = divmod(size // factor ** (power - 1), factor)
        if whole:
            return f"{sign}{whole}.{rest * 10 // factor} {units[power - 1]}"
    return f"{count} byte{'s' * (size != 1)}"


def _pieces(path: str, separators: str) -> list[str]:
    """Names, with a separator between each two."""
    return re.split("([" + re.escape(_SEPARATORS.get(separators, "/\\")) + "])", path)


@per_row(
    "parse_path",
    *[(parameters, list_of(VARCHAR)) for parameters, _ in _PATH],
    examples={"parse_path('/data/a.csv')": ["/", "data", "a.csv"]},
)
def path_parts(path: str, separators: str = "") -> list[str]:
    """The root and the names in a path. Both slashes separate, or `forward_slash`, `backslash` or
    `system`."""
    pieces = _pieces(path, separators)
    return [*([] if pieces[0] else pieces[1:2]), *filter(None, pieces[::2])]


@per_row("parse_dirname", *_PATH, examples={"parse_dirname('data/2024/a.csv')": "data"})
def top_folder(path: str, separators: str = "") -> str:
    """The first folder in a path."""
    pieces = _pieces(path, separators)
    return pieces[0] or pieces[1] if len(pieces) > 1 else ""


@per_row("parse_dirpath", *_PATH, examples={"parse_dirpath('data/2024/a.csv')": "data/2024"})
def folder_path(path: str, separators: str = "") -> str:
    """A path up to its last separator."""
    pieces = _pieces(path, separators)
    return path if len(path) == 1 < len(pieces) else "".join(pieces[:-2])


@per_row(
    "parse_filename",
    *_PATH,
    ((VARCHAR, BOOLEAN), VARCHAR),
    ((VARCHAR, BOOLEAN, VARCHAR), VARCHAR),
    examples={"parse_filename('data/a.csv', true)": "a"},
)
def file_name(path: str, trims: bool | str = False, separators: str = "") -> str:
    """The last name in a path, without its extension if asked."""
    name = _pieces(path, trims if isinstance(trims, str) else separators)[-1]
    return name.rpartition(".")[0] if trims is True and "." in name else name
