import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

pq.write_table(pa.table({"id": range(5000), "word": [f"w{n % 7}" for n in range(5000)]}), "words.parquet")
words = ds.dataset("words.parquet")

con = duckdb.connect()
reader = con.sql("SELECT id FROM words WHERE word = 'w3' ORDER BY id").to_arrow_reader(250)
print([batch.num_rows for batch in reader])
table = con.from_arrow(pq.read_table("words.parquet")).aggregate("word, count(*) AS n").order("word")
print(table.to_arrow_table().to_pydict())
