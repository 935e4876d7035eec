"""What DuckDB estimates from a sample, and is here exact. The state keeps every value."""

from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.aggregate.declare import aggregate_call, aggregate_macro
from pelton.kernels.functions.aggregate.lists.histograms import Bag, histogram
from pelton.kernels.functions.aggregate.lists.leaders import first_by_key
from pelton.kernels.functions.aggregate.ranks.fractions import FRACTIONS, for_each_fraction
from pelton.kernels.functions.scalar.nested.parts import list_extract
from pelton.kernels.functions.scalar.nested.sorting import list_sort
from pelton.kernels.values.nested.building import length, retyped, unless_null
from pelton.kernels.values.nested.encoding import encoded
from pelton.planner.errors import ProgrammingError
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.expressions import TRUE, Expr, Literal
from pelton.planner.types import BIGINT, FLOATS, HUGEINT, INTEGER, SMALLINT, TINYINT, UBIGINT
from pelton.planner.types.nested_types import list_of, struct_of

_NUMBERS = (TINYINT, SMALLINT, INTEGER, BIGINT, HUGEINT, Wildcard.DECIMAL, *FLOATS)


@aggregate_macro(
    "approx_top_k",
    (Wildcard.ANY, BIGINT),
    examples={"approx_top_k(x, 1) FROM (VALUES ('a'), ('b'), ('b')) t(x)": ["b"]},
    constants=(1,),
)
def commonest(value: Expr, count: Literal) -> Expr:
    """That many of the commonest values, the commonest first. It is exact, and ties go to the least."""
    pairs = retyped(histogram(value), list_of(struct_of(None, [value.type, UBIGINT])))
    return first_by_key(pairs, count, TRUE)


@aggregate_macro(
    "reservoir_quantile",
    *[(type, fraction, *size) for type in _NUMBERS for fraction in FRACTIONS for size in ((), (INTEGER,))],
    examples={"reservoir_quantile(x, 0.99) FROM range(10) t(x)": 8},
    constants=(1, 2),
)
def reservoir_quantile(value: Expr, fraction: Literal, size: Literal | None = None) -> Expr:
    """The last value, in order, that is at most this far from the least to the greatest by rank. The sample
    is all the values, whatever size is given for it."""
    if size and not (isinstance(size.value, int) and size.value > 0):
        raise ProgrammingError("The size of a sample must be above 0")
    items = aggregate_call("histogram", Bag, [unless_null(value, encoded(value))], list_of(value.type))

    def quantile(share: Literal) -> Expr:
        return list_extract(list_sort(items), call(_position, [length(items), share], BIGINT))

    return for_each_fraction(fraction, quantile, least=0)


@native()
def _position(count: int, fraction: float) -> int:
    return int((count - 1) * fraction) + 1
