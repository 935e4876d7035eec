"""Divides rows by hash or by range, for the joins and sorts that spill and for a cluster."""
