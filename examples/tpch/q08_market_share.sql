-- Brazil's share of the American market for one type of steel, by year.
WITH sales AS (
    SELECT extract(year FROM o_orderdate) AS ordered, seller.n_name AS origin,
        l_extendedprice * (1 - l_discount) AS revenue
    FROM lineitem
    JOIN part ON l_partkey = p_partkey AND p_type = 'ECONOMY ANODIZED STEEL'
    JOIN supplier ON l_suppkey = s_suppkey
    JOIN nation seller ON s_nationkey = seller.n_nationkey
    JOIN orders ON l_orderkey = o_orderkey AND o_orderdate BETWEEN '1995-01-01' AND '1996-12-31'
    JOIN customer ON o_custkey = c_custkey
    JOIN nation buyer ON c_nationkey = buyer.n_nationkey
    JOIN region ON buyer.n_regionkey = r_regionkey AND r_name = 'AMERICA'
)
SELECT ordered, coalesce(sum(revenue) FILTER (WHERE origin = 'BRAZIL'), 0) / sum(revenue) AS share
FROM sales
GROUP BY ordered
ORDER BY ordered;
