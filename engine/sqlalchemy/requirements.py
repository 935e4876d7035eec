"""Tells SQLAlchemy's dialect suite which features Pelton has, beyond those that it assumes, and lacks."""

from typing import Any

from sqlalchemy.testing import exclusions
from sqlalchemy.testing.requirements import SuiteRequirements

from pelton.planner.common.keywords import words

PRESENT = words(
    """
    array_type autocommit check_constraint_reflection column_collation_reflection comment_reflection
    comment_reflection_full_unicode computed_columns computed_columns_reflect_persisted
    computed_columns_virtual create_or_replace_view create_table_as create_temp_table_as ctes
    ctes_with_update_delete ctes_with_values date_historic datetime_historic datetime_interval
    datetime_literals datetime_timezone datetime_timezone_historic default_schema_name_switch delete_from
    expression_server_defaults fetch_expression fetch_first fetch_no_order_by fetch_offset_with_options
    fetch_ties float_or_double_precision_behaves_generically has_temp_table index_ddl_if_exists
    indexes_check_column_order indexes_with_expressions infinity_floats inline_check_constraint_reflection
    isolation_level json_type legacy_unconditional_json_extract nvarchar_types percent_schema_names
    foreign_key_constraint_name_reflection precision_numerics_retains_significant_digits reflects_pk_names
    reflect_indexes_with_expressions regexp_match regexp_replace schema_create_delete server_defaults
    skip_autocommit_rollback supports_bitwise_and supports_bitwise_not supports_bitwise_or
    supports_bitwise_shift supports_bitwise_xor supports_distinct_on table_ddl_if_exists
    table_value_constructor temp_table_comment_reflection temp_table_names temporary_views time_timezone
    timestamp_microseconds tuple_in unicode_ddl update_from uuid_data_type views window_functions
    window_range window_range_non_numeric window_range_numeric
    fk_constraint_option_reflection_ondelete_noaction reflect_table_options
    """
)

# DuckDB 2.0 lacks each of these too.
MISSING = {
    "cast_precision_numerics_many_significant_digits": "A fraction in JSON is read as a DOUBLE.",
    "computed_columns_stored": "A generated column is computed by each query.",
    "constraint_comment_reflection": "There is no COMMENT ON CONSTRAINT.",
    "cross_schema_fk_reflection": "A foreign key stays in its schema.",
    "dbapi_lastrowid": "A cursor has no lastrowid. New keys come from RETURNING.",
    "fetch_percent": "FETCH FIRST takes no percentage.",
    "fk_constraint_option_reflection_ondelete_restrict": "RESTRICT isn't kept, as it equals NO ACTION here.",
    "fk_constraint_option_reflection_onupdate_restrict": "RESTRICT isn't kept, as it equals NO ACTION here.",
    "foreign_key_constraint_option_reflection_ondelete": "Nothing cascades.",
    "foreign_key_constraint_option_reflection_onupdate": "Nothing cascades.",
    "identity_columns": "There is no GENERATED AS IDENTITY. A sequence stands in for it.",
    "index_reflects_included_columns": "An index has no INCLUDE.",
    "materialized_views": "There is no CREATE MATERIALIZED VIEW.",
    "precision_numerics_many_significant_digits": "A quotient of decimals is a DOUBLE.",
    "reflect_tables_no_columns": "A table needs a column.",
    "repeated_column_foreign_keys": "A foreign key names a column once.",
    "repeated_remote_col_foreign_keys": "A foreign key names a column once.",
}


class Requirements(SuiteRequirements):
    def get_order_by_collation(self, config: Any) -> str:
        return "nocase"

    def get_isolation_levels(self, config: Any) -> dict[str, Any]:
        dialect = config.db.dialect
        return {
            "default": dialect.default_isolation_level,
            "supported": dialect.get_isolation_level_values(None),
        }


def _requirement(lack: str | None) -> property:
    """Make a requirement that is met, or else skips its tests and gives the `lack` as the reason."""
    # Each use needs a rule of its own, since the suite adds a test's other requirements to it.
    return property(lambda _: exclusions.skip_if(lambda _: bool(lack), lack))  # type: ignore[no-untyped-call]


for _feature in (*PRESENT, *MISSING):
    setattr(Requirements, _feature, _requirement(MISSING.get(_feature)))
