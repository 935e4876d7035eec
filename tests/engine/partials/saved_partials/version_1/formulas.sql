WITH priced AS (
    SELECT upper(city) || '-' || zone AS place,
        CASE WHEN zone IN (1, 2) THEN round(fare * 1.25, 1) ELSE coalesce(fare, 0) + (SELECT max(range) FROM range(3)) END AS gross
    FROM t WHERE zone IS NOT NULL
)
SELECT place, sum(gross) FROM priced GROUP BY place ORDER BY place
