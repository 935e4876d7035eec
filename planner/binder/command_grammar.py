"""CREATE, DROP, INSERT, UPDATE and DELETE."""

from sqlglot import exp

from pelton.planner.binder.clause_grammar import QUERY_STARTS, ClauseGrammar, everything_of
from pelton.planner.binder.syntax import Changing, Constraint, Creating, Dropping, Indexing, Node
from pelton.planner.binder.token_grammar import Level, word

CHANGES = ("INSERT", "UPDATE", "DELETE", "TRUNCATE")
_CONSTRAINTS = ("CONSTRAINT", "PRIMARY KEY", "UNIQUE", "CHECK", "FOREIGN KEY")


class CommandGrammar(ClauseGrammar):
    def query(self) -> Node:
        raise NotImplementedError

    def creating(self) -> Node:
        node = self.placed(Creating(replace=bool(self._match_text_seq("OR", "REPLACE"))))
        self.accept("LOCAL")
        node.set("is_temporary", bool(self.accept("TEMP", "TEMPORARY")))
        if word(self._curr) in ("UNIQUE", "INDEX"):
            return self._index_creation()
        is_recursive = self.accept("RECURSIVE")
        kind = self._kind("CREATE")
        node.set("kind", kind)
        node.set("if_not_exists", bool(self._match_text_seq("IF", "NOT", "EXISTS")))
        node.set("this", self._object())
        if kind == "SCHEMA":
            return node
        if kind == "TYPE":
            self.expect("AS")
            node.append("columns", exp.ColumnDef(this=node.this.this.copy(), kind=self._type_name()))
            return node
        if kind == "MACRO":
            node.set("overloads", self.listed(self._overload))
            return node
        if word(self._curr) == "(":
            self.bracketed(lambda: self._table_element(node))
        if kind == "VIEW" or word(self._curr) == "AS":
            self.expect("AS")
            node.set("query", self.query())
            if self._match_text_seq("WITH", "NO", "DATA"):
                node.set("query", self._without_rows(node.args["query"]))
            self._match_text_seq("WITH", "DATA")
        if is_recursive:
            node.set("query", self._reading_itself(node) if kind == "VIEW" else self.fail())
        return node

    def _reading_itself(self, view: Node) -> Node:
        name, columns = view.this.this, [column.this.copy() for column in view.args.get("columns") or ()]
        table = exp.CTE(this=view.args["query"], alias=exp.TableAlias(this=name.copy(), columns=columns))
        query = everything_of(exp.Table(this=name.copy()))
        query.set("with_", exp.With(expressions=[table], recursive=True))
        return query

    def _index_creation(self) -> Node:
        node = self.placed(Indexing(is_unique=bool(self.accept("UNIQUE"))))
        self.expect("INDEX")
        node.set("if_not_exists", bool(self._match_text_seq("IF", "NOT", "EXISTS")))
        node.set("this", self.name())
        self.expect("ON")
        node.set("table", self._object())
        if self.accept("USING") and not self.accept("ART"):
            self.refuse(f"An index of type {word(self._curr)}")
        node.set("expressions", self.bracketed(lambda: (self._parse_ordered() or self.fail()).this))
        return node

    def dropping(self) -> Node:
        kind = self._kind("DROP")
        kind += " TABLE" if kind == "MACRO" and self.accept("TABLE") else ""
        node = Dropping(kind=kind, if_exists=bool(self._match_text_seq("IF", "EXISTS")), this=self._object())
        if word(self._curr) == ",":
            self.refuse("Dropping more than one object at a time")
        node.set("cascade", self.accept("CASCADE", "RESTRICT") == "CASCADE")
        return node

    def changing(self) -> Node:
        kind = self.expect(*CHANGES)
        node = self.placed(Changing(kind="DELETE" if kind == "TRUNCATE" else kind))
        if kind == "INSERT":
            self._insertion(node)
        elif kind == "TRUNCATE":
            self.accept("TABLE")
            node.set("this", self._object())
        else:
            self._alteration(node, kind)
        if word(self._curr) in ("RETURNING", "ON"):
            self.refuse("RETURNING" if word(self._curr) == "RETURNING" else "ON CONFLICT")
        return node

    def _kind(self, verb: str) -> str:
        kind = self.accept("TABLE", "VIEW", "MACRO", "FUNCTION", "TYPE", "SCHEMA", "INDEX")
        if not kind and word(self._curr).isidentifier():
            self.refuse(f"{verb} {word(self._curr)}")
        return kind.replace("FUNCTION", "MACRO") or self.fail()

    def _object(self) -> exp.Table:
        parts = [self.name_or_text()]
        while len(parts) < 3 and self.accept("."):
            parts.append(self.name())
        return exp.Table(**dict(zip(("this", "db", "catalog"), reversed(parts), strict=False)))

    def _without_rows(self, query: Node) -> Node:
        everything = everything_of(exp.Subquery(this=query))
        everything.set("limit", exp.Limit(expression=exp.Literal.number(0)))
        return everything

    def _overload(self) -> Node:
        self.expect("(")
        parameters = self._listed_until(")", self._parameter)
        self.expect("AS")
        is_table = bool(self.accept("TABLE"))
        return exp.Lambda(
            this=self.query() if is_table else self.required(), expressions=parameters, colon=is_table
        )

    def _parameter(self) -> Node:
        parameter = exp.ColumnDef(this=self.name())
        if word(self._curr) not in (",", ")", ":=", "=>"):
            parameter.set("kind", self._type_name())
        parameter.set("default", self.required() if self.accept(":=", "=>") else None)
        return parameter

    def _table_element(self, table: Node) -> None:
        if word(self._curr) in _CONSTRAINTS:
            self._constraint(table, None)
            return
        column = exp.ColumnDef(this=self.name_or_text())
        table.append("columns", column)
        if word(self._curr) in ("AS", "GENERATED"):
            self.refuse("A generated column")
        if word(self._curr) not in (",", ")"):
            column.set("kind", self._type_name())
        while word(self._curr) not in (",", ")"):
            self._constraint(table, column.this)

    def _constraint(self, table: Node, column: Node | None) -> None:
        """One of `column`, or else of the whole table."""
        if self.accept("CONSTRAINT"):
            self.name()
        if column and self._match_text_seq("USING", "COMPRESSION"):  # It changes no value.
            self.name_or_text()
            return
        if word(self._curr) in ("AS", "GENERATED", "REFERENCES", "FOREIGN KEY", "COLLATE"):
            self.refuse("A generated column" if word(self._curr) in ("AS", "GENERATED") else word(self._curr))
        kind = self.expect("PRIMARY KEY", "UNIQUE", "CHECK", *("NOT", "NULL", "DEFAULT") * bool(column))
        constraint = Constraint(kind=kind, expressions=[column.copy()] if column else None)
        if kind == "NOT":
            constraint.set("kind", f"NOT {self.expect('NULL')}")
        elif kind == "DEFAULT":
            constraint.set("this", self.required(Level.OTHER))
        elif kind == "CHECK":
            constraint.set("this", self.bracketed(self.required)[0])
        elif not column:
            constraint.set("expressions", self.bracketed(self.name))
        table.append("constraints", self.placed(constraint))

    def _insertion(self, node: Node) -> None:
        if word(self._curr) == "OR":
            self.refuse(f"INSERT OR {word(self._next)}")
        self.expect("INTO")
        node.set("this", self._object())
        if self.accept("AS"):
            self.name()
        if self.accept("BY"):
            node.set("by_name", self.expect("NAME", "POSITION") == "NAME")
        if word(self._curr) == "(" and word(self._next) not in QUERY_STARTS:
            node.set("columns", self.bracketed(self.name_or_text))
        if not self._match_text_seq("DEFAULT", "VALUES"):
            node.set("query", self.query())

    def _alteration(self, node: Node, kind: str) -> None:
        if kind == "DELETE":
            self.expect("FROM")
        table = self._object()
        table.set("alias", None if word(self._curr) == "SET" else self._parse_table_alias())
        node.set("this", table)
        if kind == "UPDATE":
            self.expect("SET")
            self.listed(lambda: self._assignment(node))
        if self.accept("FROM" if kind == "UPDATE" else "USING"):
            node.set("from_", exp.From(this=self._parse_table(joins=True) or self.fail()))
        node.set("where", self.required() if self.accept("WHERE") else None)

    def _assignment(self, node: Node) -> None:
        columns = self.one_or_bracketed(self.name)
        self.expect("=")
        value = self.required()
        is_row = type(value) is exp.Tuple or (type(value) is exp.Anonymous and value.name.lower() == "row")
        if len(columns) > 1 and not (is_row and len(value.expressions) == len(columns)):
            self.refuse("Setting several columns from other than a row of as many values")
        for column, part in zip(
            columns, list(value.expressions) if len(columns) > 1 else [value], strict=True
        ):
            node.append("columns", column)
            node.append("expressions", part)
