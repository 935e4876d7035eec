"""Text files with a surprise in them."""

import random
import warnings

import pelton


def with_late_row(usual, late, rows=400_000):
    """The late row lies between the places that are sampled."""
    lines = [f"{n},{usual},some more text".encode() for n in range(rows)]
    lines[rows // 2 - 1234] = b"0," + late + b",x"
    return b"n,v,w\n" + b"\n".join(lines), rows // 2 - 1232


def mutations(content, count, seed):
    chance = random.Random(seed)
    for _ in range(count):
        damaged = bytearray(content)
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(damaged) + 1)
            damaged[at : at + chance.choice([0, 1, 1, 30])] = chance.choice(
                [b"", *(bytes([b]) for b in b"\",;\t\r\n\\'\0\xe9{}[]: ")]
            )
        yield bytes(damaged)


def assert_damage_gives_rows_or_a_clear_error(read, contents, count, name):
    outcomes = set()
    for seed, content in enumerate(contents):
        for damaged in mutations(content.encode() if isinstance(content, str) else content, count, seed):
            with warnings.catch_warnings(action="ignore"):
                try:
                    read(damaged, "ignore_errors = true" * (seed % 2)).fetchall()
                    outcomes.add("rows")
                except pelton.DataError as error:
                    assert name in str(error)
                    outcomes.add("error")
    assert outcomes == {"rows", "error"}
