-- Saudi suppliers who were the only late one in a finished order that had several.
SELECT s_name, count(*) AS kept_waiting
FROM lineitem own
JOIN orders ON own.l_orderkey = o_orderkey AND o_orderstatus = 'F'
JOIN supplier ON own.l_suppkey = s_suppkey
JOIN nation ON s_nationkey = n_nationkey AND n_name = 'SAUDI ARABIA'
WHERE own.l_receiptdate > own.l_commitdate
    AND EXISTS (
        SELECT 1 FROM lineitem other WHERE other.l_orderkey = own.l_orderkey AND other.l_suppkey <> own.l_suppkey
    )
    AND NOT EXISTS (
        SELECT 1 FROM lineitem late
        WHERE late.l_orderkey = own.l_orderkey AND late.l_suppkey <> own.l_suppkey
            AND late.l_receiptdate > late.l_commitdate
    )
GROUP BY s_name
ORDER BY kept_waiting DESC, s_name
LIMIT 100;
