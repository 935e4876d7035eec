"""Small tables of what is known about some files, which are made when a query is bound."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated

import pyarrow as pa

from pelton.io.arrow.table import ArrowTable
from pelton.io.filesystem.listing import Files
from pelton.io.filesystem.options import ANYTHING, Options
from pelton.kernels.arrow.types import arrow_type
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import Error, InvalidDataError
from pelton.planner.types import VARCHAR, SqlType

Row = Mapping[str, object]


@frozen
class ListingOptions(Options):
    filesystem: Annotated[object, ANYTHING] = None


def files_of(name: str, patterns: Sequence[str], options: Mapping[str, object]) -> Files:
    return Files(patterns, ListingOptions.of(f"{name}()", options).filesystem)


def has_changed(listing: Callable[[], object], listed: object) -> bool:
    try:
        return listing() != listed
    except Error:
        return True


def column_of(values: Sequence[object], type: SqlType) -> pa.Array:
    try:
        return pa.array(values, arrow_type(type))
    except UnicodeEncodeError as error:
        raise InvalidDataError(f"The name {error.object!r} is not valid UTF-8") from None


class FactsTable(ArrowTable):
    """Rows, which lack their NULLs. They hold for as long as `listing` gives what it has `listed`."""

    def __init__(
        self,
        name: str,
        columns: Mapping[str, SqlType],
        rows: Sequence[Row],
        listing: Callable[[], object],
        listed: object,
    ) -> None:
        arrays = [column_of([row.get(title) for row in rows], type) for title, type in columns.items()]
        super().__init__(name, pa.table(arrays, list(columns)), list(columns.values()))
        self._listing, self._listed = listing, listed

    def is_stale(self) -> bool:
        return has_changed(self._listing, self._listed)


def glob(name: str, patterns: Sequence[str], options: Mapping[str, object]) -> FactsTable:
    source = files_of(name, patterns, options)
    paths = source.names()
    return FactsTable(name, {"file": VARCHAR}, [{"file": path} for path in paths], source.names, paths)
