"""Declares a graph function: one file in `algorithms/`, with one function that drives the supersteps.

It takes a `Graph`, which has at least one vertex, and then its named arguments in SQL, each annotated with
what it allows. A VERTEX arrives as its number, and a WEIGHT as the weights' type, or None. `directed` is
added to each. So the binder, the errors and EXPLAIN all follow from the signature.
"""

import inspect
from collections.abc import Callable
from functools import cache
from typing import NamedTuple, TypeVar, get_args

from pelton.kernels.declarations.registry import load_package
from pelton.kernels.operators.graph.adjacency import Follows
from pelton.kernels.operators.graph.workers import Shared
from pelton.planner.common.allowed import SWITCH
from pelton.planner.logical.graphs import GraphFunction, Option, Role
from pelton.planner.types import SqlType

DIRECTED = "directed"


class Answer(NamedTuple):
    """A value for each vertex: a U32 number if it is a vertex. With `only`, a byte says which have one."""

    values: Shared
    only: Shared | None = None


class Algorithm(NamedTuple):
    function: GraphFunction
    follows: Follows
    run: Callable[..., Answer]


Run = TypeVar("Run", bound=Callable[..., Answer])

_declared: dict[str, Algorithm] = {}


def algorithm(column: str, type: SqlType | Role, follows: Follows) -> Callable[[Run], Run]:
    def declare(run: Run) -> Run:
        options = {
            each.name: Option(
                get_args(each.annotation)[1], None if each.default is each.empty else each.default
            )
            for each in list(inspect.signature(run).parameters.values())[1:]
        }
        function = GraphFunction(run.__name__, {**options, DIRECTED: Option(SWITCH, True)}, column, type)
        _declared[run.__name__] = Algorithm(function, follows, run)
        return run

    return declare


@cache
def algorithms() -> dict[str, Algorithm]:
    load_package("pelton.kernels.operators.graph.algorithms")
    return _declared
