"""Runs the statements of a text in turn."""

from collections.abc import Iterator, Mapping

from pelton.api.result import Result
from pelton.planner.binder import name_parameters
from pelton.planner.errors import ProgrammingError
from pelton.planner.logical.statements import Explain, Query, Transaction
from pelton.planner.parser import Parsed, parse
from pelton.session.commands import execute
from pelton.session.prepared import BoundText
from pelton.session.session import Parameters, Session


def run_script(
    session: Session,
    text: str,
    params: Parameters,
    variables: Mapping[str, object],
    *,
    allows_unused: bool = False,
) -> Iterator[tuple[Result | None, bool]]:
    """Yield each statement's result, which has not run yet, or None, and whether it is the last."""
    session.check_open()
    if not isinstance(text, str):
        raise ProgrammingError(f"SQL must be text, not a {type(text).__name__}")
    names, scripts = session.names, session.database.scripts
    try:
        if not params and (known := BoundText.recalled(session, text, variables)):
            names.check_usable()
            yield Result(session, known), True
            return
        scripts.put(text, script := scripts.get(text) or session.database.planning.run(lambda: parse(text)))
        for parsed, own in zip(script, _shares(script, params, allows_unused), strict=True):
            bound = BoundText(session, parsed, own, variables)
            if not (isinstance(bound.statement, Transaction) and bound.statement.step != "BEGIN"):
                names.check_usable()
            if len(script) == 1 and not params:
                bound.remember(text)
            query = bound if isinstance(bound.statement, Query | Explain) else execute(session, bound)
            yield Result(session, query) if query else None, parsed is script[-1]
    except (Exception, KeyboardInterrupt):
        names.fail_transaction()
        raise


def last_of(results: Iterator[tuple[Result | None, bool]]) -> Result | None:
    """Return the last result. The others are run for their errors and their functions' effects."""
    for result, is_last in results:
        if is_last:
            return result
        for _ in result.to_arrow_reader() if result else ():
            pass
    return None


def _shares(script: list[Parsed], params: Parameters, allows_unused: bool) -> list[Parameters]:
    """Give each statement its parameters, so that a job doesn't stop halfway for want of one."""
    if not isinstance(params, Mapping):
        last = tuple(params) if isinstance(params, list) else params
        return [last if parsed is script[-1] else None for parsed in script]
    wanted = frozenset[str]().union(*(parsed.parameter_names for parsed in script))
    given = {
        name: value for name, value in params.items() if not allows_unused or str(name).lower() in wanted
    }
    named = name_parameters(wanted, given)
    return [{name: named[name] for name in parsed.parameter_names} for parsed in script]
