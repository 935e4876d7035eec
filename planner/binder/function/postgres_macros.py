"""The functions of `pg_catalog` that tools call beside its views. They are macros, as in DuckDB."""

from functools import cache

from pelton.planner.binder.function.macros import Overload, Parameter
from pelton.planner.logical.catalog import Macro
from pelton.planner.parser import parse

_VISIBLE = """
    collation conversion function opclass operator opfamily table ts_config ts_dict ts_parser ts_template type
"""
_GUARDED = (
    "any_column database foreign_data_wrapper function language schema sequence server table tablespace"
)
_CONSTRAINT = "(SELECT constraint_text FROM pelton_constraints() WHERE constraint_oid = wanted)"

# Each name's lists of parameters, and its body. There are no roles, so everything is allowed.
POSTGRES_MACROS: dict[str, tuple[tuple[str, ...], str]] = {
    **{f"pg_{kind}_is_visible": (("object",), "true") for kind in _VISIBLE.split()},
    **{f"has_{kind}_privilege": (("object right", "role object right"), "true") for kind in _GUARDED.split()},
    "has_column_privilege": (("object part right", "role object part right"), "true"),
    "pg_has_role": (("object right", "role object right"), "true"),
    **dict.fromkeys(("col_description", "obj_description", "shobj_description"), (("object part",), "NULL")),
    "pg_my_temp_schema": (("",), "0"),
    "pg_is_other_temp_schema": (("object",), "false"),
    "pg_get_expr": (("written object",), "written"),
    "pg_get_viewdef": (("wanted",), "(SELECT sql FROM duckdb_views() WHERE view_oid = wanted)"),
    "pg_get_constraintdef": (("wanted", "wanted is_pretty"), _CONSTRAINT),
    "format_type": (
        ("wanted digits",),
        """(SELECT pg_name FROM pelton_types() WHERE pg_oid = wanted)
            || if(digits > 0, concat('(', digits // 1000, ',', digits % 1000, ')'), '')""",
    ),
}


@cache
def postgres_macro(name: str) -> Macro:
    forms, text = POSTGRES_MACROS[name]
    (body,) = parse(f"SELECT {text}")[0].node.expressions
    lists = (tuple(Parameter(each, None, None) for each in form.split()) for form in forms)
    return Macro(name, tuple(Overload(parameters, body.copy()) for parameters in lists), False)
