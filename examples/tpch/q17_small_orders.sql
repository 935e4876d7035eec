-- Yearly revenue from orders for under a fifth of a part's usual quantity, for one brand and container.
SELECT sum(line.l_extendedprice) / 7 AS per_year
FROM lineitem line JOIN part ON line.l_partkey = p_partkey
WHERE p_brand = 'Brand#23' AND p_container = 'MED BOX'
    AND line.l_quantity < 0.2 * (SELECT avg(usual.l_quantity) FROM lineitem usual WHERE usual.l_partkey = p_partkey);
