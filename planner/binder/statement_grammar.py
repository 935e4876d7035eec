"""Statements and clauses: what sqlglot doesn't parse, and what it accepts although DuckDB refuses it."""

from collections.abc import Callable
from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from pelton.planner.binder.call_grammar import CallGrammar
from pelton.planner.binder.expression_grammar import ExpressionGrammar, syntax_error, word
from pelton.planner.binder.syntax import Explaining, Node, Setting
from pelton.planner.keywords import RESERVED_WORDS

_QUERY_STARTS = ("SELECT", "FROM", "WITH", "VALUES", "TABLE", "(")
_CREATE_OPTIONS = ("OR", "REPLACE", "TEMP", "TEMPORARY")
_UNSUPPORTED_STATEMENTS = (
    "ABORT ALTER ANALYZE ATTACH BEGIN CALL CHECKPOINT COMMENT COMMIT COPY DEALLOCATE DELETE DESC DESCRIBE "
    "DETACH END EXECUTE EXPORT FORCE IMPORT INSERT INSTALL LOAD MERGE PIVOT PRAGMA PREPARE ROLLBACK SHOW "
    "START SUMMARIZE TRUNCATE UNPIVOT UPDATE USE VACUUM "
)

# No clause may follow one of a higher rank.
_CLAUSE_RANKS = {
    TokenType.JOIN: 0,
    TokenType.WHERE: 1,
    TokenType.GROUP_BY: 2,
    TokenType.HAVING: 3,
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


class Grammar(CallGrammar):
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
        if self.accept("SET", "RESET"):
            return self._setting(is_reset=first == "RESET")
        if first in _UNSUPPORTED_STATEMENTS.split():
            self.refuse(first)
        if first in ("CREATE", "DROP"):
            kinds = (word(token) for token in self._tokens[1:] if word(token) not in _CREATE_OPTIONS)
            kind = next(kinds, "") or self.fail()
            if kind not in ("TABLE", "VIEW"):
                self.refuse(f"{first} {kind}")
        elif first not in _QUERY_STARTS:
            self.fail()
        return self._parse_statement()

    def _explain(self) -> Node:
        analyze = self.accept("ANALYZE", "ANALYSE") or self._match_text_seq("(", "ANALYZE", ")")
        if word(self._curr) == "(" and word(self._next) not in _QUERY_STARTS:
            self.refuse("An option of EXPLAIN")
        if word(self._curr) in ("CREATE", "DROP", "SET", "RESET", "EXPLAIN"):
            self.refuse(f"EXPLAIN {word(self._curr)}")
        return Explaining(this=self._statement(), analyze=bool(analyze))

    def _setting(self, is_reset: bool) -> Node:
        if self.accept("VARIABLE"):
            self.refuse("A variable")
        self.accept("GLOBAL", "SESSION", "LOCAL")
        if self._match_text_seq("TIME", "ZONE"):
            name = "TimeZone"
        else:
            name = (self._parse_id_var() or self.fail()).name
            if not is_reset:
                self.expect("=", "TO")
        return Setting(this=name, value=None if is_reset or self.accept("DEFAULT") else self.required())

    def _parse_select_query(self, *arguments: Any, **options: Any) -> Node | None:
        """sqlglot allows no WITH before VALUES."""
        common = self._parse_with()
        if common is None:
            return super()._parse_select_query(*arguments, **options)
        if word(self._curr) in _UNSUPPORTED_STATEMENTS.split():
            self.refuse(word(self._curr))
        if word(self._curr) == "WITH" or word(self._curr) not in _QUERY_STARTS:
            self.fail()
        query = self._parse_statement() or self.fail()
        if type(query) is exp.Subquery and query.unnest().args.get("with_"):
            self.refuse("WITH before a query in brackets that has its own")
        query.set("with_", common)
        return query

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
        join = super()._parse_join(*arguments, **options)
        if join is not None:
            is_bare = word(first) in ("JOIN", "INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI")
            if is_bare and not join.args.get("on") and not join.args.get("using"):
                self.fail()  # At once: sqlglot would try every way of nesting a row of such joins.
            join.meta["start"] = first.start
            join.set("comma", first.token_type is TokenType.COMMA)
        return join

    def _parse_limit(self, this: Node | None = None, top: bool = False, *rest: Any, **options: Any) -> Any:
        if top:
            return this
        if not self._match(TokenType.LIMIT):
            return super()._parse_limit(this, top, *rest, **options)
        count = exp.Null() if self.accept("ALL") else self.required()
        if word(self._curr) == "PERCENT":
            self.refuse("A percentage")
        return exp.Limit(this=this, expression=count)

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
