CREATE TABLE t AS FROM (VALUES (1, 10, 'a'), (2, NULL, 'b'), (2, 30, NULL), (NULL, 40, 'd'), (5, 50, 'a long text, not inline'), (7, 30, 'a'), (8, NULL, 'b')) t(a, b, c)
CREATE TABLE u AS SELECT i AS id, i % 3 AS g, nullif(i * 7 % 11, 4) AS k, nullif(i * 5 % 7, 0) AS v, 'text number ' || i % 5 AS s FROM range(40) r(i)
-- Ranking
SELECT id, row_number() OVER (PARTITION BY g ORDER BY k, id), rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w FROM u WINDOW w AS (PARTITION BY g ORDER BY k DESC NULLS FIRST)
SELECT id, ntile(3) OVER (ORDER BY id), ntile(100) OVER (ORDER BY id), ntile(k + 1) OVER (ORDER BY id), ntile(NULL) OVER () FROM u
SELECT row_number() OVER (), rank() OVER (), percent_rank() OVER (), cume_dist() OVER (), a FROM t -- ordered
SELECT ntile(0) OVER () FROM t -- error: greater than zero
-- Neighbours and picks
SELECT id, lag(v) OVER w, lead(s, 2) OVER w, lag(v, -1, 99) OVER w, lead(v, k, id) OVER w, lag(v, NULL, 1) OVER w, lead(v, 9223372036854775807) OVER w FROM u WINDOW w AS (PARTITION BY g ORDER BY id)
SELECT id, lag(v IGNORE NULLS) OVER w, lead(v, 2, -1 IGNORE NULLS) OVER w, lag(v, 0, 5 IGNORE NULLS) OVER w FROM u WINDOW w AS (ORDER BY id)
SELECT id, first_value(v) OVER w, last_value(v IGNORE NULLS) OVER w, nth_value(v, 2 IGNORE NULLS) OVER w, nth_value(s, k) OVER w, first(s) OVER w FROM u WINDOW w AS (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 3 FOLLOWING EXCLUDE CURRENT ROW)
SELECT id, row_number(ORDER BY v DESC, id) OVER w, rank(ORDER BY v) OVER w, cume_dist(ORDER BY v) OVER w, ntile(2 ORDER BY v, id) OVER w, lead(s ORDER BY v, id) OVER w, nth_value(v, 2 ORDER BY s, id) OVER w, last_value(id ORDER BY k, id) OVER w FROM u WINDOW w AS (PARTITION BY g ORDER BY id ROWS BETWEEN 3 PRECEDING AND 2 FOLLOWING)
-- Frames
SELECT id, sum(v) OVER (PARTITION BY g), avg(v) OVER (ORDER BY k), count(*) OVER (), min(s) OVER (ORDER BY id ROWS 3 PRECEDING), count(v) FILTER (WHERE k > 3) OVER (ORDER BY id DESC) FROM u
SELECT id, sum(v) OVER (ORDER BY k RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING), sum(v) OVER (ORDER BY k DESC NULLS FIRST RANGE BETWEEN 1.5 FOLLOWING AND UNBOUNDED FOLLOWING), sum(v) OVER (ORDER BY k RANGE v PRECEDING) FROM u
SELECT id, sum(v) OVER (PARTITION BY g ORDER BY k GROUPS BETWEEN 2 PRECEDING AND 1 PRECEDING), sum(v) OVER (ORDER BY k GROUPS BETWEEN CURRENT ROW AND 1 FOLLOWING EXCLUDE TIES), sum(v) OVER (ORDER BY k RANGE BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE GROUP) FROM u
SELECT id, sum(v) OVER (ORDER BY id ROWS BETWEEN g PRECEDING AND id % 9 FOLLOWING), count(*) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 3 PRECEDING) FROM u
SELECT id, count(*) OVER (ORDER BY DATE '2024-01-01' + id::INT * 9 RANGE BETWEEN INTERVAL 1 MONTH PRECEDING AND CURRENT ROW), sum(v) OVER (ORDER BY k / 3 RANGE BETWEEN 1 PRECEDING AND 0.5 FOLLOWING) FROM u
SELECT id, count(DISTINCT v) OVER (PARTITION BY g), sum(DISTINCT v) OVER (ORDER BY id), count(DISTINCT s) OVER w, sum(DISTINCT v) FILTER (WHERE g > 0) OVER w FROM u WINDOW w AS (ORDER BY id ROWS BETWEEN 5 PRECEDING AND 1 FOLLOWING)
SELECT id, list(v) OVER w, string_agg(s, '+') OVER w, list(v ORDER BY v DESC) OVER w, arg_max(s, id) OVER w, stddev(v) OVER w FROM u WINDOW w AS (ORDER BY id ROWS BETWEEN 4 PRECEDING AND CURRENT ROW)
SELECT id, median(v) OVER w, quantile_disc(k, 0.3) OVER w, quantile_cont(v, [0.25, 0.9]) FILTER (WHERE g < 2) OVER w, median(s) OVER w, mad(v) OVER w, median(v) OVER (ORDER BY k) FROM u WINDOW w AS (ORDER BY id ROWS BETWEEN 6 PRECEDING AND 2 FOLLOWING)
SELECT id, mode(v // 3) OVER (ORDER BY id), mode(s) FILTER (WHERE id % 5 = 1) OVER w, entropy(v) OVER w, quantile_disc(s, 0.8) OVER w FROM u WINDOW w AS (PARTITION BY g ORDER BY id ROWS BETWEEN 6 PRECEDING AND 1 PRECEDING)
SELECT sum(b) OVER (ORDER BY a ROWS -1 PRECEDING) FROM t -- error: can't be negative
SELECT sum(b) OVER (ORDER BY a ROWS b PRECEDING) FROM t -- error: NULL
SELECT sum(b) OVER (ORDER BY a RANGE -1 PRECEDING) FROM t -- other error: can't be negative
SELECT sum(b) OVER (ORDER BY a ROWS BETWEEN 1 FOLLOWING AND CURRENT ROW) FROM t -- error: end before it starts
SELECT sum(b) OVER (ORDER BY a, b RANGE 1 PRECEDING) FROM t -- error: exactly one ORDER BY key
-- With the rest of a query
SELECT g, sum(sum(v)) OVER (ORDER BY g), rank() OVER (ORDER BY count(*) DESC) FROM u GROUP BY g
SELECT id FROM u QUALIFY row_number() OVER (PARTITION BY g ORDER BY v DESC, id) <= 2
SELECT id, rank() OVER (PARTITION BY s ORDER BY k) AS r FROM u QUALIFY r = 1
SELECT * FROM (SELECT id, g, dense_rank() OVER (PARTITION BY g ORDER BY v) AS r, count(*) OVER (PARTITION BY g ORDER BY v) AS n FROM u) WHERE r < 3 AND g > 0
SELECT id FROM u QUALIFY row_number() OVER (ORDER BY k, id) IN (2, 5)
SELECT a FROM t ORDER BY row_number() OVER (ORDER BY b DESC, a) -- ordered
SELECT a, (SELECT max(r) FROM (SELECT sum(v + t.a) OVER (ORDER BY id) AS r FROM u WHERE g = t.a % 3)), (SELECT sum(a) OVER ()) FROM t
SELECT sum(b) OVER (w ORDER BY a), sum((SELECT max(v) FROM u WHERE id < t.a)) OVER w FROM t WINDOW w AS (PARTITION BY c)
SELECT count(*) OVER (), lag(a) OVER () FROM t WHERE a > 100
SELECT a FROM t WHERE rank() OVER () = 1 -- error: WHERE cannot contain window functions
SELECT sum(rank() OVER ()) FROM t -- error: cannot contain window functions
SELECT a FROM t QUALIFY a > 1 -- error: QUALIFY needs a window function
SELECT rank() FROM t -- error: needs OVER
SELECT abs(a) OVER () FROM t -- error: neither
SELECT sum(a) OVER nowhere FROM t -- error: not found

-- A row outside its own frame still has a place in the call's order.
SELECT lead(range ORDER BY -range) OVER w, ntile(2 ORDER BY range) OVER w FROM range(4) WINDOW w AS (ORDER BY range ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING)
SELECT range, fill(CASE WHEN range IN (1, 4) THEN range::DOUBLE * range END) OVER (ORDER BY range) FROM range(6)
SELECT max(random()) OVER () = max(random()) OVER () AS windows, sum(random()) = sum(random()) AS totals
SELECT sum(random()) = max(random()) FROM range(1)
SELECT corr(random(), random()) < 0.5 FROM range(10000)
