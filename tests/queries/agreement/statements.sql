CREATE TABLE t (id INTEGER PRIMARY KEY, name VARCHAR NOT NULL DEFAULT 'nobody', score DECIMAL(4, 1) CHECK (score >= 0), tags VARCHAR[], UNIQUE (name, score))
DESCRIBE t -- ordered
DESCRIBE SELECT name AS n, id + 1 FROM t -- ordered
INSERT INTO t VALUES (1, 'ann', 1.25, ['x']), ('2', DEFAULT, '3', NULL)
INSERT INTO t (score, id) SELECT range, range + 3 FROM range(3)
INSERT INTO t BY NAME SELECT 'bo' AS name, 9 AS id
WITH w AS (SELECT 20 AS id) INSERT INTO t (id) FROM w
FROM t -- ordered
-- A statement that fails changes nothing.
INSERT INTO t (id) VALUES (30), (1) -- error: duplicate key {'id': 1}
INSERT INTO t (id, name) VALUES (31, NULL) -- error: "name" of "t" can't be NULL
INSERT INTO t (id, score) VALUES (32, -1) -- error: CHECK
INSERT INTO t (id, score) VALUES (33, 5), (34, 1000) -- error: 1000
INSERT INTO t VALUES (35) -- error: 1 values for 4 columns
INSERT INTO t (nme) VALUES (1) -- error: Did you mean "name"
UPDATE t SET id = 1 -- error: duplicate key
DELETE FROM t WHERE if(id = 1, name, id::TEXT)::INTEGER > 1 -- error: ann
FROM t -- ordered
UPDATE t SET score = score * 2 + id * 10, name = upper(name) WHERE id % 2 = 1
UPDATE t AS o SET name = (SELECT max(name) FROM t WHERE id < o.id) || id WHERE id IN (SELECT id + 1 FROM t)
UPDATE t SET (name, score) = (label, DEFAULT) FROM (VALUES (1, 'one'), (1, 'one'), (9, 'nine')) AS l(id, label) WHERE t.id = l.id
FROM t ORDER BY id -- ordered
DELETE FROM t WHERE score > 40
DELETE FROM t USING range(3) WHERE id = range
FROM t ORDER BY id -- ordered
TRUNCATE t
FROM t
CREATE OR REPLACE TEMP TABLE e AS SELECT 1 AS x WITH NO DATA
INSERT INTO e DEFAULT VALUES
INSERT INTO e FROM e
FROM e
CREATE VIEW v AS FROM e
INSERT INTO v VALUES (1) -- error: can't be changed
-- Macros
CREATE MACRO plus(a, b := 5) AS a + b
CREATE MACRO spread(x) AS max(x) - min(x)
CREATE MACRO below(n) AS (SELECT count(*) FROM range(9) AS own(i) WHERE i < n)
CREATE MACRO size(a) AS 1, (a, b) AS 2, (a, b, c) AS a + b + c
CREATE FUNCTION evens(n) AS TABLE SELECT range * 2 AS even FROM range(n)
SELECT plus(i), plus(i, b := plus(1)), i.plus(1), below(i), size(i), size(i, i, i) FROM range(3) AS r(i)
SELECT spread(even) FROM evens(4)
SELECT plus(sum(i)) FROM range(3) AS r(i), evens(i)
SELECT plus() -- error: do not fit the macro
CREATE MACRO plus(a) AS a -- error: already exists
DROP MACRO plus
DROP MACRO TABLE evens
SELECT plus(1) -- error: not found

-- Recursion by key, and over all the rounds so far.
WITH RECURSIVE best(k, v) USING KEY (k, min(v)) AS (VALUES (1, 9), (2, 4) UNION SELECT 3 - k, v + 1 FROM best) FROM best
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT count(*) + 1 FROM recurring.r HAVING count(*) < 3) FROM r
CREATE RECURSIVE VIEW upto(n) AS SELECT 1 UNION ALL SELECT n + 1 FROM upto WHERE n < 3; FROM query_table(['upto', upto]) FETCH FIRST 3 + 3 ROWS ONLY
