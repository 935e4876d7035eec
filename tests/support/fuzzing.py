"""Mutates files, and reads them with bounds checks on. Run as: fuzzing.py KIND ROUNDS SEED FOLDER."""

import collections
import faulthandler
import json
import random
import sys
import warnings
from contextlib import nullcontext
from pathlib import Path

import duckdb
import guarded_memory
import pyarrow as pa
import pyarrow.parquet as pq
from parquet_files import small_windows

import pelton
from pelton.partials import storage
from pelton.partials.checksum import checksum

ROWS = """
    SELECT range AS id, (range % 7)::TINYINT AS small, nullif(range % 5, 0) / 3 AS share,
        range % 3 = 0 AS flag, nullif(repeat('né "x", ', range % 4), '') || range % 40 AS note,
        DATE '2026-01-01' + (range % 90)::INT AS day,
        (range * 37)::DECIMAL(24, 2) AS price, TIMESTAMP '2026-01-01' + INTERVAL (range) HOUR AS moment
    FROM range(200)
"""
NESTED_ROWS = f"""
    SELECT *, [range(n) FOR n IN range(id % 3)] AS grid, MAP {{id % 2: note}} AS notes,
        if(id % 9 > 0, {{'on': flag, 'all': [{{'at': share}}, NULL]}}, NULL) AS part
    FROM ({ROWS})
"""
GROUPS = f"""
    SELECT note, sum(price), avg(share), max(note), count(DISTINCT day), approx_count_distinct(id),
        median(id), approx_quantile(share, 0.5), arg_min(note, id)
    FROM ({ROWS}) GROUP BY note HAVING count(*) > 1 ORDER BY 2 LIMIT 50
"""
PARQUET_WAYS = [
    {},
    {"use_dictionary": False, "compression": "none"},
    {"compression": "none", "data_page_size": 200, "write_batch_size": 20, "dictionary_pagesize_limit": 300},
    {"data_page_version": "2.0", "row_group_size": 70},
    {"data_page_version": "2.0", "compression": "none", "store_decimal_as_integer": True},
    {"compression": "zstd"},
    {"compression": "lz4", "use_dictionary": False, "use_deprecated_int96_timestamps": True},
    {"compression": "none", "write_page_index": True, "data_page_size": 200, "write_batch_size": 20},
    *(
        {
            "compression": "none",
            "use_dictionary": False,
            "data_page_version": version,
            "column_encoding": {
                "flag": "RLE",
                "note": texts,
                "price": "DELTA_BYTE_ARRAY",
                "share": "BYTE_STREAM_SPLIT",
                **dict.fromkeys(["id", "day", "grid.list.element.list.element"], "DELTA_BINARY_PACKED"),
            },
        }
        for version, texts in (("1.0", "DELTA_BYTE_ARRAY"), ("2.0", "DELTA_LENGTH_BYTE_ARRAY"))
    ),
]
# Each is read whole, or else skips rows by the indexes, the Bloom filters or a sparse selection.
PARQUET_CONDITIONS = ["id > 3", "id > 3", "id > 150 AND small = 2", "id + 0 IN (9, 1100)"]
EXTREMES = [
    b"\0",
    b"\1",
    b"\x7f",
    b"\x80",
    b"\xff",
    b"\xff\xff\xff\x7f",
    b"\xfe\xff\xff\xff\x0f",
    b"\xff" * 9,
]
MARKS = [
    b'"',
    b",",
    b";",
    b"\t",
    b"\n",
    b"\r",
    b"\\",
    b"'",
    b"\0",
    b"\xef\xbb\xbf",
    b"\xff\xfe",
    b"9" * 50,
    b"{[",
]
SECONDS_PER_FILE = 120


def mutated(content, chance, tokens, *, keeps_length):
    content = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 5, 30])):
        at, source = chance.randrange(len(content)), chance.randrange(len(content))
        new = chance.choice(
            [
                chance.choice(tokens),
                bytes([content[at] ^ 1 << chance.randrange(8)]),
                content[source : source + 9],
            ]
        )[: len(content) - at]
        content[at : at + (len(new) if keeps_length else chance.choice([0, 1, len(new), 40]))] = new
    return bytes(
        content if keeps_length or chance.random() < 0.9 else content[: chance.randrange(len(content))]
    )


def parquet_files(db, chance, path):
    long, originals = NESTED_ROWS.replace("range(200)", "range(1200)"), []
    for table in (duckdb.sql(rows).to_arrow_table() for rows in (NESTED_ROWS, long)):
        for way in PARQUET_WAYS:
            pq.write_table(table, path, store_schema=False, **way)
            originals.append(path.read_bytes())
    for options in ("COMPRESSION snappy", "COMPRESSION uncompressed, PARQUET_VERSION v2"):
        rare = "md5(note)::UUID AS key, [to_days(small)] AS spans"
        duckdb.sql(f"COPY (SELECT *, {rare} FROM ({long})) TO '{path}' (FORMAT parquet, {options})")
        originals.append(path.read_bytes())
    while True:
        content = chance.choice(originals)
        footer = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
        parts = [content[:footer], content[footer:]]
        which = int(chance.random() < 0.25)
        parts[which] = mutated(parts[which], chance, EXTREMES, keeps_length=True)
        with chance.choice([nullcontext, small_windows])():
            yield b"".join(parts)


def read_parquet(db, path):
    condition = PARQUET_CONDITIONS[int(path.name) % len(PARQUET_CONDITIONS)]
    return db.sql(
        f"FROM read_parquet('{path}') WHERE {condition}{' ORDER BY note' * (int(path.name) % 3 == 0)}"
    )


def csv_files(db, chance, path):
    originals = []
    for options in ("HEADER", "DELIMITER ';', HEADER false", "DELIMITER '\t'", "FORCE_QUOTE *"):
        db.sql(f"COPY ({ROWS} LIMIT 40) TO '{path}' (FORMAT csv, {options})")
        originals.append(path.read_bytes())
    originals += [
        b"Report\r\n\r\n" + originals[0].replace(b"\n", b"\r\n"),
        originals[1].decode().encode("utf-16"),
    ]
    while True:
        yield mutated(chance.choice(originals), chance, MARKS, keeps_length=False)


def partial_files(db, chance, path):
    """Most get the right checksum for their damage, or nothing past that check would be tried."""
    sealed = db.sql(GROUPS).partial(label="day").to_arrow_table().combine_chunks()
    storage.save(sealed, str(path))
    original, description = path.read_bytes(), sealed.schema.metadata[b"pelton.partial"]
    while True:
        way = chance.randrange(4)
        if way == 0:
            yield mutated(original, chance, EXTREMES, keeps_length=chance.random() < 0.8)
            continue
        table, text = sealed, description
        if way == 1:
            text = json.dumps(changed(json.loads(description), chance)).encode()
        else:
            batch = sealed.to_batches()[0]
            try:
                body = mutated(batch.serialize().to_pybytes(), chance, EXTREMES, keeps_length=True)
                batch = pa.ipc.read_record_batch(pa.py_buffer(body), batch.schema)
                batch.validate(full=True)
                table = pa.Table.from_batches([batch])
            except (pa.ArrowException, OSError, EOFError):
                continue
        metadata = {b"pelton.partial": text, b"pelton.checksum": checksum(b"1", text, table)}
        storage.save(table.replace_schema_metadata(sealed.schema.metadata | metadata), str(path))
        yield path.read_bytes()


def changed(value, chance):
    """With one value somewhere within it replaced."""
    if isinstance(value, dict | list) and value and chance.random() < 0.9:
        key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = changed(value[key], chance)
        return value
    if isinstance(value, str) and value and chance.random() < 0.6:
        return mutated(value.encode(), chance, MARKS, keeps_length=False).decode(errors="replace")
    return chance.choice([None, -1, 10**30, 1.5, "", "x", [], {}, True, [[0]]])


KINDS = {
    "parquet": (parquet_files, read_parquet),
    "csv": (csv_files, lambda db, path: db.sql(f"FROM read_csv('{path}')")),
    "partial": (partial_files, lambda db, path: db.finalize(db.merge([path, path.with_name("other")]))),
}


def main(kind, rounds, seed, folder):
    faulthandler.enable()
    warnings.simplefilter("ignore")
    guarded_memory.install()
    make, read = KINDS[kind]
    outcomes = collections.Counter()
    with pelton.connect(workers=1, fusion="never", memory_limit="500MB") as db:
        db.sql(GROUPS).partial(label="other").save(folder / "other")
        for number, content in zip(
            range(rounds), make(db, random.Random(seed), folder / "clean"), strict=False
        ):
            # A file that crashes or hangs the process is left in the folder.
            (path := folder / str(number)).write_bytes(content)
            faulthandler.dump_traceback_later(SECONDS_PER_FILE, exit=True)
            try:
                read(db, path).to_arrow_table().validate()
                outcomes["rows"] += 1
            except (pelton.DataError, pelton.ProgrammingError, pelton.NotSupportedError):
                outcomes["refused"] += 1
            path.unlink()
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4]))
