"""Arguments that are passed to a built-in function by name, as in `round(x, "precision" := 2)`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.shapes import number_node
from pelton.planner.parser.tree import Node

# The parameters that can be left out although a later one is named.
_DEFAULTS = {("lag", "offset"): 1, ("lead", "offset"): 1}
# These take any further values under any names.
_IGNORING_NAMES = ("greatest", "least")


@cache
def _parameter_lists() -> Mapping[str, Sequence[list[str]]]:
    found = defaultdict(list)
    from pelton.planner.binder.syntax.parameter_names import CALLS

    for call in sorted(CALLS, key=lambda call: (call.count(","), call)):
        name, _, parameters = call.removesuffix(")").partition("(")
        found[name].append(parameters.split(","))
    return dict(found)


def names_arguments(call: Node) -> bool:
    return any(type(each) is syntax.NamedArgument for each in call.expressions)


def with_placed_arguments(node: Node, call: Node) -> Node:
    """A copy of `node` whose `call` passes every argument by position."""
    name = call.name.lower()
    placed: list[Node] = []
    named: dict[str, Node] = {}
    for argument in call.expressions:
        if type(argument) is not syntax.NamedArgument:
            if named:
                raise error_at(argument, "An argument without a name cannot follow a named one")
            placed.append(argument)
        elif named.setdefault(argument.name.lower(), argument.expression) is not argument.expression:
            raise error_at(argument, f'The argument "{argument.name}" is given twice')
    copy = node.copy()
    arguments = [*placed, *_in_order(call, name, len(placed), named)]
    (copy if call is node else copy.this).set("expressions", [argument.copy() for argument in arguments])
    copy.parent = node.parent
    return copy


def _in_order(call: Node, name: str, placed: int, named: Mapping[str, Node]) -> list[Node]:
    forms = _parameter_lists().get(name, ())
    if name in _IGNORING_NAMES and (placed or forms[0][0] in named):
        return list(named.values())
    for parameters in forms:
        wanted = parameters[placed:]
        if named.keys() <= set(wanted):
            wanted = wanted[: max(map(wanted.index, named)) + 1]
            if all(each in named or (name, each) in _DEFAULTS for each in wanted):
                return [named.get(each) or number_node(_DEFAULTS[name, each]) for each in wanted]
    if not forms:
        raise error_at(call, f"{name} takes no named argument")
    listed = " or ".join(f"({', '.join(parameters)})" for parameters in forms)
    raise error_at(call, f"The named arguments do not fit {name}, which takes {listed}")
