-- Adds its customer to each order that stands, and writes a partition for each month.
-- Months that this export doesn't touch stay as they are.
--
--   pelton -f nightly_orders.sql --param orders=orders.csv --param customers=customers.csv --param target=sales

COPY (
    SELECT order_id, ordered_at, product, quantity, quantity * unit_price AS amount,
           customer_id, name AS customer, country, month(ordered_at) AS month
    FROM read_csv($orders) AS orders
    JOIN read_csv($customers) AS customers USING (customer_id)
    WHERE status <> 'cancelled' AND quantity > 1
) TO $target (FORMAT parquet, PARTITION_BY (month), OVERWRITE_PARTITIONS);
