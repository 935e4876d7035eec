SELECT city, count(*), count(fare), count(*) FILTER (WHERE paid), sum(rider), sum(fare), sum(tip), sum(debt),
sum(paid), avg(rider), avg(fare), avg(tip * zone), avg(start), var_samp(fare), var_pop(rider),
stddev_samp(tip), stddev_pop(fare), min(note), max(note), min(rider), max(fare), min(day), max(wait),
max(debt), bool_and(paid), bool_or(paid), any_value(zone - zone), count(DISTINCT rider), count(DISTINCT note)
FILTER (WHERE fare > 20), count(DISTINCT wait), sum(DISTINCT rider), avg(DISTINCT tip), min(DISTINCT day),
avg(wait), approx_count_distinct(rider), approx_count_distinct(note), approx_quantile(fare, 0.5),
approx_quantile(rider, 0.9), approx_quantile(DISTINCT day, 0.25), geomean(fare + 1), longest(note),
geomean(DISTINCT rider + 1), owed(tip) FROM t GROUP BY 1 ORDER BY 1
