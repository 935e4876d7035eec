"""COPY ... TO."""

from sqlglot import exp

from pelton.planner.binder.clause_grammar import everything_of
from pelton.planner.binder.session_grammar import SessionGrammar
from pelton.planner.binder.syntax import Copying, Node
from pelton.planner.binder.token_grammar import STRINGS, word

_SWITCHES = ("TRUE", "FALSE", "NULL")


class CopyGrammar(SessionGrammar):
    def copying(self) -> Node:
        if word(self._curr) == "FROM":
            self.refuse("COPY FROM DATABASE")
        node = self.placed(Copying(this=self._copied()))
        if word(self._curr) == "FROM":
            self.refuse("COPY FROM, where INSERT INTO ... FROM 'file' would serve,")
        self.expect("TO")
        node.set("path", self._copy_path())
        self.accept("WITH")
        if self.accept("("):
            node.set("options", self._listed_until(")", self._copy_option))
        while self._curr:  # As PostgreSQL once had them.
            node.append("options", self._bare_option())
        return node

    def _copied(self) -> Node:
        if self.accept("("):
            query = self.query()
            self.expect(")")
            return query
        query = everything_of(self._object())
        if word(self._curr) == "(":
            query.set("expressions", [exp.Column(this=name) for name in self.bracketed(self.name)])
        return query

    def _copy_path(self) -> Node:
        if self.accept("STDOUT"):
            return exp.Literal.string("/dev/stdout")
        if self._curr and self._curr.token_type in STRINGS:
            self._advance()
            return exp.Literal.string(self._prev.text)
        return self.bracketed(self.required)[0] if word(self._curr) == "(" else self.required()

    def _copy_option(self) -> Node:
        option = exp.Kwarg(this=self._label())
        if word(self._curr) in (",", ")"):
            return option
        if self.accept("*"):
            option.set("expression", exp.Literal.string("*"))
        elif word(self._curr) == "(":
            option.set("expression", exp.Tuple(expressions=self.bracketed(self._option_value)))
        else:
            option.set("expression", self._option_value())
        return option

    def _option_value(self) -> Node:
        """A bare word stands for itself, even if it is a keyword."""
        is_word = word(self._curr).isidentifier() and word(self._curr) not in _SWITCHES
        return (
            exp.Column(this=self._label()) if is_word and word(self._next) in (",", ")") else self.required()
        )

    def _bare_option(self) -> Node:
        name = self.expect("CSV", "HEADER", "DELIMITER", "QUOTE", "ESCAPE", "NULL")
        if name == "CSV":
            return exp.Kwarg(this=exp.Identifier(this="format"), expression=exp.Literal.string(name))
        self.accept("AS")
        value = None if name == "HEADER" else self._parse_string() or self.fail()
        return exp.Kwarg(this=exp.Identifier(this=name), expression=value)
