-- The supplier, or suppliers, with the most revenue in the first quarter of 1996.
WITH earnings AS (
    SELECT l_suppkey AS s_suppkey, sum(l_extendedprice * (1 - l_discount)) AS earned
    FROM lineitem
    WHERE l_shipdate BETWEEN '1996-01-01' AND '1996-03-31'
    GROUP BY ALL
)
SELECT s_suppkey, s_name, s_address, s_phone, earned
FROM supplier JOIN earnings USING (s_suppkey)
WHERE earned = (SELECT max(earned) FROM earnings)
ORDER BY s_suppkey;
