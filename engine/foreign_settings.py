"""DuckDB's settings that Pelton doesn't have, so that scripts which were written for DuckDB still run."""

import re

from pelton.planner.errors import NotSupportedError
from pelton.planner.keywords import words

# These steer DuckDB's optimizer, storage, self-checks and EXPLAIN. No answer depends on them.
_TUNING = re.compile(
    r"debug_\w+|\w+_threshold|index_scan_\w+|disabled_(optimizers|compression_methods)|enable_optimizer"
    r"|explain_output|force_compression|late_materialization_max_rows|prefer_range_joins|wal_autocheckpoint"
    r"|enable_(object_cache|external_file_cache|progress_bar(_print)?)|parquet_metadata_cache"
    r"|delim_join_as_cte|profiling_renderer_settings|force_bitpacking_mode|tracked_metrics"
)
# These would change what a statement does.
_LACKING = words(
    """
    access_mode allowed_directories allowed_paths binary_as_string calendar default_collation
    disable_timestamptz_casts disabled_filesystems enable_external_access enable_logging
    enable_macro_dependencies enable_profiling enable_view_dependencies errors_as_json file_search_path
    home_directory ieee_floating_point_ops immediate_transaction_mode integer_division lambda_syntax
    lock_configuration max_execution_time max_expression_depth max_temp_directory_size old_implicit_casting
    order_by_non_integer_literal pivot_limit preserve_identifier_case profiling_mode profiling_output schema
    arrow_large_buffer_size arrow_lossless_conversion arrow_output_list_view arrow_output_version
    search_path standard_vector_size storage_compatibility_version
    """
)


def is_tuning(name: str) -> bool:
    return bool(_TUNING.fullmatch(name.lower()))


def refuse_if_lacking(name: str) -> None:
    if name.lower() in _LACKING:
        raise NotSupportedError(f"The setting {name} is not supported")
