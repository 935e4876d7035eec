"""Aggregates that gather values as JSON."""

from pelton.kernels.functions.aggregate.declare import aggregate_macro
from pelton.kernels.functions.aggregate.lists.items import gather
from pelton.kernels.functions.scalar.json.following import element_at
from pelton.kernels.functions.scalar.json.making import to_json
from pelton.kernels.functions.scalar.json.structure import json_structure, structure_of
from pelton.kernels.functions.scalar.nested.common import number
from pelton.kernels.functions.scalar.nested.structs import row
from pelton.kernels.values.nested.building import retyped
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import Family
from pelton.planner.types.nested_types import map_of


@aggregate_macro(
    "json_group_array",
    (Wildcard.ANY,),
    examples={"json_group_array(x) FROM (VALUES (1), (NULL)) t(x)": "[1,null]"},
)
def json_group_array(value: Expr) -> Expr:
    """The values as a JSON array."""
    return to_json(gather(value))


@aggregate_macro(
    "json_group_object",
    (Wildcard.ANY, Wildcard.ANY),
    examples={"json_group_object(k, v) FROM (VALUES ('a', 1)) t(k, v)": '{"a":1}'},
)
def json_group_object(key: Expr, value: Expr) -> Expr:
    """The keys and values as a JSON object."""
    return to_json(retyped(gather(row(key, value)), map_of(key.type, value.type)))


@aggregate_macro(
    "json_group_structure",
    (Wildcard.ANY,),
    examples={"json_group_structure(x) FROM (VALUES ('[1]'::JSON), ('[1.5]')) t(x)": '["DOUBLE"]'},
)
def json_group_structure(value: Expr) -> Expr:
    """The `json_structure` that holds all the values."""
    array = json_group_array(value)
    # Only a value that was JSON already may be malformed, and so needs a check.
    return element_at(
        json_structure(array) if value.type.holds(Family.JSON) else structure_of(array), number(0)
    )
