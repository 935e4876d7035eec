-- What dropping the discounts of about 6% on small quantities would have earned in 1994.
SELECT sum(l_discount * l_extendedprice) AS forgone
FROM lineitem
WHERE l_shipdate BETWEEN '1994-01-01' AND '1994-12-31'
    AND l_discount BETWEEN 0.06 - 0.01 AND 0.06 + 0.01
    AND l_quantity < 24;
