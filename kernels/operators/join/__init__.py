"""Hash joins: an index that all workers build and probe, and filters that scans take from it."""
