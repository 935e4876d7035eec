SELECT ask(km) AS answer, ask(rider)
FROM trips
WHERE (km = 0 OR answer > 3) AND rider * 2 < 50
ORDER BY rider
LIMIT 5
