"""What aggregates and window functions add to a call: DISTINCT, ORDER BY, FILTER, OVER and the rest."""

from sqlglot import exp

from pelton.planner.binder.expression_grammar import ExpressionGrammar, word
from pelton.planner.binder.syntax import Bound, Modified, Node, Over

_FRAME_UNITS = ("ROWS", "RANGE", "GROUPS")
_WINDOW_CLAUSES = ("PARTITION BY", "ORDER BY", *_FRAME_UNITS, ")")


class CallGrammar(ExpressionGrammar):
    def _parse_function_args(self, alias: bool = False) -> list[Node]:
        """Modifiers within the brackets ride as a last argument, until `_parse_window` lifts them out."""
        distinct = self.accept("DISTINCT", "ALL") == "DISTINCT"
        arguments = []
        while word(self._curr) not in (")", "ORDER BY"):
            arguments.append(self.argument())
            if not self.accept(","):
                break
        order = self._parse_order()
        nulls = self.accept("IGNORE", "RESPECT")
        if nulls:
            self.expect("NULLS")
        if distinct or order or nulls:
            arguments.append(Modified(distinct=distinct, order=order, nulls=nulls))
        return arguments

    def _parse_window(self, this: Node | None, alias: bool = False) -> Node | None:
        if type(this) is not exp.Anonymous:
            return this
        arguments = this.expressions
        has_modifiers = bool(arguments) and type(arguments[-1]) is Modified and arguments[-1].this is None
        call = arguments[-1].pop() if has_modifiers else Modified()
        if self._match_text_seq("WITHIN", "GROUP", "("):
            call.set("within", self._parse_order() or self.fail())
            self.expect(")")
        if self._match_text_seq("FILTER", "("):
            self.accept("WHERE")
            call.set("filter", self.required())
            self.expect(")")
        if word(self._curr) == "EXPORT_STATE":
            self.refuse("EXPORT_STATE")
        if self.accept("OVER"):
            is_spelt_out = word(self._curr) == "("
            call.set("over", self.window() if is_spelt_out else Over(this=self.name(), is_bare=True))
        if not call.args:
            return this
        call.set("this", this)
        return call

    def _parse_named_window(self) -> Node:
        name = self.name()
        self.expect("AS")
        return exp.Alias(this=self.window(), alias=name)

    def name(self) -> Node:
        return self._parse_id_var(any_token=True) or self.fail()

    def window(self) -> Node:
        window = Over()
        window.meta["start"] = self._curr.start
        self.expect("(")
        if word(self._curr) not in _WINDOW_CLAUSES:
            window.set("this", self.name())
        if self.accept("PARTITION BY"):
            window.set("partition", self._parse_csv(self.required))
        window.set("order", self._parse_order())
        if unit := self.accept(*_FRAME_UNITS):
            has_end = self.accept("BETWEEN")
            window.set("unit", unit)
            window.set("start", self._bound())
            window.set("end", self.expect("AND") and self._bound() if has_end else Bound(side="CURRENT"))
            if self.accept("EXCLUDE"):
                excluded = self.expect("CURRENT", "GROUP", "TIES", "NO")
                if last := {"CURRENT": "ROW", "NO": "OTHERS"}.get(excluded):
                    excluded += f" {self.expect(last)}"
                window.set("exclude", excluded)
        self.expect(")")
        return window

    def _bound(self) -> Node:
        if self._match_text_seq("CURRENT", "ROW"):
            return Bound(side="CURRENT")
        distance = None if self.accept("UNBOUNDED") else self.required()
        return Bound(this=distance, side=self.expect("PRECEDING", "FOLLOWING"))
