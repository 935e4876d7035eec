"""Renders docs/functions.md from the declarations of the built-in functions."""

import datetime as dt
from collections.abc import Iterable
from pathlib import Path

from pelton.kernels.aggregates.declare import AGGREGATES
from pelton.kernels.declare import SCALARS, Entry
from pelton.kernels.library import Library
from pelton.planner.catalog import Parameter, Signature, Wildcard
from pelton.planner.types import INTEGERS, SqlType

PAGE = Path(__file__).with_name("functions.md")

_INTRODUCTION = """\
# Functions

This page is generated from the declarations by `python docs/function_reference.py`. The tests run every
example in Pelton and in DuckDB.

A NULL argument gives NULL unless the description says otherwise, and aggregates skip NULLs. Arguments are
cast implicitly as in DuckDB. *integer* stands for any integer type, *any* for any type, and *common* for
the type that all such arguments can be cast to. *constant* marks an argument that can't vary by row.
"""
_WILDCARDS = {Wildcard.ANY: "*any*", Wildcard.COMMON: "*common*", Wildcard.DECIMAL: "DECIMAL"}


def render() -> str:
    Library()
    named = [entry for entry in SCALARS.entries if entry.names[0].isidentifier()]
    operators = [entry for entry in SCALARS.entries if not entry.names[0].isidentifier()]
    sections = {"Operators": operators, "Scalar functions": named, "Aggregates": AGGREGATES.entries}
    return "\n".join([_INTRODUCTION, *[_section(title, entries) for title, entries in sections.items()]])


def _section(title: str, entries: Iterable[Entry]) -> str:
    rows = sorted(map(_row, entries))
    return f"## {title}\n\n| Name | Arguments | Description | Examples |\n|---|---|---|---|\n{''.join(rows)}"


def _row(entry: Entry) -> str:
    cells = (
        ", ".join(f"`{name}`" for name in entry.names),
        "<br>".join(_argument_lists(entry.signatures)),
        " ".join(entry.description.split()),
        "<br>".join(f"`{sql}` → `{_shown(value)}`" for sql, value in entry.examples.items()),
    )
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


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
    return parameter.name if isinstance(parameter, SqlType) else _WILDCARDS[parameter]


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dt.timedelta) and not value % dt.timedelta(days=1):
        return f"{value.days} days"
    return f"'{value}'" if isinstance(value, str) else str(value)


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8")
