"""What a partial result knows of its query: the aggregation and all that follows, but nothing of its source.

It is SQL, since that is what stays the same between releases, and since it must be bound afresh when a
merge widens a type. These classes are saved field by field, as `docs/partial-format.md` describes.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal

from pelton.planner.binder.syntax.type_names import named_type
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import DataError
from pelton.planner.logical import coercion
from pelton.planner.logical.plan import Direction
from pelton.planner.logical.values import printable
from pelton.planner.types import NULL, SqlType

# By an input's position among the keys and then the operands.
InputTest = Callable[[int], bool]

_TABLE_NAME = re.compile(r'(\b[a-z_]\w*|"[^"]*")\.')


@frozen
class Input:
    """A value from the source's rows. `sql` only tells it from others, and is never bound."""

    name: str
    sql: str
    type: str

    @property
    def sql_type(self) -> SqlType:
        return NULL if self.type == NULL.name else named_type(self.type)


@frozen
class Step:
    """A step after the aggregation, whose expressions know the columns before it as "#1", "#2" and so on.

    Those of a "window" become "#w1", "#w2" and so on. The first `count` of an "aggregate" are its keys.
    """

    kind: Literal["filter", "project", "distinct", "sort", "limit", "window", "aggregate"]
    expressions: tuple[str, ...] = ()
    directions: tuple[Direction, ...] = ()
    count: int | None = None
    offset: int = 0


@frozen
class Recipe:
    """A saved query. `aggregates` read the `operands` by name, and the first step the keys and then those.

    `names` are those of the last step's columns. `functions` are the user's own that any expression calls.
    """

    keys: tuple[Input, ...]
    operands: tuple[Input, ...]
    aggregates: tuple[str, ...]
    steps: tuple[Step, ...]
    names: tuple[str, ...]
    functions: tuple[str, ...]

    def united(
        self, other: "Recipe", are_blank: tuple[InputTest, InputTest], is_typed: InputTest
    ) -> "Recipe":
        """The recipe whose types hold the values of both. A DataError says how `other` differs.

        `are_blank` ask this one's parts and the other's whether an input had no value, so that any type will
        do. `is_typed` asks them all whether they hold an input only in fields of its type.
        """
        if other == self:
            return self
        for (what, ours), (_, theirs) in zip(self._traits(), other._traits(), strict=True):
            if ours != theirs:
                listed, wanted = (printable(", ".join(side) or "none") for side in (theirs, ours))
                raise DataError(f"its {what} are {listed}, not {wanted}")
        pairs = enumerate(zip(self.keys + self.operands, other.keys + other.operands, strict=True))
        inputs = tuple(_united(position, *pair, are_blank, is_typed) for position, pair in pairs)
        return replace(self, keys=inputs[: len(self.keys)], operands=inputs[len(self.keys) :])

    def _traits(self) -> Iterator[tuple[str, list[str]]]:
        yield "keys", [key.sql for key in self.keys]
        yield "aggregates", list(self.aggregates)
        yield "aggregated values", [operand.sql for operand in self.operands]
        yield "Python functions", list(self.functions)
        yield "finishing steps", list(map(_described, self.steps))
        yield "column names", [_TABLE_NAME.sub("", name.lower()) for name in self.names]


def widened(one: SqlType, other: SqlType) -> SqlType | None:
    """Return the type for both, if any. Decimals of one scale widen, as an integer's width shows in them."""
    is_alike = one.family is other.family and one.scale == other.scale
    if one is other or NULL in (one, other) or (is_alike and (one.bounds or one.ticks_per_second)):
        return coercion.combined(coercion.Typing(one), coercion.Typing(other))
    return None


def _united(
    position: int, ours: Input, theirs: Input, are_blank: tuple[InputTest, InputTest], is_typed: InputTest
) -> Input:
    one, other = ours.sql_type, theirs.sql_type
    # Only a field of a time's own type can be given a finer unit. Ticks within a sum or a sketch can't.
    differ_in_unit = one.ticks_per_second and other.ticks_per_second and one is not other
    if (common := widened(one, other)) and (not differ_in_unit or is_typed(position)):
        return replace(ours, type=common.name)
    if are_blank[1](position):
        return ours
    if are_blank[0](position):
        return replace(ours, type=theirs.type)
    raise DataError(f"its {printable(ours.sql)} is of type {theirs.sql_type}, not {ours.sql_type}")


def _described(step: Step) -> str:
    orders = [" DESC" * d.descending + " NULLS FIRST" * d.nulls_first for d in step.directions]
    terms = [text + "".join(orders[at : at + 1]) for at, text in enumerate(step.expressions)]
    limits = [f"{step.count} after {step.offset}"] * (step.kind == "limit")
    limits += [f"{step.count} keys"] * (step.kind == "aggregate")
    return f"{step.kind} [{', '.join(terms + limits)}]"
