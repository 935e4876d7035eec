-- The building trade's most valuable orders that were still unshipped on 15 March 1995.
SELECT o_orderkey, sum(l_extendedprice * (1 - l_discount)) AS revenue, o_orderdate, o_shippriority
FROM orders
JOIN customer ON o_custkey = c_custkey AND c_mktsegment = 'BUILDING'
JOIN lineitem ON l_orderkey = o_orderkey AND l_shipdate > DATE '1995-03-15'
WHERE o_orderdate < DATE '1995-03-15'
GROUP BY ALL
ORDER BY revenue DESC, o_orderdate
LIMIT 10;
