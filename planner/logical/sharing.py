"""Names a large operand that an expression repeats, so that nesting such expressions doesn't double them.

`nullif(a, b)` is `CASE WHEN a = b THEN NULL ELSE a END`, and whatever walks it meets `a` twice. As a *shared*
call it has `a` as an argument, and the rest as a closure, which no rule enters. Lowering puts the arguments
back in place, so each is still evaluated only for the rows that reach it.
"""

from collections import Counter

from pelton.planner.logical.expressions import (
    Call,
    Case,
    Cast,
    Closure,
    Coalesce,
    Column,
    Expr,
    Function,
    Literal,
    Predicate,
)

SHARED = "shared"
# A smaller operand is left for the rules to see. The search stays near the root, where a repeat is new.
_LEAST_SHARED_SIZE, _MOST_SEARCHED = 64, 32


def with_repeats_shared(value: Expr) -> Expr:
    if value.size <= 2 * _LEAST_SHARED_SIZE or value.definitions:
        return value
    uses: Counter[int] = Counter()
    near = [value]
    for part in near:
        if len(near) <= _MOST_SEARCHED and _is_computed(part):
            for operand in part.operands:
                if operand.size >= _LEAST_SHARED_SIZE:
                    uses[id(operand)] += 1
                    near += [operand] * (uses[id(operand)] == 1)
    repeated = {key for key, count in uses.items() if count > 1}
    if not repeated:
        return value
    arguments: dict[int, tuple[Column, Expr]] = {}

    def holds_repeat(part: Expr) -> bool:
        is_open = (id(part) in uses or part is value) and id(part) not in repeated and _is_computed(part)
        return is_open and any(id(each) in repeated or holds_repeat(each) for each in part.operands)

    def enclosed(part: Expr) -> Expr:
        if isinstance(part, Literal):
            return part
        if holds_repeat(part):
            return part.map_operands(enclosed)
        return arguments.setdefault(id(part), (Column(len(arguments), part.type, ""), part))[0]

    body = enclosed(value)
    parameters, values = zip(*arguments.values(), strict=True)
    closure = Closure(parameters, body)
    function = Function(SHARED, SHARED, False, True, body.can_fail, body.is_volatile, closure=closure)
    return Call(function, values, value.type)


def inlined(call: Call) -> Expr:
    """Return a shared call's body, with the arguments in place."""
    closure = call.function.closure
    assert closure
    return closure.body.substitute(dict(zip(closure.parameters, call.arguments, strict=True)))


def _is_computed(part: Expr) -> bool:
    return isinstance(part, Call | Case | Cast | Coalesce | Predicate)
