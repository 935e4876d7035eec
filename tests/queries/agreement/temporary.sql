-- What is temporary hides what is not, and never replaces it.
CREATE TABLE t AS SELECT 1 AS a; CREATE VIEW v AS FROM t; CREATE SCHEMA s
CREATE OR REPLACE TEMP TABLE t AS SELECT 2 AS a
SELECT (FROM t) a, (FROM main.t) b, (FROM memory.t) c, (FROM memory.main.t) d, (FROM temp.t) e, (FROM temp.main.t) f
FROM v
FROM query_table('t')
SELECT t.a, main.t.a AS b, temp.t.a AS c, temp.main.t.a AS d FROM t
FROM temp.v -- error: not found
CREATE TEMP TABLE t (b INT) -- error: already exists
CREATE TEMP TABLE memory.u (a INT) -- other error: only in "temp"
CREATE TEMP TABLE s.u (a INT) -- other error: only in "temp"
CREATE TEMP SCHEMA z -- error: can't be temporary
CREATE TEMPORARY TABLE main.u (a INT PRIMARY KEY, b INT DEFAULT 7); INSERT INTO u (a) VALUES (1)
DESCRIBE u
SELECT rowid, * FROM u
SHOW TABLES -- ordered
SHOW ALL TABLES -- ordered
SHOW TABLES FROM temp
SHOW TABLES FROM main

-- A change goes to the table that a query would read.
INSERT INTO t VALUES (3); UPDATE t SET a = t.a * 10; DELETE FROM main.t WHERE a = 20; INSERT INTO memory.t VALUES (4)
FROM t
FROM memory.t
CREATE UNIQUE INDEX i ON t (a); CREATE UNIQUE INDEX i ON memory.t (a)
INSERT INTO t VALUES (30) -- error: duplicate key
INSERT INTO memory.t VALUES (4) -- error: duplicate key
CREATE OR REPLACE TABLE t AS SELECT sum(a)::INT AS a FROM t
FROM t
CREATE TEMP VIEW v AS SELECT a + 1 AS a FROM memory.v
FROM v
DROP TABLE t; DROP VIEW v
FROM v

-- Macros and types hide each other too.
CREATE MACRO m(x) AS x + 1; CREATE TEMP MACRO m(x) AS x + 2; CREATE TEMP MACRO rows_of(x) AS TABLE SELECT x AS x
SELECT m(1) AS a, temp.m(1) AS b, x FROM rows_of(5)
DROP MACRO m; DROP MACRO rows_of
SELECT m(1) AS a
CREATE TYPE k AS INT; CREATE TEMP TYPE k AS VARCHAR
SELECT 1::k AS a
DROP TYPE k
SELECT 1::k AS a

-- ROLLBACK undoes what is temporary, but leaves variables.
BEGIN; CREATE TEMP TABLE gone (a INT); DELETE FROM u; SET VARIABLE kept = 1; ROLLBACK
FROM gone -- error: not found
SELECT getvariable('kept') AS kept, * FROM u

-- Upkeep names what is there.
ANALYZE; ANALYZE t; VACUUM ANALYZE t (a); ANALYZE u
ANALYZE nowhere -- error: not found
VACUUM nowhere -- error: not found
ANALYZE t (nothing) -- error: nothing
ANALYZE v -- other error: not a table
