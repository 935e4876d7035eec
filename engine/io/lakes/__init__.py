"""Delta Lake and Iceberg tables. A library gives a snapshot's files, and the Parquet scan reads them."""
