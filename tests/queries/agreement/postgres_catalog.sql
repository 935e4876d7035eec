CREATE SCHEMA z; CREATE SEQUENCE s START 3; CREATE TYPE e AS ENUM ('b', 'a'); CREATE MACRO m(x) AS x + 1
CREATE TABLE p (id INT PRIMARY KEY DEFAULT nextval('s'), n VARCHAR(9) NOT NULL UNIQUE, d DECIMAL(9, 2) CHECK (d > 0), f e)
CREATE TABLE c (a INT CONSTRAINT parent REFERENCES p (id), b DOUBLE, h HUGEINT, l INT[], t TIMESTAMPTZ, u UUID, y BLOB)
CREATE UNIQUE INDEX i ON c (b); CREATE VIEW v AS SELECT a FROM c; CREATE TEMP TABLE tt (a DATE); CREATE TABLE z.o (a BOOL)
INSERT INTO p (n) VALUES ('x'), ('y')
COMMENT ON TABLE c IS 'children'; COMMENT ON COLUMN p.n IS 'name'; COMMENT ON VIEW v IS 'view'; COMMENT ON TYPE e IS 'type'
CREATE TEMP VIEW own AS FROM pg_class WHERE relname IN ('s', 'p', 'c', 'i', 'v', 'tt', 'o')
SELECT * EXCLUDE (oid, relnamespace) FROM own
SELECT relname, nspname FROM own JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE pg_catalog.pg_table_is_visible(own.oid)
SELECT relname, a.* EXCLUDE (attrelid) FROM pg_attribute a JOIN own ON attrelid = own.oid
SELECT attname, pg_catalog.format_type(atttypid, atttypmod) AS type FROM pg_attribute JOIN own ON attrelid = own.oid
SELECT attname, typname FROM pg_attribute JOIN own ON attrelid = own.oid LEFT JOIN pg_type t ON t.oid = atttypid
SELECT relname, adnum, pg_get_expr(adbin, adrelid) FROM pg_attrdef JOIN own ON adrelid = own.oid
SELECT DISTINCT * EXCLUDE (typnamespace) FROM pg_type WHERE oid < 10000 OR typname IN ('hugeint', 'list', 'struct', 'utinyint')
SELECT typname, typtype, typlen, enumsortorder, enumlabel FROM pg_enum JOIN pg_type t ON t.oid = enumtypid
SELECT relname, k.* EXCLUDE (oid, connamespace, conrelid), pg_get_constraintdef(k.oid, true) AS text FROM pg_constraint k JOIN own ON conrelid = own.oid
SELECT relname, x.* EXCLUDE (indexrelid, indrelid) FROM pg_index x JOIN own ON own.oid IN (indexrelid, indrelid)
SELECT relname, pg_get_viewdef(own.oid) AS text FROM own
SELECT relname, objsubid, description FROM pg_description LEFT JOIN own ON objoid = own.oid WHERE description IS NOT NULL
SELECT * EXCLUDE (objoid) FROM pg_description LIMIT 0
SELECT * EXCLUDE (oid, pronamespace) FROM pg_proc WHERE proname = 'm'
SELECT * EXCLUDE (seqrelid) FROM pg_sequence
SELECT * EXCLUDE (oid) FROM pg_database
SELECT name, vartype FROM pg_settings WHERE name IN ('threads', 'TimeZone')
FROM pg_sequences
FROM pg_indexes
FROM pg_am
FROM pg_collation
FROM pg_tablespace
FROM information_schema.character_sets
FROM information_schema.constraint_table_usage
SELECT current_user, user, session_user, current_role, current_user()
SELECT user FROM (SELECT 1 AS user)
SELECT has_schema_privilege('main', 'usage'), has_table_privilege(current_user, 'p', 'select'), has_column_privilege('p', 'n', 'select')
SELECT pg_has_role('a', 'b'), pg_type_is_visible(1), pg_my_temp_schema(), pg_is_other_temp_schema(1), obj_description(1, 'pg_class'), col_description(1, 1)
SELECT pg_table_is_visible() -- error: do not fit
ATTACH ':memory:' AS other
SELECT * EXCLUDE (memory_usage, memory_limit) FROM pragma_database_size()
SELECT memory_usage LIKE '% %', memory_limit LIKE '%iB' FROM pragma_database_size()
