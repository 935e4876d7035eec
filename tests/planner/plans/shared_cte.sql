WITH totals AS (SELECT rider, sum(km) AS total FROM trips GROUP BY rider) SELECT rider FROM totals WHERE total = (SELECT max(total) FROM totals)
