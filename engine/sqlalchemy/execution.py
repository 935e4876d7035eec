"""What is done before and after one statement."""

from typing import Any, cast

from sqlalchemy import Column, Sequence, types
from sqlalchemy.engine.default import DefaultExecutionContext
from sqlalchemy.schema import CreateTable
from sqlalchemy.sql.compiler import SQLCompiler

from pelton.sqlalchemy.definitions import DefinitionCompiler
from pelton.sqlalchemy.driver import DriverCursor
from pelton.sqlalchemy.listings import Listings
from pelton.sqlalchemy.names import Preparer


class ExecutionContext(DefaultExecutionContext):
    @property
    def is_several_statements(self) -> bool:
        return isinstance(self.compiled, DefinitionCompiler) and bool(self.compiled.sequences)

    def pre_exec(self) -> None:
        """Name a new table's sequences. A table that was renamed keeps its own, with their names."""
        if not self.is_several_statements:
            return
        assert self.compiled
        create = cast(CreateTable, self.compiled.statement)
        listings = Listings(self.root_connection, self.root_connection.schema_for_object(create.element))
        if create.if_not_exists and listings.named("tables", "table_name", create.element.name):
            self.statement = ""
            return
        self.statement = DefinitionCompiler(
            self.dialect,
            create,
            taken={row["sequence_name"].lower() for row in listings.rows("sequences")},
            schema_translate_map=self.compiled.schema_translate_map,
            render_schema_translate=bool(self.compiled.schema_translate_map),
        ).string

    def post_exec(self) -> None:
        """A change gives its count as a row too, which only one that was written as text should show."""
        if self.isddl or (self.is_crud and not cast(SQLCompiler, self.compiled).effective_returning):
            cast(DriverCursor, self.cursor).hides_count = True

    def fire_sequence(self, seq: Sequence, type_: types.TypeEngine[Any]) -> Any:
        call = cast(Preparer, self.identifier_preparer).next_value(seq)
        return self._execute_scalar(f"SELECT {call}", type_)

    def get_insert_default(self, column: Column[Any]) -> Any:
        """Draw a key beforehand, for an INSERT that may not use RETURNING."""
        is_left = column.default is None or (isinstance(column.default, Sequence) and column.default.optional)
        if column is not column.table.autoincrement_column or not is_left:
            return super().get_insert_default(column)  # type: ignore[no-untyped-call]
        listings = Listings(self.root_connection, self.root_connection.schema_for_object(column.table))
        for row in listings.named("columns", "table_name", column.table.name):
            if row["column_name"].lower() == column.name.lower() and row["column_default"]:
                return self._execute_scalar(f"SELECT {row['column_default']}", column.type)
        return None
