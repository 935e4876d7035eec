"""Makes column names differ by more than case. DuckDB has one rule for tables, and another for files."""

from collections.abc import Iterable


def unique_names(names: Iterable[str]) -> list[str]:
    """Make names unique as a table does.

    >>> unique_names(["a", "a_1", "a", "A"])
    ['a', 'a_1', 'a_2', 'A_3']
    """
    repeats: dict[str, int] = {}
    unique = []
    for name in names:
        candidate = name
        while candidate.lower() in repeats:
            repeats[name.lower()] += 1
            candidate = f"{name}_{repeats[name.lower()]}"
        repeats[candidate.lower()] = 0
        unique.append(candidate)
    return unique


def unique_names_in_file(names: Iterable[str]) -> list[str]:
    """Make names unique as the reader of a CSV or Parquet file does.

    >>> unique_names_in_file(["a", "a_1", "a", "A"])
    ['a', 'a_1', 'a_1_1', 'A_2']
    """
    repeats: dict[str, int] = {}
    unique = []
    for name in names:
        while name.lower() in repeats:
            repeats[name.lower()] += 1
            name = f"{name}_{repeats[name.lower()]}"
        repeats[name.lower()] = 0
        unique.append(name)
    return unique
