SELECT km FROM cities, trips, riders WHERE city + 1 = cities.id AND rider = riders.id + 1
