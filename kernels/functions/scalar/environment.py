"""Raising an error, and what a query can ask about types and about where it runs."""

from pelton.kernels.compiler.memory import Text
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.planner.errors import BinderException
from pelton.planner.logical import coercion
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.expressions import Case, Coalesce, Expr, IsNull, Literal, Or
from pelton.planner.types import BOOLEAN, NULL, VARCHAR


@native(fails="{0}", volatile=True)
def _raise(message: Text) -> tuple[bool, bool]:
    return False, False


@macro("error", (VARCHAR,), examples={"CASE WHEN 1 > 2 THEN error('impossible') ELSE 1 END": 1})
def error(message: Expr) -> Expr:
    """Raises a `DataError` with this message."""
    return call(_raise, [message], NULL)


@macro(
    "assert_true", (BOOLEAN,), (BOOLEAN, VARCHAR), examples={"assert_true(1 < 2, 'impossible') IS NULL": True}
)
def assert_true(condition: Expr, message: Expr | None = None) -> Expr:
    """NULL if the condition is true. Otherwise it raises a `DataError`."""
    failed = Literal("Assertion failed", VARCHAR)
    return Case(
        ((condition, Literal(None, NULL)),), error(Coalesce((message, failed)) if message else failed)
    )


@macro("cast_to_type", (Wildcard.ANY, Wildcard.ANY), examples={"cast_to_type('42', NULL::INTEGER)": 42})
def cast_to_type(value: Expr, sample: Expr) -> Expr:
    """The first argument, cast to the type of the second."""
    if sample.type is NULL:
        raise BinderException("cast_to_type can't cast to the type of a bare NULL")
    return coercion.cast(value, sample.type)


@macro("can_cast_implicitly", (Wildcard.ANY, Wildcard.ANY), examples={"can_cast_implicitly(1, 1.5)": True})
def can_cast_implicitly(value: Expr, sample: Expr) -> Expr:
    """Whether the first argument's type becomes the second's without a cast."""
    return Literal(coercion.implicit_cost(coercion.Typing(value.type), sample.type) is not None, BOOLEAN)


@macro(
    "constant_or_null", (Wildcard.ANY, Wildcard.ANY), examples={"constant_or_null(1, 2, 3)": 1}, variadic=True
)
def constant_or_null(value: Expr, *others: Expr) -> Expr:
    """The first argument, or NULL if any other is."""
    if any(other.type is NULL for other in others):
        return Literal(None, NULL)
    tests = tuple([IsNull(other) for other in others])
    return Case(((Or(tests) if tests[1:] else tests[0], Literal(None, value.type)),), value)
