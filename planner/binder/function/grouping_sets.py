"""Several groupings of the same rows, one after another in a UnionAll.

Where every aggregate can be taken of its own results, a set is grouped from the smallest one that holds
all its keys, so that a ROLLUP reads its input once.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import cast

from pelton.planner.binder.function.aggregates import GROUPING
from pelton.planner.logical.building import Shared, extended
from pelton.planner.logical.catalog import Functions, Wildcard
from pelton.planner.logical.expressions import AggregateCall, Cast, Coalesce, Column, Expr, Literal
from pelton.planner.logical.plan import Aggregate, Plan, Project, UnionAll
from pelton.planner.types import BIGINT, Family

Keys = frozenset[Column]
Level = tuple[Plan, Mapping[Column, Expr]]


def by_sets(whole: Aggregate, sets: Sequence[Keys], functions: Functions) -> Plan:
    """Compute `whole` for each set of its keys. A `grouping` among its aggregates has keys as arguments."""
    markers = {column: call for column, call in whole.aggregates if is_marker(call)}
    totals = tuple(pair for pair in whole.aggregates if pair[0] not in markers)
    keys = {column: column.copy() for column, _ in whole.keys}

    def padded(level: Level, own: Keys, outputs: Sequence[Column]) -> Plan:
        values = {**level[1], **{column: _marker(call, own) for column, call in markers.items()}}
        pairs = zip(outputs, whole.columns, strict=True)
        return Project(level[0], tuple((new, values.get(c) or Literal(None, c.type)) for new, c in pairs))

    # Each key is computed once, since it may be volatile.
    source = extended(whole.source, ((keys[column], key) for column, key in whole.keys))
    may_combine = not whole.free_columns and all(_combined(call, c, functions) for c, call in totals)
    parents = _parents(sets) if may_combine else dict.fromkeys(sets)
    readers = Counter([*sets, *parents.values()])
    rows = Shared(source) if readers[None] > 1 else None
    levels: dict[Keys, Level] = {}
    shared: dict[Keys, Shared] = {}

    def read(own: Keys) -> Level:
        if own not in shared:
            return levels[own]
        plan, copies = shared[own].read()
        return plan, {column: value.substitute(copies) for column, value in levels[own][1].items()}

    for own, parent in parents.items():
        if parent is None:
            plan, copies = rows.read() if rows else (source, {})
            values = {column: key.substitute(copies) for column, key in keys.items()}
            calls = {column: cast(AggregateCall, call.substitute(copies)) for column, call in totals}
        else:
            plan, inherited = read(parent)
            values = dict(inherited)
            calls = {c: cast(AggregateCall, _combined(call, inherited[c], functions)) for c, call in totals}
        levels[own] = _level(plan, {column: values[column] for column in keys if column in own}, calls)
        if readers[own] > 1:
            shared[own] = Shared(levels[own][0])
    if len(sets) == 1:
        return padded(read(sets[0]), sets[0], whole.columns)
    branches = [padded(read(own), own, [column.copy() for column in whole.columns]) for own in sets]
    result: Plan = UnionAll(tuple(branches), whole.columns)
    for each in reversed([*filter(None, [rows]), *shared.values()]):
        result = each.around(result)
    return result


def is_marker(call: AggregateCall) -> bool:
    return call.is_built_in(*GROUPING)


def _marker(call: AggregateCall, own: Keys) -> Expr:
    """A bit for each argument, the first highest, set if it is no key of this set."""
    bits = "".join("0" if key in own else "1" for key in call.arguments)
    return Literal(int(bits, 2), BIGINT)


def _parents(sets: Sequence[Keys]) -> dict[Keys, Keys | None]:
    """Map each set to the one that it is grouped from, if any, which comes before it."""
    parents: dict[Keys, Keys | None] = {}
    for own in sorted(dict.fromkeys(sets), key=len, reverse=True):
        parents[own] = next((larger for larger in reversed(parents) if larger > own), None)
    return parents


def _combined(call: AggregateCall, results: Expr, functions: Functions) -> AggregateCall | None:
    """The aggregate that gives `call`'s result for some groups together, from their own `results`."""
    if not call.properties.rollup or call.distinct:
        return None
    kinds = (results.type, Wildcard.ANY, Wildcard.DECIMAL if results.type.family is Family.DECIMAL else None)
    overloads = functions.aggregates[call.properties.rollup]
    combined = next(
        (o.build(results) for o in overloads if o.parameters[0] in kinds and len(o.parameters) == 1), None
    )
    return combined if isinstance(combined, AggregateCall) else None


def _level(source: Plan, keys: Mapping[Column, Expr], calls: Mapping[Column, AggregateCall]) -> Level:
    columns = {column: column.copy() for column in keys} | {
        c: Column.new(c.name, calls[c].type) for c in calls
    }
    named = tuple((columns[column], key) for column, key in keys.items())
    plan = Aggregate(source, named, tuple((columns[column], call) for column, call in calls.items()))
    counts = {column: column.copy() for column, call in calls.items() if call.type is not column.type}
    zero = Literal(0, BIGINT)
    recounted = [(new, Coalesce((Cast(columns[column], BIGINT), zero))) for column, new in counts.items()]
    return extended(plan, recounted), columns | counts
