"""A digest of all that a feed's states depend on, other than the files that they stand for."""

import decimal
import sys
from collections.abc import Callable
from dataclasses import replace

from pelton.common.version import VERSION
from pelton.config.settings import Settings
from pelton.kernels.functions.scalar.times.zones.conversion import session_rules
from pelton.kernels.library import library
from pelton.kernels.udf.python.classes import UserDefinition
from pelton.kernels.udf.python.state.analysis import check_function, check_states
from pelton.kernels.udf.python.surroundings import caller_decimals
from pelton.kernels.udf.translator.drivers import StateClass
from pelton.partials.storage import FORMAT_VERSION
from pelton.planner.errors import NoPartialError
from pelton.planner.explain.expressions import Printer
from pelton.planner.logical import plan as logical
from pelton.planner.logical.expressions import Call, Cast, Column, Expr, Literal, definitions
from pelton.planner.logical.plan import Aggregate, Plan, Scan
from pelton.planner.logical.values import printable
from pelton.planner.partials.feeds import is_ordered
from pelton.planner.types import NULL, TIMETZ, VARCHAR
from pelton.planner.urls import redacted
from pelton.views.digests import Digests


def check_repeatable(plan: Plan) -> None:
    """Raise if the plan could give another answer although nothing that can be seen has changed."""
    values = [value for node in plan.walk() for value in node.expressions]
    for definition in definitions(values):
        assert isinstance(definition, UserDefinition)
        if reason := _why_it_varies(definition):
            raise _because_of(definition, reason)
    for part in (part for value in values if _draws(value) for part in value.walk()):
        # A call such as random() may be made of others, whose names mean nothing to the user.
        if isinstance(part, Call) and (part.function.volatile or not part.references) and _draws(part):
            raise NoPartialError(f"{redacted(Printer()(part))} may give another value each time")


def _draws(value: Expr) -> bool:
    """A volatile call of type NULL, as of `error`, has only one value to give."""
    calls = (part for part in value.walk() if isinstance(part, Call) and part.function.volatile)
    return value.is_volatile and any(call.type is not NULL for call in calls)


def _why_it_varies(definition: UserDefinition) -> str:
    if definition.is_remote:
        return "it is remote"
    if definition.is_serial:
        return f"it runs {definition.whereabouts.description}"
    subject = definition.subject.value
    if isinstance(subject, StateClass):
        verdict = check_states(subject, takes_containers=False)
    else:
        verdict = check_function(subject, takes_containers=False)
    if verdict.draws:
        return "it draws random values"
    return "it reads the environment, files, the clock or local time" * verdict.reads_surroundings


def _because_of(definition: UserDefinition, reason: object) -> NoPartialError:
    return NoPartialError(f'the function "{printable(definition.name)}" may give other values: {reason}')


def signature(aggregate: Aggregate, feed: Plan, settings: Settings, of_scan: Callable[[Scan], str]) -> str:
    """Digest an aggregation of one feed. Views, macros and variables are in the plan by now."""
    order = is_ordered(aggregate) and settings.preserve_order
    surroundings = VERSION, FORMAT_VERSION, session_rules(), settings.conventions, order
    return _PlanDigests(of_scan).of((surroundings, replace(aggregate, source=feed)))


class _PlanDigests(Digests):
    """Numbers columns and recursions as they come, since their ids differ from one binding to the next."""

    def __init__(self, of_scan: Callable[[Scan], object]) -> None:
        super().__init__()
        self._of_scan, self._numbers = of_scan, dict[object, int]()

    def _parts(self, value: object) -> bytes | list[object]:
        match value:
            case Column(id, type, name):
                return [self._number((id, type, name)), type, name]
            case Scan(table, columns, positions):
                return [columns, positions, frozenset(table.parsed_positions), self._of_scan(value)]
            case logical.Materialized(source):
                return [source]
            case logical.Ref(name, columns, positions):
                return [self._number(name), columns, positions]
            case logical.Recursion(name, history, base, step, columns, distinct):
                return [self._number(name), self._number(history), base, step, columns, distinct]
            case Expr() if value.type is TIMETZ and not isinstance(value, Literal):
                # A time without an offset is given the zone's present one.
                noon = library().evaluate(Cast(Literal("12:00", VARCHAR), TIMETZ))
                return [noon, *super()._parts(value)]
        return _function(value) if isinstance(value, UserDefinition) else super()._parts(value)

    def _number(self, key: object) -> int:
        return self._numbers.setdefault(key, len(self._numbers))


def _function(definition: UserDefinition) -> list[object]:
    calls = [(each.inputs, each.outputs, each.nulls_on_error) for each in definition.procedures]
    subject, context = definition.subject.value, caller_decimals.get() or decimal.getcontext()
    code = subject.kind if isinstance(subject, StateClass) else subject
    manner = getattr(definition, "arrays", None), getattr(definition, "initial", None)
    try:
        return [Digests().of_code((sys.version, code, calls, manner, context.prec, context.rounding))]
    except NoPartialError as error:
        raise _because_of(definition, error) from None
