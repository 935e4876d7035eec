"""The views of `pg_catalog`, with DuckDB's columns, most of them only for PostgreSQL's tools."""


def _all(value: str, names: str) -> str:
    return ", ".join(f"{value} AS {name}" for name in names.split())


_RELATIONS = """(
    SELECT table_oid AS oid, table_name AS name, schema_oid, 'r' AS kind, temporary, column_count,
        estimated_size, index_count, check_constraint_count, has_primary_key
    FROM duckdb_tables()
    UNION ALL BY NAME SELECT view_oid AS oid, view_name AS name, schema_oid, 'v' AS kind,
        temporary, column_count
    FROM duckdb_views()
    UNION ALL BY NAME SELECT sequence_oid AS oid, sequence_name AS name, schema_oid, 'S' AS kind, temporary,
        0 AS column_count
    FROM duckdb_sequences()
    UNION ALL BY NAME SELECT index_oid AS oid, index_name AS name, schema_oid, 'i' AS kind, true AS temporary
    FROM duckdb_indexes()
)"""
_COMMENTED = " UNION ALL ".join(
    f"SELECT {oid}, database_oid, {part}, comment FROM {listing}"
    for oid, part, listing in (
        ("table_oid", "0", "duckdb_tables()"),
        ("table_oid", "column_index", "duckdb_columns()"),
        ("view_oid", "0", "duckdb_views()"),
        ("index_oid", "0", "duckdb_indexes()"),
        ("sequence_oid", "0", "duckdb_sequences()"),
        ("type_oid", "0", "duckdb_types() WHERE NOT internal"),
        ("function_oid", "0", "duckdb_functions() WHERE NOT internal"),
    )
)

POSTGRES_VIEWS = {
    "pg_am": "SELECT 0 AS oid, 'art' AS amname, NULL AS amhandler, 'i' AS amtype",
    "pg_attrdef": """
        SELECT column_index AS oid, table_oid AS adrelid, column_index AS adnum, column_default AS adbin
        FROM duckdb_columns() WHERE column_default IS NOT NULL
    """,
    "pg_attribute": f"""
        SELECT table_oid AS attrelid, column_name AS attname, pg_type_oid AS atttypid, 0 AS attstattarget,
            NULL AS attlen, column_index AS attnum, 0 AS attndims, -1 AS attcacheoff,
            if(contains(data_type, 'DECIMAL'), numeric_precision * 1000 + numeric_scale, -1) AS atttypmod,
            false AS attbyval, {_all("NULL", "attstorage attalign")}, NOT is_nullable AS attnotnull,
            column_default IS NOT NULL AS atthasdef, false AS atthasmissing,
            {_all("''", "attidentity attgenerated")}, false AS attisdropped, true AS attislocal,
            {_all("0", "attinhcount attcollation")},
            {_all("NULL", "attcompression attacl attoptions attfdwoptions attmissingval")}
        FROM pelton_columns()
    """,
    "pg_class": f"""
        SELECT oid, name AS relname, schema_oid AS relnamespace,
            {_all("0", "reltype reloftype relowner relam relfilenode reltablespace relpages")},
            coalesce(estimated_size, 0)::FLOAT AS reltuples,
            {_all("0", "relallvisible reltoastrelid reltoastidxid")},
            coalesce(index_count, 0) > 0 AS relhasindex, false AS relisshared,
            if(temporary, 't', 'p') AS relpersistence, kind AS relkind, column_count AS relnatts,
            coalesce(check_constraint_count, 0) AS relchecks, false AS relhasoids,
            coalesce(has_primary_key, false) AS relhaspkey,
            {_all("false", "relhasrules relhastriggers relhassubclass relrowsecurity")},
            true AS relispopulated, NULL AS relreplident, false AS relispartition,
            {_all("0", "relrewrite relfrozenxid")},
            {_all("NULL", "relminmxid relacl reloptions relpartbound")}
        FROM {_RELATIONS}
    """,
    "pg_collation": "SELECT NULL::BIGINT AS oid, NULL::VARCHAR AS collname WHERE false",
    "pg_constraint": f"""
        SELECT constraint_oid AS oid, constraint_text AS conname, schema_oid AS connamespace,
            if(constraint_type = 'NOT NULL', 'x', lower(constraint_type[1])) AS contype,
            {_all("false", "condeferrable condeferred")}, true AS convalidated, table_oid AS conrelid,
            {_all("0", "contypid conindid conparentid confrelid")},
            {_all("NULL", "confupdtype confdeltype confmatchtype")}, true AS conislocal, 0 AS coninhcount,
            false AS connoinherit, constraint_column_indexes AS conkey,
            {_all("NULL", "confkey conpfeqop conppeqop conffeqop conexclop")}, expression AS conbin
        FROM pelton_constraints()
    """,
    "pg_database": """
        SELECT database_oid AS oid, database_name AS datname, true AS datallowconn, false AS datistemplate
        FROM duckdb_databases()
    """,
    "pg_description": f"""
        SELECT * REPLACE (classoid::VARCHAR AS classoid)
        FROM ({_COMMENTED}) AS comments(objoid, classoid, objsubid, description)
    """,
    "pg_enum": """
        SELECT NULL AS oid, type_oid AS enumtypid,
            unnest(range(1, len(labels) + 1))::INTEGER AS enumsortorder, unnest(labels) AS enumlabel
        FROM duckdb_types() WHERE logical_type = 'ENUM'
    """,
    "pg_index": f"""
        SELECT index_oid AS indexrelid, table_oid AS indrelid, {_all("0", "indnatts indnkeyatts")},
            is_unique AS indisunique, is_primary AS indisprimary, false AS indisexclusion,
            true AS indimmediate, false AS indisclustered, true AS indisvalid, false AS indcheckxmin,
            {_all("true", "indisready indislive")}, false AS indisreplident, NULL::INTEGER[] AS indkey,
            {_all("NULL::BIGINT[]", "indcollation indclass")}, NULL::INTEGER[] AS indoption,
            expressions AS indexprs, NULL AS indpred
        FROM duckdb_indexes()
    """,
    "pg_indexes": """
        SELECT schema_name AS schemaname, table_name AS tablename, index_name AS indexname,
            NULL AS "tablespace", sql AS indexdef
        FROM duckdb_indexes()
    """,
    "pg_namespace": """
        SELECT oid, schema_name AS nspname, 0 AS nspowner, NULL AS nspacl
        FROM duckdb_schemas() WHERE database_name = current_database()
    """,
    "pg_proc": f"""
        SELECT function_oid AS oid, function_name AS proname, places.oid AS pronamespace,
            {_all("NULL", "proowner prolang")}, {_all("0", "procost prorows")}, varargs AS provariadic,
            0 AS prosupport, if(function_type = 'aggregate', 'a', 'f') AS prokind,
            {_all("false", "prosecdef proleakproof proisstrict")}, function_type = 'table' AS proretset,
            NULL::VARCHAR AS provolatile, 'u' AS proparallel, len(parameters) AS pronargs,
            0 AS pronargdefaults,
            return_type AS prorettype, parameter_types AS proargtypes,
            {_all("NULL", "proallargtypes proargmodes")}, parameters AS proargnames,
            {_all("NULL", "proargdefaults protrftypes prosrc probin")}, macro_definition AS prosqlbody,
            {_all("NULL", "proconfig proacl")}, function_type = 'aggregate' AS proisagg
        FROM duckdb_functions() LEFT JOIN duckdb_schemas() AS places USING (database_name, schema_name)
    """,
    "pg_sequence": """
        SELECT sequence_oid AS seqrelid, 0 AS seqtypid, start_value AS seqstart, increment_by AS seqincrement,
            max_value AS seqmax, min_value AS seqmin, 0 AS seqcache, cycle AS seqcycle
        FROM duckdb_sequences()
    """,
    "pg_sequences": """
        SELECT schema_name AS schemaname, sequence_name AS sequencename, current_user AS sequenceowner,
            0 AS data_type, start_value, min_value, max_value, increment_by, cycle,
            0 AS cache_size, last_value
        FROM duckdb_sequences()
    """,
    "pg_settings": """
        SELECT name, value AS setting, description AS short_desc,
            CASE input_type WHEN 'VARCHAR' THEN 'string' WHEN 'BOOLEAN' THEN 'bool'
                WHEN 'BIGINT' THEN 'integer'
                ELSE input_type END AS vartype
        FROM duckdb_settings()
    """,
    "pg_tables": """
        SELECT schema_name AS schemaname, table_name AS tablename, current_user AS tableowner,
            NULL AS "tablespace", index_count > 0 AS hasindexes, false AS hasrules, false AS hastriggers
        FROM duckdb_tables()
    """,
    "pg_tablespace": """
        SELECT 0 AS oid, 'pg_default' AS spcname, 0 AS spcowner, NULL AS spcacl, NULL AS spcoptions
    """,
    "pg_type": f"""
        SELECT if(is_postgres OR labels IS NOT NULL, pg_oid, NULL) AS oid, pg_name AS typname,
            schema_oid AS typnamespace, 0 AS typowner, type_size AS typlen, false AS typbyval,
            if(logical_type = 'ENUM', 'e', 'b') AS typtype, coalesce(type_category[1], 'X') AS typcategory,
            false AS typispreferred, true AS typisdefined,
            {_all("NULL", "typdelim typrelid typsubscript typelem typarray typinput typoutput typreceive")},
            {_all("NULL", "typsend typmodin typmodout typanalyze")}, 'd' AS typalign, 'p' AS typstorage,
            {_all("NULL", "typnotnull typbasetype typtypmod typndims typcollation typdefaultbin typdefault")},
            NULL AS typacl
        FROM pelton_types() WHERE type_oid IS NOT NULL
    """,
    "pg_views": """
        SELECT schema_name AS schemaname, view_name AS viewname, current_user AS viewowner, sql AS definition
        FROM duckdb_views()
    """,
}
