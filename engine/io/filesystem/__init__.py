"""Files wherever they lie: finding them, reading their bytes, and putting new ones in place."""
