"""The kinds of syntax node. Each docstring names the node's parts."""

from pelton.planner.parser.tree import Leaf, Node

# The clauses that every kind of query can have.
MODIFIERS = ("with_", "order", "limit", "offset")
# What can follow any item of FROM.
ITEM_PARTS = ("alias", "sample", "pivots", "joins")
# The parts of a dotted name, from the last to the first.
COLUMN_PARTS = ("this", "table", "db", "catalog")
TABLE_PARTS = ("this", "db", "catalog")


# Expressions.


class Identifier(Leaf):
    """A name, which may have been `quoted`."""


class Literal(Leaf):
    """A number as it was written, or else it `is_string`."""


class Parameter(Leaf):
    """A parameter, by its name or its position."""


class Boolean(Node):
    """TRUE or FALSE, as `this` is."""


class Null(Node):
    """NULL."""


class Column(Node):
    """The name or Star `this`, after up to three qualifiers."""

    @property
    def parts(self) -> list[Node]:
        return [part for key in reversed(COLUMN_PARTS) if (part := self.args.get(key))]


class PositionalColumn(Node):
    """`#this`. The binder notes the name of the column that it finds."""

    column_name = ""


class Star(Node):
    """`*`, with the columns to `exclude`, and the Aliases to `replace` and `rename`."""


class Field(Node):
    """`this.expression`, where that is no Column. It `is_path` if it is only a longer row of names."""

    is_path = False

    @property
    def name(self) -> str:
        return self.text("expression")


class Subscript(Node):
    """`this[expression]`."""


class Slice(Node):
    """`this:expression:step` in a Subscript, each of which may be missing."""


class Operation(Node):
    """An operator, under the symbol or words that DuckDB prints for it, and its operands."""


class Cast(Node):
    """`this`, cast `to` a TypeName."""


class TryCast(Cast):
    """A cast that gives NULL where it fails."""


class TypeName(Node):
    """A type as it was spelt, with the `modifiers` that follow it in brackets, and perhaps `qualifiers`."""


class Collate(Node):
    """`this COLLATE expression`."""


class Case(Node):
    """CASE of the subject `this`, if it has one, with `branches` and a `default`."""


class When(Node):
    """`WHEN this THEN expression`."""


class Tuple(Node):
    """A row of `expressions`."""


class Array(Node):
    """`ARRAY[expressions]`, or ARRAY of the Subquery `this`."""


class Exists(Node):
    """EXISTS of the Subquery `this`."""


class Quantified(Node):
    """`this <comparison> ANY (query)`. IN and ALL are written in its terms."""


class Alias(Node):
    """`this AS alias`."""


class Known(Node):
    """A `value` that is already bound, as `*` expands to. Its name shows after those in `path`."""

    path: tuple[str, ...] = ()


# Calls.


class Call(Node):
    """The function named `this`, of `expressions`. It `is_chained` if the first is a name before a dot.

    Names before a dot that can only be a schema's, such as `memory.main`, are its `qualifiers` instead.
    In a column's default, the binder notes the full name of the `sequence` that it reads.
    """

    is_chained = False
    qualifiers: tuple[str, ...] = ()
    sequence = ""


class NamedArgument(Node):
    """`this := expression`."""


class Lambda(Node):
    """The body `this`, whose parameters are `expressions`."""


class Modified(Node):
    """The call `this`, with any of `distinct`, `order`, `nulls`, `within`, `filter` and `over`."""


class Over(Node):
    """A window's `partition` and `order`, and its frame's `unit`, `start`, `end` and what to `exclude`.

    It may extend the window named `this`, and `is_bare` if it is that name without brackets.
    """


class Bound(Node):
    """One end of a frame, on the `side` PRECEDING, FOLLOWING or CURRENT. It is unbounded without `this`."""


# Queries and their clauses.


class Query(Node):
    """Anything that gives rows. It can have the MODIFIERS. That of a view keeps its text as `written`."""

    written = ""


class Select(Query):
    """`expressions`, and any of `distinct`, `from_`, `joins`, `sample`, `where`, `group`, `having`,
    `qualify` and `windows`."""


class Values(Query):
    """VALUES, whose `expressions` are Tuples."""


class Subquery(Query):
    """The query `this` in brackets. In FROM they may hold an item and its joins instead."""


class SetOperation(Query):
    """A set operation of `this` and `expression`, which may be `distinct` and `by_name`."""

    @property
    def keyword(self) -> str:
        return type(self).__name__.upper()


class Union(SetOperation):
    """UNION."""


class Intersect(SetOperation):
    """INTERSECT."""


class Except(SetOperation):
    """EXCEPT."""


class Describing(Query):
    """DESCRIBE or SUMMARIZE of the query `this`, or TABLES or ALL TABLES of a `schema`, by its `kind`.

    The kinds DATABASES and SCHEMAS have no other part.
    """


class With(Node):
    """WITH, which may be `recursive`, and its CommonTables in `expressions`."""


class CommonTable(Node):
    """The query `this` under an `alias`. It may be `materialized` or not, and have a `key`."""


class Distinct(Node):
    """DISTINCT, perhaps ON some `expressions`."""


class Group(Node):
    """GROUP BY `expressions`, or `all`."""


class Sets(Node):
    """ROLLUP, CUBE or SETS, of keys, rows of keys, or further Sets."""


class Order(Node):
    """ORDER BY, whose `expressions` are each Ordered."""


class Ordered(Node):
    """The sort key `this`. `desc` and `nulls_first` are None where they are left to the settings."""


class All(Node):
    """The key of ORDER BY ALL."""


class Limit(Node):
    """LIMIT `this`, which counts rows unless it `is_percentage`. It may keep the last one's ties."""


# The items of FROM.


class Table(Node):
    """The name, Call or Parameter `this`, after up to two qualifiers, and perhaps with `ordinality`."""

    @property
    def parts(self) -> list[Node]:
        return [part for key in reversed(TABLE_PARTS) if (part := self.args.get(key))]


class TableAlias(Node):
    """`AS this(columns)`."""


class Join(Node):
    """A join to the item `this`. It is a `comma`, or has a `method`, `side`, `kind`, and `on` or `using`."""

    @property
    def method(self) -> str:
        return self.text("method")

    @property
    def side(self) -> str:
        return self.text("side")

    @property
    def kind(self) -> str:
        return self.text("kind")


class Sample(Node):
    """`this` many rows, unless it `is_percentage`, perhaps by a `method` and with a `seed`."""


class Pivoting(Node):
    """PIVOT of the item before it. `on` holds a PivotKey for each level of the new columns."""


class PivotKey(Node):
    """A PIVOT's key, with the listed `values`, or those of `query` or `enum`, or all that the rows have."""


class Unpivoting(Node):
    """UNPIVOT of the item before it: `on` goes into the columns called `name` and `values`."""


# Other statements.


class Explaining(Node):
    """EXPLAIN of the statement `this` in some `format`, which `analyze` runs too."""


class Command(Node):
    """A statement that is no query."""


class Setting(Command):
    """SET, or RESET when there is no `value`."""


class Assigning(Command):
    """SET VARIABLE `this` to a `value`."""


class Preparing(Command):
    """PREPARE of a `statement`, which has `parameters` by these names."""


class Executing(Command):
    """EXECUTE of the statement named `this`, with the arguments in `expressions`."""


class Transacting(Command):
    """BEGIN, COMMIT or ROLLBACK."""


class Idling(Command):
    """A statement that changes no answer. ANALYZE and VACUUM may name a table, and some of its `columns`.

    `upkeep` is "VACUUM", or "CHECKPOINT", which may name a `database`.
    """


class Indexing(Command):
    """CREATE INDEX `this`, on `expressions` of a `table`."""


class Creating(Command):
    """CREATE. A TABLE has `columns` and `constraints`, or a `query`. A TYPE is its one column's.

    A SEQUENCE has `options`, which are whole numbers by their first words. A VIEW that `is_materialized`
    starts without states if it `has_no_data`.
    """


class Declaration(Node):
    """A column or a macro's parameter, perhaps with a type `kind`, `default`, `collation` or `formula`."""


class Overload(Node):
    """A macro's body `this`, which may be a query if it `is_table`, and the Declarations in `expressions`."""

    written = ""


class Constraint(Node):
    """A constraint of a `kind`, on the columns in `expressions`, and perhaps with a name, its `label`.

    A FOREIGN KEY has a `table` and a `key`.
    """


class Altering(Command):
    """ALTER of the table or view `this`, by an `action` on the column, or a struct's field, at `path`.

    What it adds is in `columns` and `constraints`. A new name is `to`, and a default or a USING is `value`.
    """


class Dropping(Command):
    """DROP of the object `this`, of a `kind`."""


class Refreshing(Command):
    """REFRESH of the materialized view `this`."""


class Sequencing(Command):
    """ALTER SEQUENCE `this`, which is given an `owner`."""


class Attaching(Command):
    """ATTACH of the database at a `path`, under the name `this`."""


class Using(Command):
    """USE of the database or schema `this`."""


class Commenting(Command):
    """COMMENT ON the object `this`, of a `kind`, or on its `column`. Without a `text` it removes one."""


class Copying(Command):
    """COPY of a query to a `path`. Each of its `options` is a name, with a value, several or none."""


class Loading(Command):
    """COPY into some `columns` of the table `this`, from a `path`, with `options` as a Copying has."""


class Changing(Command):
    """INSERT, UPDATE, DELETE or MERGE. `columns` are those inserted, or those updated to `expressions`.

    A MERGE has its source as the Join `using`, and `clauses`. Any may be `returning` a select list.
    """


class Conflict(Node):
    """ON CONFLICT of the `key`, which may update `columns` to `expressions`, or else all if it `replaces`."""


MATCHED, NOT_IN_TARGET, NOT_IN_SOURCE = "MATCHED", "NOT MATCHED", "NOT MATCHED BY SOURCE"


class Clause(Node):
    """WHEN `this` AND `where` THEN an action of a `kind`, with `columns` and `expressions` as a Changing has.

    Without those it takes all the source's columns, which may be `by_name`.
    """
