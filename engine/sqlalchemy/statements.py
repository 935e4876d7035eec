"""Compiles queries and changes. PostgreSQL's compiler gives it upserts, arrays and DISTINCT ON."""

from typing import Any

from sqlalchemy import Sequence, types
from sqlalchemy.dialects.postgresql.base import PGCompiler
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.elements import BinaryExpression

from pelton.sqlalchemy.names import Preparer, text_literal

Binary = BinaryExpression[Any]


class StatementCompiler(PGCompiler):
    preparer: Preparer

    def render_literal_value(self, value: Any, type_: types.TypeEngine[Any]) -> str:
        """A backslash escapes nothing, which PostgreSQL's compiler would ask its server about."""
        return SQLCompiler.render_literal_value(self, value, type_)

    # The two base classes name this argument differently.
    def visit_sequence(self, sequence: Sequence, **kw: Any) -> str:  # type: ignore[override]
        return self.preparer.next_value(sequence)

    def for_update_clause(self, select: Any, **kw: Any) -> str:
        """No row is ever locked: of two transactions that change one, the later fails."""
        return ""

    def visit_floordiv_binary(self, binary: Binary, operator: Any, **kw: Any) -> str:
        """Integers stay integers, and so exact. The quotient is cut towards zero, as in PostgreSQL."""
        left, right = self._operands(binary, **kw)
        is_whole = all(side.type._type_affinity is types.Integer for side in (binary.left, binary.right))
        return f"{left} // {right}" if is_whole else f"floor({left} / {right})"

    def visit_bitwise_xor_op_binary(self, binary: Binary, operator: Any, **kw: Any) -> str:
        return self._call("xor", binary, **kw)

    def visit_regexp_match_op_binary(self, binary: Binary, operator: Any, **kw: Any) -> str:
        """The operator `~` would have to match the whole text."""
        flags = binary.modifiers["flags"]
        return self._call("regexp_matches", binary, *([text_literal(flags)] if flags else []), **kw)

    def visit_not_regexp_match_op_binary(self, binary: Binary, operator: Any, **kw: Any) -> str:
        return f"NOT {self.visit_regexp_match_op_binary(binary, operator, **kw)}"

    def visit_json_getitem_op_binary(
        self, binary: Binary, operator: Any, _cast_applied: bool = False, **kw: Any
    ) -> str:
        if binary.type._type_affinity is types.JSON:
            return self._call("json_extract", binary, **kw)
        wanted = self.dialect.type_compiler_instance.process(binary.type)
        return f"CAST({self._call('json_extract_string', binary, **kw)} AS {wanted})"

    visit_json_path_getitem_op_binary = visit_json_getitem_op_binary

    def _call(self, function: str, binary: Binary, *more: str, **kw: Any) -> str:
        return f"{function}({', '.join([*self._operands(binary, **kw), *more])})"

    def _operands(self, binary: Binary, **kw: Any) -> tuple[str, str]:
        return self.process(binary.left, **kw), self.process(binary.right, **kw)
