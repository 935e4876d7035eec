SELECT id, (SELECT max(km) FROM trips WHERE rider = id) AS longest FROM riders
