"""The caller's state that a function takes for granted, and that a task or a worker would otherwise lack."""

import decimal
import os
import sys
import time
from contextlib import suppress
from contextvars import ContextVar
from typing import NamedTuple

# Planning runs in a context of its own, which is told the caller's rounding and precision.
caller_decimals: ContextVar[decimal.Context] = ContextVar("caller_decimals")


class Surroundings(NamedTuple):
    """The environment, working folder and import path, which belong to a whole process."""

    environment: dict[str, str]
    folder: str | None
    import_path: list[str]

    @staticmethod
    def here() -> "Surroundings":
        folder = None
        with suppress(OSError):
            folder = os.getcwd()
        return Surroundings(dict(os.environ), folder, list(sys.path))

    def adopt(self) -> None:
        environment = WORKER_ENVIRONMENT | self.environment
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
        if hasattr(time, "tzset"):  # Windows lacks it, and so does a Python that was cross-compiled.
            time.tzset()
        sys.path[:] = self.import_path
        with suppress(OSError):
            os.chdir(self.folder or ".")


# There is a worker for each CPU already.
WORKER_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}
