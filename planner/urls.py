"""The parts of a URL, and how its keys are kept out of whatever is shown or saved."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_MASK = "***"
_SCHEME = r"[a-z][a-z0-9+]{1,30}:"
_SECRET_OPTION = r"[\w-]*(?:sig|token|key|secret|pass|credential|auth|code|jwt|hmac|session)[\w-]*="
# A password may hold a `/`, but `host:8020/a@b` is a port and a path. A bucket has no port, and
# PostgreSQL has no path but a database's name.
_POSTGRES_LOGIN = r"(?:(?<=postgres://)|(?<=postgresql://))[^/:]*:[^?]*@"
_LOGIN = rf"{_POSTGRES_LOGIN}|[^/]*@|(?<=s3://)[^/:]*:[^@]*@|[^/:\[]*:(?!\d*/)[^@]*@"
# A `?` is a wildcard, unless what follows can only be options.
_OPTIONS = rf"\?(?=[\w-]+=)(?:[^/]*(?://.*)?|.*&.*|{_SECRET_OPTION}.*)"
_URL = rf"(?is)({_SCHEME}//)({_LOGIN})?([^/]*?)(/.*?)?({_OPTIONS})?"
# A web server has no wildcards, so there any `?` starts the options.
_WEB_URL = rf"(?is)(https?://)((?![^/?@]*\?[\w-]+=)(?:{_LOGIN}))?([^/?#]*)(/[^?#]*)?([?#].*)?"
# Within other text, a URL ends at the next one, or at a quote that is no part of its password.
_REST_IN_TEXT = rf"""(?:[^/\s:]*:[^/\s]*@)?(?:(?!\b{_SCHEME}//)[^'"\n]|'')*(?:(?<==){_SCHEME}//[^'"\s]*)*"""
_URL_IN_TEXT = rf"(?i)\b({_SCHEME})//?({_REST_IN_TEXT})"  # `pathlib` leaves it one slash.

# PostgreSQL's `password=...` follows an opening quote or another pair, which a comparison in SQL doesn't.
_PASSWORD_KEY = r"(?i)(?:ssl)?password\s*=\s*"
_BEFORE_PAIR = r"""(?:['"$]\s*|=\s*\S+\s+)\Z"""
_LOOKED_BACK = 300
# Its value is quoted, within a SQL text or not, or else is taken to reach the next pair.
_PASSWORD = r"""''(?:\\''|\\.|[^'\\])*''|'(?:\\.|[^'\\])*'|(?:(?!\s+\w+\s*=)(?:\\[^']|[^'\n]|''))+"""


class Url(NamedTuple):
    """A URL's parts, each with its punctuation, so that they add up to the text."""

    scheme: str
    login: str
    host: str
    path: str
    options: str

    @property
    def is_azure(self) -> bool:
        return self.scheme.lower().startswith(("abfs", "wasb"))

    @property
    def is_web(self) -> bool:
        return self.scheme.lower() in ("http://", "https://")

    @property
    def keys(self) -> str:
        """The login, unless it only names one of Azure's containers or accounts."""
        return "" if self.is_azure and ":" not in self.login else self.login

    @property
    def origin(self) -> str:
        """All that comes before the path, without the keys."""
        return self.scheme + self.login.removeprefix(self.keys) + self.host


def url_of(text: str) -> Url | None:
    """
    >>> url_of("s3://id:se/cret@bucket/a?.csv?region=r")
    Url(scheme='s3://', login='id:se/cret@', host='bucket', path='/a?.csv', options='?region=r')
    >>> url_of("hdfs://node:8020/me@work/a.csv")
    Url(scheme='hdfs://', login='', host='node:8020', path='/me@work/a.csv', options='')
    """
    found = re.fullmatch(_WEB_URL, text) or re.fullmatch(_URL, text) if "://" in text else None
    return Url(*found.groups("")) if found else None


def without_credentials(text: str) -> str:
    """The name by which a path or a URL is shown."""
    return url.origin + url.path if (url := url_of(text)) else text


def redacted(text: str) -> str:
    """Any text, with the keys of the URLs and connection strings in it masked.

    >>> redacted("FROM 's3://id:secret@bucket/a.csv?region=r', 'https://example.com/?q=1'")
    "FROM 's3://***@bucket/a.csv?***', 'https://example.com/?q=1'"
    """
    return redacted_at(text, 0)[0]


def redacted_at(text: str, offset: int) -> tuple[str, int]:
    """The `redacted` text, and where `offset` has moved to."""
    parts, done, moved = [], 0, offset
    for start, end in sorted([*(_secrets(text) if ":/" in text else ()), *_passwords(text)]):
        if end <= done:
            continue
        start = max(start, done)
        parts += [text[done:start], _MASK]
        done = end
        if offset > start:
            moved += len(_MASK) * (offset >= end) - (min(offset, end) - start)
    return "".join([*parts, text[done:]]), moved


def _passwords(text: str) -> Iterator[tuple[int, int]]:
    """
    >>> redacted("ATTACH 'host=h password=secret port=1'; FROM users WHERE password = 'x'")
    "ATTACH 'host=h password=*** port=1'; FROM users WHERE password = 'x'"
    """
    for key in re.finditer(_PASSWORD_KEY, text) if "password" in text.lower() else ():
        is_pair = re.search(_BEFORE_PAIR, text[max(key.start() - _LOOKED_BACK, 0) : key.start()])
        if is_pair and (value := re.compile(_PASSWORD).match(text, key.end())):
            yield value.span()


def _secrets(text: str) -> Iterator[tuple[int, int]]:
    for found in re.finditer(_URL_IN_TEXT, text):
        url, start = url_of(f"{found[1]}//{found[2]}"), found.start(2)
        assert url
        if url.keys and (":" in url.keys or " " not in url.keys):
            yield start, start + len(url.keys) - 1
        elif url.scheme.lower() == "s3://" and (cut_short := re.match(r"[^/\s:]*:\S+", found[2])):
            yield start, start + cut_short.end()
            continue
        options = re.compile(r"\?([\w-]+=\S*)").search(text, start + len(url.login), found.end())
        if options and (not url.is_web or re.search(_SECRET_OPTION, options[1], re.IGNORECASE)):
            yield options.span(1)
