SELECT rider, 2 * (km - 1) AS fare FROM trips ORDER BY fare DESC LIMIT 5
