SELECT count(DISTINCT rider) AS riders, count(DISTINCT km) AS lengths FROM trips
