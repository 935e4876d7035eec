"""Runs the statements of a text in turn."""

from collections.abc import Iterator, Mapping, Sized
from typing import NamedTuple

from pelton.api.relation.running import Running
from pelton.planner.binder import name_parameters
from pelton.planner.errors import InvalidInputException
from pelton.planner.logical.statements import Explain, Query, Transaction
from pelton.planner.parser import Parsed, parse
from pelton.session.prepared import Bound, BoundText
from pelton.session.session import Parameters, Session


class Step(NamedTuple):
    """A statement's query, which has not run yet, and how many rows it has `written`. It may lack either."""

    query: Bound | None = None
    written: int | None = None
    is_last: bool = True


def run_script(
    session: Session,
    text: str,
    params: Parameters,
    variables: Mapping[str, object],
    *,
    allows_unused: bool = False,
    holds_sources: bool = False,
) -> Iterator[Step]:
    """Run each statement. If `variables` `holds_sources`, what is known of the same text doesn't apply."""
    session.check_open()
    _check_text(text)
    names = session.names
    try:
        if (
            _is_empty(params)
            and not holds_sources
            and (known := BoundText.recalled(session, text, variables))
        ):
            names.check_usable()
            yield Step(known)
            return
        script = parsed_script(session, text)
        is_known_by_text = len(script) == 1 and not holds_sources
        for parsed, own in zip(script, _shares(script, params, allows_unused), strict=True):
            bound = BoundText(session, parsed, own, variables, text * is_known_by_text)
            if not (isinstance(bound.statement, Transaction) and bound.statement.step != "BEGIN"):
                names.check_usable()
            if is_known_by_text and _is_empty(params):
                bound.remember(text)
            is_query = isinstance(bound.statement, Query | Explain)
            query, written = (bound, None) if is_query else _executed(session, bound)
            yield Step(query, written, parsed is script[-1])
    except (Exception, KeyboardInterrupt):
        names.fail_transaction()
        raise


def _executed(session: Session, bound: Bound) -> tuple[Bound | None, int | None]:
    from pelton.session.commands import execute

    return execute(session, bound)


def parsed_script(session: Session, text: str) -> list[Parsed]:
    _check_text(text)
    scripts = session.database.scripts
    scripts.put(text, script := scripts.get(text) or session.database.planning.run(lambda: parse(text)))
    return script


def last_step(
    session: Session,
    text: str,
    params: Parameters,
    variables: Mapping[str, object],
    *,
    holds_sources: bool = False,
) -> Step:
    """Run up to the last step. The others' queries are run for their errors and their functions' effects."""
    for step in run_script(session, text, params, variables, holds_sources=holds_sources):
        if step.is_last:
            return step
        for _ in Running(session, step.query)._batches(for_tuples=True) if step.query else ():
            pass
    return Step()


def _is_empty(params: Parameters) -> bool:
    return params is None or (isinstance(params, Sized) and not len(params))


def _check_text(text: object) -> None:
    if not isinstance(text, str):
        raise InvalidInputException(f"SQL must be text, not {type(text).__name__}")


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
