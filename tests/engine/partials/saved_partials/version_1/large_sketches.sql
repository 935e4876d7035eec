SELECT approx_count_distinct(i), approx_count_distinct('visitor ' || i), approx_count_distinct(i / 3),
approx_quantile(sqrt(i), 0.3) FROM (SELECT rider * 100 + range i FROM t, range(90))
