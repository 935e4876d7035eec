"""Merges partial results: into another, or into their query's answer."""

import warnings

from pelton.common.stats import Stats
from pelton.kernels.compiler.store import CompileTally
from pelton.partials.assembly import Assembly
from pelton.partials.gathering import Gathering, Partials, load_all
from pelton.partials.header import Header
from pelton.partials.partial import Partial, naming
from pelton.partials.reading import finalized
from pelton.planner.errors import Error, IncompleteResultWarning
from pelton.planner.logical.statements import Statement
from pelton.session.catalog import StatementCatalog
from pelton.session.prepared import Bound
from pelton.session.session import Session


def merge(session: Session, given: Partials, *, drops: bool) -> Partial:
    session.check_open()
    inputs, catalog = load_all(given, session), StatementCatalog(session, {})
    compiles = CompileTally()
    gathering = session.planning(compiles, lambda: Gathering(inputs, catalog, drops=drops))
    tables, target = gathering.tables, gathering.target.aggregation
    if len(tables) == 1:
        return Partial(tables[0].states, gathering.header)
    return Partial(Assembly(session, target, compiles).merged(tables), gathering.header)


def finalize(session: Session, given: Partials) -> tuple[Bound, Stats]:
    """Bind the answer of some partial results, which one run merges and finalizes, and give their stats."""
    session.check_open()
    inputs = load_all(given, session)
    header: Header

    def bind(catalog: StatementCatalog) -> Statement:
        nonlocal header
        gathering = Gathering(inputs, catalog, drops=False)
        header, target = gathering.header, gathering.target
        with naming("Could not finalize the partial result", Error):
            return target.finished(finalized(gathering.tables, target.aggregation))

    bound = Bound(session, bind, {})
    if raised := header.flags.raised:
        reason = "".join(f". {error.message}" for error in header.errors[:1])
        message = f"The result is incomplete, since its partial result has {' and '.join(raised)} set{reason}"
        warnings.warn(message, IncompleteResultWarning, stacklevel=3)
    return bound, header.stats
