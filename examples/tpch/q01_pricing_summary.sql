-- Totals of what had shipped 90 days before December 1998, by return flag and status.
SELECT l_returnflag AS flag, l_linestatus AS status,
    sum(l_quantity) AS quantity, sum(l_extendedprice) AS listed,
    sum(discounted) AS discounted, sum(discounted * (1 + l_tax)) AS charged,
    avg(l_quantity) AS mean_quantity, avg(l_extendedprice) AS mean_price, avg(l_discount) AS mean_discount,
    count(*) AS lines
FROM (SELECT *, l_extendedprice * (1 - l_discount) AS discounted FROM lineitem)
WHERE l_shipdate <= DATE '1998-12-01' - INTERVAL 90 DAY
GROUP BY ALL
ORDER BY flag, status;
