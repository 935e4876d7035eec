CREATE SEQUENCE s; CREATE TYPE e AS ENUM ('a'); CREATE MACRO m(x) AS x + 1; ATTACH ':memory:' AS o; CREATE SCHEMA o.Z
CREATE TABLE p (id INT PRIMARY KEY DEFAULT nextval('s'), n TEXT NOT NULL UNIQUE DEFAULT 'x', d DECIMAL(9, 2) CHECK (d > 0), g AS (id + 1))
CREATE TABLE c (a INT REFERENCES p (id), b DOUBLE); CREATE UNIQUE INDEX i ON c (b); CREATE VIEW v AS SELECT a FROM c
CREATE TABLE o.z."Two Keys" (a UINT8, b DATE, l INT[], j JSON, PRIMARY KEY (a, b)); CREATE TEMP TABLE tt (a e)
COMMENT ON TABLE c IS 'children'; COMMENT ON COLUMN p.n IS 'name'; COMMENT ON VIEW v IS 'a view'; COMMENT ON COLUMN v.a IS 'parent'
COMMENT ON INDEX i IS 'i'; COMMENT ON SEQUENCE s IS 's'; COMMENT ON TYPE e IS 'e'; COMMENT ON MACRO m IS 'm'
COMMENT ON TABLE nope IS 'x' -- error: not found
COMMENT ON COLUMN p.nope IS 'x' -- error: no column
SELECT COLUMNS(lambda c: c NOT LIKE '%oid') FROM duckdb_tables()
SELECT COLUMNS(lambda c: c NOT LIKE '%oid') FROM duckdb_columns() WHERE NOT internal
SELECT COLUMNS(lambda c: c NOT LIKE '%oid') FROM duckdb_views() WHERE NOT internal
SELECT COLUMNS(lambda c: c NOT LIKE '%oid') FROM duckdb_schemas()
SELECT COLUMNS(lambda c: c NOT LIKE '%oid' AND c <> 'type') FROM duckdb_databases()
SELECT COLUMNS(lambda c: c NOT LIKE '%oid' AND c <> 'constraint_index') FROM duckdb_constraints()
SELECT COLUMNS(lambda c: c NOT LIKE '%oid') FROM duckdb_indexes()
SELECT COLUMNS(lambda c: c NOT LIKE '%oid') FROM duckdb_sequences()
SELECT COLUMNS(lambda c: c NOT LIKE '%oid') FROM duckdb_types() WHERE type_name = 'e' OR type_name = 'int4' AND database_name = 'memory'
SELECT COLUMNS(lambda c: c NOT LIKE '%oid') FROM duckdb_functions() WHERE function_name = 'm'
FROM duckdb_keywords()
SELECT count(*) FROM duckdb_tables JOIN duckdb_columns USING (table_oid, schema_oid, database_oid)
FROM information_schema.tables
FROM information_schema.columns
FROM information_schema.schemata
FROM information_schema.views WHERE table_name = 'v'
FROM information_schema.table_constraints
FROM information_schema.key_column_usage
FROM information_schema.referential_constraints
FROM information_schema.constraint_column_usage
FROM system.information_schema.check_constraints
FROM sqlite_master
SELECT * EXCLUDE (tablespace) FROM pg_catalog.pg_tables
FROM pg_views WHERE viewname = 'v'
SELECT nspname FROM pg_namespace
SELECT name, file FROM pragma_database_list
PRAGMA table_info('p') -- ordered
DESCRIBE p -- ordered
-- Comments follow their objects.
CREATE TABLE k (a INT, b INT, c INT); COMMENT ON TABLE k IS 'k'; COMMENT ON COLUMN k.a IS 'a'; COMMENT ON COLUMN main.k.b IS 'b'; INSERT INTO k VALUES (1, 2, 3)
ALTER TABLE k RENAME b TO z; ALTER TABLE k DROP a; ALTER TABLE k ADD a INT; ALTER TABLE k RENAME TO k2
BEGIN; COMMENT ON TABLE k2 IS 'lost'; ROLLBACK
SELECT t.comment, column_name, c.comment FROM duckdb_tables t JOIN duckdb_columns c USING (table_name) WHERE table_name = 'k2'
COMMENT ON TABLE c IS NULL; DROP TABLE k2; CREATE TABLE k2 (z INT); CREATE OR REPLACE VIEW v AS FROM duckdb_columns()
SELECT table_name, table_comment FROM information_schema.tables
SELECT count(*) FROM v WHERE table_name = 'v'
SELECT information_schema.tables.table_name, upper(table_type) FROM information_schema.tables
SELECT pg_catalog.pg_tables.tablename FROM pg_catalog.pg_tables
