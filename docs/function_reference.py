"""Renders docs/functions.md from the declarations of the built-in functions."""

import datetime as dt
import itertools
from collections.abc import Iterable
from pathlib import Path

from pelton.kernels.declarations.registry import Entry
from pelton.kernels.declarations.scalar import SCALARS
from pelton.kernels.expression.state_fields import fields_of
from pelton.kernels.functions.aggregate.declare import AGGREGATES, is_growing, state_of
from pelton.kernels.values.nested.building import packed
from pelton.planner.logical.catalog import Parameter, Signature, Wildcard
from pelton.planner.logical.expressions import AggregateCall, Column, Expr, Literal
from pelton.planner.types import BIGINT, INTEGERS, UHUGEINT, VARCHAR, SqlType, decimal
from pelton.planner.types.nested_types import list_of

PAGE = Path(__file__).with_name("functions.md")

_INTRODUCTION = """\
# Functions

This page is generated from the declarations by `python docs/function_reference.py`. The tests run every
example in Pelton and in DuckDB.

A NULL argument gives NULL unless the description says otherwise, and aggregates skip NULLs. Arguments are
cast implicitly as in DuckDB. *integer* stands for any integer type, *any* for any type, and *common* for
the type that all such arguments can be cast to. *constant* marks an argument that can't vary by row.
"""
_AGGREGATES = """\
## Aggregates

Each group has a state of the size shown. Those that depend on order follow that of their input, and a state
that keeps its values holds up to 2 GiB of them. With `DISTINCT`, the state is each
distinct value instead, except for `min`, `max`, `any_value` and `approx_count_distinct`. The sketches give
the same answer however rows are ordered, split and [merged](partial-results.md), but not DuckDB's."""
_STAND_INS = [
    {Wildcard.ANY: BIGINT, Wildcard.DECIMAL: decimal(18, 0), Wildcard.LIST: list_of(BIGINT)},
    {Wildcard.ANY: VARCHAR, Wildcard.DECIMAL: decimal(38, 0), Wildcard.LIST: list_of(VARCHAR)},
]
_WILDCARDS = {Wildcard.ANY: "*any*", Wildcard.COMMON: "*common*", Wildcard.DECIMAL: "DECIMAL"}


def render() -> str:
    scalars = SCALARS.loaded().entries
    named = [entry for entry in scalars if entry.names[0].isidentifier()]
    operators = [entry for entry in scalars if not entry.names[0].isidentifier()]
    sections = [
        _section("## Operators", operators),
        _section("## Scalar functions", named),
        _section(_AGGREGATES, AGGREGATES.loaded().entries, with_states=True),
    ]
    return "\n".join([_INTRODUCTION, *sections])


def _section(heading: str, entries: Iterable[Entry], *, with_states: bool = False) -> str:
    titles = ["Name", "Arguments", "Description", "Examples", *["State, in bytes"] * with_states]
    rows = sorted(_row([*_cells(entry), *([_state(entry)] if with_states else [])]) for entry in entries)
    return f"{heading}\n\n{_row(titles)}|{'---|' * len(titles)}\n{''.join(rows)}"


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def _cells(entry: Entry) -> list[str]:
    return [
        ", ".join(f"`{name}`" for name in entry.names),
        "<br>".join(_argument_lists(entry.signatures)),
        " ".join(entry.description.split()),
        "<br>".join(f"`{sql}` → `{_shown(value)}`" for sql, value in entry.examples.items()),
    ]


def _state(entry: Entry) -> str:
    """From a call of each overload, with the narrowest and the widest types that it takes."""
    sizes, growths = set(), set()
    for signature, stand_ins in itertools.product(entry.signatures, _STAND_INS):
        arguments = [
            _constant(type) if place in signature.constants else Column.new("", type)
            for place, type in enumerate(stand_ins.get(each, each) for each in signature.parameters)
        ]
        calls = {part for part in signature.build(*arguments).walk() if isinstance(part, AggregateCall)}
        sizes.add(sum(fields_of(call)[1] for call in calls))
        growths |= {state_of(call).growth for call in calls if is_growing(call)}
        growths |= {
            "the text that it keeps" for call in calls if call.type is VARCHAR and not is_growing(call)
        }
    fixed = " to ".join(map(str, sorted({min(sizes), max(sizes)})))
    return ", plus ".join([fixed, *sorted(growths)])


def _constant(type: SqlType) -> Expr:
    if type.is_list:
        return packed([_constant(*type.children)], type)
    return Literal("," if type is VARCHAR else 1 if type in (*INTEGERS, UHUGEINT) else 0.5, type)


def _argument_lists(signatures: tuple[Signature, ...]) -> Iterable[str]:
    """One list for each overload, but a single one for a shape that every integer type has."""
    declared = {signature.parameters for signature in signatures}
    lists = []
    for signature in signatures:
        names = [_name(parameter) for parameter in signature.parameters]
        for count in range(1, len(names) + 1):
            rest = signature.parameters[count:]
            shapes = {(type,) * count + rest for type in INTEGERS}
            if signature.parameters in shapes and shapes <= declared:
                names[:count] = ["*integer*"] * count
        names = ["*constant* " * (place in signature.constants) + name for place, name in enumerate(names)]
        lists.append(f"({', '.join(names + ['...'] * signature.variadic)})")
    return dict.fromkeys(lists)


def _name(parameter: Parameter) -> str:
    return parameter.name if isinstance(parameter, SqlType) else _WILDCARDS.get(parameter, parameter.name)


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dt.timedelta) and not value % dt.timedelta(days=1):
        return f"{value.days} days"
    return f"'{value}'" if isinstance(value, str) else str(value)


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8")
