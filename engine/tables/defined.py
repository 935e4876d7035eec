"""What the tables that SQL creates have in common, whether they are in memory or stored."""

from pelton.io.table import BaseTable
from pelton.planner.logical.catalog import Constraints


class DefinedTable(BaseTable):
    """One version of a table. All its versions have the same `lineage`.

    Unless it `has_row_ids`, its ids may differ from the `rowid` that DuckDB would give.
    """

    constraints: Constraints
    lineage: object
    has_row_ids: bool

    def with_row_ids(self) -> "DefinedTable":
        """Return the same rows, with their ids as a last column."""
        raise NotImplementedError

    def rebound(self) -> "DefinedTable":
        """Return the table as the statement that is being bound is to read it."""
        return self
