-- Built-in functions take their arguments by DuckDB's names for them.
CREATE TABLE t AS FROM (VALUES (1, 1.55, 'ab'), (2, 2.25, 'cd'), (3, NULL, NULL)) v(i, x, s)
SELECT round(x := x, "precision" := 1), round("precision" => 1, x => x), round(x, PRECISION := 1) FROM t
SELECT upper(string := s), s.replace(target := 'z', source := 'a'), substr(s, length := 1, start := 2) FROM t
SELECT list_append(e := i, l := [0]), list_transform([i], "lambda" := lambda v: v + 1) AS l FROM t
SELECT strptime(format := '%Y', text := '2020'), make_date(day := 3, month := 2, year := 2001)
SELECT date_diff('day', enddate := DATE '2020-01-05', startdate := DATE '2020-01-02'), atan2(x := 1, y := 2)
SELECT greatest(1, other := 5), generate_subscripts(dim := 1, arr := [4, 5]) AS g
SELECT quantile_cont(x, quantile := 0.25), max(arg := x) FILTER (i < 2), list(arg := i ORDER BY i DESC) FROM t
SELECT lag(i, "default" := 0) OVER w, lead(i, "offset" := 2) OVER w, nth_value(n := 2, expr := i) OVER w FROM t WINDOW w AS (ORDER BY i)
SELECT round(x, "precision" := 0) AS r, count(*) FROM t GROUP BY r
SELECT round(1.5, digits := 1) -- error: which takes (x) or (x, precision)
SELECT round("precision" := 1) -- error: do not fit round
SELECT round(1.5, x := 1) -- error: do not fit round
SELECT round(x := 1.5, x := 1) -- error: given twice
SELECT round(x := 1.5, 1) -- error: cannot follow a named one
SELECT pi(x := 1) -- error: takes no named argument
SELECT nonesuch(x := 1) -- error: not found
