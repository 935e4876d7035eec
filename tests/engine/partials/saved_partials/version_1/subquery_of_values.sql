SELECT count(*) FILTER (zone < (WITH c(a) AS (VALUES (1), (2)) SELECT max(a) FROM c)) FROM t
