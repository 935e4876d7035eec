-- Trade between France and Germany, in each direction, in 1995 and 1996.
SELECT seller.n_name AS exporter, buyer.n_name AS importer, extract(year FROM l_shipdate) AS shipped,
    sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM lineitem
JOIN supplier ON l_suppkey = s_suppkey
JOIN orders ON l_orderkey = o_orderkey
JOIN customer ON o_custkey = c_custkey
JOIN nation seller ON s_nationkey = seller.n_nationkey AND seller.n_name IN ('FRANCE', 'GERMANY')
JOIN nation buyer ON c_nationkey = buyer.n_nationkey AND buyer.n_name IN ('FRANCE', 'GERMANY')
WHERE seller.n_name <> buyer.n_name AND l_shipdate BETWEEN '1995-01-01' AND '1996-12-31'
GROUP BY ALL
ORDER BY exporter, importer, shipped;
