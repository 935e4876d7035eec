"""The options of `read_csv`. Whatever isn't given is detected."""

from dataclasses import field
from typing import Annotated, Any

from pelton.io.filesystem.options import CHARACTER, SEPARATOR, TEXTS, Checked
from pelton.io.folders.options import type_named, typed
from pelton.io.text.options import TextOptions
from pelton.planner.common.allowed import SWITCH, Between, OneOf
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import BinderException, NotImplementedException
from pelton.planner.types import Family, SqlType


def _types(given: Any) -> tuple[tuple[str | int, SqlType], ...]:
    return tuple(enumerate(map(type_named, given))) if isinstance(given, list | tuple) else typed(given)


def _candidates(given: Any) -> tuple[SqlType, ...]:
    types = tuple(map(type_named, given))
    if any(type.family is Family.DECIMAL for type in types):
        raise NotImplementedException("A DECIMAL among the auto_type_candidates is not supported. Use types")
    return types


_CANDIDATES = Checked("a list of types", _candidates)
_TYPES = Checked("a list of types, or names with types, as in {'id': 'BIGINT'}", _types)
_LINE_ENDS = {way: end for end in ("\n", "\r\n", "\r") for way in (end, repr(end)[1:-1])}
_LINE_END = Checked(r"'\n', '\r\n' or '\r'", _LINE_ENDS.__getitem__)


@frozen
class CsvOptions(TextOptions):
    ignored = ("parallel", "buffer_size", "compression", "files_to_sniff")
    lacking = ("rejects_table", "rejects_scan", "rejects_limit")

    delim: Annotated[str | None, SEPARATOR, "sep", "delimiter"] = None
    quote: Annotated[str | None, CHARACTER] = None
    escape: Annotated[str | None, CHARACTER] = None
    skip: Annotated[int | None, Between(0, whole=True)] = None
    header: Annotated[bool | None, SWITCH] = None
    names: Annotated[tuple[str, ...], TEXTS, "column_names"] = ()
    types: Annotated[tuple[tuple[str | int, SqlType], ...], _TYPES, "dtypes", "column_types"] = ()
    all_varchar: Annotated[bool, SWITCH] = False
    auto_detect: Annotated[bool, SWITCH] = True
    nullstr: Annotated[tuple[str, ...], TEXTS, "null"] = ("",)
    allow_quoted_nulls: Annotated[bool, SWITCH] = True
    null_padding: Annotated[bool, SWITCH] = False
    skip_empty_rows: Annotated[bool | None, SWITCH] = None
    skip_totals: Annotated[bool | None, SWITCH] = None
    decimal_separator: Annotated[str | None, OneOf(".", ",")] = None
    thousands: Annotated[str | None, CHARACTER] = None
    # Saved partial results hold a digest of the options' `repr`, which these join only where they are given.
    comment: Annotated[str | None, CHARACTER] = field(default=None, repr=False)
    new_line: Annotated[str | None, _LINE_END] = field(default=None, repr=False)
    strict_mode: Annotated[bool, SWITCH] = field(default=True, repr=False)
    normalize_names: Annotated[bool, SWITCH] = field(default=False, repr=False)
    force_not_null: Annotated[tuple[str, ...], TEXTS] = field(default=(), repr=False)
    auto_type_candidates: Annotated[tuple[SqlType, ...], _CANDIDATES] = field(default=(), repr=False)

    @property
    def keeps_every_row(self) -> bool:
        """Whether the lines are asked for as they are, so that none that could be a row is left out."""
        return self.header is False or self.all_varchar or not self.auto_detect

    def __post_init__(self) -> None:
        if self.columns and (self.names or self.types):
            raise BinderException("read_csv() takes columns, or else names and types")
        if not self.auto_detect and not self.columns:
            raise BinderException("Without auto_detect, read_csv() needs columns")
        if self.delim is not None and self.delim in (self.quote, self.escape):
            raise BinderException("The delimiter of read_csv() can't be its quote or its escape too")
        if self.comment and self.comment in (self.delim, self.quote or '"', self.escape, " "):
            raise BinderException(f"The option comment of read_csv() can't be {self.comment!r} here")
        if self.thousands and (self.thousands == self.decimal_separator or self.thousands.isalnum()):
            raise BinderException(f"The option thousands of read_csv() can't be {self.thousands!r} here")
