"""SQL to bound plan to rewritten plan to pipelines. Pure: no Numba, no I/O, no processes."""
