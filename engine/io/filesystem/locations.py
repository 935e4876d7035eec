"""Where a path or a URL leads: to the local file system, or to a place in a store."""

import re
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple
from urllib.parse import parse_qs, quote, unquote

from pelton.io.filesystem.stores import Store
from pelton.io.filesystem.web import WebStore
from pelton.planner.errors import (
    InvalidInputException,
    IOException,
    NotImplementedException,
)
from pelton.planner.urls import Url, url_of
from pelton.platform import paths

_WILDCARD = re.compile(r"[*?\[]")
_AZURE_ACCOUNT = re.compile(r"[^.]+\.(?:dfs|blob)\.(.+)")
_AZURE_DOMAIN = "core.windows.net"
_NONE_REGISTERED: Mapping[str, object] = {}

# The file systems that the connection has registered, by their protocols.
registered = ContextVar[Mapping[str, object]]("registered")


class Location(NamedTuple):
    """A path or a glob as it is shown. It is local if it has no `store`."""

    path: str
    store: Store | None = None


def has_wildcard(text: str) -> bool:
    return bool(_WILDCARD.search(text))


def local_path(written: str) -> str:
    """Return the path in a table's metadata, where it may have `file:` before it."""
    return paths.of_url(written[len("file:") :]) if written.startswith("file:") else paths.slashed(written)


def locate(text: str, filesystem: object = None) -> Location:
    url = url_of(text)
    if url and filesystem is None:
        filesystem = registered.get(_NONE_REGISTERED).get(url.scheme.lower().removesuffix("://"))
    if filesystem is not None:
        adapted = _as_pyarrow(filesystem)
        if adapted.type_name != "local":
            return _on(adapted, url) if url else Location(paths.slashed(text), Store(adapted))
    if not url:
        return Location(paths.slashed(text))
    if url.scheme.lower() == "file://":
        return Location(paths.of_url(unquote(f"//{url.host}{url.path}")))
    return Location(url.origin + url.path, WebStore(url)) if url.is_web else _at_url(url)


def _on(filesystem: Any, url: Url) -> Location:
    """Locate a URL on the user's file system, which has its own keys. One for the web takes it whole."""
    if url.is_web:
        root = url.scheme + url.login + url.host
        return Location(url.origin + url.path, Store(filesystem, url.origin, root, query=url.options))
    if has_wildcard(url.host):  # Then it is only the path's first part, as in `memory://*.csv`.
        return Location(url.host + url.path, Store(filesystem))
    root = "/" if filesystem.type_name == "hdfs" else _container(url) if url.is_azure else url.host
    if root_of := getattr(getattr(filesystem, "handler", None), "root_of", None):
        root = root_of(url.origin) or root
    return Location(url.origin + url.path, Store(filesystem, url.origin, root))


def _container(url: Url) -> str:
    """Azure's container, or nothing if the URL's path starts with it."""
    if _AZURE_ACCOUNT.fullmatch(url.host):
        return url.login.removesuffix("@").partition(":")[0]
    return "" if "." in url.host or ":" in url.host else url.host


def _at_url(url: Url) -> Location:
    """Make a URL's store. pyarrow sees only the root, since it would trip over wildcards and spaces."""
    from pyarrow import ArrowException, fs

    shown, account = url.origin + url.path, url.is_azure and _AZURE_ACCOUNT.fullmatch(url.host)
    if account and account[1] != _AZURE_DOMAIN:
        raise NotImplementedException(
            f'Reading or writing "{shown}" needs a filesystem, such as pyarrow\'s AzureFileSystem'
        )
    if has_wildcard(url.host):
        raise InvalidInputException(f'The bucket or host of "{shown}" can\'t have a wildcard')
    login = url.login and quote(url.login[:-1], safe="%:") + "@"
    start = f"{url.scheme}{login}{url.host}/"
    try:
        filesystem, root = fs.FileSystem.from_uri(start + url.options)
    except (ArrowException, OSError, ImportError, ValueError) as error:
        reason = str(error)
        for secret in filter(None, (login, url.options)):
            reason = reason.replace(secret, "")
        kind = IOException if isinstance(error, OSError) else NotImplementedException
        raise kind(f'Could not reach "{shown}": {reason}') from None
    options = _settled(url.options, filesystem) if filesystem.type_name == "s3" else url.options
    root = _container(url) if url.is_azure else root
    return Location(shown, Store(filesystem, url.origin, root, url=start + options))


def _settled(options: str, s3: Any) -> str:
    """Add the region and the endpoint that were found here, so that every worker goes to the same place."""
    _, (found,) = s3.__reduce__()
    for name in ("region", "endpoint_override"):
        if found[name] and name not in parse_qs(options[1:]):
            options += f"{'&' if options else '?'}{name}={quote(found[name], safe='')}"
    return options


def _as_pyarrow(filesystem: Any) -> Any:
    from pyarrow import fs

    if isinstance(filesystem, fs.SubTreeFileSystem) and filesystem.base_fs.type_name.startswith("py::"):
        return fs.SubTreeFileSystem(filesystem.base_path, _as_pyarrow(filesystem.base_fs))
    if isinstance(filesystem, fs.PyFileSystem) and type(filesystem.handler) is fs.FSSpecHandler:
        filesystem = filesystem.handler.fs
    if isinstance(filesystem, fs.FileSystem):
        return filesystem
    if any(base.__name__ == "AbstractFileSystem" for base in type(filesystem).__mro__):
        from pelton.io.filesystem.fsspec_handler import FsspecHandler

        return fs.PyFileSystem(FsspecHandler(filesystem))
    raise InvalidInputException(
        f"filesystem must be pyarrow's or fsspec's, not a {type(filesystem).__name__}"
    )
