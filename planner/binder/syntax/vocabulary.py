"""The names that the binder knows, beside those of the functions that it is handed."""

# Aggregates that are written WITHIN GROUP, and those that they stand for.
ORDERED_SETS = {"percentile_cont": "quantile_cont", "percentile_disc": "quantile_disc"}
# Written as calls, but bound as CASE or COALESCE. With their numbers of arguments.
CONDITIONALS = {"coalesce": None, "ifnull": 2, "nullif": 2, "if": 3}

# DuckDB takes these for syntax, and so doesn't list them.
_UNLISTED = ("columns", "grouping", "grouping_id", "try", "unlist", "unnest", *ORDERED_SETS, *CONDITIONALS)


def is_duckdb_function(name: str) -> bool:
    """Tell a function that Pelton lacks from a misspelt one."""
    from pelton.planner.binder.syntax.duckdb_functions import FAMILIES, FUNCTIONS

    return name in FUNCTIONS or name in _UNLISTED or name.startswith(FAMILIES)


def is_duckdb_table_function(name: str) -> bool:
    from pelton.planner.binder.syntax.duckdb_functions import FAMILIES, TABLE_FUNCTIONS

    return name in TABLE_FUNCTIONS or name.startswith(FAMILIES)
