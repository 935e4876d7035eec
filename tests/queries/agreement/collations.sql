-- A column's collation follows it. Which of some equal texts stands for them is open, so those are in one case.
CREATE TABLE t (n INTEGER, s VARCHAR COLLATE NOCASE, p VARCHAR, a TEXT COLLATE noaccent.nocase DEFAULT 'x')
INSERT INTO t VALUES (1, 'b', 'b', 'é'), (2, 'A', 'A', 'E'), (3, 'a', 'a', 'f'), (4, 'B', 'B', 'É'), (5, NULL, NULL, NULL), (6, 'Cc', 'Cc', 'ñ')
SELECT n, s = 'A' AS e, s < 'B' AS l, s IN ('a', 'CC') AS i, 'A' IN (s, 'x') AS j, s BETWEEN 'a' AND 'B' AS b, s IS DISTINCT FROM 'A' AS d, CASE s WHEN 'B' THEN 1 END AS c, nullif(s, 'a') AS u, s = ANY (['A']) AS y, a = 'e' AS x, s COLLATE "binary" = 'A' AS z FROM t
SELECT n, upper(s) = 'a' AS u, s || '' = 'A' AS c, s[1] = 'c' AS f, s::TEXT = 'A' AS t, s::BLOB::TEXT = 'A' AS b, coalesce(p, s) = 'A' AS o, if(n > 0, p, s) = 'A' AS i, (SELECT s) = 'A' AS q, typeof(s) = 'varchar' AS y, string_split(s, ',')[1] = 'A' AS l, split_part(s, ',', 1) = 'A' AS p, cast_to_type(s, p) = 'A' AS k FROM t
SELECT n, s LIKE 'c%' AS l, s NOT LIKE 'A' AS k, s LIKE 'Xa' ESCAPE 'X' AS e, s GLOB 'cC' AS g, contains(s, 'A'), starts_with(s, 'c'), instr(a, 'N'), s IN ['A'] AS i, list_position(['B'], s) AS m, hash(s), replace(s, 'A', 'x'), suffix(s, 'A'), greatest(s, 'B') FROM t
SELECT n, s FROM t ORDER BY s DESC, n -- ordered
SELECT p, n FROM t ORDER BY 1 COLLATE nocase, 2 DESC -- ordered
SELECT lower(s) AS s, count(*) FROM t GROUP BY t.s HAVING t.s <> 'CC'
SELECT lower(q) AS q, c FROM (SELECT p COLLATE nocase AS q, count(*) AS c FROM t GROUP BY q)
SELECT lower(s) AS s, n > 2 AS k, count(*), grouping(t.s) AS g FROM t GROUP BY CUBE (t.s, n > 2)
SELECT lower(s) AS s FROM (SELECT DISTINCT s FROM t ORDER BY s LIMIT 2)
SELECT DISTINCT ON (s) s, n FROM t ORDER BY s, n DESC -- ordered
SELECT lower(min(s)) AS l, max(s), count(DISTINCT s), arg_max(n, s), min(s) = 'a' AS e, string_agg(s ORDER BY s, n) AS j, string_agg(s ORDER BY n) = 'b,a,a,b,cc' AS k, list(s ORDER BY s DESC, n) AS d, median(s) FROM t
SELECT n, rank() OVER (ORDER BY s) AS r, count(*) OVER (PARTITION BY s) AS c, lower(max(s) OVER (ORDER BY n)) AS m, lag(s) OVER (ORDER BY n) = 'a' AS l FROM t
SELECT t.n, o.n AS m FROM t JOIN t o ON t.s = o.p
SELECT lower(s) AS s, n, s = 'A' AS e FROM t FULL JOIN (VALUES ('a'), ('Z')) v(s) USING (s)
SELECT n, p IN (SELECT s FROM t WHERE n = 2) AS i, (SELECT count(*) FROM t o WHERE o.p = t.s) AS c, (SELECT count(*) FROM t o WHERE o.p = t.s COLLATE C) AS b FROM t
SELECT lower(p) AS p FROM (SELECT p FROM t UNION SELECT s FROM t)
SELECT lower(s) AS s FROM (SELECT s FROM t INTERSECT SELECT 'CC' UNION ALL (SELECT s FROM t EXCEPT ALL SELECT 'a'))
WITH c AS (SELECT n, trim(s) AS x FROM t) SELECT c.n, o.n AS m FROM c, c o WHERE c.x = o.x
SELECT x FROM (VALUES ('A'), ('a' COLLATE nocase), ('b')) v(x) WHERE x = 'a'
CREATE VIEW v AS SELECT s FROM t
CREATE TABLE d AS SELECT s, p COLLATE nocase AS q, p FROM t
DELETE FROM d WHERE s = 'b'
UPDATE d SET p = 'changed' WHERE q = 'CC'
SELECT *, s = 'a' AS e, (SELECT count(*) FROM v WHERE s = 'a') AS c FROM d
CREATE TABLE k (s VARCHAR COLLATE NOCASE PRIMARY KEY CHECK (s <> 'x'))
INSERT INTO k VALUES ('a'), ('A')
INSERT INTO k VALUES ('X') -- error: CHECK
SELECT * FROM k WHERE s = 'a'
SELECT s = a FROM t -- error: collations
SELECT s || a FROM t -- error: collations
CREATE TABLE e (n INTEGER COLLATE NOCASE) -- error: only to VARCHAR
SELECT n COLLATE NOCASE FROM t -- error: only to VARCHAR
CREATE TABLE g (s TEXT COLLATE NOCASE, p TEXT, a AS (s || 'x'), b TEXT AS (s), c TEXT AS (p COLLATE NOCASE), d AS (b), e AS (p))
INSERT INTO g VALUES ('a', 'a'), ('A', 'A')
SELECT s, a = 'AX' AS a, b = 'A' AS b, c = 'A' AS c, d = 'A' AS d, e = 'A' AS e FROM g
