-- Saudi suppliers who were the only late one in a finished order that had several.
WITH late AS NOT MATERIALIZED (FROM lineitem WHERE l_receiptdate > l_commitdate)
SELECT s_name, count(*) AS kept_waiting
FROM late own
JOIN orders ON own.l_orderkey = o_orderkey AND o_orderstatus = 'F'
JOIN supplier ON own.l_suppkey = s_suppkey
JOIN nation ON s_nationkey = n_nationkey AND n_name = 'SAUDI ARABIA'
SEMI JOIN lineitem other ON other.l_orderkey = own.l_orderkey AND other.l_suppkey <> own.l_suppkey
ANTI JOIN late also_late ON also_late.l_orderkey = own.l_orderkey AND also_late.l_suppkey <> own.l_suppkey
GROUP BY s_name
ORDER BY kept_waiting DESC, s_name
LIMIT 100;
