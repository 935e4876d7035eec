"""Compiles DDL. A column that numbers itself gets a sequence, which its table owns and so drops."""

import re
from collections.abc import Collection, Iterator
from itertools import count
from typing import Any

from sqlalchemy import Column, Sequence, Table
from sqlalchemy.schema import CreateTable, DefaultClause
from sqlalchemy.sql.compiler import DDLCompiler

from pelton.sqlalchemy.names import Preparer
from pelton.sqlalchemy.type_names import TypeCompiler, enum_of


class DefinitionCompiler(DDLCompiler):
    preparer: Preparer
    type_compiler: TypeCompiler

    def __init__(self, *arguments: Any, taken: Collection[str] = (), **kw: Any) -> None:
        """Compile a statement. No new sequence gets a name that is `taken`, in lower case."""
        self._taken = taken
        self.sequences: dict[Column[Any], Sequence] = {}
        super().__init__(*arguments, **kw)

    def visit_create_table(self, create: CreateTable, **kw: Any) -> str:
        table = create.element
        self.sequences = {column: self._sequence_for(column) for column in _numbered(table)}
        kind = "TEMP SEQUENCE" if _is_temporary(table) else "SEQUENCE"
        guard = " IF NOT EXISTS" if create.if_not_exists else ""
        statements = [super().visit_create_table(create, **kw).strip()]  # type: ignore[no-untyped-call]
        for column, sequence in self.sequences.items():
            name = self.preparer.format_sequence(sequence)
            progression = column.identity or column.default
            options = self.get_identity_options(progression) if progression else ""
            statements.insert(0, f"CREATE {kind}{guard} {name} {options}".strip())
            statements.append(f"ALTER SEQUENCE {name} OWNED BY {self.preparer.format_table(table)}")
        return ";\n".join(statements)

    def get_column_default_string(self, column: Column[Any]) -> str | None:
        if column in self.sequences:
            return self.preparer.next_value(self.sequences[column])
        default = super().get_column_default_string(column)
        return default and f"({default})"

    def get_identity_options(self, identity_options: Any) -> str:
        """CACHE only tunes speed, and CREATE SEQUENCE doesn't take it."""
        return re.sub(r"CACHE \d+", "", super().get_identity_options(identity_options))

    def visit_drop_index(self, drop: Any, **kw: Any) -> str:
        guard = "IF EXISTS " if drop.if_exists else ""
        return f"DROP INDEX {guard}{self._prepared_index_name(drop.element, include_schema=True)}"

    def visit_create_enum_type(self, create: Any, **kw: Any) -> str:
        return (
            f"CREATE TYPE {self.type_compiler.type_name(create.element)} AS {enum_of(create.element.enums)}"
        )

    def visit_drop_enum_type(self, drop: Any, **kw: Any) -> str:
        return f"DROP TYPE {self.type_compiler.type_name(drop.element)}"

    def _sequence_for(self, column: Column[Any]) -> Sequence:
        names = (f"{_sequence_stem(column)}{number or ''}" for number in count())
        free = next(name for name in names if name.lower() not in self._taken)
        return Sequence(free, schema=column.table.schema)


def _numbered(table: Table) -> Iterator[Column[Any]]:
    for column in table.columns:
        if column.identity or (column is table.autoincrement_column and _lacks_source(column)):
            yield column


def _lacks_source(column: Column[Any]) -> bool:
    """Whether nothing else gives the values. A reflected table's own sequence went with that table."""
    if column.default is not None:
        return isinstance(column.default, Sequence) and column.default.optional
    default = column.server_default
    if isinstance(default, DefaultClause) and default.reflected:
        return bool(re.search(rf"""[.'"]{re.escape(_sequence_stem(column))}\d*"?'\)$""", str(default.arg)))
    return not isinstance(default, DefaultClause) and column.computed is None


def _sequence_stem(column: Column[Any]) -> str:
    return re.sub(r"\W", "_", f"{column.table.name}_{column.name}_seq")


def _is_temporary(table: Table) -> bool:
    return any(prefix.upper().endswith(("TEMP", "TEMPORARY")) for prefix in table._prefixes)
