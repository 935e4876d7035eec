"""Parquet files as one table: their common columns, their statistics, and the row groups worth reading."""

import datetime as dt
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath

from pelton.planner.catalog import ColumnStatistics, Field, ScanSize
from pelton.planner.errors import DataError, Error, NotSupportedError
from pelton.planner.expressions import And, Column, Expr
from pelton.planner.physical.key_tests import fits_in_a_word
from pelton.sources import paths
from pelton.sources.parquet.files import OpenFile
from pelton.sources.parquet.footer import Footer, footer_of, identify
from pelton.sources.parquet.pages import Pages, UnfamiliarError
from pelton.sources.parquet.reader import GroupReader, ParquetReader
from pelton.sources.pruning import may_pass
from pelton.sources.reader import BaseTable, FileSet, Reader, ScanRequest, parallelism_factor, unique_names
from pelton.sources.sampling import SAMPLE_ROWS, passing_share, population
from pelton.stats import Tally

_MOST_SAMPLED_PREDICATES = 256


class ParquetTable(BaseTable):
    def __init__(self, name: str, patterns: Sequence[str], *, hive_partitioning: bool | None = None) -> None:
        self.name, self._patterns = name, patterns
        files = paths.expand(patterns)
        if hive_partitioning or (hive_partitioning is None and all(map(_is_in_partition, files))):
            raise NotSupportedError(
                f'Hive partitions (folders named key=value, as in "{files[0]}") are not supported. '
                "read_parquet(..., hive_partitioning = false) reads the files without those columns"
            )
        self._footers = [footer_of(identify(path)) for path in files]
        first = self._footers[0]
        self._positions = [_positions_in(footer, first) for footer in self._footers]
        nullable = [leaf.has_levels for leaf in first.leaves]
        for footer, positions in zip(self._footers[1:], self._positions[1:], strict=True):
            nullable = [
                was or footer.leaves[at].has_levels for was, at in zip(nullable, positions, strict=True)
            ]
        names = unique_names(leaf.name for leaf in first.leaves)
        self.fields = [
            Field(n, leaf.type, null) for n, leaf, null in zip(names, first.leaves, nullable, strict=True)
        ]
        self._rows = sum(sum(footer.group_rows) for footer in self._footers)
        self._statistics: dict[int, ColumnStatistics] = {}

    def file_set(self) -> FileSet:
        return FileSet(list(map(paths.anchored, self._patterns)), [footer.file for footer in self._footers])

    def fingerprint(self) -> str:
        """Without times, so that a file which is exported again each night is still the same."""
        return repr([(footer.file.path, footer.file.size, footer.checksum) for footer in self._footers])

    def is_stale(self) -> bool:
        try:
            return list(map(identify, paths.expand(self._patterns))) != [
                footer.file for footer in self._footers
            ]
        except Error:
            return True

    def readers(self, request: ScanRequest, stats: Tally) -> Iterable[Reader]:
        files = []
        for footer, own in zip(self._footers, self._positions, strict=True):
            positions = [own[position] for position in request.positions]
            numbers = _worth_reading(
                footer, dict(zip(request.columns, positions, strict=True)), request.conditions
            )
            if numbers:
                files.append((footer.columns(positions), numbers))
            stats.record(
                splits_total=len(footer.group_rows), splits_pruned=len(footer.group_rows) - len(numbers)
            )
        oldest = min(footer.file.modified_ns for footer in self._footers)
        stats.record(freshness=dt.datetime.fromtimestamp(oldest / 1e9, dt.UTC))
        return [ParquetReader([column.id for column in request.columns], files)]

    def estimated_rows(self) -> float:
        return self._rows

    def scan_size(
        self, positions: Mapping[Column, int], conditions: Sequence[Expr], workers: int
    ) -> ScanSize:
        sizes = [
            footer.group_rows[number]
            for footer, own in zip(self._footers, self._positions, strict=True)
            for number in _worth_reading(footer, {c: own[at] for c, at in positions.items()}, conditions)
        ]
        return ScanSize(sum(sizes), parallelism_factor(sizes, workers))

    def statistics(self, position: int) -> ColumnStatistics:
        if position not in self._statistics:
            if len(self._footers) > 1:
                self._statistics[position] = self._measured(position)
            else:
                sampled = self._footers[0].sampled
                self._statistics[position] = sampled[position] = sampled.get(position) or self._measured(
                    position
                )
        return self._statistics[position]

    def selectivity(self, predicate: Expr, positions: Mapping[Column, int]) -> float | None:
        if self._rows == 0:
            return None
        footer, own, number = self._sampled_group()
        standing = {c: Column(own[positions[c]], c.type, "") for c in predicate.references}
        key = predicate.substitute(standing)
        if key not in footer.sampled:
            if len(footer.sampled) > _MOST_SAMPLED_PREDICATES:
                footer.sampled.clear()
            ids = [column.id for column in standing.values()]
            group = footer.columns(ids).row_group(number)
            sample = GroupReader(group, Tally()).batch(ids, 0, min(group.rows, SAMPLE_ROWS))
            footer.sampled[key] = passing_share(key, sample)
        share: float | None = footer.sampled.get(key)
        return share

    def _sampled_group(self) -> tuple[Footer, Sequence[int], int]:
        footer, own = max(
            zip(self._footers, self._positions, strict=True), key=lambda pair: sum(pair[0].group_rows)
        )
        return footer, own, (len(footer.group_rows) - 1) // 2

    def _measured(self, position: int) -> ColumnStatistics:
        """One row group's dictionary says how dense the values are, and the bounds how far they spread."""
        if self._rows == 0:
            return ColumnStatistics()
        footer, own, number = self._sampled_group()
        distinct = _distinct_in(footer, own[position], number)
        extents = [
            e for f, at in zip(self._footers, self._positions, strict=True) for e in f.extents(at[position])
        ]
        known = [extent for extent in extents if extent.least is not None]
        if not known or (
            not self.fields[position].type.is_numeric and not fits_in_a_word(self.fields[position].type)
        ):
            return ColumnStatistics(min(distinct, self._rows))
        least, greatest = min(extent.least for extent in known), max(extent.greatest for extent in known)
        if isinstance(least, float):
            return ColumnStatistics(
                min(distinct, self._rows), (least, greatest) if math.isfinite(greatest - least) else None
            )
        sampled = footer.extents(own[position])[number]
        density = 1.0 if sampled.least is None else min(distinct / (sampled.greatest - sampled.least + 1), 1)
        return ColumnStatistics(min(density * (greatest - least + 1), self._rows), (least, greatest))


def _distinct_in(footer: Footer, position: int, number: int) -> float:
    """The values that a row group's are drawn from, going by its dictionary; infinite without a whole one."""
    group = footer.columns([position]).row_group(number)
    if group.leaves[0].type.is_nested:
        return math.inf
    try:
        pages = Pages(OpenFile(group.file), group.chunks[0], group.rows)
    except UnfamiliarError:
        return math.inf
    return population(pages.field("rows")[0], pages.coded_rows) if pages.first_data else math.inf


def _worth_reading(footer: Footer, positions: Mapping[Column, int], conditions: Sequence[Expr]) -> list[int]:
    numbers = [number for number, rows in enumerate(footer.group_rows) if rows]
    return may_pass(And(tuple(conditions)), numbers, lambda column: footer.extents(positions[column]))


def _is_in_partition(path: str) -> bool:
    return any(folder.count("=") == 1 and folder[0] != "=" for folder in PurePath(path).parts[:-1])


def _positions_in(footer: Footer, first: Footer) -> Sequence[int]:
    """Where `footer`'s file has each of the first file's columns."""
    wanted, found = ([(leaf.name.lower(), leaf.type) for leaf in each.leaves] for each in (first, footer))
    if wanted == found:
        return range(len(wanted))
    places = {column: position for position, column in enumerate(found)}
    if len(places) == len(wanted) and places.keys() == set(wanted):
        return [places[column] for column in wanted]
    differing = ", ".join(sorted(f"{name} {type}" for name, type in set(wanted) ^ set(found)))
    raise DataError(
        f'"{first.file.path}" and "{footer.file.path}" differ in their columns ({differing}). '
        "Reading them together needs union_by_name"
    )
