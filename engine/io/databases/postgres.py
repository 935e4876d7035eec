"""A PostgreSQL database."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from pelton.common.extras import imported
from pelton.io.databases import postgres_catalog, postgres_types
from pelton.io.databases.columns import Relation, identifier
from pelton.io.databases.connector import Connector, Description, Selection, Target
from pelton.io.databases.link import Link
from pelton.io.databases.postgres_address import Address
from pelton.io.databases.queries import query_for
from pelton.planner.errors import CatalogException, ConversionException, InvalidInputException
from pelton.planner.logical.expressions import Column, Comparison
from pelton.planner.logical.tables import Field
from pelton.planner.types import IN_MICROSECONDS, Raw, SqlType

_BATCH_BYTES = 4 << 20
_MOST_NAME_BYTES = 63
_STAGING = "pelton_rows"
# These fix how texts are read and written, whatever the server's defaults are.
_SETTINGS = """
    SELECT set_config('client_encoding', 'UTF8', false), set_config('IntervalStyle', 'postgres', false),
        set_config('DateStyle', 'ISO', false), set_config('extra_float_digits', '3', false)
"""
_SYSTEM_SCHEMAS = ("information_schema", "pg_catalog")


class Postgres(Connector):
    type = "postgres"

    def __init__(self, address: str, schema: str, *, is_read_only: bool, as_text: bool) -> None:
        """Name a database, or with a `schema` only that one of it."""
        self._driver = imported("adbc_driver_postgresql", "postgres")
        self._address, self._schema = Address.of(address), schema
        self.path, self.is_read_only, self._as_text = self._address.shown, is_read_only, as_text

    def link(self) -> Link:
        link = Link("PostgreSQL", partial(self._address.opened, self._driver))
        link.run(_SETTINGS)
        return link

    @contextmanager
    def transaction(self) -> Iterator[Link]:
        with self.link() as link:
            link.run("BEGIN")
            yield link

    def attach(self) -> str:
        with self.link() as link:
            if self._schema and not self.contents(link):
                raise CatalogException(f'Schema "{self._schema}" not found in {self.path}')
            return self._schema or str(link.rows("SELECT coalesce(current_schema()::text, 'public')")[0][0])

    def contents(self, link: Link) -> dict[str, list[Relation]]:
        return postgres_catalog.contents(link, self._schema)

    def is_listed(self, schema: str) -> bool:
        return schema not in _SYSTEM_SCHEMAS

    def describe(self, link: Link, relation: Relation) -> Description:
        return postgres_catalog.describe(link, relation, as_text=self._as_text)

    def fetch(self, link: Link, selection: Selection) -> Iterator[pa.RecordBatch]:
        settings = _Settings()
        query = query_for(selection, settings, "left({0}::text, 60)")
        link.run("BEGIN READ ONLY")
        if settings:
            names = [_setting(at) for at in range(len(settings))]
            link.run("SELECT set_config($1, $2, true)", pa.record_batch([names, settings], ["name", "value"]))
        options = {self._driver.StatementOptions.BATCH_SIZE_HINT_BYTES.value: str(_BATCH_BYTES)}
        return link.batches(query, None, options)

    def declaration(self, field: Field) -> str:
        self.check_name(field.name)
        return postgres_types.declaration(field)

    def check_name(self, name: str) -> None:
        if len(name.encode()) > _MOST_NAME_BYTES:
            raise InvalidInputException(f'PostgreSQL would cut the name "{name}" to {_MOST_NAME_BYTES} bytes')

    def sent_type(self, type: SqlType, declared: str) -> SqlType:
        return postgres_types.sent_type(type, declared)

    def insert(
        self, link: Link, relation: Relation, targets: Sequence[Target], batches: Iterable[pa.RecordBatch]
    ) -> int:
        """Copy the rows to a temporary table, and insert them from there.

        A binary COPY takes bytes for whatever type the column has. An INSERT checks them, as well as
        lengths and domains, and works on a view too.
        """
        names = [f"c{at}" for at in range(len(targets))]
        sent = [
            Field(name, self.sent_type(t.type, t.declared)) for name, t in zip(names, targets, strict=True)
        ]
        columns = ", ".join(f"{field.name} {postgres_types.declaration(field)}" for field in sent)
        link.run(f"CREATE TEMPORARY TABLE {_STAGING} ({columns}) ON COMMIT DROP")
        for batch in batches:
            for target, values in zip(targets, batch.columns, strict=True):
                _check_digits(target, values)
            link.append_to_temporary(_STAGING, batch.rename_columns(names))
        values = ", ".join(f"{name}::{target.declared}" for name, target in zip(names, targets, strict=True))
        written = ", ".join(identifier(target.name) for target in targets)
        return link.run(f"INSERT INTO {relation.sql} ({written}) SELECT {values} FROM pg_temp.{_STAGING}")


def _check_digits(target: Target, texts: pa.Array) -> None:
    if any(type in IN_MICROSECONDS for type in (target.type, *target.type.children)):
        texts = texts.flatten() if target.type.is_list else texts
        if len(finer := texts.filter(pc.match_substring_regex(texts, r"\.\d{6}0*[1-9]"))):
            raise ConversionException(
                f'PostgreSQL would round {finer[0]} in column "{target.name}". Cast it to microseconds'
            )


def _setting(position: int) -> str:
    return f"pelton.value{position}"


class _Settings(list[str]):
    """A query's constants, each bound to a setting of its transaction.

    The driver streams a result only by COPY, which takes no parameters. The server's planner does see a
    setting's value, and so can choose an index.
    """

    def compared(self, operand: str, comparison: Comparison, column: Column, value: Raw) -> str | None:
        constant = postgres_types.constant(value, column.type)
        return constant and f"{operand} {comparison.value} {self._added(*constant)}"

    def among(self, operand: str, column: Column, values: Sequence[Raw]) -> str | None:
        constants = list(filter(None, (postgres_types.constant(value, column.type) for value in values)))
        if len(constants) < len(values):
            return None
        escaped = (text.replace("\\", "\\\\").replace('"', '\\"') for text, _ in constants)
        array = "{" + ",".join(f'"{text}"' for text in escaped) + "}"
        return f"{operand} IN (SELECT unnest({self._added(array, constants[0][1] + '[]')}))"

    def keep(self, count: int) -> None:
        del self[count:]

    def _added(self, text: str, type: str) -> str:
        self.append(text)
        return f"current_setting('{_setting(len(self) - 1)}')::{type}"
