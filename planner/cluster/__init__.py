"""Planning for a cluster: where each operator runs, the exchanges between them, and each task's stages."""
