-- How many suppliers with no complaints against them can supply each kind of part.
SELECT p_brand, p_type, p_size, count(DISTINCT ps_suppkey) AS suppliers
FROM part
JOIN partsupp ON ps_partkey = p_partkey
ANTI JOIN supplier ON s_suppkey = ps_suppkey AND s_comment LIKE '%Customer%Complaints%'
WHERE p_size IN (3, 9, 14, 19, 23, 36, 45, 49) AND p_brand <> 'Brand#45' AND p_type NOT LIKE 'MEDIUM POLISHED%'
GROUP BY ALL
ORDER BY suppliers DESC, p_brand, p_type, p_size;
