"""Writes names and text as SQL, and reads the name of a schema, which may have its database before it."""

from typing import Any

from sqlalchemy import Sequence
from sqlalchemy.sql.compiler import IdentifierPreparer

from pelton.planner.common.keywords import COLUMN_WORDS, FUNCTION_WORDS, RESERVED_WORDS


class Preparer(IdentifierPreparer):
    reserved_words = set(RESERVED_WORDS | COLUMN_WORDS | FUNCTION_WORDS)  # noqa: RUF012

    def quote_schema(self, schema: str, force: Any = None) -> str:
        return ".".join(map(self.quote, schema_parts(schema)))

    def next_value(self, sequence: Sequence) -> str:
        return f"nextval({text_literal(self.format_sequence(sequence))})"


def schema_parts(schema: str) -> list[str]:
    """Split `database.schema`. A `quoted_name` that says whether to quote it stays whole."""
    return schema.split(".", 1) if getattr(schema, "quote", None) is None else [schema]


def text_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
