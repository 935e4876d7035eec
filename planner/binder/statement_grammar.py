"""Statements and clauses: what sqlglot doesn't parse, and what it accepts although DuckDB refuses it."""

from collections.abc import Callable
from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from pelton.planner.binder.clause_grammar import QUERY_STARTS, everything_of
from pelton.planner.binder.command_grammar import CHANGES
from pelton.planner.binder.copy_grammar import CopyGrammar
from pelton.planner.binder.expression_grammar import ExpressionGrammar, syntax_error, word
from pelton.planner.binder.session_grammar import SESSION_STATEMENTS
from pelton.planner.binder.syntax import Describing, Explaining, Node
from pelton.planner.keywords import RESERVED_WORDS

_DESCRIPTIONS = ("DESCRIBE", "DESC", "SHOW", "SUMMARIZE")
_PIVOTS = ("PIVOT", "PIVOT_WIDER", "UNPIVOT", "PIVOT_LONGER")
_UNSUPPORTED_STATEMENTS = ("ALTER", "ATTACH", "COMMENT", "DETACH", "EXPORT", "IMPORT", "MERGE")

# No clause may follow one of a higher rank.
_CLAUSE_RANKS = {
    TokenType.JOIN: 0,
    TokenType.WHERE: 1,
    TokenType.GROUP_BY: 2,
    **dict.fromkeys([TokenType.HAVING, TokenType.WINDOW, TokenType.QUALIFY], 3),
    **dict.fromkeys(ExpressionGrammar.SET_OPERATIONS, 4),
    TokenType.ORDER_BY: 5,
    **dict.fromkeys([TokenType.LIMIT, TokenType.OFFSET, TokenType.FETCH], 6),
}


def _in_order(kind: TokenType, parse_clause: Callable[..., Any]) -> Callable[..., Any]:
    rank = _CLAUSE_RANKS.get(kind, 0)

    def parse(grammar: ExpressionGrammar) -> Any:
        keyword = grammar._curr
        clause = parse_clause(grammar)
        if grammar._prev is keyword or _CLAUSE_RANKS.get(grammar._curr.token_type, rank) < rank:
            grammar.fail()
        return clause

    return parse


class Grammar(CopyGrammar):
    QUERY_MODIFIER_PARSERS: ClassVar[dict[TokenType, Callable[..., Any]]] = {
        kind: _in_order(kind, parser) for kind, parser in ExpressionGrammar.QUERY_MODIFIER_PARSERS.items()
    }

    def read(self, tokens: list[Token], text: str) -> Node:
        """The tree of one statement."""
        try:
            nodes = self._parse(lambda _: self._statement(), tokens, text)
        except (AttributeError, LookupError, TypeError, ValueError):
            self.fail()  # sqlglot trips over the missing parts of some malformed input.
        return next(iter(nodes), None) or self.fail()

    def _make_error(self, message: str, token: Any = None) -> Any:
        error = super()._make_error(message, token or self._curr or self._prev)
        if "recursion" in message:
            return RecursionError()
        error.__cause__ = syntax_error(self.sql, token or self._curr or self._prev)
        return error

    def _warn_unsupported(self) -> None:
        self._retreat(0)
        self.refuse(f"This form of {word(self._curr)}")

    def _statement(self) -> Node | None:
        first = word(self._curr)
        if self.accept("EXPLAIN"):
            return self._explain()
        if first in SESSION_STATEMENTS:
            return self.session_statement()
        if first in _UNSUPPORTED_STATEMENTS:
            self.refuse(first)
        if self.accept("COPY"):
            return self.copying()
        if self.accept("CREATE", "DROP"):
            return self.creating() if first == "CREATE" else self.dropping()
        common = self._parse_with()
        node = self.changing() if word(self._curr) in CHANGES else None
        if node is None:
            return self._after(common) if common else self.query()
        node.set("with_", common)
        return node

    def query(self) -> Node:
        if word(self._curr) not in (*QUERY_STARTS, *_PIVOTS, *_DESCRIPTIONS):
            self.fail()
        return self._parse_statement() or self.fail()

    def _explain(self) -> Node:
        analyze = self.accept("ANALYZE", "ANALYSE") or self._match_text_seq("(", "ANALYZE", ")")
        if word(self._curr) == "(" and word(self._next) not in QUERY_STARTS:
            self.refuse("An option of EXPLAIN")
        if word(self._curr) in ("CREATE", "DROP", "COPY", "EXPLAIN", *SESSION_STATEMENTS):
            self.refuse(f"EXPLAIN {word(self._curr)}")
        return Explaining(this=self._statement(), analyze=bool(analyze))

    def _parse_statement(self) -> Node | None:
        if word(self._curr) in (*CHANGES, "CREATE", "DROP"):
            self.refuse(f"{word(self._curr)} within a query")
        return self._special_query() or super()._parse_statement()

    def _parse_select_query(self, *arguments: Any, **options: Any) -> Node | None:
        """sqlglot allows no WITH before VALUES."""
        if common := self._parse_with():
            return self._after(common)
        return self._special_query() or super()._parse_select_query(*arguments, **options)

    def _parse_wrapped_id_vars(self, optional: bool = False) -> list[Any]:
        """USING KEY takes aggregates too."""
        is_key = word(self._prev) == "KEY"
        return self.bracketed(self._aliased) if is_key else super()._parse_wrapped_id_vars(optional)

    def _after(self, common: Node) -> Node:
        """The query that follows a WITH clause."""
        if word(self._curr) in _UNSUPPORTED_STATEMENTS:
            self.refuse(word(self._curr))
        query = self.fail() if word(self._curr) == "WITH" else self.query()
        if type(query) is exp.Subquery and query.unnest().args.get("with_"):
            query = everything_of(exp.Subquery(this=query))
        query.set("with_", common)
        return query

    def _special_query(self) -> Node | None:
        if kind := self.accept(*_PIVOTS):
            pivoted = self._parse_simplified_pivot(kind in _PIVOTS[2:])
            return self._parse_set_operations(pivoted)
        kind = self.accept(*_DESCRIPTIONS)
        if not kind:
            return None
        node = self.placed(Describing(kind="SUMMARIZE" if kind == "SUMMARIZE" else "DESCRIBE"))
        if kind == "SHOW" and word(self._curr) in ("DATABASES", "SCHEMAS", "VARIABLES"):
            self.refuse(f"SHOW {word(self._curr)}")
        if kind != "SUMMARIZE" and (not self._curr or word(self._curr) in ("ALL", "TABLES", ")")):
            node.set("kind", "TABLES" if word(self._curr) == "TABLES" else "ALL TABLES")
            self.accept("ALL")
            self.accept("TABLES")
            node.set("schema", self._object() if self.accept("FROM") else None)
        elif word(self._curr) in (*QUERY_STARTS, *_PIVOTS, *_DESCRIPTIONS):
            node.set("this", self.query())
        else:
            node.set("this", everything_of(self._parse_table_parts() or self.fail()))
        return everything_of(exp.Subquery(this=node))

    def _parse_alias(self, this: Node | None, explicit: bool = False) -> Node | None:
        """After AS, any word is a name. Without it, no reserved word is."""
        if self._is_at_reserved_word():
            return this
        if this is None or word(self._curr) != "AS" or not word(self._next).isidentifier():
            return super()._parse_alias(this, explicit)
        self._advance(2)
        return exp.Alias(
            this=this, alias=exp.Identifier(this=self.sql[self._prev.start : self._prev.end + 1])
        )

    def _parse_table_alias(self, alias_tokens: Any = None) -> exp.TableAlias | None:
        return None if self._is_at_reserved_word() else super()._parse_table_alias(alias_tokens)

    def _is_at_reserved_word(self) -> bool:
        return word(self._curr) != "AS" and word(self._curr).lower() in RESERVED_WORDS

    def _parse_join(self, *arguments: Any, **options: Any) -> exp.Join | None:
        """Mark the joins that are commas, which bind more loosely than the others."""
        first = self._curr
        if word(first) == "JOIN" and word(self._next) == "BY":
            self.refuse("JOIN BY")
        join = super()._parse_join(*arguments, **options)
        if join is not None:
            is_bare = word(first) in ("JOIN", "INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI")
            if is_bare and not join.args.get("on") and not join.args.get("using"):
                self.fail()  # At once: sqlglot would try every way of nesting a row of such joins.
            join.meta["start"] = first.start
            join.set("comma", first.token_type is TokenType.COMMA)
        return join
