-- The most valuable orders for over 300 items.
WITH large AS (
    SELECT l_orderkey, sum(l_quantity) AS items FROM lineitem GROUP BY l_orderkey HAVING items > 300
)
SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, items
FROM large
JOIN orders ON l_orderkey = o_orderkey
JOIN customer ON o_custkey = c_custkey
ORDER BY o_totalprice DESC, o_orderdate
LIMIT 100;
