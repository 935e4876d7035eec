-- Lines that left on time by mail or ship but arrived late in 1994, by their order's urgency.
SELECT l_shipmode AS mode,
    count(*) FILTER (WHERE o_orderpriority IN ('1-URGENT', '2-HIGH')) AS urgent,
    count(*) FILTER (WHERE o_orderpriority NOT IN ('1-URGENT', '2-HIGH')) AS other
FROM lineitem JOIN orders ON l_orderkey = o_orderkey
WHERE l_shipmode IN ('MAIL', 'SHIP')
    AND l_shipdate < l_commitdate AND l_commitdate < l_receiptdate
    AND l_receiptdate BETWEEN '1994-01-01' AND '1994-12-31'
GROUP BY mode
ORDER BY mode;
