SELECT rider, sum(km) FROM trips WHERE km > 3 GROUP BY rider HAVING sum(km) > (SELECT 20 * max(km) FROM trips WHERE km > 3)
