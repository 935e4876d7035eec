"""Binds a statement again until the columns of its tables are settled.

A folder of partitions opens only the files that a query's conditions leave, but conditions can't be bound
without columns. So it starts with those of one file, and corrects them once it knows what is read of it.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from pelton.planner.errors import DataError, NotSupportedError, ProgrammingError
from pelton.planner.logical.catalog import Catalog, ProvisionalTable, Reading
from pelton.planner.logical.expressions import Expr, conjuncts
from pelton.planner.logical.plan import Filter, Plan, Scan
from pelton.planner.optimizer.rules import rewrite

Outcome = TypeVar("Outcome")


def settled_binding(
    bind: Callable[[], Outcome], plan_of: Callable[[Outcome], Plan | None], catalog: Catalog
) -> Outcome:
    """Call `bind` until its tables' columns stand. `plan_of` tells what its outcome would run, if any."""
    while True:
        try:
            outcome = bind()
        except (ProgrammingError, NotSupportedError, DataError):
            # A file that hasn't been opened may have the column, or the type, that was wanted.
            changes = [table.settle_wholly() for table in catalog.provisional_tables()]
            if not any(changes):
                raise
            continue
        tables = catalog.provisional_tables()
        if not tables or not _settle(tables, plan_of(outcome), catalog):
            return outcome


def _settle(tables: Sequence[ProvisionalTable], plan: Plan | None, catalog: Catalog) -> bool:
    """Settle tables up to the first change, which may change what is read of others. Tell if one did."""
    if plan is None:
        return any(table.settle([]) for table in tables)
    named = {id(scan.table) for scan, _ in _scans(plan)}
    readings: dict[int, list[Reading]] = {id(table): [] for table in tables}
    for scan, conditions in _scans(rewrite(plan, catalog.functions)):
        positions = dict(zip(scan.columns, scan.positions, strict=True))
        readings.get(id(scan.table), []).append(Reading(positions, conditions))
    # One that the plan doesn't scan is there for its columns alone, as in DESCRIBE.
    return any(
        table.settle(readings[id(table)]) if id(table) in named else table.settle_wholly() for table in tables
    )


def _scans(plan: Plan) -> Iterator[tuple[Scan, Sequence[Expr]]]:
    match plan:
        case Filter(Scan() as scan, predicate):
            yield scan, conjuncts(predicate)
        case Scan():
            yield plan, ()
        case _:
            for source in plan.inputs:
                yield from _scans(source)
