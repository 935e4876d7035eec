-- Revenue in 1994 from Asian customers who bought from suppliers of their own nation.
SELECT n_name AS nation, sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM lineitem
JOIN orders ON l_orderkey = o_orderkey
JOIN customer ON o_custkey = c_custkey
JOIN supplier ON l_suppkey = s_suppkey AND s_nationkey = c_nationkey
JOIN nation ON s_nationkey = n_nationkey
JOIN region ON n_regionkey = r_regionkey
WHERE r_name = 'ASIA' AND o_orderdate BETWEEN '1994-01-01' AND '1994-12-31'
GROUP BY ALL
ORDER BY revenue DESC;
