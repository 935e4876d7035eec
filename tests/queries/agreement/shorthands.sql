CREATE TABLE t AS FROM (VALUES (1, 10, 'a'), (2, NULL, 'b'), (2, 30, NULL), (NULL, 40, 'd'), (10, 50, 'a')) t(a, b, c)
SELECT * EXCLUDE (a) REPLACE (b + 1 AS b) RENAME (c AS z) FROM t ORDER BY z, b -- ordered
SELECT * EXCLUDE t.a, o.* EXCLUDE (b, c) FROM t, t AS o
SELECT * EXCLUDE (t.a) FROM t JOIN t AS o USING (a)
SELECT * REPLACE (1 AS a) FROM t, t AS o
SELECT * LIKE 'a%', * NOT LIKE 'a%', * SIMILAR TO '(a|b)' AS "\1_x" FROM t
SELECT min(COLUMNS(*)), COLUMNS('a|b') + 1, COLUMNS(['b', 'a']) AS x, max(COLUMNS(* EXCLUDE c)) AS "m_\0" FROM t GROUP BY ALL
SELECT COLUMNS(lambda name: name <> 'b'), COLUMNS('(a|b)') AS "x_\1", COLUMNS([x FOR x IN (*) IF x = 'c']) FROM t
SELECT coalesce(*COLUMNS(['a', 'b'])) AS x, [*COLUMNS('a|b')] AS y, greatest(UNPACK(COLUMNS('a|b') + 1)) AS z FROM t
SELECT * FROM t WHERE COLUMNS('a|b') > 1 ORDER BY COLUMNS('a|b') DESC -- ordered
SELECT s.*, s.* EXCLUDE z FROM (SELECT {'x': a, 'z': {'y': c}} AS s FROM t)
SELECT * EXCLUDE (z) FROM t -- error: "z" of EXCLUDE not found
SELECT * EXCLUDE (a, b, c) FROM t -- error: empty
SELECT COLUMNS('z') FROM t -- error: matches no column
SELECT COLUMNS(*) + COLUMNS('a') FROM t -- error: different COLUMNS
-- Pivots
PIVOT t ON c USING sum(b) GROUP BY a
PIVOT t ON a
PIVOT t ON c, a USING sum(b), count(*) AS n
PIVOT t ON c IN ('a', 'b' AS bee, NULL, d) USING sum(b) + 1 AS s GROUP BY a ORDER BY a LIMIT 2 -- ordered
PIVOT t ON c IN (SELECT c FROM t WHERE a > 1 ORDER BY c DESC) USING avg(b)
PIVOT t USING sum(b) GROUP BY a
WITH w AS (FROM t WHERE a > 1), p AS (PIVOT w ON a + 1 USING max(c)) SELECT p.*, c FROM p, w
FROM t PIVOT (sum(b), max(b) AS m FOR c IN ('a', 'z') a IN (1, 2)) AS p
SELECT q FROM t PIVOT (count(*) FOR (c, a) IN (('a', 1), ('b', 2) AS q) GROUP BY b)
UNPIVOT t ON a, b -- ordered
FROM (UNPIVOT t ON COLUMNS(* EXCLUDE c), a + 1 AS z INTO NAME n VALUE v) WHERE v > 2
FROM t UNPIVOT INCLUDE NULLS (v FOR n IN (a AS 'x', b))
FROM t UNPIVOT ((v, w) FOR n IN ((a, b), (b, a) AS q))
UNPIVOT t ON a, c -- error: Cannot mix
-- Descriptions
DESCRIBE t -- ordered
SELECT column_type FROM (DESCRIBE SELECT 1.5, [c], sum(a) FROM t GROUP BY ALL) -- ordered
SELECT * EXCLUDE (q25, q50, q75, std) FROM (SUMMARIZE t) -- ordered
CREATE VIEW v AS FROM t
SHOW TABLES -- ordered
SHOW ALL TABLES -- ordered
SELECT count(t.*) AS n FROM query('FROM t'), query_table('t') AS t
PIVOT t ON a > 1, (a, c) USING max(b)
FROM t PIVOT (sum(b) FOR a IN (1.0, '2', 'x'))
UNPIVOT (PIVOT t ON a USING sum(b)) ON 1, '2'
PIVOT t GROUP BY c

-- Names that reach further than they seem to.
SELECT 1 AS force, 2 AS regexp, alias.force + regexp AS total, (SELECT t.*) AS whole FROM ((VALUES (1)) t(a) CROSS JOIN (VALUES (2)) u(b))
(SELECT 2 AS a UNION ALL SELECT 1 AS b) UNION ALL BY NAME SELECT 3 AS c ORDER BY b -- ordered
SELECT coalesce(*COLUMNS(*)) FROM repeat_row(NULL, 2, num_rows = 2) r
CREATE MACRO beyond_odd(n) AS 1 + max(n) FILTER (n % 2 = 1); SELECT beyond_odd(range) FILTER (range < 3) OVER () AS top FROM range(5)
