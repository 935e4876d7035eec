"""The kinds of `Allowed` value that only settings take."""

import os
import re
import sys
from decimal import Decimal

from pelton.planner.common.allowed import OneOf
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import DataError
from pelton.planner.logical.expressions import number_columns_apart

_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?)b?|b|bytes?)?\s*", re.IGNORECASE)


@frozen
class Size:
    least: int = 0

    def parse(self, value: object) -> object:
        match = _SIZE.fullmatch(str(value))
        if not match:
            raise ValueError
        number, prefix, binary = match.groups()
        size = int(
            Decimal(number)
            * (1024 if binary else 1000) ** ("kmgt".index(prefix.lower()) + 1 if prefix else 0)
        )
        if size < self.least:
            raise ValueError
        return size

    def __str__(self) -> str:
        return "bytes, or text such as '2GB' or '512MiB'" + (", above 0" if self.least else "")


class Executor(OneOf):
    def parse(self, value: object) -> object:
        distributed = sys.modules.get("distributed")
        if distributed and isinstance(value, distributed.Client) and not value.asynchronous:
            number_columns_apart()
            return value
        return super().parse(value)

    def __str__(self) -> str:
        return f"{super().__str__()}, or a dask.distributed.Client that isn't asynchronous"


class Folder:
    def parse(self, value: object) -> object:
        if not isinstance(value, str | os.PathLike) or not os.fspath(value) or "\0" in os.fsdecode(value):
            raise ValueError
        return os.path.abspath(os.path.expanduser(os.fsdecode(value)))

    def __str__(self) -> str:
        return "the path of a folder"


class ZoneName:
    def parse(self, value: object) -> object:
        from pelton.kernels.functions.scalar.times.zones.rules import rules_of, zone_names

        try:
            return rules_of(zone_names().get(str(value).lower(), str(value))).name
        except DataError:
            raise ValueError from None

    def __str__(self) -> str:
        return "the name of a time zone, such as 'Europe/Oslo'"
