"""The aggregates that do arithmetic on TIMETZ."""

from functools import partial

from pelton.kernels.declarations.scalar import call
from pelton.kernels.functions.aggregate.declare import AGGREGATES, aggregate_call, aggregate_macro
from pelton.kernels.functions.aggregate.mean_times import MeanTimestamp
from pelton.kernels.functions.aggregate.ranks.fractions import FRACTIONS
from pelton.kernels.functions.scalar.casts.offset_times import time_in_utc, with_offset
from pelton.kernels.functions.scalar.constants import integer
from pelton.planner.errors import NotImplementedException
from pelton.planner.logical.catalog import Signature
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import TIME, TIMETZ


@aggregate_macro(
    "avg mean",
    (TIMETZ,),
    examples={"avg(x::TIMETZ)::VARCHAR FROM (VALUES ('01:00:00+01'), ('04:00:00+00')) t(x)": "02:00:00+00"},
)
def mean_offset_time(value: Expr) -> Expr:
    """The mean of the times in UTC."""
    mean = aggregate_call("avg", MeanTimestamp, [call(time_in_utc, [value], TIME)], TIME)
    return call(with_offset, [mean, integer(0)], TIMETZ)


def _refuse(name: str, *_: Expr) -> Expr:
    raise NotImplementedException(f"{name} of a {TIMETZ} is not supported")


AGGREGATES.offer("mad", [Signature("mad", (TIMETZ,), partial(_refuse, "mad"))])
for _name in ("quantile_cont", "approx_quantile"):
    AGGREGATES.offer(_name, [Signature(_name, (TIMETZ, each), partial(_refuse, _name)) for each in FRACTIONS])
