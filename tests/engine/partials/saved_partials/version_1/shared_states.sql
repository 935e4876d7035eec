SELECT paid, quantile_cont(fare, [0.1, 0.5]), reservoir_quantile(rider, 0.4), median(fare), histogram(rider),
approx_top_k(rider, 2), quantile_disc(rider, 0.9), min(note, 2), max(note, 4), arg_max(note, tip, 3),
arg_max_nulls_last(note, tip, 30), mode(note), median(note), entropy(note), histogram(tip),
min(note, 1) FILTER (WHERE rider > 9), max(wait, 2), count(*), min(DISTINCT rider), min(rider) FROM t
GROUP BY paid ORDER BY paid
