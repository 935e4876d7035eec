"""Move a Limit down, to where it saves work or meets a Sort."""

from pelton.planner.logical.plan import Limit, Plan, Project, UnionAll, Values
from pelton.planner.types import BIGINT_MAX


def push_limits(plan: Plan) -> Plan:
    """Push a Limit down. The trap is the offset, which counts rows of the whole input.

    A union's branch can't skip any, and must supply enough for the offset too. Over another Limit, it uses
    up rows that the inner one let through: keeping the smaller count would give 8 below, instead of 6. A call
    with state is made for the skipped rows too, and in turn with any such call below it.

    >>> merged = push_limits(Limit(Limit(Values((), ()), count=10, offset=5), count=8, offset=4))
    >>> merged.count, merged.offset
    (6, 9)
    """
    if not isinstance(plan, Limit):
        return plan
    count, offset = plan.count, plan.offset
    match plan.source:
        case Project(source, outputs) if plan.source.is_serial and (offset or _has_serial_calls(source)):
            if count is None or count + offset > BIGINT_MAX or _has_serial_calls(source):
                return plan
            return Limit(Project(push_limits(Limit(source, count + offset)), outputs), count, offset)
        case Project(source, outputs):
            return Project(push_limits(Limit(source, count, offset)), outputs)
        case Limit(source, available, skipped) if skipped + offset <= BIGINT_MAX:
            if available is not None:
                left = max(available - offset, 0)
                count = left if count is None else min(count, left)
            return Values(plan.columns, ()) if count == 0 else Limit(source, count, skipped + offset)
        case UnionAll(branches, columns) if count is not None and count + offset <= BIGINT_MAX:
            if _has_serial_calls(plan.source):
                return plan
            limited = tuple(push_limits(Limit(branch, count + offset)) for branch in branches)
            return Limit(UnionAll(limited, columns), count, offset)
        case _:
            return plan


def _has_serial_calls(plan: Plan) -> bool:
    return any(node.is_serial for node in plan.walk())
