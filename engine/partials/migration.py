"""Brings the states of format 1 up to date. Those that kept every value are replayed into today's states."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pelton.kernels.arrow.arrays import from_arrow, to_arrow
from pelton.kernels.declarations.scalar import call as call_of
from pelton.kernels.functions.aggregate.lists.histograms import tallied
from pelton.kernels.operators.aggregate.replay import Kept, member, replayed
from pelton.kernels.values.nested.building import element_at, retyped
from pelton.kernels.values.nested.encoding import canonical
from pelton.memory.file_views import visiting
from pelton.planner.errors import DataError
from pelton.planner.logical.expressions import AggregateCall, Column, Expr, Literal
from pelton.planner.optimizer.rules.split_distinct_aggregates import plainest
from pelton.planner.partials.states import Aggregation
from pelton.planner.types import BIGINT, BLOB, DOUBLE
from pelton.planner.types.nested_types import list_of

_VALUE = Column(0, BLOB, "")


class _Former(NamedTuple):
    """How a call's state was stored. Calls with one `identity` had one column, whose values were `kept` so.

    `arguments` are those of today's state for each such `_VALUE`.
    """

    identity: object
    kept: Kept | None = None
    arguments: Sequence[Expr] = ()


def from_version_1(states: pa.Table, aggregation: Aggregation) -> pa.Table:
    formers = {column: _former(call) for column, call in aggregation.totals if not plainest(call).distinct}
    identities = list(dict.fromkeys(former.identity for former in formers.values()))
    first, end = len(aggregation.keys), len(aggregation.keys) + len(identities)
    if states.num_columns != end + len(aggregation.sets):
        raise DataError("its columns are not those of its query")
    columns = []
    for state in aggregation.states:
        former = formers[state.totals[0][0]]
        column = states.column(first + identities.index(former.identity))
        if former.kept or state.call.options or state.call.is_built_in("mad"):
            column = _as_content(column, state.call, former)
        columns.append(column)
    names = [*states.column_names[:first], *(state.name for state in aggregation.states)]
    return pa.table(
        [*states.columns[:first], *columns, *states.columns[end:]], names + states.column_names[end:]
    )


def _former(call: AggregateCall) -> _Former:
    """Describe a call's former state. Any item may be made canonical as if it held floats."""
    arguments = call.arguments
    match "" if call.definition else call.name:
        case "entries":
            return _Former(("entries", arguments, call.filter))
        case "tallies":
            return _Former(("entries", arguments, call.filter), Kept.ENTRIES, [_VALUE])
        case "histogram":
            return _Former(("bag", arguments, call.filter), Kept.ITEMS, [canonical(_VALUE, DOUBLE)])
        case "reservoir_quantile":
            identity = "bag", tallied(arguments[0]).arguments, call.filter
            alone = retyped(_VALUE, list_of(arguments[0].type))
            return _Former(identity, Kept.ITEMS, [element_at(alone, Literal(1, BIGINT))])
        case "leaders":
            value, key, wanted, takes_nulls = arguments
            members = [call_of(member, [_VALUE, Literal(at, BIGINT)], BLOB) for at in (0, 1)]
            replay = [members[0], canonical(members[1], DOUBLE), wanted, takes_nulls]
            return _Former(("pairs", value, key, takes_nulls, call.filter), Kept.ITEMS, replay)
    return _Former(call)


def _as_content(column: pa.ChunkedArray, call: AggregateCall, former: _Former) -> pa.ChunkedArray:
    """Return a column of states whose only field is their content."""
    labels = [field.name for field in column.type] if pa.types.is_struct(column.type) else []
    if "content" not in labels or column.type.field("content").type not in (pa.binary(), pa.large_binary()):
        raise DataError(f"its state for {call.name} has no content")
    if column.null_count:
        raise DataError("it has NULL in place of a state")
    chunks = []
    for chunk in visiting(column.chunks):
        if "overflowed" in labels and pc.any(chunk.field("overflowed").cast(pa.bool_())).as_py():
            raise DataError(f"its state for {call.name} has overflowed")
        content = chunk.field("content")
        if former.kept and len(content):
            standing = replace(call, arguments=tuple(former.arguments), filter=None)
            content = to_arrow(
                replayed(standing, from_arrow(content.fill_null(b""), BLOB).flat(), former.kept)
            )
        chunks.append(pa.StructArray.from_arrays([content.cast(pa.large_binary())], ["content"]))
    return pa.chunked_array(chunks, pa.struct([("content", pa.large_binary())]))
