"""`pelton --warm`, which compiles kernels ahead of the queries that need them."""
