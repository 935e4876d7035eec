"""A PostgreSQL connection string, of which libpq quotes whatever it can't parse: a password too."""

import re
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pelton.planner.errors import IOException
from pelton.planner.urls import redacted, url_of

_MALFORMED = (
    "The connection string is malformed, and isn't shown since it may hold a password. Write it as "
    "postgresql://user:password@host:port/name with special characters percent-encoded, or as key=value pairs"
)
# These come only once the whole string has been parsed.
_AFTER_PARSING = r"(?s)(connection to server|could not translate host name) .*"
_SHOWN_KEYS = r"(?:^|\s)((?:host|hostaddr|port|dbname|service)\s*=\s*[^\s']+)"


class Address:
    def __init__(self, text: str) -> None:
        self._text = text
        self._database: Any = None
        url = url_of(text)
        # libpq ends a login at the first `@` or `/`, and would look up the rest of the password as a host.
        if "\0" in text or (
            url and not re.fullmatch(r"([^@/?]*@)?[^@?]*(\?[^@]*)?", text[len(url.scheme) :])
        ):
            raise IOException(_MALFORMED)
        # Of pairs, only those before a password are shown, since a quoted one may look like more of them.
        pairs = re.findall(_SHOWN_KEYS, re.split("(?i)password", text)[0])
        self.shown = redacted(url.origin + url.path.partition("?")[0]) if url else " ".join(pairs)

    @staticmethod
    def of(text: str) -> "Address":
        """Return the one that is in use for this text, so that a query which is bound again shares it."""
        return _in_use.setdefault(text, Address(text))

    @contextmanager
    def opened(self, driver: Any) -> Iterator[Any]:
        """Lend the driver's database.

        It holds no connection. But making it reads all of the server's types, which takes as long as
        several connections do. Only built-in types are ever fetched, so what it has read can't go stale.
        """
        if self._database is None:
            self._database = database = self._made(driver)
            weakref.finalize(self, database.close).atexit = False
        yield self._database

    def _made(self, driver: Any) -> Any:
        import adbc_driver_manager

        try:
            return driver.connect(self._text)
        except adbc_driver_manager.Error as error:
            reason = re.search(_AFTER_PARSING, str(error))
        raise IOException(f"Connecting to PostgreSQL failed: {reason[0].strip()}" if reason else _MALFORMED)


_in_use = weakref.WeakValueDictionary[str, Address]()
