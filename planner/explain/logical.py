"""A logical plan as an indented tree."""

from pelton.planner.common.nesting import allowing_deep_nesting
from pelton.planner.explain.expressions import Printer, limits
from pelton.planner.explain.windows import window_calls
from pelton.planner.logical import plan as logical
from pelton.planner.logical.expressions import TRUE
from pelton.planner.logical.plan import Plan
from pelton.planner.logical.values import printable


@allowing_deep_nesting
def render(plan: Plan) -> list[str]:
    show = Printer()
    lets: dict[int, int] = {}

    def lines(node: Plan) -> list[str]:
        # Inputs come first, so that a name's plain spelling goes to the column that a scan reads.
        if isinstance(node, logical.Let):
            lets[node.name] = len(lets) + 1
        elif isinstance(node, logical.Recursion):
            lets.update({node.name: len(lets) + 1, node.history: len(lets) + 2})
        below = [f"  {line}" for source in node.inputs for line in lines(source)]
        return [f"{type(node).__name__} {_details(node, show, lets)}".rstrip(), *below]

    return lines(plan)


def _details(node: Plan, show: Printer, lets: dict[int, int]) -> str:
    match node:
        case logical.Scan(table, columns):
            return f"{printable(table.name)}: {show.list(columns)}"
        case logical.Values(columns, rows):
            return f"{len(rows)} rows: {show.list(columns)}"
        case logical.Filter(_, predicate):
            return show(predicate)
        case logical.Project(_, outputs):
            return show.named(outputs)
        case logical.Aggregate(_, keys, aggregates):
            return f"{show.named(aggregates)} by {show.named(keys) or '()'}".lstrip()
        case logical.Joining(kind=kind, condition=condition, mark=mark, test=test):
            marking = f", {show(mark)} = any({show(test)})" if mark else ""
            side = ", hashing the left" * (isinstance(node, logical.Join) and node.build_left)
            return kind.value + (f" on {show(condition)}" if condition != TRUE else "") + marking + side
        case logical.Sort(_, keys):
            return show.order(keys)
        case logical.Limit(_, count, offset):
            return f"count={count} offset={offset}"
        case logical.LimitPerGroup(_, groups, keys, count, offset):
            return f"{show.list(groups)} in order ({show.order(keys)}){limits(offset, count)}"
        case logical.Window(_, calls, groups, keys, best):
            window = f"within ({show.list(groups)}) in order ({show.order(keys)}){limits(0, best)}"
            return f"{window_calls(calls, show)} {window}"
        case logical.Unnest(_, lists):
            return show.named(lists)
        case logical.Recursion(name, history, columns=columns, distinct=distinct):
            return (
                f"#{lets[name]} with history #{lets[history]}{', distinct' * distinct}: {show.list(columns)}"
            )
        case logical.Graph(_, function, arguments, ends, weight, columns):
            return f"{show.graph(function, arguments, ends, weight)}: {show.list(columns)}"
        case logical.Materialized(_, view):
            return printable(view)
        case logical.Let(name):
            return f"#{lets[name]}"
        case logical.Ref(name, columns):
            return f"#{lets[name]}: {show.list(columns)}"
        case _:
            return show.list(node.columns)
