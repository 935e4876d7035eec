"""Tables that users write in Python."""

import inspect
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from typing import Any

import pyarrow as pa

from pelton.common.stats import Tally
from pelton.execution.reader import Reader, ScanRequest, spans
from pelton.io.arrow.filters import ArrowFilter
from pelton.io.arrow.sizes import size_of
from pelton.io.arrow.table import batch_of, fields_of
from pelton.io.python.source import Source, SourceStatistics
from pelton.io.table import UNKNOWN_ROWS, BaseTable
from pelton.kernels.arrow.types import sql_type
from pelton.kernels.udf.python import supervision
from pelton.kernels.udf.python.shipping import Shipment
from pelton.kernels.vectors.vector import NO_ROWS, Batch
from pelton.planner.errors import InvalidDataError, InvalidInputException
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.logical.tables import ScanSize
from pelton.planner.logical.values import printable
from pelton.planner.types import Family
from pelton.scheduler.task import Task

_END: Any = object()


class SourceTable(BaseTable):
    def __init__(self, name: str, source: Source) -> None:
        self.name, self._source, self._what = name, source, f'the source "{printable(name)}"'
        self._schema = self._asked("schema", lambda: getattr(source, "schema", None))
        if not isinstance(self._schema, pa.Schema) or not len(self._schema):
            raise InvalidInputException(
                f"The schema of {self._what} must be a pyarrow.Schema with some fields"
            )
        if len(set(self._schema.names)) < len(self._schema):
            raise InvalidInputException(f"The schema of {self._what} has a name twice")
        self.fields = fields_of(self._schema)

    def is_stale(self) -> bool:
        return True

    @cached_property
    def is_portable(self) -> bool:
        shipment = Shipment(self._source)
        return not shipment.obstacle and not shipment.imports_users_modules

    @cached_property
    def _statistics(self) -> SourceStatistics:
        statistics = self._asked("statistics()", self._source.statistics) or SourceStatistics()
        if not isinstance(statistics, SourceStatistics):
            raise InvalidInputException(f"statistics() of {self._what} must give a pelton.SourceStatistics")
        return statistics

    def estimated_rows(self) -> float:
        rows, size = self._statistics.rows, self._statistics.bytes
        if rows is None and size is not None:
            return size / max(sum(field.type.width for field in self.fields), 1)
        return UNKNOWN_ROWS if rows is None else rows

    def scan_size(
        self, positions: Mapping[Column, int], conditions: Sequence[Expr], workers: int
    ) -> ScanSize:
        return ScanSize(self.estimated_rows(), self._statistics.parallelism_factor)

    def readers(self, request: ScanRequest, stats: Tally) -> Iterable[Reader]:
        splits = self._asked(
            "splits()", lambda: list(self._source.splits(**self._filter_for(self._source.splits, request)))
        )
        # A batch with no columns can't say how many rows it has, so a count asks for the narrowest.
        usable = [at for at, field in enumerate(self.fields) if field.type.family is not Family.UNSUPPORTED]
        positions = request.positions or [min(usable, key=lambda at: self.fields[at].type.width, default=0)]
        wanted = [self._schema.field(position) for position in positions]
        stats.record(splits_total=len(splits))
        shipment = Shipment((self._source, splits, self._filter_for(self._source.read, request)))
        return [
            _SourceReader(self._what, shipment, len(splits), request.columns, wanted, self.estimated_rows())
        ]

    def _filter_for(self, method: Callable[..., Any], request: ScanRequest) -> dict[str, Any]:
        """Return the keyword argument `filter`, if the method has such a parameter."""
        try:
            parameters = inspect.signature(method).parameters
        except ValueError:  # A built-in may have no signature.
            return {}
        if "filter" not in parameters:
            return {}
        import pyarrow.compute as pc

        wanted = ArrowFilter(self._schema, request).expression()
        return {"filter": pc.scalar(True) if wanted is None else wanted}

    def _asked(self, what: str, ask: Callable[[], Any]) -> Any:
        try:
            return ask()
        except Exception as error:
            raise supervision.function_error(f"{what} of {self._what}", error) from None


class _SourceReader(Reader):
    def __init__(
        self,
        what: str,
        shipment: Shipment,
        splits: int,
        columns: Sequence[Column],
        wanted: Sequence[pa.Field],
        rows: float,
    ) -> None:
        self._what, self.columns, self._wanted = what, columns, wanted
        self.splits, self.rows = splits, rows
        self.user_code = self._shipment = shipment

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        with closing(self._given(split)) as given:
            for part in given:
                yield NO_ROWS
                for batch in filter(len, self._checked(part)):
                    task.stats.record(bytes_scanned=size_of(batch))
                    for start, rows in spans(len(batch), task):
                        task.stats.record(rows_scanned=rows)
                        part = batch.slice(start, rows)
                        yield batch_of(self.columns, part) if self.columns else Batch(rows, {})

    def _given(self, split: int) -> Generator[object, None, None]:
        parts = None
        while True:
            with supervision.current.get():
                source, splits, keywords = self._shipment.opened()
                try:
                    if parts is None:
                        given = source.read(splits[split], [field.name for field in self._wanted], **keywords)
                        parts = iter([given] if isinstance(given, pa.RecordBatch | pa.Table) else given)
                    part = next(parts, _END)
                except BaseException as error:
                    supervision.pass_on_stop(error)
                    raise supervision.function_error(
                        f"read() of {self._what}", error, [splits[split]]
                    ) from None
            if part is _END:
                return
            yield part

    def _checked(self, part: Any) -> list[pa.RecordBatch]:
        """Check a batch against the schema, and select the wanted columns by name. Others are let be."""
        fault = f"A batch of {self._what} does not match its schema"
        if not isinstance(part, pa.RecordBatch | pa.Table):
            raise InvalidDataError(f"{fault}: it is a {type(part).__name__}, not a pyarrow.RecordBatch")
        for field in self._wanted:
            name, places = printable(field.name), part.schema.get_all_field_indices(field.name)
            if len(places) != 1:
                raise InvalidDataError(f'{fault}: it has {len(places) or "no"} columns named "{name}"')
            column = part.column(places[0])
            if sql_type(column.type) is not sql_type(field.type) and not pa.types.is_null(column.type):
                raise InvalidDataError(f'{fault}: the column "{name}" is {column.type}, not {field.type}')
            if column.null_count and not field.nullable:
                raise InvalidDataError(f'{fault}: the column "{name}" has a NULL')
        chosen = part.select([field.name for field in self._wanted])
        return list(chosen.to_batches()) if isinstance(chosen, pa.Table) else [chosen]
