"""All that a partial result knows besides its states. It is saved field by field, as JSON."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import msgspec

from pelton.common.stats import Stats, merged_stats
from pelton.io.filesystem.formats import format_of
from pelton.io.filesystem.listing import Files
from pelton.io.filesystem.opening import FileIdentity
from pelton.planner.errors import DataError, Error
from pelton.planner.partials.formulas import Formula
from pelton.planner.partials.recipe import Recipe

# Early files of format 1 have one more SELECT around the VALUES of a subquery's CTE or UNION.
_WRAPPED_VALUES = re.compile(
    rb"SELECT \* FROM \((SELECT \* FROM \(VALUES (?:(?!AS valueslist).)*AS valueslist)\) AS _values"
)


class InputFile(NamedTuple):
    path: str
    size: int
    modified_ns: int


def input_file(file: FileIdentity) -> InputFile:
    return InputFile(file.path, file.size, file.modified_ns)


class Trace(NamedTuple):
    rows: int
    seconds: float


class InputError(NamedTuple):
    input: str
    message: str


@dataclass(frozen=True)
class TableRead:
    """A table whose rows were aggregated. The paths of its `files` go through no link.

    It has no `fingerprint` if Pelton couldn't tell its rows from others.
    """

    name: str
    fingerprint: str | None
    files: tuple[InputFile, ...] = ()


@dataclass(frozen=True)
class BranchRead:
    """One branch of a source: its tables, and a digest of the conditions that their rows passed."""

    conditions: str
    tables: tuple[TableRead, ...]


@dataclass(frozen=True)
class Zone:
    """A part's time zone. `rules` is a digest of all that the keys and values took from time zones.

    `name` is the session's zone, unless the query named another too.
    """

    name: str
    rules: str


@dataclass(frozen=True)
class Part:
    """One call of `partial`. `patterns` found its files. `fingerprints` are of its rows and of its lookups.

    `versions` has each file whose time was too recent to show a rewrite, with a stored one's version.
    `formulas` has, for each key and operand, those of the source's columns that it reads. `code` has a
    digest of each Python function that they call.
    """

    label: str
    rows: int
    seconds: float
    files: tuple[InputFile, ...] = ()
    patterns: tuple[str, ...] = ()
    fingerprints: tuple[str, str] | None = None
    versions: tuple[tuple[str, str], ...] = ()
    formulas: tuple[tuple[Formula, ...], ...] = ()
    zone: Zone | None = None
    branches: tuple[BranchRead, ...] = ()
    code: tuple[tuple[str, str], ...] = ()
    has_default_label: bool = False

    def is_stale(self) -> bool:
        try:
            formats = {format_of(file.path) for file in self.files} - {None}
            listed = Files(self.patterns).listed(formats.pop() if len(formats) == 1 else None)
            if {input_file(each.file) for each in listed} != set(self.files):
                return True
            stores = {each.file.path: each.file.store for each in listed}
            return any(
                not (store := stores.get(path)) or store.version(path)[1] != version
                for path, version in self.versions
            )
        except (Error, OSError, ValueError):
            return True


@dataclass(frozen=True)
class Flags:
    """The ways in which a result can be incomplete. Once set, each stays set."""

    groups_trimmed: bool = False
    group_limit_reached: bool = False
    incomplete_merge: bool = False

    @property
    def raised(self) -> list[str]:
        return [flag.name for flag in fields(self) if getattr(self, flag.name)]


@dataclass(frozen=True)
class Header:
    recipe: Recipe
    parts: tuple[Part, ...]
    flags: Flags
    stats: Stats
    errors: tuple[InputError, ...] = ()

    @staticmethod
    def merged(recipe: Recipe, headers: Sequence["Header"], dropped: Sequence[InputError]) -> "Header":
        raised = [name for header in headers for name in header.flags.raised]
        return Header(
            recipe,
            tuple(part for header in headers for part in header.parts),
            Flags(**dict.fromkeys(raised + ["incomplete_merge"] * bool(dropped), True)),
            merged_stats(header.stats for header in headers),
            (*(error for header in headers for error in header.errors), *dropped),
        )

    def encoded(self) -> bytes:
        # Python's own JSON keeps the lone surrogates that stand for a path's undecodable bytes.
        return json.dumps(msgspec.to_builtins(self), separators=(",", ":")).encode()

    @staticmethod
    def decoded(text: bytes) -> "Header":
        try:
            header = msgspec.convert(json.loads(_WRAPPED_VALUES.sub(rb"\1", text)), Header)
            for each in header.recipe.keys + header.recipe.operands:
                _ = each.sql_type
            if header.stats.freshness and not header.stats.freshness.tzinfo:
                raise ValueError("its freshness has no time zone")
        except (ValueError, RecursionError, msgspec.MsgspecError, Error) as error:
            raise DataError(f"its description can't be read: {error}") from None
        return header
