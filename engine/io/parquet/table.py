"""Parquet files as one table: their common columns, their statistics, and the row groups worth reading."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Annotated, Any

from pelton.common.stats import Tally
from pelton.execution.reader import Reader, ScanRequest
from pelton.io.filesystem.formats import PARQUET
from pelton.io.filesystem.opening import open_file
from pelton.io.folders.matching import field_in
from pelton.io.folders.options import FileOptions, typed
from pelton.io.folders.table import FileScan, FilesTable
from pelton.io.parquet.annotations import Typing
from pelton.io.parquet.footer import Footer, footer_of
from pelton.io.parquet.group import GroupReader
from pelton.io.parquet.layout import Leaf, Node, node_at
from pelton.io.parquet.pages import Pages
from pelton.io.parquet.reader import Edit, Numbering, ParquetReader
from pelton.io.parquet.splits import most_batch_rows, splits_of
from pelton.io.pruning import can_prune, may_pass
from pelton.io.sampling import MOST_SAMPLED_PREDICATES, SAMPLE_ROWS, passing_share, population
from pelton.kernels.vectors.vector import BATCH_ROWS
from pelton.planner.common.allowed import SWITCH, OneOf
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import BinderException, DataError, Error, NotSupportedError
from pelton.planner.logical.expressions import And, Column, Expr
from pelton.planner.logical.tables import ColumnStatistics, Extent, Field
from pelton.planner.physical.runtime_filters import fits_in_a_word
from pelton.planner.types import BIGINT, BLOB, DOUBLE, VARCHAR, SqlType

_ROW_NUMBER = Field("file_row_number", BIGINT)


@frozen
class _Options(FileOptions):
    lacking = ("encryption_config", "schema")

    wide_decimals_as_text: Annotated[bool, SWITCH] = False
    int96_unit: Annotated[str | None, OneOf("us", "ns")] = None
    binary_as_string: Annotated[bool, SWITCH] = False
    file_row_number: Annotated[bool, SWITCH] = False


class ParquetTable(FilesTable):
    """Parquet files as a table. Estimates go by the footers that binding has read: all, or the first."""

    format, options_type, is_reusable, reads_fields = PARQUET, _Options, True, True
    options: _Options

    def _look_at_files(self) -> None:
        self._footers: dict[int, Footer] = {}
        self._statistics: dict[Field, ColumnStatistics] = {}
        self._numbered: dict[object, Sequence[Field]] = {}
        self._prepare([0])

    def _prepare(self, numbers: Sequence[int]) -> None:
        missing = [number for number in numbers if number not in self._footers]
        options = self.options
        typing = Typing(
            VARCHAR if options.wide_decimals_as_text else DOUBLE,
            VARCHAR if options.binary_as_string else BLOB,
        )
        footers = self.for_each_file(
            missing, lambda number: footer_of(self.files[number].file, typing, options.int96_unit)
        )
        self._footers.update(zip(missing, footers, strict=True))

    def _fields_of(self, number: int) -> Sequence[Field]:
        own = self._footers[number].fields
        if not self.options.file_row_number:
            return own
        if any(each.name.lower() == _ROW_NUMBER.name for each in own):
            raise BinderException(f'"{self.files[number].name}" has a column "{_ROW_NUMBER.name}" of its own')
        return self._numbered.setdefault(id(own), [*own, _ROW_NUMBER])

    def _is_blank(self, number: int, position: int) -> bool:
        footer = self._footers[number]
        if position == len(footer.nodes):
            return False
        groups = zip(footer.group_rows, footer.extents(footer.nodes[position]), strict=True)
        return not any(rows and extent.may_have_value for rows, extent in groups)

    def _is_empty(self, number: int) -> bool:
        return not any(self._footers[number].group_rows)

    def _partition_types(self) -> Mapping[str, SqlType]:
        if not (stored := self._footers[0].partition_types):
            return {}
        import json

        try:
            return dict(typed(json.loads(stored)))
        except (Error, ValueError, AttributeError):
            return {}

    def fingerprint(self) -> str:
        """Identify the files without their times, so that one exported again each night is the same."""
        numbers = range(len(self.files))
        self._prepare(numbers)
        return repr([(f.file.path, f.file.size, f.checksum) for f in map(self._footers.__getitem__, numbers)])

    def _readers_of(self, scan: FileScan, request: ScanRequest, stats: Tally) -> Reader:
        footer, numbers = self._footers[scan.number], self._worth_reading(scan)
        nodes = self._nodes(scan)
        stored = footer.columns(list(nodes.values()) if numbers else ())
        splits, pruned = (
            splits_of(stored, numbers, len(self._chosen), request.workers),
            len(footer.group_rows) - len(numbers),
        )
        stats.record(splits_total=len(splits) + pruned, splits_pruned=pruned)
        conditions = list(filter(can_prune, scan.conditions))
        return ParquetReader(list(nodes), stored, splits, conditions, self._edits(scan))

    def _edits(self, scan: FileScan) -> list[Edit]:
        stored = self._nodes(scan)
        ids = [column.id for column in scan.columns if column not in stored]
        return [Numbering(ids, self._first_number(scan))] if ids else []

    def _first_number(self, scan: FileScan) -> int:
        return 0

    def _split_rows(self, scan: FileScan, workers: int) -> Sequence[float]:
        stored = self._footers[scan.number].columns(list(self._nodes(scan).values()))
        return [
            end - first
            for _, first, end in splits_of(stored, self._worth_reading(scan), len(self._chosen), workers)
        ]

    def _nodes(self, scan: FileScan) -> dict[Column, Node]:
        """Find the columns that are stored, which all are but the rows' numbers."""
        nodes, wanted = (
            self._footers[scan.number].nodes,
            zip(scan.columns, scan.positions, scan.paths, strict=True),
        )
        return {column: node_at(nodes[at], path) for column, at, path in wanted if at < len(nodes)}

    def _worth_reading(self, scan: FileScan) -> list[int]:
        footer = self._footers[scan.number]
        numbers = [number for number, rows in enumerate(footer.group_rows) if rows]
        if not scan.conditions:
            return numbers
        nodes, unknown = self._nodes(scan), [Extent()]
        return may_pass(
            And(tuple(scan.conditions)),
            numbers,
            lambda c: footer.extents(nodes[c]) if c in nodes else unknown * len(footer.group_rows),
        )

    @cached_property
    def _known(self) -> list[Footer]:
        return [self._footers[0]] if self.is_lazy else list(self._footers.values())

    @cached_property
    def _rows(self) -> float:
        share = sum(footer.file.size for footer in self._known) / sum(each.file.size for each in self.files)
        return round(sum(sum(footer.group_rows) for footer in self._known) / share)

    def estimated_rows(self) -> float:
        return self._rows

    def statistics(self, position: int) -> ColumnStatistics:
        if self.is_from_path(position):
            return super().statistics(position)
        field = self.fields[position]
        if field not in self._statistics:
            kept = self._kept_statistics()
            self._statistics[field] = kept[field] = kept.get(field) or self._measured(position)
        return self._statistics[field]

    def _kept_statistics(self) -> dict[object, Any]:
        """Return the place for statistics that later queries of the same files may use."""
        return self._footers[0].sampled if len(self.files) == 1 else {}

    def selectivity(self, predicate: Expr, positions: Mapping[Column, int]) -> float | None:
        footer, number = self._sampled_group
        nodes = {column: self._place(footer, positions[column]) for column in predicate.references}
        own = {column: node for column, node in nodes.items() if node}
        if self._rows == 0 or len(own) < len(nodes):
            return None
        # A node is known by its first leaf, and by its type from any other that starts there.
        standing = {column: Column(next(node.leaves()).number, node.type, "") for column, node in own.items()}
        if len({column.id for column in standing.values()}) < len(standing):
            return None
        key = predicate.substitute(standing)
        if key not in footer.sampled:
            if len(footer.sampled) > MOST_SAMPLED_PREDICATES:
                footer.sampled.clear()
            ids = [column.id for column in standing.values()]
            group = footer.columns(list(own.values())).row_group(number)
            # A small table is tested whole, since the first rows of a sorted one say nothing of the rest.
            rows = min(
                group.rows, BATCH_ROWS if self._rows <= BATCH_ROWS else SAMPLE_ROWS, most_batch_rows(group)
            )
            sample = GroupReader(open_file(group.file), group, Tally(), set()).batch(ids, 0, rows)
            footer.sampled[key] = passing_share(key, sample)
        share: float | None = footer.sampled.get(key)
        return share

    @cached_property
    def _sampled_group(self) -> tuple[Footer, int]:
        footer = max(self._known, key=lambda footer: sum(footer.group_rows))
        return footer, (len(footer.group_rows) - 1) // 2

    def _place(self, footer: Footer, position: int) -> Node | None:
        """Find the table's column in a file, if that has it in the table's type."""
        if self.is_from_path(position):
            return None
        (wanted, labels), fields = self.place_of(position), footer.fields
        likeliest_first = chain(range(position, len(fields)), range(min(position, len(fields))))
        found = next((at for at in likeliest_first if fields[at].name.lower() == wanted.name.lower()), None)
        if found is None or not (own := field_in(fields[found].type, labels)):
            return None
        return node_at(footer.nodes[found], own[1]) if own[0] is self.fields[position].type else None

    def _measured(self, position: int) -> ColumnStatistics:
        """Estimate a column's statistics: density from one row group's dictionary, spread from the bounds."""
        footer, number = self._sampled_group
        if self._rows == 0 or (own := self._place(footer, position)) is None:
            return ColumnStatistics()
        distinct = _distinct_in(footer, own, number)
        places = ((each, self._place(each, position)) for each in self._known)
        extents = [extent for each, at in places if at is not None for extent in each.extents(at)]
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
        sampled = footer.extents(own)[number]
        density = 1.0 if sampled.least is None else min(distinct / (sampled.greatest - sampled.least + 1), 1)
        return ColumnStatistics(min(density * (greatest - least + 1), self._rows), (least, greatest))


def _distinct_in(footer: Footer, node: Node, number: int) -> float:
    """Estimate from a row group's dictionary how many values there are; infinite without one."""
    if not isinstance(node, Leaf):
        return math.inf
    try:
        pages = Pages(open_file(footer.file), footer.columns([node]).row_group(number), node, Tally())
        return population(*pages.dictionary_size())
    except (DataError, NotSupportedError):
        return math.inf
