"""The functions that take a lambda, whose parameters the binder has typed."""

from collections.abc import Sequence
from dataclasses import replace

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import U32, Bools
from pelton.kernels.declarations.scalar import macro
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.functions.scalar.nested.common import ANY, LIST, number
from pelton.kernels.values.nested.building import element_at
from pelton.kernels.values.nested.mapping import Element, element_columns, kept, transformed
from pelton.kernels.vectors.assembling import detached, interleaved, masked
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.nested import ListVector
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import AnyVector, Batch, DictionaryVector, Selection, repeated
from pelton.planner.errors import (
    BinderException,
    NotImplementedException,
)
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Column, Expr, Lambda
from pelton.planner.logical.nested import closed
from pelton.planner.types import BIGINT, BOOLEAN, NULL


@macro(
    "list_transform list_apply array_transform array_apply apply",
    (LIST, ANY),
    examples={"list_transform([4, 5], lambda x, i: x * i)": [4, 10], "[x + 1 FOR x IN [4, 5]]": [5, 6]},
)
def list_transform(elements: Expr, function: Lambda) -> Expr:
    """The lambda's result for each element. A second parameter takes the element's position."""
    if elements.type is NULL:
        return elements
    return transformed(elements, lambda each: each.applied(function), is_lazy=True)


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
    each, carried = Element.of(elements), Column.new("", function.type)
    body = function.body.substitute(dict(zip(function.parameters, (carried, *each), strict=False)))
    closure, captured = closed([carried, *each], body, is_lazy=True)
    start = cast(initial or element_at(elements, number(1)), function.type)
    made = vector_call(
        _reduced, [elements, start, number(int(initial is None)), *captured], function.type, closure
    )
    return made if initial is None else replace(made, function=replace(made.function, can_fail=body.can_fail))


@on_vectors(fails="Cannot reduce an empty list that has no initial value")
def _reduced(
    invocation: Invocation, lists: ListVector, start: AnyVector, skipped: AnyVector, *captured: AnyVector
) -> AnyVector:
    """Reduce each list, past so many `skipped` elements."""
    step, rows, is_going = invocation.constant(2), Selection.span(0, lists.rows), allocate(lists.rows)
    _flag_longer(lists.starts, lists.ends, lists.validity(), rows.data, rows.rows, step - 1, True, is_going)
    invocation.checked(start, is_going)
    spans, columns = lists.packed()[0], dict(enumerate([start, *element_columns(lists, captured)]))
    folded = invocation.closure().fold(spans, step, Batch(spans.items, columns))
    return masked(folded or _in_steps(invocation, lists, start, step, captured), lists.valid, lists)


def _in_steps(
    invocation: Invocation, lists: ListVector, carried: AnyVector, step: int, captured: Sequence[AnyVector]
) -> AnyVector:
    """Let all lists take a step together, while they last."""
    type, rows, is_going = invocation.call.type, Selection.span(0, lists.rows), allocate(lists.rows)
    finished: list[tuple[Selection, AnyVector]] = []
    while True:
        going = _flag_longer(
            lists.starts, lists.ends, lists.validity(), rows.data, rows.rows, step, False, is_going
        )
        if going < rows.rows:
            over = Selection.where(is_going, 0, rows.rows, wanted=False)
            finished.append(
                (
                    Selection(over.gather(4, rows.data), over.rows),
                    detached(DictionaryVector(carried, over).flat()),
                )
            )
            if not going:
                return interleaved(type, finished, lists.rows)
            left = Selection.where(is_going, 0, rows.rows)
            rows, carried = Selection(left.gather(4, rows.data), going), DictionaryVector(carried, left)
        places = Selection(allocate(U32.width * going), going)
        _find_nth(lists.starts, rows.data, going, step, places.data)
        step += 1
        own = carried, DictionaryVector(lists.child, places), repeated(vector_of([step], BIGINT), going)
        result = invocation.apply(going, [*own, *[DictionaryVector(each, rows) for each in captured]]).flat()
        # A text holds those that it was made from, so only a copy lets them go.
        carried = detached(result) if type.is_text else result


@kernel
def _flag_longer(
    starts: U32, ends: U32, valid: Bools, rows: U32, count: int, length: int, or_null: int, flags: Bools
) -> int:
    """Flag those of `rows` whose lists are longer than `length`, and return how many they are."""
    found = 0
    for index in range(count):
        row = rows[index]
        flags[index] = (ends[row] - starts[row] > length) | (or_null != 0 and not valid[row])
        found += flags[index]
    return found


@kernel
def _find_nth(starts: U32, rows: U32, count: int, skipped: int, places: U32) -> None:
    for index in range(count):
        places[index] = starts[rows[index]] + skipped


@macro("invoke", (ANY, ANY), examples={"invoke(lambda x, y: x * y + y, 3, 4)": 16}, variadic=True)
def invoke(function: Lambda, *values: Expr) -> Expr:
    """The lambda's result for the other arguments."""
    if len(function.parameters) != len(values):
        raise BinderException(f"The lambda takes {len(function.parameters)} arguments, not {len(values)}")
    if any(value.is_volatile for value in values):
        raise NotImplementedException("A volatile argument of invoke is not supported")
    return function.body.substitute(dict(zip(function.parameters, values, strict=True)))
