-- Where the grammar has to choose between two readings.
CREATE TABLE t AS FROM (VALUES (1, 10, 'x'), (2, 20, 'y')) v(a, b, s)
CREATE TABLE u AS FROM (VALUES (1, 5), (3, 6)) v(a, z)

-- Brackets hold a query, a row, an expression or joined tables.
SELECT ((SELECT 1) + 1) a, ((SELECT 1) UNION SELECT 1) b, ((SELECT 1), 2) = (1, 2) c, (((SELECT 1)) LIMIT 1) d
SELECT 1 IN ((SELECT 1), 2) a, 2 IN ((SELECT 1) UNION (SELECT 2)) b, 3 IN ((SELECT a FROM u)) c, (1, 2) IN ((1, 2)) d
FROM ((SELECT 1) UNION (SELECT 2) ORDER BY 1 DESC LIMIT 1) x
FROM ((SELECT 1 p) x JOIN (SELECT 2 q) y ON true)
FROM ((t JOIN u USING (a)) JOIN u w USING (a)) j(p, q)
FROM (VALUES (1) x(a) JOIN u USING (a))
FROM (VALUES (1), (2) ORDER BY 1 DESC LIMIT 1) x
SELECT (SELECT p FROM ((SELECT 1 p) x JOIN (SELECT 2 q) y ON true))

-- Joins nest, and INTERSECT binds tightly.
FROM t LEFT JOIN u JOIN u w ON u.a = w.a ON t.a = u.a
FROM t LEFT JOIN u CROSS JOIN u w ON t.a = u.a
FROM t CROSS JOIN u USING SAMPLE 100%
SELECT 1 a UNION SELECT 2 INTERSECT SELECT 2 EXCEPT SELECT 4 INTERSECT ALL SELECT 1
TABLE t UNION ALL TABLE t ORDER BY a DESC LIMIT 2 OFFSET 1 -- ordered

-- A list may end with a comma.
SELECT a, FROM t, WHERE a > 0 GROUP BY a, HAVING true ORDER BY a DESC, LIMIT 1
SELECT 1 a, UNION SELECT 2,
SELECT rank() OVER (PARTITION BY a, ORDER BY b) FROM t
WITH c AS (SELECT 1), SELECT * FROM c
FROM VALUES (1), (2), x(a)

-- Aliases may come first, and keywords may be names.
FROM x: t JOIN y: (FROM u) USING (a) SELECT total: x.b + y.z
SELECT (SELECT max(x.b) FROM x: t)
SELECT values, (values) a, (values IS NULL) b, 1 IN (values) c FROM (SELECT 1 AS values)
SELECT x.order, x.select, a$b FROM (SELECT 1 AS order, 2 AS select, 3 a$b) x
SELECT a FROM t GROUP /* a comment */ BY a

-- A subquery's text is its column's name.
SELECT (SELECT * EXCLUDE (a) REPLACE (z + 1 AS z) FROM u ORDER BY z LIMIT 1)
SELECT (WITH c AS (VALUES (1)) FROM c)
