SELECT zone, sum(n) AS trips, rank() OVER (ORDER BY max(n) DESC) AS place
FROM (SELECT zone, city, count(*) AS n FROM t GROUP BY ALL) GROUP BY zone ORDER BY zone
