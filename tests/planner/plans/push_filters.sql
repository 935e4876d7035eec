SELECT name FROM riders JOIN cities ON city = cities.id WHERE city < 3 AND name LIKE 'c%y%'
