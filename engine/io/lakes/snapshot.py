"""One version of a table, in terms that don't depend on its format."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pelton.io.filesystem.stores import Store
from pelton.planner.logical.tables import Extent
from pelton.planner.types import Raw, SqlType

Positions = NDArray[np.int64]


class LakeField(NamedTuple):
    """A column, or a part of one. Files know it by its `id` if it has one and they have ids.

    Otherwise they know it by one of its `stored_names`. A struct has `children` for its fields, a list one
    for its element, and a map two for its key and its value.
    """

    name: str
    type: SqlType
    stored_names: tuple[str, ...]
    id: int | None = None
    children: tuple["LakeField", ...] = ()
    nullable: bool = True


class DataFile(NamedTuple):
    """A Parquet file of the table. `partition` and `extents` go by the lower-case names of columns.

    `rows` counts the deleted ones too, whose ascending positions `deleted` fetches.
    """

    path: str
    size: int
    rows: int | None
    partition: Mapping[str, Raw] = {}
    extents: Mapping[str, Extent] = {}
    deleted: Callable[[], Positions] | None = None


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The files of one version. All have the values of the `partition_keys`, and needn't store them."""

    location: str
    fields: Sequence[LakeField]
    files: Sequence[DataFile]
    partition_keys: Sequence[str] = ()
    store: Store | None = None
    is_outdated: Callable[[], bool] = lambda: False
    # Statistics, and the files' footers with the columns under their present names.
    kept: dict[object, Any] = field(default_factory=dict)
