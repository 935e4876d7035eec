"""Graph algorithms, as vertex programs that run in supersteps over edges in shared memory."""
