"""The units of intervals, and the calls that DuckDB makes of `INTERVAL 3 DAYS`."""

from pelton.planner.parser.shapes import call_node, cast_node
from pelton.planner.parser.tree import Node

# Each unit's plural, and the type that counts it.
_UNITS = {
    "MILLENNIUM": ("MILLENNIA", "INTEGER"),
    "CENTURY": ("CENTURIES", "INTEGER"),
    **{unit: (f"{unit}S", "INTEGER") for unit in ("DECADE", "YEAR", "QUARTER", "MONTH", "WEEK", "DAY")},
    **{unit: (f"{unit}S", "BIGINT") for unit in ("HOUR", "MINUTE", "MICROSECOND")},
    **{unit: (f"{unit}S", "DOUBLE") for unit in ("SECOND", "MILLISECOND")},
}
UNIT_SPELLINGS = {word: unit for unit, (plural, _) in _UNITS.items() for word in (unit, plural)}


def interval_node(count: Node, spelling: str) -> Node:
    plural, type_name = _UNITS[UNIT_SPELLINGS[spelling]]
    count = cast_node(count, "DOUBLE")
    if type_name != "DOUBLE":
        count = cast_node(call_node("trunc", count), type_name)
    return call_node(f"to_{plural.lower()}", count)
