-- Canadian suppliers who hold more of a forest part than half of what they shipped of it in 1994.
WITH shipped AS (
    SELECT l_partkey, l_suppkey, sum(l_quantity) AS quantity
    FROM lineitem JOIN part ON l_partkey = p_partkey
    WHERE p_name LIKE 'forest%' AND l_shipdate BETWEEN '1994-01-01' AND '1994-12-31'
    GROUP BY l_partkey, l_suppkey
)
SELECT s_name, s_address
FROM supplier JOIN nation ON s_nationkey = n_nationkey AND n_name = 'CANADA'
WHERE s_suppkey IN (
    SELECT ps_suppkey
    FROM partsupp JOIN shipped ON l_partkey = ps_partkey AND l_suppkey = ps_suppkey
    WHERE ps_availqty > quantity * 0.5
)
ORDER BY s_name;
