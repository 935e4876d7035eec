"""Runs a statement for each of many rows of parameters. Where it can, one INSERT takes many of them."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from pelton.api.scripts import parsed_script
from pelton.planner.binder.statement.bulk import bind_in_bulk, may_be_bulk
from pelton.planner.errors import DataError, Error, IntegrityError, NotSupportedError, ProgrammingError
from pelton.planner.logical.statements import Nothing
from pelton.planner.parser import Parsed
from pelton.session.commands import execute
from pelton.session.prepared import Bound
from pelton.session.session import Parameters, Session

# Runs the statement with one row, and returns how many rows it has written.
RunOne = Callable[[Parameters], int]

_MOST_ROWS = 20_000


def run_many(session: Session, text: str, rows: Iterable[Parameters], run_one: RunOne) -> Iterator[int]:
    """Yield the counts of the rows that are written. As without bulk, those before a failure stay."""
    try:
        script = parsed_script(session, text)
        if len(script) != 1 or not may_be_bulk(script[0]):
            yield from map(run_one, rows)
            return
        for batch in _batches(rows):
            yield from _inserted(session, script[0], batch, run_one)
    except (Error, KeyboardInterrupt):
        session.names.fail_transaction()
        raise


def _batches(rows: Iterable[Parameters]) -> Iterator[list[Parameters]]:
    batch: list[Parameters] = []
    try:
        for row in rows:
            # The caller may fill the same list or dict again for its next row.
            batch.append(
                dict(row) if isinstance(row, Mapping) else tuple(row) if isinstance(row, list) else row
            )
            if len(batch) == _MOST_ROWS:
                yield batch
                batch = []
    except Exception:
        yield batch
        raise
    yield batch


def _inserted(session: Session, parsed: Parsed, rows: list[Parameters], run_one: RunOne) -> Iterator[int]:
    """Insert the rows at once, or if that fails in halves, so that the error is the first row's to fail."""
    bound = _bound(session, parsed, rows) if len(rows) > 1 else None
    if bound is None:
        yield from map(run_one, rows)
        return
    session.names.check_usable()
    try:
        written = execute(session, bound).written
    except (DataError, IntegrityError):
        if session.names.has_failed:
            raise
    else:
        yield written or 0
        return
    for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]):
        yield from _inserted(session, parsed, half, run_one)


def _bound(session: Session, parsed: Parsed, rows: list[Parameters]) -> Bound | None:
    try:
        bound = Bound(session, lambda catalog: bind_in_bulk(parsed, catalog, rows) or Nothing(), {})
    except (ProgrammingError, NotSupportedError, DataError):
        return None  # It may be one row's fault, or a constant may be wanted where a parameter stands.
    return None if isinstance(bound.statement, Nothing) else bound
