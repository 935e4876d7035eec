SELECT paid, median(rider), quantile_cont(tip, [0.25, 0.9]), quantile_disc(rider, 0.3), quantile_disc(note,
0.5), median(DISTINCT day), mad(fare), entropy(rider), sem(fare), skewness(fare), kurtosis(fare),
kurtosis_pop(rider), corr(fare, rider), covar_pop(fare, rider), covar_samp(fare, rider), regr_count(fare,
rider), regr_avgx(fare, rider), regr_avgy(fare, rider), regr_sxx(fare, rider), regr_syy(fare, rider),
regr_sxy(fare, rider), regr_slope(fare, rider), regr_intercept(fare, rider), regr_r2(fare, rider),
product(fare / 20), bit_and(rider), bit_or(rider), bit_xor(rider), fsum(fare), favg(fare), count_if(paid),
geometric_mean(fare + 1), weighted_avg(fare, zone + 1), min(rider, 3), histogram(rider), histogram_exact(zone,
[0, 1]) FROM t GROUP BY paid ORDER BY paid
