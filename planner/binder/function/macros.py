"""A call of a macro becomes its body, with the arguments in place of the parameters."""

from typing import NamedTuple, cast

from pelton.planner.binder.function.aggregates import is_aggregate
from pelton.planner.binder.function.unnests import is_unnest
from pelton.planner.binder.scope.columns import resolve, value_of
from pelton.planner.binder.scope.scopes import Scope
from pelton.planner.binder.syntax.type_names import bind_type
from pelton.planner.errors import ProgrammingError
from pelton.planner.logical import coercion
from pelton.planner.logical.catalog import Macro
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.shapes import operation_node
from pelton.planner.parser.tree import Node

_DEEPEST = 100


class Parameter(NamedTuple):
    name: str
    type: Node | None
    default: Node | None


class Overload(NamedTuple):
    parameters: tuple[Parameter, ...]
    body: Node


def expansion(node: Node, macro: Macro, scope: Scope) -> tuple[Node, Scope]:
    """The body for the call `node`, and the scope to bind it in."""
    call = node.this if type(node) is syntax.Modified else node
    if scope.macro_depth >= _DEEPEST:
        raise error_at(
            node, f'The macro "{macro.name}" calls itself, or macros nest more than {_DEEPEST} deep'
        )
    overloads = cast(tuple[Overload, ...], macro.overloads)
    fitting = [(each, passed) for each in overloads if (passed := _matched(call, each)) is not None]
    if any(parameter.type for each, _ in fitting for parameter in each.parameters):
        costs = [(cost, at) for at, pair in enumerate(fitting) if (cost := _cost(*pair, scope)) is not None]
        fitting = [fitting[at] for _, at in sorted(costs)]
    if not fitting:
        forms = " or ".join(f"({', '.join(p.name for p in each.parameters)})" for each in overloads)
        raise error_at(node, f'The arguments do not fit the macro "{macro.name}", which takes {forms}')
    (parameters, body), passed = fitting[0]
    arguments = {}
    for name, kind, _ in parameters:
        argument = _resolved(passed[name], scope) if not macro.is_table else passed[name]
        if call is node and not macro.is_table and _is_worth_sharing(argument, name, body, scope):
            value = scope.context.bind_expression(argument, scope)
            argument = argument if value.is_volatile else syntax.Known(this=name, value=value)
        arguments[name] = syntax.Cast(this=argument.copy(), to=kind.copy()) if kind else argument
    expanded = _substituted(body, arguments)
    if call is not node:
        expanded = _with_modifiers(node, expanded, macro, scope)
    expanded.parent = node
    return expanded, scope.changed(macro_depth=scope.macro_depth + 1)


def _matched(call: Node, overload: Overload) -> dict[str, Node] | None:
    """Each parameter's argument or default, if there is exactly one."""
    named = [each for each in call.expressions if type(each) is syntax.NamedArgument]
    placed = [each for each in call.expressions if type(each) is not syntax.NamedArgument]
    names = [parameter.name for parameter in overload.parameters]
    given = dict(zip(names, placed, strict=False)) | {each.name.lower(): each.expression for each in named}
    passed = {name: default for name, _, default in overload.parameters if default} | given
    return passed if len(given) == len(call.expressions) and passed.keys() == set(names) else None


def _cost(overload: Overload, passed: dict[str, Node], scope: Scope) -> int | None:
    total = 0
    for name, kind, _ in overload.parameters:
        cost: int | None = 1000
        if kind:
            typing = coercion.typing(scope.context.bind_expression(passed[name], scope))
            cost = coercion.implicit_cost(typing, bind_type(kind, scope.context.catalog))
        if cost is None:
            return None
        total += cost
    return total


def _resolved(argument: Node, scope: Scope) -> Node:
    """Bind an argument's columns where the call stands, so that nothing in the body captures them."""

    def resolved(part: Node) -> Node:
        if isinstance(part, syntax.Query | syntax.Lambda):
            return part.copy()  # `transform` doesn't go into another node that it is given.
        if type(part) is not syntax.Column or type(part.this) is syntax.Star:
            return part
        try:
            return syntax.Known(this=part.name, value=value_of(part, *resolve(part, scope)))
        except ProgrammingError:  # The body may give it a meaning.
            return part

    return argument.transform(resolved)


def _is_worth_sharing(argument: Node, name: str, body: Node, scope: Scope) -> bool:
    """Whether to bind an argument once, since copies of a nested macro's call double with each level."""
    reads = [part for part in body.find_all(syntax.Column) if part.parts[0].name.lower() == name]
    macros = [
        macro
        for call in argument.find_all(syntax.Call)
        if (macro := scope.context.catalog.macro(call.name.lower(), is_table=False))
    ]
    if len(reads) < 2 or not macros or list(argument.find_all(syntax.Column)):
        return False
    bodies = [body, *(each.body for macro in macros for each in cast(tuple[Overload, ...], macro.overloads))]
    calls = (call.name.lower() for each in bodies for call in each.find_all(syntax.Call))
    if any(scope.context.catalog.macro(called, is_table=False) for called in calls):
        return False
    return all(_is_row_wise(part, scope) for each in (argument, *bodies) for part in each.walk())


def _is_row_wise(part: Node, scope: Scope) -> bool:
    """Whether it neither opens a scope nor adds to the query around it."""
    if type(part) is syntax.Call:
        return not is_aggregate(part.name, scope) and not is_unnest(part, scope)
    return not isinstance(part, syntax.Query | syntax.Lambda | syntax.Modified)


def _substituted(body: Node, arguments: dict[str, Node]) -> Node:
    def substituted(part: Node) -> Node:
        if type(part) is syntax.Lambda:
            hidden = {parameter.name.lower() for parameter in part.expressions}
            inner = _substituted(part.this, {name: arguments[name] for name in arguments.keys() - hidden})
            return syntax.Lambda(this=inner, expressions=[parameter.copy() for parameter in part.expressions])
        if not isinstance(part, syntax.Column) or (first := part.parts[0]).name.lower() not in arguments:
            return part
        value = arguments[first.name.lower()].copy()
        for field in part.parts[1:]:
            value = syntax.Field(this=value, expression=field.copy())
        is_output = type(part.parent) is syntax.Select and part.arg_key == "expressions"
        is_aliased = is_output and type(value) is syntax.Known
        return syntax.Alias(this=value, alias=first.copy()) if is_aliased else value

    expanded = body.transform(substituted)
    for part in expanded.walk():
        part.place = None  # It is a place in another statement.
    return expanded


def _with_modifiers(node: Node, body: Node, macro: Macro, scope: Scope) -> Node:
    """Move a macro call's OVER, and whatever comes with it, to the one aggregate in the body."""
    parts = body.walk(prune=lambda part: isinstance(part, syntax.Query))
    calls = [part for part in parts if type(part) is syntax.Call and is_aggregate(part.name, scope)]
    if not node.args.get("over") or len(calls) != 1:
        raise error_at(node, f'The macro "{macro.name}" can take only OVER, and only if it has one aggregate')
    (call,), modified = calls, node.copy()
    inner = call.parent if type(call.parent) is syntax.Modified and call.arg_key == "this" else call
    for name, own in inner.copy().args.items() if inner is not call else ():
        given = modified.args.get(name)
        modified.set(
            name, operation_node("AND", own, given) if name == "filter" and own and given else own or given
        )
    modified.set("this", call.copy())
    if inner is body:
        return modified
    inner.replace(modified)
    return body
