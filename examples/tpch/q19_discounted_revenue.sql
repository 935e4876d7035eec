-- Revenue from three kinds of part that went by air and were delivered in person.
SELECT sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM lineitem JOIN part ON l_partkey = p_partkey
WHERE l_shipinstruct = 'DELIVER IN PERSON' AND l_shipmode IN ('AIR', 'AIR REG') AND p_size >= 1
    AND (
        p_brand = 'Brand#12' AND p_size <= 5 AND l_quantity BETWEEN 1 AND 11
            AND p_container IN ('SM BOX', 'SM CASE', 'SM PACK', 'SM PKG')
        OR p_brand = 'Brand#23' AND p_size <= 10 AND l_quantity BETWEEN 10 AND 20
            AND p_container IN ('MED BAG', 'MED BOX', 'MED PACK', 'MED PKG')
        OR p_brand = 'Brand#34' AND p_size <= 15 AND l_quantity BETWEEN 20 AND 30
            AND p_container IN ('LG BOX', 'LG CASE', 'LG PACK', 'LG PKG')
    );
