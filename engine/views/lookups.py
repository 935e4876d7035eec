"""The tables that a view's states depend on as a whole. Any change to one changes its digest."""

from collections import defaultdict
from collections.abc import Callable

from pelton.io.folders.table import FilesTable
from pelton.io.series import RangeTable
from pelton.kernels.compiler.store import CompileTally
from pelton.kernels.library import library
from pelton.memory.table_store import StoredBatch, table_of
from pelton.partials.checksum import checksum
from pelton.partials.held import scan_of
from pelton.planner.logical.building import columns_of, projected
from pelton.planner.logical.expressions import TRUE, Literal
from pelton.planner.logical.plan import Materialized, Plan, Project, Scan
from pelton.planner.logical.statements import Query
from pelton.planner.logical.tables import Field, Table
from pelton.planner.optimizer.rules import rewrite
from pelton.session.query import PlannedQuery
from pelton.session.session import Session
from pelton.views.files import Listing


class Lookups:
    """Those of one plan. A table that has no files is read now, and then stays as it was digested."""

    def __init__(self, session: Session, plan: Plan, listing_of: Callable[[FilesTable], Listing]) -> None:
        self._session, self._listing_of = session, listing_of
        self._held: dict[Table, tuple[list[int], list[StoredBatch], str]] = {}
        scans = (node.table for node in plan.walk() if isinstance(node, Scan))
        if tables := dict.fromkeys(each for each in scans if not isinstance(each, FilesTable | RangeTable)):
            wanted = session.planning(CompileTally(), lambda: _positions_read(plan))
            self._held = {table: self._read(table, sorted(wanted[table])) for table in tables}

    def digest(self, scan: Scan) -> str:
        if isinstance(scan.table, FilesTable):
            return self._listing_of(scan.table).whole
        return scan.table.fingerprint() if isinstance(scan.table, RangeTable) else self._held[scan.table][2]

    def frozen(self, plan: Plan) -> Plan:
        """Have a plan read the rows that were digested. Another view within it has lookups of its own."""
        if not (isinstance(plan, Scan) and plan.table in self._held):
            return plan if isinstance(plan, Materialized) else plan.map_inputs(self.frozen)
        positions, kept, _ = self._held[plan.table]
        fields = [*(plan.table.fields[at] for at in positions), Field("", TRUE.type)]
        rows = scan_of(fields, [each.batch for each in kept])
        held = dict(zip(positions, rows.columns, strict=False))
        pairs = zip(plan.columns, plan.positions, strict=True)
        return Project(rows, tuple((c, held.get(at) or Literal(None, c.type)) for c, at in pairs))

    def _read(self, table: Table, positions: list[int]) -> tuple[list[int], list[StoredBatch], str]:
        columns = columns_of(table.fields[at] for at in positions)
        # The constant counts the rows of a table of which no column is read.
        plan = projected(Scan(table, columns, tuple(positions)), [*columns, TRUE])
        run = PlannedQuery(self._session, Query(plan, ("",) * len(plan.columns)), CompileTally())
        kept = run.stored()
        return positions, kept, checksum(b"", repr(positions).encode(), table_of(kept, run.schema))


def _positions_read(plan: Plan) -> defaultdict[Table, set[int]]:
    found = defaultdict[Table, set[int]](set)
    for node in rewrite(plan, library()).walk():
        if isinstance(node, Scan):
            found[node.table].update(node.positions)
    return found
