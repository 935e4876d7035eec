-- For each brass part of size 15, the European suppliers that offer it cheapest.
WITH offers AS NOT MATERIALIZED (
    FROM partsupp
    JOIN supplier ON ps_suppkey = s_suppkey
    JOIN nation ON s_nationkey = n_nationkey
    JOIN region ON n_regionkey = r_regionkey
    WHERE r_name = 'EUROPE'
)
SELECT s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment
FROM part JOIN offers ON ps_partkey = p_partkey
WHERE p_size = 15 AND p_type LIKE '%BRASS'
    AND ps_supplycost = (SELECT min(rival.ps_supplycost) FROM offers rival WHERE rival.ps_partkey = p_partkey)
ORDER BY s_acctbal DESC, n_name, s_name, p_partkey
LIMIT 100;
