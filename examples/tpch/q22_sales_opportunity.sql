-- Customers in seven countries who have a high balance but have never ordered.
WITH prospects AS (
    SELECT c_custkey, c_acctbal, left(c_phone, 2) AS country
    FROM customer
    WHERE left(c_phone, 2) IN ('13', '17', '18', '23', '29', '30', '31')
)
SELECT country, count(*) AS customers, sum(c_acctbal) AS balance
FROM prospects
WHERE c_acctbal > (SELECT avg(c_acctbal) FROM prospects WHERE c_acctbal > 0)
    AND NOT EXISTS (SELECT 1 FROM orders WHERE o_custkey = c_custkey)
GROUP BY country
ORDER BY country;
