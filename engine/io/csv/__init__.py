"""CSV and its kin, as people save them."""
