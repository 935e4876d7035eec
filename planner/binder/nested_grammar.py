"""The grammar of lists, structs, maps and lambdas, and of what can follow a value: `[...]`, `.` and `::`."""

from sqlglot import exp

from pelton.planner.binder.literal_grammar import LiteralGrammar
from pelton.planner.binder.syntax import Modified, Node
from pelton.planner.binder.token_grammar import Level, call_node, word

_COLUMN_PARTS = ("this", "table", "db", "catalog")
_FUNCTION_SCHEMAS = ("main", "pg_catalog", "system")


class NestedGrammar(LiteralGrammar):
    def argument(self) -> Node:
        if word(self._curr) == "(" and word(self._next) == "LAMBDA":
            self._advance()
            return self._listed_until(")", self.argument)[0]
        if self.accept("LAMBDA"):
            return _lambda(self._listed_until(":", self._label), self.required())
        if word(self._next) not in (":=", "=>"):
            return self.required()
        name = self._parse_id_var(any_token=True) or self.fail()
        self._advance()
        return exp.PropertyEQ(this=name, expression=self.required())

    def _parse_column(self) -> Node | None:
        start = self._curr.start
        if node := self._constructor():
            node.meta["start"] = start
        return self._parse_column_ops(node or self._parse_column_reference())

    def _parse_column_ops(self, this: Node | None) -> Node | None:
        while this is not None and word(self._curr) in ("[", ".", "::"):
            is_bracketed, start = word(self._prev) == ")", self._curr.start
            match self.expect("[", ".", "::"):
                case "[":
                    this = exp.Bracket(this=this, expressions=[self._subscript()])
                    this.meta["start"] = start
                    self.expect("]")
                case ".":
                    this = self._after_dot(this, may_be_table=not is_bracketed)
                case _:
                    this = exp.Cast(this=this, to=self._type_name())
        return this

    def _subscript(self) -> Node:
        first = None if word(self._curr) == ":" else self.required()
        if not self.accept(":"):
            return first or self.fail()
        if word(self._curr) == "-" and word(self._next) == ":":
            self._advance()
        last = None if word(self._curr) in (":", "]") else self.required()
        step = self._optional(Level.OR) if self.accept(":") else None
        return exp.Slice(this=first, expression=last, step=step)

    def _after_dot(self, owner: Node, *, may_be_table: bool) -> Node:
        parts = owner.parts if may_be_table and isinstance(owner, exp.Column) else []
        if word(self._next) == "(" and word(self._curr) != "*":
            node = self._parse_function(anonymous=True, any_token=True) or self.fail()
            if not parts or parts[-1].name.lower() not in _FUNCTION_SCHEMAS:
                call = node.this if type(node) is Modified else node
                call.set("expressions", [owner, *call.expressions])
                call.meta["is_chained"] = bool(parts)
            return node
        name = (self._parse_primary() or self.fail()) if word(self._curr) == "*" else self._label()
        if 0 < len(parts) < len(_COLUMN_PARTS):
            return exp.Column(**dict(zip(_COLUMN_PARTS, [name, *reversed(parts)], strict=False)))
        field = exp.Dot(this=owner, expression=name)
        field.meta["is_path"] = may_be_table and bool(parts or owner.meta.get("is_path"))
        return field

    def _constructor(self) -> Node | None:
        if self.accept("["):
            return self._list()
        if self.accept("{"):
            fields = self._listed_until("}", lambda: self._pair(self._label()))
            return call_node(
                "struct_pack", *[exp.PropertyEQ(this=key, expression=value) for key, value in fields]
            )
        if self._match_text_seq("MAP", "{"):
            entries = self._listed_until("}", lambda: self._pair(self.required()))
            return call_node(
                "map", *[call_node("list_value", *[entry[at] for entry in entries]) for at in (0, 1)]
            )
        if self._match_text_seq("ARRAY", "["):
            return exp.Array(expressions=self._listed_until("]", self.required))
        if word(self._curr) == "ARRAY" and word(self._next) == "(":
            self._advance()
            query = self._parse_paren()
            return exp.Array(this=query) if isinstance(query, exp.Subquery) else self.fail()
        if self.accept("#"):
            return exp.PositionalColumn(this=exp.Literal.number(self._size()))
        return None

    def _pair(self, key: Node) -> tuple[Node, Node]:
        self.expect(":")
        return key, self.required()

    def _list(self) -> Node:
        if self.accept("]"):
            return call_node("list_value")
        first = self.required()
        if self.accept("FOR"):
            return self._comprehension(first)
        if word(self._curr) != "]":
            self.expect(",")
        return call_node("list_value", first, *self._listed_until("]", self.required))

    def _comprehension(self, result: Node) -> Node:
        names, source = self._listed_until("IN", self._label), self.required()
        condition = self.required() if self.accept("IF") else None
        self.expect("]")
        if condition is None:
            return call_node("list_apply", source, _lambda(names, result))
        # As in DuckDB, the result is computed even where the condition fails, and positions are the source's.
        both = [
            exp.PropertyEQ(this=exp.to_identifier(label), expression=value)
            for label, value in (("filter", condition), ("result", result))
        ]
        pairs = call_node("list_apply", source, _lambda(names, call_node("struct_pack", *both)))
        return call_node(
            "list_apply", call_node("list_filter", pairs, _reading("filter")), _reading("result")
        )


def _lambda(names: list[Node], body: Node) -> Node:
    return exp.Lambda(this=body, expressions=names)


def _reading(label: str) -> Node:
    field = call_node("struct_extract", exp.column("elem"), exp.Literal.string(label))
    return _lambda([exp.to_identifier("elem")], field)
