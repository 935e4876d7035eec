"""A file on a web server. It is read in ranges of one version, or else from a copy that is made at once."""

import copy
import os
import re
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

from pelton.config.settings import Settings
from pelton.io.filesystem.formats import PARQUET_MAGIC
from pelton.io.filesystem.stores import Store, changed_file, failing_as
from pelton.io.filesystem.web_copies import encoding_of, saved
from pelton.planner.errors import IOException, NotImplementedException
from pelton.planner.urls import Url

Outcome = TypeVar("Outcome")

_WHOLE, _PARTIAL = 200, 206
_CONTENT_RANGE = re.compile(r"bytes (\d+)-(\d+)/(\d+)")


class WebPolicy(NamedTuple):
    """The connection's settings for requests."""

    retries: int
    timeout_seconds: float
    force_download: bool
    temp_directory: str

    @classmethod
    def of(cls, settings: Settings | type[Settings]) -> Self:
        return cls(
            settings.http_retries, settings.http_timeout, settings.force_download, settings.temp_directory
        )


class Version(NamedTuple):
    """What a server tells of a file's version. A copy has a `digest` of its bytes too."""

    etag: str
    last_modified: str
    digest: str = ""

    @property
    def is_exact(self) -> bool:
        """Whether any change would show in it. A time in seconds may miss one."""
        return bool(self.etag or self.digest)


_DEFAULT_POLICY = WebPolicy.of(Settings)
policy = ContextVar[WebPolicy]("policy")


class WebStore(Store):
    """One URL. What `latest` returns stands for one `found` version of it, which may be in a local `copy`."""

    kind, has_renames, is_sendable, is_portable = "http", False, True, True

    def __init__(self, url: Url) -> None:
        self._url, self.prefix, self._root, self._query = url, url.origin, url.origin, ""
        self._path, self._policy = url.origin + url.path, policy.get(_DEFAULT_POLICY)
        self.size, self.found, self.found_ns, self.copy = 0, Version("", ""), 0, ""
        self._previous: Self | None = None

    @property
    def filesystem(self) -> Any:
        raise NotImplementedException(
            f'"{self._path}" is on a web server, where files can be read but not written or listed'
        )

    @property
    def modified_ns(self) -> int | None:
        from pelton.io.filesystem.web_requests import seconds_of

        seconds = seconds_of(self.found.last_modified)
        return seconds and seconds * 10**9

    def version(self, path: str) -> tuple[int | None, str]:
        return self.size, repr(self.found)

    def latest(self, *, needs_ranges: bool) -> Self:
        """Look at the file as it is now. `needs_ranges` refuses a Parquet file that would be sent whole."""
        self._policy, previous = policy.get(self._policy), self._previous
        own = copy.copy(self)
        own._previous, own.found_ns = None, time.time_ns()
        take_start = partial(own._take_start, previous, needs_ranges)
        if own._policy.force_download or not own._asked(range(len(PARQUET_MAGIC)), take_start):
            own._asked(None, partial(own._take_whole, previous, False))
        if previous and own.found.is_exact and (own.size, own.found) == (previous.size, previous.found):
            return previous
        own.is_portable, self._previous = not own.copy, own
        return own

    async def _take_start(self, previous: Self | None, needs_ranges: bool, response: Any) -> bool:
        """Take the answer to a request for the first bytes. Return False if it needs one for them all."""
        if response.status == _WHOLE:
            await self._take_whole(previous, needs_ranges, response)
            return True
        if (span := _span_of(response)) is None:
            return False
        self.found, self.size, start = _version_of(response), span[1], await _start_of(response)
        # With nothing to tell versions apart, only one whole answer is sure to be of one version.
        return any(self.found) or start == PARQUET_MAGIC

    async def _take_whole(self, previous: Self | None, refuses_parquet: bool, response: Any) -> None:
        found, start = _version_of(response), await _start_of(response)
        if refuses_parquet and start == PARQUET_MAGIC:
            raise self._ignoring_ranges()
        if previous and previous.copy and found.etag and found == previous.found._replace(digest=""):
            self.copy, digest = previous.copy, previous.found.digest
        else:
            self.copy, digest = await saved(start, response, self._policy.temp_directory)
        self.found, self.size = found._replace(digest=digest), os.path.getsize(self.copy)

    def read(self, span: range) -> bytes:
        """Return these bytes of the version that was found, or at least the first of them."""

        async def take(response: Any) -> bytes:
            if _version_of(response) != self.found or response.status not in (_WHOLE, _PARTIAL):
                raise changed_file(self._path)
            is_all = response.status == _WHOLE and len(span) == self.size
            given, size = _span_of(response) or (range(self.size * is_all), self.size)
            if size != self.size:
                raise changed_file(self._path)
            if not given or given.start != span.start or given.stop > span.stop:
                raise self._ignoring_ranges()
            if len(content := await response.read()) != len(given):
                raise changed_file(self._path) if is_all else EOFError
            return bytes(content)

        return self._asked(span, take)

    def _asked(self, span: range | None, take: Callable[[Any], Awaitable[Outcome]]) -> Outcome:
        from pelton.io.filesystem.web_requests import Request, answer_to

        with failing_as("download", self._path):
            return answer_to(Request(self._url, span, *self._policy[:2]), take)

    def _ignoring_ranges(self) -> IOException:
        return IOException(
            f'The server of "{self._path}" ignores requests for a range of bytes. '
            "To fetch the file whole, SET force_download = true"
        )

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_previous": None}

    def _key(self) -> object:
        return self._url, self.found


def _version_of(response: Any) -> Version:
    return Version(response.headers.get("ETag", ""), response.headers.get("Last-Modified", ""))


async def _start_of(response: Any) -> bytes:
    start = b""
    while block := await response.content.read(len(PARQUET_MAGIC) - len(start)):
        start += block
    return start


def _span_of(response: Any) -> tuple[range, int] | None:
    """Return which bytes of the file an answer has, and the file's size, if it is a usable part."""
    found = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", ""))
    if not found or response.status != _PARTIAL or encoding_of(response):
        return None
    first, last, size = map(int, found.groups())
    return range(first, last + 1), size
