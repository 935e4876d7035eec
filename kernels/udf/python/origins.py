"""Tells installed modules, which a worker imports for itself, from the user's own."""

import os
import site
import sys
import sysconfig
from functools import cache


def is_installed(module: str) -> bool:
    """Whether a module is installed. One not loaded under its name, as with `exec`, is the user's."""
    if module.partition(".")[0] == "pelton" or module.startswith("_cython_"):
        return True
    if module == "__main__":
        return False
    if (loaded := sys.modules.get(module)) is None:
        return module.partition(".")[0] in sys.stdlib_module_names
    attributes = getattr(loaded, "__dict__", {})
    path = attributes.get("__file__") or next(iter(attributes.get("__path__") or ()), None)
    return is_installed_file(path) if path else module.partition(".")[0] in sys.stdlib_module_names


@cache
def is_installed_file(path: str) -> bool:
    """Whether a file is in an installed package. An extension always counts, since it can't be copied."""
    return path.endswith(".so") or os.path.join(os.path.realpath(path), "").startswith(_folders())


@cache
def _folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    folders += [folder for folder in sys.path if folder.endswith(("site-packages", "dist-packages"))]
    return tuple(os.path.join(os.path.realpath(folder), "") for folder in folders)
