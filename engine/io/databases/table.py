"""A table or a view in another database, which each scan reads over a connection of its own."""

import copy
from collections.abc import Iterator, Sequence, Set
from functools import partial

import pyarrow as pa

from pelton.common.stats import Tally
from pelton.execution.reader import Reader, ScanRequest
from pelton.io.arrow.streams import StreamTable
from pelton.io.databases.columns import Relation, RemoteColumn
from pelton.io.databases.connector import Connector, Description, Selection
from pelton.io.table import UNKNOWN_ROWS
from pelton.kernels.arrow.types import arrow_type
from pelton.planner.errors import ConversionException, Error, InvalidDataError
from pelton.planner.logical.catalog import Constraints
from pelton.planner.logical.external import ExternalTable
from pelton.planner.types import VARCHAR, Family, SqlType
from pelton.planner.types.nested_types import element_of


class DatabaseTable(StreamTable, ExternalTable):
    def __init__(self, name: str, connector: Connector, relation: Relation, description: Description) -> None:
        self.connector, self.relation = connector, relation
        self.columns, self._rows = description
        types = [column.transfer.type for column in self.columns]
        schema = pa.schema(zip([column.name for column in self.columns], map(_held_as, types), strict=True))
        self._scan = _Scan(name, connector, relation, self.columns)
        super().__init__(name, schema, partial(self._scan.batches, None), types)
        placed = list(enumerate(self.columns))
        key = tuple(at for at, column in placed if column.is_in_key)
        required = frozenset(at for at, column in placed if column.is_required)
        self.constraints = Constraints(required=required, primary_key=key)
        self.generated = frozenset(at for at, column in placed if column.is_generated)
        self.untyped = frozenset(at for at, column in placed if column.is_untyped)

    def estimated_rows(self) -> float:
        return UNKNOWN_ROWS if self._rows is None else self._rows

    def is_stale(self) -> bool:
        return True

    @property
    def origins(self) -> Set[object]:
        return {(self.connector.path, self.relation)}

    def readers(self, request: ScanRequest, stats: Tally) -> Iterator[Reader]:
        own = copy.copy(self)
        if not self.watch:
            own._open = partial(self._scan.batches, request)
        return StreamTable.readers(own, request, stats)


class _Scan:
    def __init__(
        self, name: str, connector: Connector, relation: Relation, columns: Sequence[RemoteColumn]
    ) -> None:
        self._name, self._connector, self._relation, self._columns = name, connector, relation, columns

    def batches(self, request: ScanRequest | None, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        """Read some columns of at least the rows that `request` wants, or else of all."""
        columns = [self._columns[at] for at in positions]
        selection = Selection(self._relation, columns, (), {}, None)
        if request:
            tested = dict(zip(request.columns, columns, strict=True))
            selection = Selection(self._relation, columns, request.conditions, tested, request.limit)
        with self._connector.link() as link:
            for batch in filter(len, self._connector.fetch(link, selection)):
                if columns:
                    yield self._converted(batch, columns)
                elif count := batch.column(0)[0].as_py():
                    yield pa.record_batch([pa.nulls(count)], ["rows"]).select([])

    def _converted(self, batch: pa.RecordBatch, columns: Sequence[RemoteColumn]) -> pa.RecordBatch:
        for check in batch.columns[len(columns) :]:
            if check.null_count < len(check):
                text = check.drop_null().view(pa.binary())[0].as_py().decode(errors="replace")
                position, _, value = text.partition(" ")
                raise self._misfit(columns[int(position)], f"it holds {value}")
        arrays = list(map(self._array, columns, batch.columns))
        return pa.record_batch(arrays, [column.name for column in columns])

    def _array(self, column: RemoteColumn, fetched: pa.Array) -> pa.Array:
        held = _held_as(column.transfer.type)
        if fetched.null_count == len(fetched):
            return pa.nulls(len(fetched), held)
        try:
            array = column.transfer.convert(fetched)
        except pa.ArrowInvalid as error:
            raise self._misfit(column, str(error).rstrip(".")) from None
        if array.type != held:
            raise InvalidDataError(f'The column "{column.name}" of "{self._name}" has just changed its type')
        return array

    def _misfit(self, column: RemoteColumn, reason: str) -> Error:
        type = column.transfer.type
        remedy = "" if type is VARCHAR else ". The option all_varchar reads every column as text"
        return ConversionException(
            f'The column "{column.name}" of "{self._name}" can\'t be read as {type}: {reason}{remedy}'
        )


def _held_as(type: SqlType) -> pa.DataType:
    if type.family is Family.LIST:
        return pa.list_(_held_as(element_of(type)))
    if type.family is Family.UNSUPPORTED:
        return pa.null()
    return pa.string() if type.family is Family.ENUM else arrow_type(type)
