-- Profit on green parts, by the supplier's nation and the year.
SELECT n_name AS nation, extract(year FROM o_orderdate) AS ordered,
    sum(l_extendedprice * (1 - l_discount) - l_quantity * ps_supplycost) AS profit
FROM lineitem
JOIN part ON l_partkey = p_partkey
JOIN partsupp ON l_partkey = ps_partkey AND l_suppkey = ps_suppkey
JOIN orders ON l_orderkey = o_orderkey
JOIN supplier ON l_suppkey = s_suppkey
JOIN nation ON s_nationkey = n_nationkey
WHERE p_name LIKE '%green%'
GROUP BY ALL
ORDER BY nation, ordered DESC;
