"""Reading the syntax tree: the nodes that Pelton adds to sqlglot's, and errors that point into the text."""

import re
from typing import Any

from sqlglot import exp

from pelton.planner.errors import Error, NotSupportedError, ProgrammingError
from pelton.planner.urls import redacted_at

Node = exp.Expr

_EXCERPT_RADIUS = 50

# The clauses that every kind of query can have.
MODIFIERS = ("with_", "order", "limit", "offset")

# Aggregates that are written WITHIN GROUP, and those that they stand for.
ORDERED_SETS = {"percentile_cont": "quantile_cont", "percentile_disc": "quantile_disc"}
# Written as calls, but bound as CASE or COALESCE. With their numbers of arguments.
CONDITIONALS = {"coalesce": None, "ifnull": 2, "nullif": 2, "if": 3}

# What people call the constructs whose sqlglot names, of a class or an argument, would puzzle them.
_CONSTRUCTS = {
    "Executing": "A partial result of EXECUTE",
    "nearest": "A NEAREST join",
    "PropertyEQ": "A named argument",
    "search": "SEARCH or CYCLE",
    "when": "Time travel",
}


class Operation(exp.Expression):
    """An operator, under the symbol or words that DuckDB prints for it, and its operands."""

    arg_types = {"this": True, "expressions": True}  # noqa: RUF012


class Quantified(exp.Expression):
    """`this <comparison> ANY (query)`. IN and ALL are written in its terms."""

    arg_types = {"this": True, "comparison": True, "query": True}  # noqa: RUF012


class Modified(exp.Expression):
    """The call `this`, with any of what aggregates and window functions can take besides arguments."""

    arg_types = dict.fromkeys(["this", "distinct", "order", "nulls", "within", "filter", "over"], False)


class Over(exp.Expression):
    """A window, which may extend the one named `this`. It `is_bare` if it is that name without brackets."""

    arg_types = dict.fromkeys(
        ["this", "is_bare", "partition", "order", "unit", "start", "end", "exclude"], False
    )


class Bound(exp.Expression):
    """One end of a frame, on the `side` PRECEDING, FOLLOWING or CURRENT. It is unbounded without `this`."""

    arg_types = {"this": False, "side": True}  # noqa: RUF012


class Known(exp.Expression):
    """A `value` that is already bound, as `*` expands to, and its name."""

    arg_types = {"this": True, "value": True}  # noqa: RUF012


class Sets(exp.Expression):
    """ROLLUP, CUBE or SETS, of keys, rows of keys, or further Sets."""

    arg_types = {"this": True, "expressions": False}  # noqa: RUF012


class Sample(exp.Expression):
    arg_types = {"this": True, "is_percentage": False, "method": False, "seed": False}  # noqa: RUF012


class Pivoting(exp.Expression):
    """PIVOT of the item before it. `on` holds a PivotKey for each level of the new columns."""

    arg_types = dict.fromkeys(["on", "aggregates", "groups", "alias"], False)


class PivotKey(exp.Expression):
    """Its `values` are those listed, or else those of `query` or `enum`, or else all that the rows have."""

    arg_types = {"expressions": True, "values": False, "query": False, "enum": False}  # noqa: RUF012


class Unpivoting(exp.Expression):
    """UNPIVOT of the item before it: `on` goes into the columns called `name` and `values`."""

    arg_types = dict.fromkeys(["on", "name", "values", "keeps_nulls", "alias"], False)


class Describing(exp.Expression):
    """DESCRIBE or SUMMARIZE of a query, or TABLES or ALL TABLES of the connection."""

    arg_types = {"kind": True, "this": False, "schema": False}  # noqa: RUF012


class TypeName(exp.Expression):
    """A type as it was spelt, with the integers that follow it in brackets."""

    arg_types = {"this": True, "modifiers": False}  # noqa: RUF012


class Explaining(exp.Expression):
    arg_types = {"this": True, "analyze": False}  # noqa: RUF012


class Command(exp.Expression):
    """A statement that is no query."""


class Setting(Command):
    """SET, or RESET when there is no value."""

    arg_types = {"this": True, "value": False}  # noqa: RUF012


class Assigning(Command):
    """SET VARIABLE."""

    arg_types = {"this": True, "value": True}  # noqa: RUF012


class Preparing(Command):
    """PREPARE of a `statement`, which has `parameters` by these names."""

    arg_types = {"this": True, "statement": True, "parameters": False}  # noqa: RUF012


class Executing(Command):
    arg_types = {"this": True, "expressions": False}  # noqa: RUF012


class Transacting(Command):
    """BEGIN, COMMIT or ROLLBACK."""


class Idling(Command):
    """A statement that changes no answer. ANALYZE and VACUUM may name a table, and some of its `columns`."""

    arg_types = {"this": False, "columns": False}  # noqa: RUF012


class Indexing(Command):
    arg_types = dict.fromkeys(["this", "table", "expressions", "is_unique", "if_not_exists"], False)


class Creating(Command):
    """CREATE. A TABLE has `columns` and `constraints`, or a `query`. A TYPE is its one column's."""

    arg_types = dict.fromkeys(
        [
            "this",
            "kind",
            "replace",
            "if_not_exists",
            "columns",
            "constraints",
            "query",
            "overloads",
            "is_temporary",
        ],
        False,
    )


class Constraint(exp.Expression):
    """NOT NULL, DEFAULT, UNIQUE, PRIMARY KEY or CHECK, of the columns in `expressions`."""

    arg_types = {"kind": True, "this": False, "expressions": False}  # noqa: RUF012


class Dropping(Command):
    arg_types = {"this": True, "kind": True, "if_exists": False, "cascade": False}  # noqa: RUF012


class Copying(Command):
    """COPY of a query to a `path`. Each of its `options` is a name, with a value, several or none."""

    arg_types = {"this": True, "path": True, "options": False}  # noqa: RUF012


class Changing(Command):
    """INSERT, UPDATE or DELETE. `columns` are those inserted, or those updated to `expressions`."""

    arg_types = dict.fromkeys(
        ["this", "kind", "with_", "columns", "by_name", "query", "expressions", "from_", "where"], False
    )


def is_star(node: Node) -> bool:
    last = node.this if type(node) is exp.Column else node.expression if type(node) is exp.Dot else node
    return type(last) is exp.Star


def take(node: Node, *names: str) -> list[Any]:
    """The named arguments of `node`, which must have no others: an ignored clause is a wrong answer."""
    arguments = node.args
    for name, value in arguments.items():
        if name not in names and (isinstance(value, Node) or value):
            raise not_supported(value if isinstance(value, Node) else node, _construct(name))
    return [arguments.get(name) for name in names]


def not_supported(node: Node, construct: str | None = None) -> Error:
    """The refusal of `construct`, by default the one that `node` stands for."""
    message = f"{construct or _construct(type(node).__name__)} is not supported"
    return error_at(node, message, NotSupportedError)


def error_at(node: Node, message: str, kind: type[Error] = ProgrammingError) -> Error:
    """An error that shows where `node` is in its statement, whose root holds the text."""
    text = node.root().meta.get("text")
    nearby: Node | None = node
    while text and nearby is not None:
        for part in nearby.dfs():
            if "start" in part.meta:
                return kind(message + excerpt(text, part.meta["start"]))
        nearby = nearby.parent
    return kind(message)


def excerpt(text: str, offset: int) -> str:
    r"""The line of `text` around `offset`, with a caret beneath.

    >>> print(excerpt("SELECT 1,\n  oops", 12).lstrip())
    LINE 2:   oops
              ^
    """
    text, offset = redacted_at(text, offset)  # Before it is cut, after which a URL can't be told.
    start = text.rfind("\n", 0, offset) + 1
    before, after = text[start:offset], text[offset : offset + _EXCERPT_RADIUS + 1].partition("\n")[0]
    if len(before) > _EXCERPT_RADIUS:
        before = "..." + before[-_EXCERPT_RADIUS:]
    if len(after) > _EXCERPT_RADIUS:
        after = after[:_EXCERPT_RADIUS] + "..."
    line = text.count("\n", 0, start) + 1
    lead = f"LINE {line}: {before}".replace("\t", " ")
    return f"\n\n{lead}{after}\n{' ' * len(lead)}^"


def _construct(name: str) -> str:
    return _CONSTRUCTS.get(name) or re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).strip().upper()
