SELECT name, total FROM cities JOIN (SELECT rider, sum(km) AS total FROM trips GROUP BY rider) ON rider = id
