-- Kinds of query that engines are known to have answered wrongly.
CREATE TABLE ships AS FROM (VALUES (1, 'Aud', 0, 52), (2, '', NULL, 18), (3, NULL, 0, 75), (4, '', 0, NULL), (5, NULL, NULL, 31), (6, 'Liv', 7, 64), (NULL, 'Aud', 7, 9)) t(ship, owner, berth, crew)
CREATE TABLE calls AS SELECT i % 4 + 1 AS ship, i % 5 AS port, i AS tons FROM range(4000) t(i)

-- A limit stays on the rows that it was written for.
SELECT count(*) FROM (FROM (SELECT ship, sum(tons) AS s FROM calls GROUP BY ship, port UNION ALL SELECT port, count(*) FROM calls GROUP BY port) WHERE s > 10 LIMIT 22)
SELECT leg, count(*) FROM ((SELECT 1 AS leg FROM ships UNION ALL SELECT 2 FROM ships) UNION ALL (SELECT 3 FROM calls UNION ALL SELECT 3 FROM calls LIMIT 4100 OFFSET 3950)) GROUP BY leg
SELECT port, max(tons) FROM calls GROUP BY port ORDER BY port DESC LIMIT 2 OFFSET 2 -- ordered
SELECT count(*) FROM (FROM ships LEFT JOIN calls USING (ship) LIMIT 50 OFFSET 3990)
SELECT tons, lead(port, 2) OVER (ORDER BY tons), max(tons) OVER (ORDER BY tons ROWS BETWEEN 1 FOLLOWING AND 9 FOLLOWING) FROM calls ORDER BY tons LIMIT 3 OFFSET 1 -- ordered
SELECT ship FROM (FROM (FROM ships ORDER BY owner NULLS FIRST, ship LIMIT 5) ORDER BY owner NULLS FIRST, ship LIMIT 5) ORDER BY crew DESC LIMIT 9 OFFSET 2 -- ordered
SELECT berth, sum(crew) FROM (FROM ships ORDER BY crew DESC OFFSET 2) GROUP BY berth

-- Keys: NULL is neither zero nor empty, and zero has no sign.
SELECT owner, berth, list(ship ORDER BY ship) FROM ships GROUP BY owner, berth
CREATE TABLE trims AS SELECT text::DOUBLE AS trim, n FROM (VALUES ('0.0', 1), ('-0.0', 10), (NULL, 100), ('-1.5', 1000), ('-0.0', 10000)) t(text, n)
SELECT sum(n), (SELECT count(DISTINCT trim) FROM trims) FROM trims GROUP BY trim
SELECT a.n, b.n FROM trims a JOIN trims b USING (trim)

-- Aggregates.
SELECT ship, count(DISTINCT port) FILTER (tons < 9), sum(DISTINCT port) FILTER (tons >= 9), count(DISTINCT port) FROM calls GROUP BY ship
SELECT count(*), count(DISTINCT owner), avg(crew), max(owner) FROM ships WHERE ship IN (SELECT ship FROM calls WHERE tons % 10 = 11)
SELECT sum(127::TINYINT), sum(2147483647), sum(9223372036854775807 - tons), sum(tons - 9223372036854775807), avg(2147483647) FROM calls GROUP BY port
SELECT ship, port, count(*), max(tons) FROM calls WHERE tons % 10 = 11 GROUP BY ROLLUP (ship, port)
SELECT owner, berth, sum(crew) FROM ships GROUP BY ROLLUP (owner, berth) HAVING owner IS NOT NULL AND (berth = 0 OR berth IS NULL)

-- Subqueries.
SELECT ship, ship NOT IN (SELECT ship FROM calls UNION ALL SELECT berth FROM ships), ship NOT IN (SELECT ship FROM calls), ship NOT IN (SELECT ship FROM calls WHERE port = 9) FROM ships
SELECT count(*) FROM ships WHERE ship NOT IN (SELECT ship FROM calls UNION ALL SELECT berth FROM ships)
SELECT ship, (ship, berth) NOT IN (FROM (VALUES (1, 0), (NULL, 7), (5, NULL))) AS free FROM ships
SELECT ship, (SELECT count(*) FROM calls c WHERE c.ship = s.ship) AS whole, (SELECT count(*) FROM calls c WHERE c.ship = s.ship GROUP BY c.ship) AS grouped FROM ships s
SELECT ship, (SELECT if(max(tons) > 3997, 'late', 'idle') FROM calls c WHERE c.ship = s.ship) AS state, (SELECT coalesce(sum(tons), 7) - count(*) FROM calls c WHERE c.ship = s.ship) AS load FROM ships s

-- Outer joins keep their rows, whatever is filtered or flattened.
SELECT a.ship, b.ship FROM ships a FULL JOIN ships b ON a.ship = b.ship AND b.crew > 40 WHERE a.crew < 60 OR a.crew IS NULL
SELECT a.ship, b.ship FROM ships a LEFT JOIN ships b ON a.ship = b.ship + 1 WHERE a.ship < 6 AND b.owner IS NULL
SELECT s.ship, v.tons FROM ships s LEFT JOIN (SELECT c.ship, tons FROM calls c JOIN ships o ON o.crew = c.tons) v ON s.ship = v.ship

-- Values.
SELECT round(d, -2), round(d, -1), round(d, 1) FROM (SELECT unnest(['99.95', '-50.00', '49.99', '95.00', '-0.05'])::DECIMAL(4, 2) AS d)
SELECT s::DECIMAL(4, 1), s::DECIMAL(15, 1), s::DECIMAL(30, 1) FROM (VALUES ('2.449999999999999999999'), ('-8.950000000000000001'), ('0.0499999999999999999999999')) t(s)
SELECT date_trunc('second', t), date_trunc('minute', t), date_trunc('week', t), t::DATE FROM (VALUES (TIMESTAMP '1969-12-31 23:59:59.5'), ('1911-12-14 15:00:01.25'), ('1970-01-01 00:00:00.25')) v(t)
SELECT s LIKE 'b_t', s LIKE 'b__t', s LIKE '__%', length(s), lpad(s, 5, '→'), rpad(s, 2, '.'), rpad(s, 6, 'e' || chr(769)) FROM (VALUES ('båt'), ('b船t'), ('b🚢t'), ('boat'), ('船'), (''), ('a' || chr(778) || 'l'), ('🇮🇸')) t(s)

-- Text that is united with a nested value is read as one.
SELECT {'a': 1} AS v UNION ALL SELECT '{a: 2}'::VARCHAR
SELECT '[2]' AS v UNION SELECT [1]
SELECT [{'a': [1]}] AS v UNION ALL SELECT [{'a': '[2]'}]
SELECT MAP {1: 2} AS v EXCEPT SELECT '{1=3}'
SELECT [1] AS v UNION ALL SELECT 'none' -- error: none
