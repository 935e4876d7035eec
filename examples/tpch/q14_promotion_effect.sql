-- The percentage of September 1995's revenue that came from promotional parts.
SELECT 100 * sum(revenue) FILTER (WHERE p_type LIKE 'PROMO%') / sum(revenue) AS percentage
FROM (SELECT *, l_extendedprice * (1 - l_discount) AS revenue FROM lineitem)
JOIN part ON l_partkey = p_partkey
WHERE l_shipdate >= DATE '1995-09-01' AND l_shipdate < DATE '1995-09-01' + INTERVAL 1 MONTH;
