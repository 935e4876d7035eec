-- The customers who returned the most of what they ordered in the last quarter of 1993.
SELECT c_custkey, c_name, sum(l_extendedprice * (1 - l_discount)) AS lost,
    c_acctbal, n_name, c_address, c_phone, c_comment
FROM customer
JOIN nation ON c_nationkey = n_nationkey
JOIN orders ON o_custkey = c_custkey AND o_orderdate BETWEEN '1993-10-01' AND '1993-12-31'
JOIN lineitem ON l_orderkey = o_orderkey AND l_returnflag = 'R'
GROUP BY ALL
ORDER BY lost DESC, c_custkey
LIMIT 20;
