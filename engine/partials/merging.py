"""Merges partial results: into another, or into their query's answer."""

import warnings

from pelton.catalog import StatementCatalog
from pelton.kernels.native.store import CompileTally
from pelton.partials.assembly import Assembly
from pelton.partials.gathering import Gathering, Partials, Recipes, inputs_of
from pelton.partials.partial import Partial, naming
from pelton.partials.reading import finalized, groups_of, values_of
from pelton.planner.errors import IncompleteResultWarning
from pelton.planner.statements import Statement
from pelton.results.result import Result
from pelton.session import Bound, Session


def merge(session: Session, given: Partials, *, drops: bool) -> Partial:
    gathering, recipes = _gathered(session, given, drops)
    if len(gathering.partials) == 1:
        return Partial(gathering.partials[0]._states, gathering.header)
    target = session.planning(CompileTally(), lambda: recipes[gathering.header.recipe].aggregation)
    pieces = list(map(recipes.piece, gathering.partials))
    assembly = Assembly(session, target, CompileTally())
    groups = assembly.run(target.merged(groups_of(pieces, target))).table()
    values = [values_of(pieces, target, number) for number in range(len(target.sets))]
    return Partial(assembly.states(groups, values, may_repeat=True), gathering.header)


def finalize(session: Session, given: Partials) -> Result:
    gathering, _ = _gathered(session, given, False)
    header = gathering.header

    def bind(catalog: StatementCatalog) -> Statement:
        recipes = Recipes(catalog)
        with naming("Could not finalize the partial result"):
            target = recipes[header.recipe]
            return target.finished(
                finalized(list(map(recipes.piece, gathering.partials)), target.aggregation)
            )

    result = Result(session, Bound(session, bind, {}), header.stats)
    if raised := header.flags.raised:
        reasons = "".join(f". {error.message}" for error in header.errors[:1])
        message = (
            f"The result is incomplete, since its partial result has {' and '.join(raised)} set{reasons}"
        )
        warnings.warn(message, IncompleteResultWarning, stacklevel=3)
    return result


def _gathered(session: Session, given: Partials, drops: bool) -> tuple[Gathering, Recipes]:
    session.check_open()
    inputs, recipes = inputs_of(given), Recipes(StatementCatalog(session.names, {}))
    return session.planning(CompileTally(), lambda: Gathering(inputs, recipes, drops=drops)), recipes
