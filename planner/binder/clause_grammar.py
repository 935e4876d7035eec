"""The clauses that sqlglot reads otherwise than DuckDB does: stars, GROUP BY, samples, pivots and LIMIT."""

from collections.abc import Callable
from typing import Any

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from pelton.planner.binder.call_grammar import CallGrammar
from pelton.planner.binder.syntax import Node, Pivoting, PivotKey, Sample, Sets, Unpivoting
from pelton.planner.binder.token_grammar import Level, word

QUERY_STARTS = ("SELECT", "FROM", "WITH", "VALUES", "TABLE", "(")


def everything_of(item: Node) -> exp.Select:
    return exp.Select(expressions=[exp.Star()], from_=exp.From(this=item))


class ClauseGrammar(CallGrammar):
    def listed(self, parse: Callable[[], Any]) -> list[Any]:
        """One or more, between commas. The last may have a comma too, where nothing else could follow."""
        items = [parse()]
        while self.accept(",") and self._curr and word(self._curr) not in (")", "FROM", "WHERE"):
            items.append(parse())
        return items

    def bracketed(self, parse: Callable[[], Any]) -> list[Any]:
        self.expect("(")
        items = self.listed(parse)
        self.expect(")")
        return items

    def one_or_bracketed(self, parse: Callable[[], Any]) -> list[Any]:
        return self.bracketed(parse) if word(self._curr) == "(" else [parse()]

    def name_or_text(self) -> Node:
        return self._parse_string_as_identifier() or self.name()

    def placed(self, node: Node) -> Node:
        node.meta["start"] = self._prev.start
        return node

    def _parse_star_ops(self) -> Node | None:
        star = self.placed(exp.Star())
        if word(self._curr) == "COLUMNS" and word(self._next) == "(":
            return exp.Anonymous(this="unpack", expressions=[self._parse_function()])
        if word(self._curr) == "EXCLUDE" or (word(self._curr) == "EXCEPT" and self._is_at_names()):
            self._advance()
            star.set("except_", self.one_or_bracketed(self._star_member))
        if self.accept("REPLACE"):
            star.set("replace", self.one_or_bracketed(lambda: self._named(self.required())))
        if self.accept("RENAME"):
            star.set("rename", self.one_or_bracketed(lambda: self._named(self._star_member())))
        return star

    def _is_at_names(self) -> bool:
        after = self._tokens[self._index + 2 : self._index + 3]
        return word(self._next) == "(" and bool(after) and word(after[0]) not in QUERY_STARTS

    def _star_member(self) -> Node:
        parts = [self.name_or_text()]
        while self.accept("."):
            parts.append(self.name())
        return exp.Column(this=parts[-1], table=parts[-2] if len(parts) > 1 else None)

    def _named(self, node: Node) -> Node:
        self.expect("AS")
        return exp.Alias(this=node, alias=self.name_or_text())

    def _parse_group(self, skip_group_by_token: bool = False) -> exp.Group | None:
        if not self._match(TokenType.GROUP_BY):
            return None
        if self.accept("ALL", "*"):
            return exp.Group(all=True)
        return exp.Group(expressions=self._parse_csv(self._group_item) or self.fail())

    def _group_item(self) -> Node | None:
        kind = word(self._curr).removeprefix("GROUPING ")
        if kind not in ("ROLLUP", "CUBE", "SETS") or word(self._next) != "(":
            return self._parse_disjunction()
        self._advance()
        return self.placed(
            Sets(this=kind, expressions=self.bracketed(lambda: self._group_item() or self.fail()))
        )

    def _parse_table_sample(self, as_modifier: bool = False) -> Any:
        if not self._match(TokenType.TABLE_SAMPLE) and not (
            as_modifier and self._match_text_seq("USING", "SAMPLE")
        ):
            return None
        sample = self.placed(Sample())
        if word(self._next) == "(" and word(self._curr).isidentifier():
            sample.set("method", self.name().name.lower())
        is_bracketed = self.accept("(")
        sample.set("this", self._parse_placeholder() or self._literal())
        sample.set("is_percentage", self.accept("%", "PERCENT", "ROWS") in ("%", "PERCENT"))
        if is_bracketed:
            self.expect(")")
        elif self.accept("("):
            sample.set("method", self.name().name.lower())
            sample.set("seed", self.required() if self.accept(",") else None)
            self.expect(")")
        if self.accept("REPEATABLE"):
            (seed,) = self.bracketed(self.required)
            sample.set("seed", seed)
        return sample

    def _parse_unnest(self, with_alias: bool = True) -> None:
        """It is a table function like any other."""

    def _parse_pivot(self) -> Any:
        """The standard form, which follows an item of FROM."""
        kind = self.accept("PIVOT", "UNPIVOT")
        if not kind:
            return None
        pivot = self.placed(Pivoting() if kind == "PIVOT" else Unpivoting())
        if kind == "UNPIVOT" and (nulls := self.accept("INCLUDE", "EXCLUDE")):
            pivot.set("keeps_nulls", self.expect("NULLS") and nulls == "INCLUDE")
        self.expect("(")
        if kind == "PIVOT":
            pivot.set("aggregates", self._parse_expressions())
            self.expect("FOR")
            while word(self._curr) not in (")", "GROUP BY"):
                key = self.required(Level.OTHER)
                pivot.append("on", self._pivot_key(key.expressions if type(key) is exp.Tuple else [key]))
            pivot.set("groups", self.listed(self.name) if self.accept("GROUP BY") else None)
        else:
            pivot.set("values", self.one_or_bracketed(self.name_or_text))
            self.expect("FOR")
            (name,) = self.one_or_bracketed(self.name_or_text)
            pivot.set("name", name)
            self.expect("IN")
            pivot.set("on", self.bracketed(self._aliased))
        self.expect(")")
        pivot.set("alias", self._parse_table_alias())
        return pivot

    def _parse_simplified_pivot(self, is_unpivot: bool | None = None) -> Any:
        """The form that is a query of its own, whose first word has been read."""
        pivot = self.placed(Unpivoting() if is_unpivot else Pivoting())
        item = self._parse_table() or self.fail()
        while word(self._curr) != "," and (join := self._parse_join()):
            item.append("joins", join)
        if is_unpivot:
            self.expect("ON")
            pivot.set("on", self.listed(self._aliased))
            if self._match_text_seq("INTO", "NAME"):
                pivot.set("name", self.name_or_text())
                self.expect("VALUE", "VALUES")
                is_bracketed = word(self._curr) == "("
                pivot.set("values", (self.bracketed if is_bracketed else self.listed)(self.name_or_text))
        else:
            pivot.set("on", self.listed(self._simple_pivot_key) if self.accept("ON") else None)
            pivot.set("aggregates", self._parse_expressions() if self.accept("USING") else None)
            if self.accept("GROUP BY"):
                pivot.set("groups", (self.bracketed if word(self._curr) == "(" else self.listed)(self.name))
        return self._parse_query_modifiers(everything_of(exp.Subquery(this=item, pivots=[pivot])))

    def _simple_pivot_key(self) -> Node:
        """Any expression, but that IN ends."""
        start, key = self._index, self.required(Level.OTHER)
        if word(self._curr) != "IN":
            self._retreat(start)
            key = self.required()
        return self._pivot_key([key])

    def _pivot_key(self, keys: list[Node]) -> Node:
        pivot_key = PivotKey(expressions=keys)
        if self.accept("IN"):
            if word(self._curr) != "(":
                pivot_key.set("enum", self._type_name())
            elif word(self._next) in ("SELECT", "FROM", "WITH", "VALUES"):
                pivot_key.set("query", self._parse_paren())
            else:
                pivot_key.set("values", self.bracketed(self._aliased))
        return pivot_key

    def _aliased(self) -> Node:
        return self._parse_expression() or self.fail()

    def _parse_limit(self, this: Node | None = None, top: bool = False, *rest: Any, **options: Any) -> Any:
        if top:
            return this
        if self._match(TokenType.FETCH):
            self.expect("FIRST", "NEXT")
            count = exp.Literal.number(1) if word(self._curr) in ("ROW", "ROWS") else self.required()
            self.expect("ROW", "ROWS")
            if self.expect("ONLY", "WITH") == "WITH":
                self.refuse("FETCH WITH TIES")
            return exp.Limit(this=this, expression=count)
        if not self._match(TokenType.LIMIT):
            return this
        limit = exp.Limit(this=this, expression=exp.Null() if self.accept("ALL") else self.required())
        limit.set("is_percentage", bool(self.accept("%", "PERCENT")))
        return limit

    def _parse_offset(self, this: Node | None = None) -> Node | None:
        if not self._match(TokenType.OFFSET):
            return this
        count = self.required()
        self.accept("ROW", "ROWS")
        return exp.Offset(this=this, expression=count)

    def _parse_ordered(self, parse_method: Any = None) -> exp.Ordered | None:
        """Keep whether NULLS LAST was written, which shows in a subquery's column name."""
        ordered = super()._parse_ordered(parse_method)
        if ordered is not None:
            ordered.meta["nulls_last"] = word(self._tokens[self._index - 2]) == "NULLS"
        return ordered
