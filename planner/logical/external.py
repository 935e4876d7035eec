"""What the binder knows of an external database: one that another engine keeps, such as SQLite."""

from collections.abc import Set

from pelton.planner.logical.catalog import Constraints

# The kinds of Stored that such a database has, under its `part_name`. The first is the engine's business.
CONNECTOR, DEFAULT_SCHEMA = "connector", "default schema"


def part_name(database: str) -> str:
    """Make a name that lies within a database, and so goes when that is detached."""
    return f"{database}."


class ExternalTable:
    """A table whose own database fills in defaults and enforces `constraints`, which are only for show.

    Its `generated` columns take no values. Those that are `untyped` have had their types guessed from the
    values so far, and take new ones of any type.
    """

    constraints: Constraints
    generated: Set[int]
    untyped: Set[int]
