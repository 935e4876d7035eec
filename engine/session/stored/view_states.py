"""The folders in which a stored database's materialized views have their states."""

import contextlib
import os
import shutil
from collections.abc import Container
from typing import Any

from pelton.planner.errors import Error
from pelton.session.materialized import STATES_FOLDER
from pelton.session.stored.layout import folders_in
from pelton.session.stored.locks import is_taken, new_lock

LOCK_NAME = "lock"


def refresh_lock(folder: str) -> Any:
    return new_lock(os.path.join(folder, LOCK_NAME))


def discard_states(own_folder: str, wanted: Container[object]) -> None:
    """Delete the states of views that are gone or were never committed, unless they are being written."""
    parent = os.path.join(own_folder, STATES_FOLDER)
    for folder in [os.path.join(parent, id) for id in folders_in(parent) if id not in wanted]:
        with contextlib.suppress(Error):
            if is_taken(lock := refresh_lock(folder)):
                shutil.rmtree(folder, ignore_errors=True)
                lock.release()
                shutil.rmtree(folder, ignore_errors=True)  # Windows keeps the lock's file until now.
