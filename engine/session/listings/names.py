"""Each listing's name and columns. A column is VARCHAR unless its type follows a colon."""

_PLACE = "database_name database_oid:bigint schema_name schema_oid:bigint"
_TABLE = "table_name table_oid:bigint"
_TAGS = "tags:map(text,text)"

LISTINGS = {
    "duckdb_columns": f"""
        {_PLACE} {_TABLE} column_name column_index:int comment internal:bool column_default is_nullable:bool
        data_type data_type_id:bigint character_maximum_length:int numeric_precision:int
        numeric_precision_radix:int numeric_scale:int {_TAGS} is_generated:bool generation_expression
    """,
    "duckdb_constraints": f"""
        {_PLACE} {_TABLE} constraint_index:bigint constraint_type constraint_text expression
        constraint_column_indexes:bigint[] constraint_column_names:text[] constraint_name referenced_table
        referenced_column_names:text[]
    """,
    "duckdb_databases": f"""
        database_name database_oid:bigint path comment {_TAGS} internal:bool type readonly:bool encrypted:bool
        cipher options:map(text,text)
    """,
    "duckdb_functions": f"""
        database_name database_oid schema_name function_name alias_of function_type description comment
        {_TAGS} return_type parameters:text[] parameter_types:text[] varargs macro_definition
        has_side_effects:bool internal:bool extension_name function_oid:bigint examples:text[] stability
        categories:text[]
    """,
    "duckdb_indexes": f"""
        {_PLACE} index_name index_oid:bigint {_TABLE} comment {_TAGS} is_unique:bool is_primary:bool
        expressions sql
    """,
    "duckdb_keywords": "keyword_name keyword_category",
    "duckdb_schemas": f"""
        oid:bigint database_name database_oid:bigint schema_name comment {_TAGS} internal:bool sql
        parent_schema parent_schema_oid:bigint
    """,
    "duckdb_sequences": f"""
        {_PLACE} sequence_name sequence_oid:bigint comment {_TAGS} temporary:bool start_value:bigint
        min_value:bigint max_value:bigint increment_by:bigint cycle:bool last_value:bigint sql
    """,
    "duckdb_settings": "name value description input_type scope aliases:text[]",
    "duckdb_tables": f"""
        {_PLACE} {_TABLE} comment {_TAGS} internal:bool temporary:bool has_primary_key:bool
        estimated_size:bigint column_count:bigint index_count:bigint check_constraint_count:bigint sql
    """,
    "duckdb_types": f"""
        {_PLACE} type_oid:bigint type_name type_size:bigint logical_type type_category comment {_TAGS}
        internal:bool extension_name labels:text[] parameters:text[] parameter_types:text[] varargs
    """,
    "duckdb_views": f"""
        {_PLACE} view_name view_oid:bigint comment {_TAGS} internal:bool temporary:bool column_count:bigint
        sql is_bound:bool
    """,
    "pragma_version": "library_version source_id codename",
}
# These add what DuckDB's listings lack.
LISTINGS |= {
    "pelton_columns": f"{LISTINGS['duckdb_columns']} declared_type collation_name formula pg_type_oid:bigint",
    "pelton_constraints": f"{LISTINGS['duckdb_constraints']} declared_name constraint_oid:bigint",
    "pelton_memory": "used_bytes:bigint limit_bytes:bigint",
    "pelton_types": f"{LISTINGS['duckdb_types']} pg_name pg_oid:bigint is_postgres:bool",
}
