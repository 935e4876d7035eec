"""How each bound value was written, so that it can be written down again for a partial result."""

from collections import Counter
from collections.abc import Iterable, Sequence

from pelton.planner.logical.expressions import Expr
from pelton.planner.parser import syntax
from pelton.planner.parser.tree import Node


class Provenance:
    """Maps values to their syntax nodes, which go by `id`, and back. `aggregates` has each aggregate call's
    arguments and filter, and `members` the struct and field of each dotted name."""

    def __init__(self) -> None:
        self.values: dict[int, Expr] = {}
        self.nodes: dict[Expr, Node] = {}
        self.aggregates: dict[int, tuple[Sequence[Node], Node | None]] = {}
        self.members: dict[Expr, tuple[Expr, str]] = {}
        self.lifted: dict[Expr, Expr] = {}
        self.unlifted: dict[Expr, Expr] = {}
        self.column_names: dict[Expr, str] = {}
        self.repeats: dict[Expr, int] = {}
        self.output_names: dict[Expr, str] = {}

    def note(self, node: Node, value: Expr) -> None:
        self.values[id(node)] = value
        if type(node) is not syntax.Column:
            self.nodes.setdefault(value, node)

    def note_lift(self, value: Expr, lifted: Expr) -> None:
        """Record that `lifted` is `value`, restated over a query's groups."""
        if lifted != value:
            self.lifted[value], self.unlifted[lifted] = lifted, value

    def note_names(self, columns: Iterable[tuple[str, Expr]], outputs: Iterable[tuple[str, Expr]]) -> None:
        """Record one SELECT's names. A column that passes through several keeps the outermost's name.

        `repeats` counts the earlier columns of the same name, which is all that tells joined tables' apart.
        """
        seen: Counter[str] = Counter()
        for value, name in {value: name for name, value in columns}.items():
            self.column_names[value], self.repeats[value] = name, seen[name.lower()]
            seen[name.lower()] += 1
        self.output_names |= {value: name for name, value in outputs}
