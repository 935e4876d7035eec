"""The catalog's views, as queries of the `duckdb_` functions, which alone know the facts."""

from pelton.planner.binder.table.postgres_definitions import POSTGRES_VIEWS


def _nulls(names: str, type: str = "VARCHAR") -> str:
    return ", ".join(f"NULL::{type} AS {name}" for name in names.split())


def _texts(names: str, text: str) -> str:
    return ", ".join(f"'{text}' AS {name}" for name in names.split())


_TABLE = "database_name AS table_catalog, schema_name AS table_schema, table_name"
_CONSTRAINT = "database_name AS constraint_catalog, schema_name AS constraint_schema, constraint_name"
_CONSTRAINED_COLUMNS = """(
    SELECT *, unnest(constraint_column_names) AS column_name,
        unnest(range(1, len(constraint_column_names) + 1)) AS ordinal_position
    FROM duckdb_constraints()
)"""
_SQLITE_MASTER = """
    SELECT 'table' AS type, table_name AS name, table_name AS tbl_name, 0 AS rootpage, sql
    FROM duckdb_tables()
    UNION ALL SELECT 'view', view_name, view_name, 0, sql FROM duckdb_views()
    UNION ALL SELECT 'index', index_name, table_name, 0, sql FROM duckdb_indexes()
"""

DEFINITIONS = {
    **{
        f"main.duckdb_{subject}": f"FROM duckdb_{subject}() WHERE NOT internal"
        for subject in ("columns", "databases", "schemas", "tables", "views")
    },
    **{
        f"main.duckdb_{subject}": f"FROM duckdb_{subject}()"
        for subject in ("constraints", "indexes", "types")
    },
    **{f"main.sqlite_{name}": _SQLITE_MASTER for name in ("master", "schema", "temp_master", "temp_schema")},
    "main.pragma_database_list": """
        SELECT database_oid AS seq, database_name AS name, path AS file
        FROM duckdb_databases() WHERE NOT internal
    """,
    "pragma_database_size()": """
        SELECT database_name, '0 bytes' AS database_size, 0::BIGINT AS block_size, 0::BIGINT AS total_blocks,
            0::BIGINT AS used_blocks, 0::BIGINT AS free_blocks, '0 bytes' AS wal_size,
            format_bytes(used_bytes) AS memory_usage, format_bytes(limit_bytes) AS memory_limit
        FROM duckdb_databases(), pelton_memory() WHERE NOT internal
    """,
    "show databases": "SELECT database_name FROM duckdb_databases() WHERE NOT internal ORDER BY ALL",
    "show schemas": """
        SELECT database_name, schema_name,
            database_name = current_database() AND schema_name = current_schema() AS "current"
        FROM duckdb_schemas() WHERE database_name NOT IN ('system', 'temp') ORDER BY ALL
    """,
    "information_schema.schemata": f"""
        SELECT database_name AS catalog_name, schema_name, current_user AS schema_owner,
            {_nulls("default_character_set_catalog default_character_set_schema default_character_set_name")},
            {_nulls("sql_path")}
        FROM duckdb_schemas()
    """,
    "information_schema.tables": f"""
        SELECT {_TABLE}, table_type, {_nulls("self_referencing_column_name reference_generation")},
            {_nulls("user_defined_type_catalog user_defined_type_schema user_defined_type_name")},
            if(table_type = 'VIEW', 'NO', 'YES') AS is_insertable_into, 'NO' AS is_typed,
            if(table_type = 'LOCAL TEMPORARY', 'PRESERVE', NULL) AS commit_action, comment AS TABLE_COMMENT
        FROM (
            SELECT database_name, schema_name, table_name, comment,
                if(temporary, 'LOCAL TEMPORARY', 'BASE TABLE') AS table_type
            FROM duckdb_tables()
            UNION ALL SELECT database_name, schema_name, view_name, comment, 'VIEW' FROM duckdb_views()
        )
    """,
    "information_schema.columns": f"""
        SELECT {_TABLE}, column_name, column_index AS ordinal_position, column_default,
            if(is_nullable, 'YES', 'NO') AS is_nullable, data_type, character_maximum_length,
            {_nulls("character_octet_length", "INTEGER")}, numeric_precision, numeric_precision_radix,
            numeric_scale, {_nulls("datetime_precision", "INTEGER")}, {_nulls("interval_type")},
            {_nulls("interval_precision", "INTEGER")},
            {_nulls("character_set_catalog character_set_schema character_set_name")},
            {_nulls("collation_catalog collation_schema collation_name")},
            {_nulls("domain_catalog domain_schema domain_name udt_catalog udt_schema udt_name")},
            {_nulls("scope_catalog scope_schema scope_name")}, {_nulls("maximum_cardinality", "BIGINT")},
            {_nulls("dtd_identifier")}, {_nulls("is_self_referencing is_identity", "BOOLEAN")},
            {_nulls("identity_generation identity_start identity_increment identity_maximum")},
            {_nulls("identity_minimum")}, {_nulls("identity_cycle", "BOOLEAN")},
            if(is_generated, 'ALWAYS', 'NEVER') AS is_generated, generation_expression,
            {_nulls("is_updatable", "BOOLEAN")}, comment AS COLUMN_COMMENT
        FROM duckdb_columns()
    """,
    "information_schema.views": f"""
        SELECT database_name AS table_catalog, schema_name AS table_schema, view_name AS table_name,
            sql AS view_definition, 'NONE' AS check_option, {_texts("is_updatable is_insertable_into", "NO")},
            {_texts("is_trigger_updatable is_trigger_deletable is_trigger_insertable_into", "NO")}
        FROM duckdb_views()
    """,
    "information_schema.table_constraints": f"""
        SELECT {_CONSTRAINT}, {_TABLE},
            if(constraint_type = 'NOT NULL', 'CHECK', constraint_type) AS constraint_type,
            {_texts("is_deferrable initially_deferred", "NO")}, {_texts("enforced nulls_distinct", "YES")}
        FROM duckdb_constraints()
    """,
    "information_schema.key_column_usage": f"""
        SELECT {_CONSTRAINT}, {_TABLE}, column_name, ordinal_position,
            if(constraint_type = 'FOREIGN KEY', ordinal_position, NULL) AS position_in_unique_constraint
        FROM {_CONSTRAINED_COLUMNS} WHERE constraint_type NOT IN ('CHECK', 'NOT NULL')
    """,
    "information_schema.constraint_column_usage": f"""
        SELECT {_TABLE}, column_name, {_CONSTRAINT}, constraint_type, constraint_text
        FROM {_CONSTRAINED_COLUMNS} WHERE constraint_type <> 'NOT NULL'
    """,
    "information_schema.referential_constraints": f"""
        SELECT child.database_name AS constraint_catalog, child.schema_name AS constraint_schema,
            child.constraint_name, parent.database_name AS unique_constraint_catalog,
            parent.schema_name AS unique_constraint_schema, parent.constraint_name AS unique_constraint_name,
            'NONE' AS match_option, {_texts("update_rule delete_rule", "NO ACTION")}
        FROM duckdb_constraints() AS child JOIN duckdb_constraints() AS parent
            ON parent.schema_oid = child.schema_oid AND parent.table_name = child.referenced_table
            AND parent.constraint_column_names = child.referenced_column_names
        WHERE parent.constraint_type IN ('PRIMARY KEY', 'UNIQUE')
    """,
    "information_schema.check_constraints": f"""
        SELECT {_CONSTRAINT},
            if(constraint_type = 'CHECK', constraint_text, constraint_column_names[1] || ' IS NOT NULL')
                AS check_clause
        FROM duckdb_constraints() WHERE constraint_type IN ('CHECK', 'NOT NULL')
    """,
    "information_schema.constraint_table_usage": f"""
        SELECT {_TABLE}, {_CONSTRAINT}, constraint_type
        FROM duckdb_constraints() WHERE constraint_type <> 'NOT NULL'
    """,
    "information_schema.character_sets": f"""
        SELECT {_nulls("character_set_catalog character_set_schema")}, 'UTF8' AS character_set_name,
            'UCS' AS character_repertoire, 'UTF8' AS form_of_use,
            current_database() AS default_collate_catalog,
            'pg_catalog' AS default_collate_schema, 'ucs_basic' AS default_collate_name
    """,
    **{f"pg_catalog.{name}": query for name, query in POSTGRES_VIEWS.items()},
}
