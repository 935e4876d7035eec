-- Canadian suppliers who hold more of a forest part than half of what they shipped of it in 1994.
SELECT s_name, s_address
FROM supplier JOIN nation ON s_nationkey = n_nationkey AND n_name = 'CANADA'
WHERE EXISTS (
    FROM partsupp JOIN part ON ps_partkey = p_partkey AND p_name LIKE 'forest%'
    WHERE ps_suppkey = s_suppkey AND ps_availqty > (
        SELECT sum(l_quantity) * 0.5
        FROM lineitem
        WHERE l_partkey = ps_partkey AND l_suppkey = ps_suppkey AND l_shipdate BETWEEN '1994-01-01' AND '1994-12-31'
    )
)
ORDER BY s_name;
