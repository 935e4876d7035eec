SELECT km FROM cities, trips, riders WHERE city = cities.id AND rider = riders.id AND name = 'city 3'
