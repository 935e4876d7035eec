CREATE TABLE t AS FROM (VALUES (1, 10, 'a'), (2, NULL, 'b'), (2, 30, NULL), (NULL, 40, 'd'), (5, 50, 'a long text, not inline'), (7, 30, 'a'), (8, NULL, 'b')) t(a, b, c)
SELECT a, c, sum(b), count(*), min(c), avg(b), grouping(a, c) FROM t GROUP BY ROLLUP (a, c)
SELECT a, c, count(DISTINCT b), median(b), grouping_id(c) FROM t GROUP BY CUBE (a, c) HAVING grouping(a) = 0 OR c IS NULL
SELECT a, count(*), sum(b) FROM t WHERE a > 99 GROUP BY GROUPING SETS ((), (), a)
SELECT a + 1, b, c, count(b) FROM t GROUP BY ROLLUP ((a + 1, b), c), CUBE (c), GROUPING SETS (b, ROLLUP (c))
SELECT a, grouping(a), rank() OVER (PARTITION BY grouping(a) ORDER BY sum(b)) FROM t GROUP BY ROLLUP (1) ORDER BY ALL -- ordered
SELECT a, grouping(a) FROM t GROUP BY a
SELECT * FROM (SELECT a, count(*) AS n FROM t GROUP BY ROLLUP (a)) WHERE a IS NULL
SELECT a, (SELECT sum(n) FROM (SELECT count(*) + t.a AS n FROM t AS o WHERE o.a < t.a GROUP BY CUBE (b, c))) AS n FROM t
SELECT a, (SELECT max(n) FROM (SELECT sum(o.b * t.a) AS n FROM t AS o GROUP BY ROLLUP (c))) AS n FROM t
SELECT grouping(b) FROM t GROUP BY a -- error: must be keys
-- Aggregates in an order of their own
SELECT list(c ORDER BY b DESC NULLS FIRST, a), string_agg(c, '-' ORDER BY a DESC, b), first(c ORDER BY b DESC), last(b ORDER BY a, b), any_value(b ORDER BY a DESC), sum(a ORDER BY b) FROM t
SELECT c, list(DISTINCT b ORDER BY b DESC), string_agg(a::VARCHAR ORDER BY -a) FILTER (WHERE a > 1), arg_max(a, b ORDER BY a DESC) FROM t GROUP BY c
SELECT list(a ORDER BY b), string_agg(c ORDER BY b) FROM t WHERE a > 99
SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY a), percentile_disc([0.25, 0.5]) WITHIN GROUP (ORDER BY b DESC), mode() WITHIN GROUP (ORDER BY b) FROM t
SELECT list(DISTINCT a ORDER BY b) FROM t -- error: only by its arguments
-- DISTINCT ON
SELECT DISTINCT ON (c) c, a FROM t ORDER BY c, a DESC -- ordered
SELECT DISTINCT ON (1, b > 20) c FROM t
SELECT DISTINCT ON (a % 2) b FROM t ORDER BY b DESC LIMIT 2 -- ordered
SELECT a, (SELECT DISTINCT ON (o.a) o.b FROM t AS o WHERE o.a = t.a ORDER BY o.b) FROM t
-- Set operations
SELECT a FROM t INTERSECT ALL SELECT a FROM t WHERE b IS NOT NULL OR a = 2
SELECT b, c FROM t EXCEPT ALL SELECT 30, 'a'
SELECT b FROM t EXCEPT ALL (SELECT 30 UNION ALL SELECT NULL)
SELECT 1 AS a, 2 AS b UNION ALL BY NAME SELECT 'x' AS B, 3 AS c ORDER BY c -- ordered
SELECT a FROM t UNION BY NAME SELECT c, a FROM t UNION ALL SELECT 1, 'z'
-- Limits and samples
SELECT a FROM t ORDER BY a LIMIT 50% OFFSET 1 -- ordered
SELECT a FROM t ORDER BY a DESC LIMIT (SELECT min(a) + 1 FROM t) OFFSET (SELECT 1) -- ordered
SELECT a FROM t LIMIT 150 PERCENT -- error: between 0% and 100%
SELECT a FROM t LIMIT (SELECT -1) -- error: cannot be negative
SELECT count(*), count(DISTINCT range) FROM range(1000) USING SAMPLE 17 ROWS
SELECT count(*) FROM range(1000) USING SAMPLE 12.37% (reservoir, 7)
SELECT count(*) BETWEEN 9000 AND 11000 FROM range(100000) TABLESAMPLE bernoulli(10%) REPEATABLE (3)
SELECT count(*) FROM t TABLESAMPLE 100 PERCENT (bernoulli), (FROM t) AS o TABLESAMPLE reservoir(2)
SELECT a + 1 AS k FROM t UNION SELECT b AS l FROM t ORDER BY a + 1 DESC -- ordered
SELECT a, (a, b) < ANY (SELECT 2, 30), (a, b) >= ALL (SELECT a, b FROM t WHERE a < 3), (a, b) <> ANY (SELECT 2, 30) FROM t
SELECT median(y), quantile_cont(y, 0.25) FROM (SELECT unnest([-1, 1]) * 99999999999999999999999999999999999999::DECIMAL(38, 0) AS y)

-- GROUPING() takes all the keys, in the order in which they are written.
SELECT GROUPING() AS g, a, b, c FROM (VALUES (1, 2, 3)) t(a, b, c) GROUP BY CUBE (c, a, b)
SELECT GROUPING_ID() AS g, a, b, c FROM (VALUES (1, 2, 3)) t(a, b, c) GROUP BY c, CUBE (b, a), ROLLUP (a)
