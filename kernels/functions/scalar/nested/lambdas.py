"""The functions that take a lambda, whose parameters the binder has typed."""

from pelton.kernels.compiler.memory import read_integer
from pelton.kernels.declarations.scalar import macro
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.functions.scalar.nested.common import ANY, LIST, equal, number
from pelton.kernels.functions.scalar.nested.parts import list_extract, pop_front
from pelton.kernels.values.nested import guards
from pelton.kernels.values.nested.building import joined, length
from pelton.kernels.values.nested.decoding import decoded
from pelton.kernels.values.nested.encoding import encoded
from pelton.kernels.values.nested.mapping import Element, flat_map, kept
from pelton.kernels.values.nested.spans import split
from pelton.kernels.vectors.buffers import zeroed
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import AnyVector, DictionaryVector, Selection, Vector, repeated
from pelton.planner.errors import NotSupportedError, ProgrammingError
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Column, Expr, Lambda, Not
from pelton.planner.logical.nested import closed
from pelton.planner.types import BIGINT, BLOB, BOOLEAN, NULL
from pelton.planner.types.nested_types import list_of


@macro(
    "list_transform list_apply array_transform array_apply apply",
    (LIST, ANY),
    examples={"list_transform([4, 5], lambda x, i: x * i)": [4, 10], "[x + 1 FOR x IN [4, 5]]": [5, 6]},
)
def list_transform(elements: Expr, function: Lambda) -> Expr:
    """The lambda's result for each element. A second parameter takes the element's position."""
    if elements.type is NULL:
        return elements
    return flat_map(
        elements, lambda each: encoded(each.applied(function)), list_of(function.type), is_lazy=True
    )


@macro("list_filter array_filter filter", (LIST, ANY), examples={"list_filter([4, 5], lambda x: x > 4)": [5]})
def list_filter(elements: Expr, function: Lambda) -> Expr:
    """The elements for which the lambda is true. A second parameter takes the element's position."""
    if elements.type is NULL:
        return elements
    return kept(elements, lambda each: cast(each.applied(function), BOOLEAN), is_lazy=True)


@macro(
    "list_reduce array_reduce reduce",
    (LIST, ANY),
    (LIST, ANY, ANY),
    examples={"list_reduce([4, 5], lambda total, x: total + x, 100)": 109},
)
def list_reduce(elements: Expr, function: Lambda, initial: Expr | None = None) -> Expr:
    """Carries a value along the list, from the third argument or else the first element."""
    if elements.type is NULL:
        return elements
    each, carried, type = Element.of(elements), Column.new("", BLOB), function.type
    first_position = number(1 if initial else 2)
    if initial is None:
        elements = guards.not_empty(elements, Not(equal(length(elements), number(0))))
        initial, elements = list_extract(elements, number(1)), pop_front(elements)
    values = decoded(carried, type), each.value, each.position
    body = function.body.substitute(dict(zip(function.parameters, values, strict=False)))
    closure, captured = closed([carried, each.item, each.position], encoded(body), is_lazy=True)
    items = joined([encoded(cast(initial, type)), elements])
    return decoded(vector_call(_reduced, [items, first_position, *captured], BLOB, closure), type)


@on_vectors()
def _reduced(invocation: Invocation, lists: Vector, first_position: Vector, *captured: Vector) -> Vector:
    """Reduce each list, starting from its first item. All lists take a step together, while they last."""
    spans, items = split(lists)
    result = Vector(BLOB, lists.rows, zeroed(BLOB.width * lists.rows))
    step, rows = 0, Selection.span(0, lists.rows)
    held: list[Vector] = []
    while (taken := spans.nth(rows, step))[0].rows:
        rows, places = taken
        carried = items.gather(places)
        if step:
            position = repeated(vector_of([read_integer(first_position.data) + step - 1], BIGINT), rows.rows)
            own: list[AnyVector] = [result.gather(rows), carried, position]
            carried = invocation.apply(
                rows.rows, own + [DictionaryVector(each, rows) for each in captured]
            ).flat()
        rows.scatter(BLOB.width, carried.data, result.data)
        held.append(carried)
        step += 1
    return Vector(BLOB, lists.rows, result.data, 0, held)


@macro("invoke", (ANY, ANY), examples={"invoke(lambda x, y: x * y + y, 3, 4)": 16}, variadic=True)
def invoke(function: Lambda, *values: Expr) -> Expr:
    """The lambda's result for the other arguments."""
    if len(function.parameters) != len(values):
        raise ProgrammingError(f"The lambda takes {len(function.parameters)} arguments, not {len(values)}")
    if any(value.is_volatile for value in values):
        raise NotSupportedError("A volatile argument of invoke is not supported")
    return function.body.substitute(dict(zip(function.parameters, values, strict=True)))
