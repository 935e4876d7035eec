-- How many customers have placed each number of orders, leaving out special requests.
WITH ordinary AS (SELECT o_orderkey, o_custkey FROM orders WHERE o_comment NOT LIKE '%special%requests%'),
per_customer AS (
    SELECT count(o_orderkey) AS placed FROM customer LEFT JOIN ordinary ON o_custkey = c_custkey GROUP BY c_custkey
)
SELECT placed, count(*) AS customers
FROM per_customer
GROUP BY placed
ORDER BY customers DESC, placed DESC;
