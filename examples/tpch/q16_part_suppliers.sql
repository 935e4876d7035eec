-- How many suppliers with no complaints against them can supply each kind of part.
SELECT p_brand, p_type, p_size, count(DISTINCT ps_suppkey) AS suppliers
FROM part
JOIN partsupp ON ps_partkey = p_partkey
WHERE p_size IN (3, 9, 14, 19, 23, 36, 45, 49) AND p_brand <> 'Brand#45' AND p_type NOT LIKE 'MEDIUM POLISHED%'
    AND NOT EXISTS (SELECT 1 FROM supplier WHERE s_suppkey = ps_suppkey AND s_comment LIKE '%Customer%Complaints%')
GROUP BY ALL
ORDER BY suppliers DESC, p_brand, p_type, p_size;
