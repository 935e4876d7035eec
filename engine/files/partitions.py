"""Hive partitions: folders named `key=value`, with whatever a path can't hold written as `%XX`."""

import re
from urllib.parse import quote, unquote

_NULL = "__HIVE_DEFAULT_PARTITION__"
# DuckDB doesn't decode keys, so as little of them is escaped as is safe.
_UNSAFE_IN_KEY = re.compile(r"[/\\=%*?\[\x00-\x1f]|^\.")

# In a Parquet file's metadata: the types of the columns that are only in its path, as JSON.
TYPES_KEY = b"pelton.partition_types"


def folder_name(key: str, value: str | None) -> str:
    """
    >>> [folder_name("k", value) for value in ("../x", "", None, "NULL")]
    ['k=..%2Fx', 'k=', 'k=__HIVE_DEFAULT_PARTITION__', 'k=%4EULL']
    """
    text = _NULL if value is None else quote(value, safe="")
    if value is not None and (value == _NULL or value.upper() == "NULL"):
        text = _escaped(value[0]) + text[1:]
    return f"{_UNSAFE_IN_KEY.sub(lambda found: _escaped(found[0]), key)}={text}"


def _escaped(character: str) -> str:
    return f"%{ord(character):02X}"


def partition_of(path: str) -> dict[str, str | None]:
    """
    >>> partition_of("in/day=3/city=S%C3%A3o%20Paulo/a=b.csv")
    {'day': '3', 'city': 'São Paulo'}
    """
    pairs = (folder.split("=") for folder in path.split("/")[:-1] if folder.count("=") == 1)
    return {unquote(key): None if value == _NULL else unquote(value) for key, value in pairs if key}
