"""`iceberg_scan`, and a table of `pyiceberg` that is registered. Both come down to one metadata file."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any
from urllib.parse import urlsplit

from pelton.common.extras import imported
from pelton.common.recent import Recent
from pelton.io.filesystem.locations import Location, local_path, locate
from pelton.io.filesystem.opening import FileIdentity
from pelton.io.filesystem.options import ANYTHING, Options
from pelton.io.filesystem.stores import failing_as, path_of
from pelton.io.filesystem.trees import LocalTree, StoreTree, Tree
from pelton.io.lakes.iceberg_snapshot import Reach, snapshot_of
from pelton.io.lakes.snapshot import Snapshot
from pelton.io.lakes.table import LakeTable
from pelton.planner.common.allowed import SWITCH, Between
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import BinderException, InvalidDataError, IOException
from pelton.platform import paths

_METADATA = re.compile(r"v?(\d+)(?:-[^.]*)?(?:\.gz)?\.metadata\.json")
_HINT = "version-hint.text"

_snapshots = Recent[Snapshot]()


@frozen
class _Options(Options):
    ignored = ("metadata_compression_codec",)
    lacking = ("snapshot_from_timestamp", "version_name_format")

    snapshot_from_id: Annotated[int | None, Between(-(1 << 63), whole=True)] = None
    version: Annotated[object, ANYTHING] = None
    allow_moved_paths: Annotated[bool, SWITCH] = False
    filesystem: Annotated[object, ANYTHING] = None


def iceberg_scan(name: str, arguments: Sequence[object], given: Mapping[str, object]) -> LakeTable:
    if len(arguments) != 1:
        raise BinderException(f"{name}() takes the path of one table, or of its metadata file")
    imported("pyiceberg", "iceberg")
    options = _Options.of(f"{name}()", given)
    path, store = locate(path_of(arguments[0]), options.filesystem)
    location = Location((path if store else paths.absolute(path)).rstrip("/"), store)
    metadata, identity = _metadata_file(location, options.version)
    root = metadata.rpartition("/metadata/")[0] if options.allow_moved_paths else ""
    reach = Reach(store, root)
    key = repr((identity[:4], hash(store), options.snapshot_from_id, root))
    if (snapshot := _snapshots.get(key)) is None or snapshot.store != store:
        _snapshots.put(key, snapshot := snapshot_of(metadata, None, options.snapshot_from_id, reach))

    def is_outdated() -> bool:
        return _metadata_file(location, options.version)[1][:4] != identity[:4]

    return LakeTable(name, replace(snapshot, is_outdated=is_outdated))


def registered_table(name: str, table: Any) -> LakeTable:
    """Read the version that the object has, which its `refresh` brings up to date."""
    metadata, url = table.metadata, urlsplit(table.metadata_location)
    filesystem = None
    if len(url.scheme) > 1 and url.scheme != "file":  # One letter is a drive.
        io = table.io
        filesystem = (
            io.get_fs(url.scheme) if hasattr(io, "get_fs") else io.fs_by_scheme(url.scheme, url.netloc)
        )
    written = table.metadata_location
    path, store = locate(written, filesystem) if filesystem else Location(local_path(written))
    snapshot = snapshot_of(path, metadata, None, Reach(store))
    return LakeTable(name, replace(snapshot, is_outdated=lambda: table.metadata is not metadata))


def _metadata_file(location: Location, version: object) -> tuple[str, FileIdentity]:
    path, store = location
    tree: Tree = StoreTree(store) if store else LocalTree()
    with failing_as("read", path):
        if not tree.is_file(path):
            folder = f"{path}/metadata"
            names = list(tree.probed([folder])[0])
            if version is None and _HINT in names:
                version = Reach(store).content(f"{folder}/{_HINT}").decode().strip()
            path = f"{folder}/{_chosen(names, version, path)}"
        return path, tree.identity(path)


def _chosen(names: Sequence[str], version: object, table: str) -> str:
    """Choose a version's file, or the latest. Only a catalog knows which of two rivals was committed."""
    if named := [name for name in names if name in (version, f"{version}.metadata.json")]:
        return named[0]
    numbered = defaultdict[int, list[str]](list)
    for found in filter(None, map(_METADATA.fullmatch, names)):
        numbered[int(found[1])].append(found[0])
    if not numbered:
        raise IOException(f'There is no Iceberg table at "{table}"')
    wanted = max(numbered) if version is None else int(str(version)) if str(version).isdecimal() else -1
    if wanted not in numbered:
        raise IOException(f'The Iceberg table "{table}" has no version {version}')
    # Two first versions mean that a table was dropped, and another created in its folder.
    for rivals in (numbered[wanted], numbered[min(numbered)] if version is None else []):
        if rivals[1:]:
            raise InvalidDataError(
                f'"{table}" has both {rivals[0]} and {rivals[1]}, so only its catalog knows which counts. '
                "Pass the path of that metadata file, or register the table from pyiceberg"
            )
    return numbered[wanted][0]
