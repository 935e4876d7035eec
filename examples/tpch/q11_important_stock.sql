-- The parts that make up a large share of the German suppliers' stock. The share falls with the scale.
WITH stock AS (
    SELECT ps_partkey AS part, sum(ps_availqty * ps_supplycost) AS worth
    FROM partsupp
    JOIN supplier ON ps_suppkey = s_suppkey
    JOIN nation ON s_nationkey = n_nationkey AND n_name = 'GERMANY'
    GROUP BY ps_partkey
)
SELECT part, worth
FROM stock
WHERE worth > (SELECT sum(worth) FROM stock) / (SELECT count(*) FROM supplier)
ORDER BY worth DESC, part;
