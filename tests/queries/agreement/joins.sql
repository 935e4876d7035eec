CREATE TABLE t AS FROM (VALUES (1, 10, 'a'), (2, NULL, 'b'), (2, 30, NULL), (NULL, 40, 'd'), (5, 50, 'a long text, not inline'), (7, 30, 'a'), (8, NULL, 'b')) t(a, b, c)
CREATE TABLE p AS SELECT i % 3 AS g, nullif(i * 7 % 50, 14) AS moment, i AS price FROM range(40) r(i)
CREATE TABLE q AS SELECT nullif(i % 5, 4) AS g, nullif(i * 3 % 60, 9) AS moment, i AS id FROM range(70) r(i)
SELECT * FROM q ASOF JOIN p USING (g, moment)
SELECT * FROM q ASOF LEFT JOIN p ON q.g = p.g AND q.moment > p.moment
SELECT * FROM q ASOF RIGHT JOIN p ON q.moment <= p.moment
SELECT * FROM q ASOF FULL JOIN p ON p.moment > q.moment + 3 AND q.g IS NOT DISTINCT FROM p.g
SELECT * FROM q ASOF ANTI JOIN p ON q.g = p.g AND q.moment >= p.moment
SELECT * FROM q ASOF LEFT JOIN p ON q.moment >= p.moment AND p.price > 20 AND q.id <> p.price
SELECT * FROM q ASOF JOIN p ON q.g = p.g -- error: exactly one inequality
SELECT * FROM t POSITIONAL JOIN range(3) POSITIONAL JOIN range(9) AS r(i) -- ordered
-- Counts of one table's rows
SELECT a, count(*), count(t.*), count(p.*) FROM t LEFT JOIN p ON a = g GROUP BY ALL HAVING count(p.*) < 20
SELECT count(t.*), count(p.*), count(q.*) FROM t FULL JOIN p ON a = p.g RIGHT JOIN q ON q.id = p.price + 50
SELECT a, count(s.*) FILTER (a > 1) OVER (PARTITION BY a) FROM t LEFT JOIN (SELECT NULL AS n, 2 AS a) s USING (a)
SELECT count(t.*), count(r.*) FROM t POSITIONAL JOIN range(9) r
SELECT count(p.*) FROM q ASOF LEFT JOIN p ON q.g = p.g AND q.moment > p.moment
SELECT count(l.*) FROM t LEFT JOIN LATERAL (FROM p WHERE g = a LIMIT 2) l ON true
SELECT count(j.*) FROM (FROM t LEFT JOIN p ON a = g) j
SELECT count(s.*) FROM (SELECT NULL::STRUCT(a INT) AS s)
SELECT a, count(*) FROM t GROUP BY t.*
SELECT count(z.*) FROM t -- error: Table "z" not found
-- Ranges
SELECT id, price FROM q JOIN p ON q.moment BETWEEN p.moment AND p.moment + 4
SELECT id, price FROM q FULL JOIN p ON q.moment < p.moment AND q.id > p.price * 2
SELECT id, price FROM q LEFT JOIN p ON q.moment / 2 >= p.price AND (q.id < p.moment OR p.moment IS NULL)
SELECT id FROM q WHERE EXISTS (FROM p WHERE p.moment::VARCHAR > q.moment::VARCHAR AND p.price < q.id - 30)
-- Recursion
WITH RECURSIVE r(x) AS (SELECT 1 UNION ALL SELECT x + 0.6 FROM r WHERE x < 30) FROM r -- ordered
WITH RECURSIVE r(x) AS (SELECT 1 UNION SELECT (x * 3 + o.a) % 97 FROM r, t AS o WHERE o.a < 2) SELECT count(*), sum(x) FROM r
WITH RECURSIVE r(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM r) FROM r LIMIT 5 -- ordered
WITH RECURSIVE r(n, path) AS (SELECT 0, 'start' UNION ALL SELECT q.id, path || '/' || q.id FROM r JOIN q ON q.id // 3 = r.n AND q.id > 0) FROM r AS one JOIN r AS two USING (n)
WITH RECURSIVE r(x, b) AS (SELECT 1, 0 UNION ALL SELECT x + 1, t.b FROM t RIGHT JOIN r ON t.a = r.x WHERE x < 6) FROM r
WITH RECURSIVE r(x) AS (SELECT 1 UNION ALL (WITH s AS (SELECT x + 1 AS y FROM r) SELECT max(s.y + z.y) FROM s, s AS z HAVING max(s.y) < 50)) FROM r
WITH RECURSIVE r(x) AS (SELECT 1 UNION ALL (WITH RECURSIVE s(y) AS (SELECT x FROM r UNION ALL SELECT y + 1 FROM s WHERE y % 4 > 0) SELECT max(y) + 1 FROM s HAVING max(y) < 20)) FROM r
SELECT a, (WITH RECURSIVE r(x) AS (SELECT a UNION SELECT (x + t.a) % 9 FROM r) SELECT sum(x) FROM r) AS n FROM t
WITH RECURSIVE one AS (SELECT 1 AS x), t AS (SELECT x FROM one UNION ALL SELECT 2) FROM t
WITH RECURSIVE r(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM r WHERE x < 3 ORDER BY 1) FROM r -- error: ORDER BY
-- UNNEST
SELECT unnest([1, 2]), unnest([a]) + 1, unnest(NULL::INT[]), unnest({'x': b, 'y': c}) FROM t WHERE a < 3 -- ordered
SELECT unnest([[1, 2], [3]], recursive := true), unnest([[[1, 2], [3]]], max_depth := 2), unnest([{'a': 1, 'b': {'c': 2}}], recursive := true) -- ordered
SELECT unnest([a, 2]) AS u, count(*) FROM t GROUP BY 1
SELECT c, unnest(list(a ORDER BY a)), generate_subscripts(list(a), 1) FROM t GROUP BY c
SELECT * FROM unnest([1, 2]) AS u, unnest(['a']) WITH ORDINALITY, range(2) WITH ORDINALITY AS r(i, n)
SELECT * FROM t, range(a), LATERAL unnest([b, range]) AS u(v) WHERE v > 3
SELECT * FROM t LEFT JOIN unnest(range(b // 20)) WITH ORDINALITY AS u(v, n) ON true
SELECT a, (SELECT sum(v) FROM unnest([a, b]) AS u(v)), 10 IN (SELECT unnest([a, b])) FROM t
FROM generate_series(DATE '2024-01-31', DATE '2024-05-01', INTERVAL 1 MONTH), repeat('x', 2)
SELECT a FROM t WHERE unnest([true]) -- error: WHERE cannot contain UNNEST

-- A subquery may read both sides of a FULL JOIN.
CREATE TABLE lefts AS FROM (VALUES (1, 'a'), (1, 'a'), (2, 'b'), (5, 'c'), (NULL, 'd')) v(x, s)
CREATE TABLE rights AS FROM (VALUES (1), (2), (2), (9), (NULL)) v(y)
FROM lefts FULL JOIN rights ON x = y AND (SELECT x + y) > 2
FROM lefts FULL JOIN rights ON EXISTS (FROM range(5) WHERE range = x + y AND range > 2)
SELECT l.s, r.*, count(*) FROM lefts l FULL JOIN rights r ON x IN (SELECT y - range FROM range(2)) GROUP BY ALL
FROM lefts FULL JOIN rights ON (SELECT x = y) FULL JOIN range(3) ON (SELECT range + x = y) WHERE s IS DISTINCT FROM 'b'
FROM lefts FULL JOIN (FROM rights WHERE false) ON (SELECT x = y)
