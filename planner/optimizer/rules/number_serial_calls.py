"""Make each written call of a function with state unlike every other, so that no rule takes two for one.

    Before: SELECT next_id(), next_id(), in which the two calls are equal expressions
    After:  the same, but the calls have the occurrences -1 and -2

A function that only reads what another of the query changes has state too, which the binder can't know.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count, permutations

from pelton.planner.logical.expressions import Call, Definition, Expr
from pelton.planner.logical.plan import Plan


def number_serial_calls(plan: Plan, called: Sequence[Definition]) -> Plan:
    for one, other in permutations(called, 2):
        one.meet(other)
    if not any(definition.is_serial for definition in called):
        return plan
    occurrences = count(-1, -1)  # Other volatile calls are numbered upwards, when they are lowered.

    def numbered_node(node: Plan) -> Plan:
        # The binder repeats an operand, as that of a BETWEEN, by using one object twice.
        known: dict[int, Expr] = {}

        def numbered(value: Expr) -> Expr:
            if value.is_serial and id(value) not in known:
                known[id(value)] = numbered_call(value.map_operands(numbered))
            return known.get(id(value), value)

        def numbered_call(value: Expr) -> Expr:
            if not isinstance(value, Call):
                return value
            function, closure = value.function, value.function.closure
            if closure and closure.body.is_serial:
                function = replace(function, closure=replace(closure, body=numbered(closure.body)))
            elif not (function.definition and function.definition.is_serial):
                return value
            return replace(value, function=replace(function, volatile=True), occurrence=next(occurrences))

        return node.map_expressions(numbered)

    return plan.rewrite(numbered_node)
