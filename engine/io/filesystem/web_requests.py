"""Makes one GET on the session of fsspec's HTTP file system, and repeats it while the failure may pass.

fsspec's own reads tell neither the status nor the headers, so they couldn't notice a wrong range or version.
HEAD is never used, since some servers lack it and a signed URL is valid for only one method.
"""

import asyncio
import base64
import email.utils
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from http.client import responses
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, unquote

from pelton.common.extras import imported
from pelton.common.log import log
from pelton.common.version import VERSION
from pelton.io.filesystem.stores import reason_for
from pelton.planner.common.interrupts import awaited
from pelton.planner.errors import HTTPException, IOException
from pelton.planner.urls import Url

Outcome = TypeVar("Outcome")

_WHOLE_STATUSES = (200, 203, 204)
_RANGE_STATUSES = (*_WHOLE_STATUSES, 206, 416)  # The last is what an empty file gives.
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_FIRST_WAIT_SECONDS, _BACKOFF, _MOST_WAIT_SECONDS = 0.1, 4, 30
_PRIVATE_HEADERS = ("location", "content-location", "set-cookie")
# A signature covers the URL's very bytes, so only what can't be sent as it stands is escaped.
_AS_WRITTEN = "%/?:@!$&'()*+,;=[]|"
_SESSION = {"trust_env": True, "auto_decompress": False, "requote_redirect_url": False}


class Request(NamedTuple):
    """A GET of `url`, for the bytes of a `span` or else for all."""

    url: Url
    span: range | None
    retries: int
    timeout_seconds: float

    @property
    def shown(self) -> str:
        return self.url.origin + self.url.path

    @property
    def target(self) -> str:
        return self.url.origin + quote(self.url.path + self.url.options.partition("#")[0], _AS_WRITTEN)

    @property
    def headers(self) -> dict[str, str]:
        headers = {"Accept-Encoding": "identity", "User-Agent": f"pelton/{VERSION}"}
        if self.span:
            headers["Range"] = f"bytes={self.span[0]}-{self.span[-1]}"
        if self.url.login:
            user, _, password = unquote(self.url.login[:-1]).partition(":")
            headers["Authorization"] = "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
        return headers


def answer_to(request: Request, take: Callable[[Any], Awaitable[Outcome]]) -> Outcome:
    """Return what `take` makes of aiohttp's response. If that raises EOFError, it is tried again."""
    aiohttp, http = imported("aiohttp", "http"), imported("fsspec.implementations.http", "http")
    filesystem = http.HTTPFileSystem(encoded=True, client_kwargs=_SESSION)
    future = asyncio.run_coroutine_threadsafe(
        _persisting(request, take, filesystem, aiohttp), filesystem.loop
    )
    try:
        return awaited(future)
    finally:
        future.cancel()


async def _persisting(
    request: Request, take: Callable[[Any], Awaitable[Outcome]], filesystem: Any, aiohttp: Any
) -> Outcome:
    session, attempt = await filesystem.set_session(), 0
    timeout = aiohttp.ClientTimeout(sock_connect=request.timeout_seconds, sock_read=request.timeout_seconds)
    while True:
        wait = _FIRST_WAIT_SECONDS * _BACKOFF**attempt
        attempt += 1
        start = f'Could not read "{request.shown}"{f" in {attempt} attempts" * (attempt > 1)}: '
        try:
            target = filesystem.encode_url(request.target)
            async with session.get(target, headers=request.headers, timeout=timeout) as response:
                if response.status in (_RANGE_STATUSES if request.span else _WHOLE_STATUSES):
                    return await take(response)
                failure: IOException = _refusal(start, response.status, response.headers)
                may_pass, wait = (
                    response.status in _PASSING_STATUSES,
                    max(wait, _asked_wait(response.headers)),
                )
        except (aiohttp.ClientError, TimeoutError, EOFError, ValueError) as error:
            reason, may_pass = _explained(error, aiohttp)
            failure = IOException(start + reason)
        if not may_pass or attempt > request.retries:
            raise failure
        log.info("%s. It is tried again", failure)
        await asyncio.sleep(min(wait, _MOST_WAIT_SECONDS))


def _refusal(start: str, status: int, headers: Mapping[str, str]) -> HTTPException:
    reason = responses.get(status, "")
    error = HTTPException(f"{start}HTTP {status} {reason}".rstrip())
    error.status_code, error.reason = status, reason
    error.headers = {
        str(name): value for name, value in headers.items() if name.lower() not in _PRIVATE_HEADERS
    }
    return error


def _asked_wait(headers: Mapping[str, str]) -> float:
    asked = headers.get("Retry-After", "")
    return int(asked) if asked.isdecimal() else (seconds_of(asked) or 0) - time.time()


def seconds_of(date: str) -> int | None:
    """Return the time that a header tells, or None if it is no date."""
    with suppress(ValueError, OverflowError):
        return int(email.utils.parsedate_to_datetime(date).timestamp())
    return None


def _explained(error: Exception, aiohttp: Any) -> tuple[str, bool]:
    """Say what went wrong, and whether it may pass. aiohttp's own messages quote URLs with their keys."""
    if isinstance(error, TimeoutError):
        return "the server didn't answer within http_timeout", True
    if isinstance(error, aiohttp.ClientConnectorError):
        return f"connecting failed: {reason_for(error.os_error)}", not isinstance(
            error, aiohttp.ClientSSLError
        )
    if isinstance(error, aiohttp.ClientPayloadError | EOFError):
        return "the server's answer was cut short or damaged", True
    if isinstance(error, aiohttp.ClientConnectionError):
        return "the connection was lost", True
    if isinstance(error, aiohttp.TooManyRedirects):
        return "it redirects too many times", False
    if isinstance(error, ValueError):
        return "it, or the place that it redirects to, is not a valid URL", False
    return f"the server's answer can't be understood ({type(error).__name__})", False
