"""The parts of paths. An option that is NULL has its default."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import make_text
from pelton.kernels.declarations.scalar import Space, call, macro, native
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.vectors.items import between, write_text
from pelton.planner.logical.expressions import FALSE, Case, Coalesce, Expr, InList, Literal
from pelton.planner.types import BOOLEAN, VARCHAR
from pelton.planner.types.nested_types import list_of

_SLASH, _BACKSLASH, _POINT = b"/\\."
_PATH = (VARCHAR,), (VARCHAR, VARCHAR)
_BOTH = Literal("", VARCHAR)


def _separators(option: Expr) -> Expr:
    """Two bytes in one integer, either of which separates names."""
    choices = {("system", "forward_slash"): _SLASH, ("backslash",): _BACKSLASH}
    branches = tuple(
        (InList(option, frozenset(names)), integer(byte * 0x101)) for names, byte in choices.items()
    )
    return Case(branches, integer(_SLASH << 8 | _BACKSLASH))


@macro("parse_path", *_PATH, examples={"parse_path('/data/a.csv')": ["/", "data", "a.csv"]})
def path_parts(path: Expr, separators: Expr = _BOTH) -> Expr:
    """The root and the names in a path. Both slashes separate, or `forward_slash`, `backslash` or
    `system`."""
    return call(_parts, [path, _separators(separators)], list_of(VARCHAR))


@macro("parse_dirname", *_PATH, examples={"parse_dirname('data/2024/a.csv')": "data"})
def top_folder(path: Expr, separators: Expr = _BOTH) -> Expr:
    """The first folder in a path."""
    return call(_top_folder, [path, _separators(separators)], VARCHAR)


@macro("parse_dirpath", *_PATH, examples={"parse_dirpath('data/2024/a.csv')": "data/2024"})
def folder_path(path: Expr, separators: Expr = _BOTH) -> Expr:
    """A path up to its last separator."""
    return call(_folder_path, [path, _separators(separators)], VARCHAR)


@macro(
    "parse_filename",
    *_PATH,
    (VARCHAR, BOOLEAN),
    (VARCHAR, BOOLEAN, VARCHAR),
    examples={"parse_filename('data/a.csv', true)": "a"},
)
def file_name(path: Expr, trims: Expr = FALSE, separators: Expr = _BOTH) -> Expr:
    """The last name in a path, without its extension if asked."""
    if trims.type is VARCHAR:
        trims, separators = FALSE, trims
    return call(_file_name, [path, Coalesce((trims, FALSE)), _separators(separators)], VARCHAR)


@helper
def _is_among(byte: int, pair: int) -> bool:
    return (byte == pair & 0xFF) | (byte == pair >> 8)


@helper
def _next(path: Text, start: int, pair: int) -> int:
    while start < len(path) and not _is_among(path.data[start], pair):
        start += 1
    return start


@helper
def _last(path: Text, pair: int) -> int:
    at = len(path) - 1
    while at >= 0 and not _is_among(path.data[at], pair):
        at -= 1
    return at


@native(size=Space(3, per_byte=3))
def _parts(space: U8, path: Text, separators: int) -> Text:
    start = end = 0
    while start < len(path):
        stop = _next(path, start, separators)
        if stop > start or start == 0:
            end = write_text(space, end, between(path, start, max(stop, 1)))
        start = stop + 1
    return make_text(space, end)


@native()
def _top_folder(path: Text, separators: int) -> Text:
    first = _next(path, 0, separators)
    return between(path, 0, max(first, 1) if first < len(path) else 0)


@native()
def _folder_path(path: Text, separators: int) -> Text:
    return between(path, 0, _last(path, separators) + (len(path) == 1))


@native()
def _file_name(path: Text, trims: bool, separators: int) -> Text:
    start, point = _last(path, separators) + 1, _last(path, _POINT * 0x101) if trims else -1
    return between(path, start, point if point >= start else len(path))
