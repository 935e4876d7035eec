-- UHUGEINT, TIMETZ, BIT and UNION. Arrow drops an offset and has no room for the largest numbers, so those are text.
CREATE TABLE h AS SELECT x::UHUGEINT AS x FROM unnest(['0', '1', '7', '7', '18446744073709551616', '170141183460469231731687303715884105727', '170141183460469231731687303715884105728', '340282366920938463463374607431768211455', NULL]) t(x)
SELECT x::VARCHAR AS s, x::DOUBLE AS d, x::BOOL AS b, TRY_CAST(x AS HUGEINT)::VARCHAR AS i, x::UUID::VARCHAR AS u, x::UUID::UHUGEINT = x AS same, TRY_CAST(x AS DECIMAL(30, 2)) AS n, hex(x), bin(x), sign(x), hash(x), to_json(x) FROM h ORDER BY x DESC -- ordered
SELECT a.x::VARCHAR AS a, b.x::VARCHAR AS b, [TRY(a.x + b.x), TRY(a.x - b.x), TRY(a.x * b.x), TRY(a.x // b.x), TRY(a.x % b.x), TRY(a.x << b.x), a.x >> b.x, a.x & b.x, a.x | b.x, xor(a.x, b.x), greatest(a.x, b.x)]::VARCHAR AS r, a.x < b.x AS less FROM h a, h b
SELECT [~x, abs(x), +x, TRY(-x), trunc(x), trunc(x, -1), trunc(x, -38), trunc(x, -39)]::VARCHAR AS r FROM h
SELECT x::VARCHAR AS s, count(*) FROM h JOIN h o USING (x) WHERE x > 0 AND x NOT IN (1, 2) GROUP BY x
SELECT [min(x), max(x), bit_and(x), bit_or(x), bit_xor(x), mode(x), quantile_disc(x, 0.8)]::VARCHAR AS r, sum(x), avg(x), median(x), count(DISTINCT x) FROM h
SELECT s, TRY_CAST(s AS UHUGEINT)::VARCHAR AS x FROM unnest(['1.5', ' 1e3 ', '-0', '-1', '+1_000', '0x10', '0b11', '3e38', '4e38', '340282366920938463463374607431768211456', '', 'x', '.49']) t(s)
SELECT d, TRY_CAST(d AS UHUGEINT)::VARCHAR AS x FROM unnest([2.5, 1.5, -0.4, -1, 1e19, 3e38, 4e38, 'nan']::DOUBLE[]) t(d)
SELECT x + 1 AS a, x + 1::INT AS b, x * 2::UBIGINT AS c, x + 1.5 AS d, x / 2 AS e, [x, 1::INT] AS f, [x, true] AS g, 2.5::UHUGEINT AS i, floor(x) AS j, format('{}', x) AS k FROM (SELECT 5::UHUGEINT AS x)
SELECT typeof(170141183460469231731687303715884105728), md5_number('a')::VARCHAR AS m
SELECT (-1)::UHUGEINT -- error: out of range
SELECT 0::UHUGEINT - 1 -- error: Overflow

CREATE TABLE z AS SELECT x::TIMETZ AS x FROM unnest(['01:00:00+01', '00:00:00+00', '00:30:00.25Z', '23:00:00-02', '00:00:00+15:59:59', '02:00:00+02', '02:00:00+02', '12:00:00-03:30', NULL]) t(x)
SELECT x, x::VARCHAR AS s, x::TIME AS t, to_json(x), timetz_byte_comparable(x) FROM z ORDER BY x -- ordered
SELECT hour(x), minute(x), microsecond(x), nanosecond(x), epoch(x), epoch_ms(x), epoch_ns(x), timezone(x), timezone_hour(x), timezone_minute(x), date_part('second', x), date_part(['hour', 'timezone'], x) FROM z
SELECT [x + INTERVAL '1 month 2 hours', x - INTERVAL 90 MINUTE, x AT TIME ZONE 'Asia/Kolkata', timezone(INTERVAL 2 HOUR, x)]::VARCHAR AS r, epoch(DATE '2020-01-01' + x) AS e FROM z
SELECT x::VARCHAR AS s, count(*) FROM z JOIN z o USING (x) WHERE x >= '00:00:00+00' GROUP BY x
SELECT [min(x), max(x), avg(x), mode(x)]::VARCHAR AS r, count(DISTINCT x) FROM z
SET TimeZone = 'Asia/Kolkata'
SELECT s, TRY_CAST(s AS TIMETZ)::VARCHAR AS x FROM unnest(['1:02:03+0130', '1:02:03 +01', '1:02', '01:02:03+16', '24:00:00+01', '2020-01-01 01:02:03', '01:02:03 UTC', '01:02:03+1', '01:02:03.1234567-00:30', ' 01:02:03+02 ', '01:02+02', '01:02:03+02x', 'infinity', '']) t(s)
SELECT [TIME '01:02:03'::TIMETZ, TIMESTAMP '2020-07-01 12:00:00'::TIMETZ, TIMESTAMPTZ '2020-07-01 20:00:00+00'::TIMETZ, TIME WITH TIME ZONE '01:00:00+01']::VARCHAR AS r, TIME '01:00' = TIMETZ '01:00:00+05:30' AS e, typeof(current_time) AS t
RESET TimeZone
SELECT year(x) FROM z -- error: No function matches

CREATE TABLE b AS SELECT x::BIT AS x FROM unnest(['1', '0', '00', '01', '10', '10', '000000000', '11110000', '1010101010101010101', NULL]) t(x)
SELECT x, x::VARCHAR AS s, x::BLOB AS bytes, TRY_CAST(x AS TINYINT) AS i, TRY_CAST(x AS UBIGINT) AS u, x::DOUBLE AS d, x::FLOAT AS f, to_json(x), [x] AS l FROM b ORDER BY x -- ordered
SELECT ~x, x << 1, x >> 2, x >> -1, x << 30, length(x), bit_length(x), octet_length(x), bit_count(x), get_bit(x, 0), set_bit(x, 0, 1), bit_position('10', x), bitstring(x, 20), bitstring_byte_comparable(x) FROM b
SELECT a.x & o.x AS a, a.x | o.x AS o, xor(a.x, o.x) AS x, a.x < o.x AS less FROM b a JOIN b o ON length(a.x) = length(o.x)
SELECT x, count(*) FROM b JOIN b o USING (x) GROUP BY x
SELECT length(x) AS n, bit_and(x), bit_or(x), bit_xor(x), min(x), max(x) FROM b GROUP BY n
SELECT range % 3 AS k, bitstring_agg(range, 0, 40), bitstring_agg(range::UHUGEINT % 9, 0, 8) AS u FROM range(30) GROUP BY k
SELECT s, TRY_CAST(s AS BIT) AS x FROM unnest(['', '2', ' 1', 'x1F', 'x', 'xG']) t(s)
SELECT B'101' AS bits, (-2)::BIT AS a, 5::UTINYINT::BIT AS b, true::BIT AS c, 1.5::FLOAT::BIT AS d, 1.5::DOUBLE::BIT AS e, 'a'::BLOB::BIT AS f, 1::UHUGEINT::BIT::UHUGEINT AS g, BIT '1' || B'0' AS h, B'10'::BOOL AS i
SELECT B'1' & B'10' -- error: differ in length
SELECT bit_or(x) FROM b -- error: differ in length
SELECT get_bit(B'1', 1) -- other error: has no bit
SELECT bitstring('111', 2) -- error: from 1 to 2 bits
SELECT bitstring_agg(range, 0, 1) FROM range(3) -- other error: outside the range

CREATE TABLE u (n INTEGER, u UNION(i INTEGER, s VARCHAR, l DATE[]))
INSERT INTO u VALUES (1, 2), (2, 'x,y'), (3, 1), (4, NULL), (5, union_value(i := NULL::INT)), (6, [DATE '2020-01-01']), (7, 2::TINYINT), (8, '2')
SELECT n, u, union_tag(u), u.i, union_extract(u, 'S') AS s, u IS NULL, u::VARCHAR AS t, [u]::VARCHAR AS l, {k: u}::VARCHAR AS k, to_json(u), hash(u) FROM u ORDER BY u, n -- ordered
SELECT u::VARCHAR AS t, count(*) FROM u JOIN u o USING (u) GROUP BY u
SELECT n FROM u WHERE u = 2 OR u = 'x,y'
SELECT min(u), max(u), count(u), count(DISTINCT u), list(u ORDER BY n) AS l FROM u
SELECT v, union_tag(v), to_json(u)::UNION(i INT, s TEXT, l DATE[]) AS j FROM (SELECT u, u::UNION(l TIMESTAMP[], "I" BIGINT, s VARCHAR, extra BIT) AS v FROM u WHERE n <> 5)
SELECT [union_value(a := 1), union_value(b := 'x')] AS l, coalesce(union_value(a := 1), 2) AS c, union_value(a := 1) = union_value(b := 1) AS e, typeof(NULL::UNION("a b" INT, c INT[])) AS t
SELECT union_tag(x::UNION(a INT, b TEXT)) AS t, x::UNION(a INT, b TEXT) IS NULL AS n FROM (VALUES (1), (NULL)) t(x)
SELECT a.n, b.n AS m, a.u = b.u AS e, a.u <> b.u AS d, a.u < b.u AS l, a.u >= b.u AS g, a.u IN (b.u, 1) AS i, a.u IS DISTINCT FROM b.u AS s FROM u a, u b
SELECT {t: 1::UTINYINT, a: NULL::INT, b: 'x'}::UNION(a INT, b TEXT) AS u, {a: 1}::UNION(s STRUCT(a INT), b INT) AS s
SELECT {t: 1::UTINYINT, a: 1, b: 'x'}::UNION(a INT, b TEXT) -- other error: only the member
SELECT 1.5::UNION(a INT, b TEXT) -- error: none of its members
SELECT 1::UNION(a INT, b INT) -- error: several of its members
SELECT union_value(a := 1)::UNION(b INT) -- error: lacks the member
SELECT union_value(a := 1)::INT -- error: no cast
SELECT u.* FROM (SELECT union_value(a := 1) AS u) -- error: struct
SELECT unnest(u) FROM u -- error: takes a list or a struct
SELECT struct_keys(u) FROM u -- other error: No function matches
SELECT u.nothing FROM (SELECT u FROM u) t -- other error: not found
