-- A filter on the answer must not reach the edges, and unused columns of the edges aren't read.
WITH links AS (SELECT id, city, id * 2 AS unused FROM riders WHERE id > 20)
SELECT vertex, rank * 100 FROM pagerank('links', 'id', 'city', damping := 0.9) WHERE vertex < 5
