"""Lets a test of many cases go on after one fails, and report them all."""

from contextlib import contextmanager

import pytest


class Failures:
    """As its block ends, it fails the test if the block of any `case` within has raised."""

    def __enter__(self):
        self._reports = []
        return self

    def __exit__(self, kind, error, traceback):
        if self._reports:
            pytest.fail("\n\n".join([f"{len(self._reports)} failed", *self._reports]), pytrace=False)

    @contextmanager
    def case(self, label):
        try:
            yield
        except (Exception, pytest.fail.Exception) as error:
            self._reports.append(f"{label}\n{type(error).__name__}: {error}")
            if "pytest-timeout" in str(error):  # The cases that follow would have no limit.
                raise
