"""Refuses a part that would not add up with those that a merge has taken so far.

A part that lacks one of the records, as those of early releases do, is not tested by it.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from pelton.partials.header import BranchRead, Part, Zone
from pelton.planner.errors import DataError
from pelton.planner.logical.values import printable
from pelton.planner.partials.formulas import Formula
from pelton.planner.partials.recipe import Recipe

_CANNOT_TELL = "Pelton can't tell a Source's rows from others, but can once CREATE TABLE has read them"


class _Taken(NamedTuple):
    """A branch of a part. Each of its tables has the `marks` by which another's would share rows with it."""

    part: Part
    branch: BranchRead
    marks: list[frozenset[Hashable]]


class _Overlaps:
    """Finds the branches with the same conditions whose tables all share a mark, without trying each."""

    def __init__(self) -> None:
        self._by_mark = defaultdict[Hashable, list[_Taken]](list)

    def add(self, key: Hashable, taken: _Taken) -> None:
        for at, marks in enumerate(taken.marks):
            for mark in marks:
                self._by_mark[key, len(taken.marks), at, mark].append(taken)

    def find(self, key: Hashable, taken: _Taken) -> _Taken | None:
        by_table = [
            [self._by_mark.get((key, len(taken.marks), at, mark), ()) for mark in marks]
            for at, marks in enumerate(taken.marks)
        ]
        fewest = min(by_table, key=lambda lists: sum(map(len, lists)), default=())
        others = (other for found in fewest for other in found)
        return next(
            (o for o in others if all(a & b for a, b in zip(o.marks, taken.marks, strict=True))), None
        )


class Additivity:
    def __init__(self) -> None:
        self._labels: dict[str, str] = {}
        self._lookups: dict[str, tuple[str, str]] = {}
        self._formulas: dict[tuple[tuple[Formula, ...], ...], str] = {}
        self._code: dict[str, tuple[str, str]] = {}
        self._zones: dict[Zone, str] = {}
        self._files, self._unions = _Overlaps(), _Overlaps()

    def check(self, part: Part, recipe: Recipe) -> None:
        if part.label in self._labels:
            raise DataError(
                f'its label "{printable(part.label)}" is already in "{self._labels[part.label]}", so the '
                "same data would be counted twice"
            )
        self._check_zone(part)
        self._check_formulas(part, recipe)
        self._check_code(part)
        self._check_lookups(part)
        if recipe.aggregates or len(part.branches) < 2:  # A fixed table does no harm to a distinct UNION.
            self._check_files(part)
            self._check_union(part)

    def add(self, part: Part, name: str) -> None:
        """Record a part that the merge has taken. `name` is that of the input which holds it."""
        self._labels[part.label] = name
        if part.fingerprints:
            self._lookups[part.fingerprints[0]] = part.fingerprints[1], part.label
        if part.formulas:
            self._formulas.setdefault(part.formulas, name)
        for function, digest in part.code:
            self._code.setdefault(function, (digest, name))
        if part.zone:
            self._zones.setdefault(part.zone, name)
        for taken in _by_files(part):
            self._files.add((taken.branch.conditions, part.formulas), taken)
        for taken in _by_fingerprints(part):
            self._unions.add(taken.branch.conditions, taken)

    def _check_zone(self, part: Part) -> None:
        """Raise if a part's time zone differs. Zones of one name match, even after an update of rules."""
        for zone, name in self._zones.items():
            own = part.zone or zone
            if own.rules != zone.rules and not (own.name and own.name == zone.name):
                names = f" ({printable(own.name)}, not {printable(zone.name)})" * bool(own.name and zone.name)
                raise DataError(
                    f'its keys or values depend on another time zone than those of "{name}"{names}. '
                    "Give every part the same TimeZone"
                )

    def _check_formulas(self, part: Part, recipe: Recipe) -> None:
        for theirs, name in () if part.formulas in self._formulas else self._formulas.items():
            inputs = zip(recipe.keys + recipe.operands, part.formulas, theirs, strict=False)
            for value, *sides in inputs:
                # An expression of a column that is always NULL reads fewer columns.
                for own, other in zip(*sides, strict=True) if len(sides[0]) == len(sides[1]) else ():
                    if not own.fits(other, is_alone=len(sides[0]) == 1):
                        raise DataError(
                            f'it doesn\'t match "{name}": the formula of {printable(value.sql)} differs in a '
                            f"CTE, view or subquery, with {printable(own.sql)} for {printable(other.sql)}"
                        )

    def _check_code(self, part: Part) -> None:
        for function, digest in part.code:
            theirs, name = self._code.get(function, (digest, ""))
            if theirs != digest:
                raise DataError(
                    f'it doesn\'t match "{name}": the code or the constants of the Python function '
                    f'"{printable(function)}" differ'
                )

    def _check_lookups(self, part: Part) -> None:
        rows, lookups = part.fingerprints or ("", "")
        theirs, other = self._lookups.get(rows, (lookups, ""))
        if theirs != lookups:
            raise DataError(
                f"{_both(part.label, other)}: as far as can be told, they aggregate the same rows, and "
                "differ only in a table that each must see whole, such as a subquery's or the optional side "
                "of a join"
            )

    def _check_files(self, part: Part) -> None:
        for taken in _by_files(part):
            if other := self._files.find((taken.branch.conditions, part.formulas), taken):
                shared = frozenset[Hashable]().union(*other.marks)
                files = (file for table in taken.branch.tables for file in table.files)
                path = printable(next(file.path for file in files if file in shared))
                raise DataError(
                    f'the file "{path}" would be counted twice, since the same query has read it, unchanged, '
                    f'for "{self._labels[other.part.label]}". If that is meant, give each part a label'
                )

    def _check_union(self, part: Part) -> None:
        for taken in _by_fingerprints(part):
            other = self._unions.find(taken.branch.conditions, taken)
            is_known = all(table.fingerprint for table in taken.branch.tables)
            # Parts that are alike in every branch were not split at all, as their labels allow.
            if other and not (other.part.branches == part.branches and _are_all_known(part.branches)):
                names = " and ".join(f'"{printable(table.name)}"' for table in taken.branch.tables)
                reason = "Split it too, or make it a part of its own" if is_known else _CANNOT_TELL
                raise DataError(
                    f"{_both(part.label, other.part.label)}: the rows of {names} "
                    f"{'are' if is_known else 'may be'} in the UNION ALL of both. {reason}"
                )


def _both(one: str, other: str) -> str:
    return f'"{printable(one)}" and "{printable(other)}" would not add up'


def _are_all_known(branches: Sequence[BranchRead]) -> bool:
    return all(table.fingerprint for branch in branches for table in branch.tables)


def _by_files(part: Part) -> Iterator[_Taken]:
    for branch in part.branches if part.has_default_label else ():
        if any(table.files for table in branch.tables):
            marks = [frozenset[Hashable](table.files or [table.fingerprint]) for table in branch.tables]
            yield _Taken(part, branch, marks)


def _by_fingerprints(part: Part) -> Iterator[_Taken]:
    for branch in part.branches if len(part.branches) > 1 else ():
        yield _Taken(part, branch, [frozenset([table.fingerprint]) for table in branch.tables])
