"""DuckDB's settings that Pelton doesn't have, so that scripts which were written for DuckDB still run."""

from pelton.planner.common.keywords import words
from pelton.planner.errors import NotImplementedException

# These steer DuckDB's optimizer, storage, self-checks and EXPLAIN. No answer depends on them.
_TUNING = words(
    """
    allocator_bulk_deallocation_flush_threshold allocator_flush_threshold approximate_join_order_threshold
    asof_loop_join_threshold auto_checkpoint_skip_wal_threshold checkpoint_threshold delim_join_as_cte
    disabled_compression_methods disabled_optimizers dynamic_or_filter_threshold enable_external_file_cache
    enable_object_cache enable_optimizer enable_progress_bar_print explain_output force_bitpacking_mode
    force_compression index_scan_max_count index_scan_percentage late_materialization_max_rows
    merge_join_threshold nested_loop_join_threshold ordered_aggregate_threshold parquet_metadata_cache
    partitioned_write_flush_threshold perfect_ht_threshold pivot_filter_threshold prefer_range_joins
    profiling_renderer_settings tracked_metrics wal_autocheckpoint
    debug_abort_on_wal_failure debug_asof_iejoin debug_checkpoint_abort debug_checkpoint_scan_sleep_ms
    debug_checkpoint_sleep_ms debug_delta_only_variant_encoding_enabled debug_disable_optimizer
    debug_enable_caching_operators debug_eviction_queue_sleep_micro_seconds debug_file_descriptor_limit
    debug_force_bitpacking_mode debug_force_commit_failure debug_force_commit_revert_failure
    debug_force_external debug_force_fetch_row debug_force_flush_append_failure debug_force_mbedtls_unsafe
    debug_force_no_cross_product debug_force_update_to_del_and_insert debug_force_variant_shredding
    debug_local_file_system_delay_ms debug_order_verification debug_physical_table_scan_execution_strategy
    debug_skip_checkpoint_on_commit debug_verification_mode debug_verification_projection
    debug_verify_aggregate_state_export debug_verify_blocks debug_verify_column_bindings
    debug_verify_progress debug_verify_progress_ignore debug_verify_serializer debug_verify_statement
    debug_verify_stats debug_verify_vector debug_window_mode
    """
)
# These would change what a statement does.
_LACKING = words(
    """
    access_mode allowed_directories allowed_paths binary_as_string calendar default_collation
    disable_timestamptz_casts disabled_filesystems enable_external_access enable_logging
    enable_macro_dependencies enable_profiling enable_view_dependencies errors_as_json file_search_path
    home_directory ieee_floating_point_ops immediate_transaction_mode integer_division lambda_syntax
    lock_configuration max_execution_time max_expression_depth max_temp_directory_size old_implicit_casting
    order_by_non_integer_literal pivot_limit preserve_identifier_case profiling_mode profiling_output
    arrow_large_buffer_size arrow_lossless_conversion arrow_output_list_view arrow_output_version
    standard_vector_size storage_compatibility_version
    """
)


def is_tuning(name: str) -> bool:
    return name.lower() in _TUNING


def refuse_if_lacking(name: str) -> None:
    if name.lower() in _LACKING:
        raise NotImplementedException(f"The setting {name} is not supported")
