CREATE TABLE t AS SELECT 1 AS a; CREATE VIEW v AS FROM t; CREATE MACRO m() AS 1; CREATE TYPE e AS ENUM ('x'); CREATE SEQUENCE q
CREATE VIEW mv AS SELECT m() AS m; CREATE TABLE d (a INT DEFAULT nextval('q'), b INT DEFAULT m()); CREATE SCHEMA s; CREATE TABLE s.only_here (a INT)
ATTACH ':memory:' AS o; ATTACH IF NOT EXISTS '' AS o
ATTACH ':memory:' AS o -- other error: already exists
ATTACH ':memory:' AS main -- error: reserved
FROM t
USE o
FROM t -- error: not found
FROM s.only_here -- error: not found
SELECT m() -- error: not found
SELECT 'x'::e -- error: not found
DROP TABLE IF EXISTS t; DROP VIEW IF EXISTS main.v; DROP TABLE IF EXISTS s.only_here; DROP SCHEMA IF EXISTS s CASCADE; ALTER TABLE IF EXISTS t ADD b INT
INSERT INTO t VALUES (5) -- error: not found
FROM memory.t, memory.s.only_here
CREATE TABLE t AS SELECT 2 AS a; CREATE MACRO m() AS 2; CREATE TYPE e AS ENUM ('y'); CREATE SEQUENCE q START 50
SELECT (FROM t) a, (FROM main.t) b, (FROM o.t) c, (FROM o.main.t) d, (FROM memory.t) e, (FROM memory.v) f, (FROM memory.mv) g
SELECT t.a, main.t.a AS b, o.t.a AS c, o.main.t.a AS d FROM t
SELECT o.t.a, memory.t.a AS b FROM o.t, memory.t
SELECT m() AS a, memory.m() AS b, 'y'::e::TEXT AS c, 'x'::memory.e::TEXT AS d, nextval('q') AS e
INSERT INTO memory.d DEFAULT VALUES RETURNING *
SELECT current_database(), current_schema(), current_catalog, current_schemas(false), current_schemas(true), current_setting('search_path')
CREATE SCHEMA z; USE z; CREATE TABLE k (a INT PRIMARY KEY); CREATE INDEX i ON k (a); CREATE TABLE r (a INT REFERENCES k)
INSERT INTO k FROM t
UPDATE o.z.k SET a = k.a + 1
FROM query_table('o.z.k')
PRAGMA table_info('z.k')
SHOW TABLES -- ordered
SHOW TABLES FROM o.z
SHOW ALL TABLES -- ordered
SHOW DATABASES -- ordered
SHOW SCHEMAS -- ordered
DETACH o -- error: default database
USE nope -- error: not found
DROP INDEX i; ALTER TABLE t RENAME TO t2; USE memory
FROM o.t2
SELECT current_database(), current_schema(), current_schemas(false)
SET search_path = 'o.z,main'
SELECT (FROM k) a, (FROM t) b, current_database(), current_setting('search_path')
RESET search_path; SET schema = 's'
SELECT current_schema, current_setting('schema'), (FROM t) a
USE memory.main; DETACH o; DETACH DATABASE IF EXISTS o
FROM o.t2 -- error: not found
DETACH o -- other error: not found
BEGIN; ATTACH '' AS o; CREATE TABLE o.t (a INT); ROLLBACK
SHOW DATABASES
ATTACH ':memory:' AS o; CREATE TABLE o.kept AS SELECT 1 AS a; ATTACH OR REPLACE ':memory:' AS o; ATTACH OR REPLACE ':memory:' AS memory
FROM o.kept, t
CREATE MACRO o.m() AS 3; CREATE MACRO s.m() AS 4
SELECT m() AS a, o.main.m() AS b, memory.s.m() AS c
USE s
SELECT m() AS a, main.m() AS b, memory.main.m() AS c, main.lower('A') AS d
USE memory.main; ATTACH OR REPLACE '' AS o
FROM o.kept -- error: not found
