"""Tells installed modules, which a worker imports for itself, from the user's own."""

import os
import site
import sys
import sysconfig
from functools import cache


def is_installed(module: str) -> bool:
    """A module that isn't loaded under its name is the user's, as are the namespaces that `exec` is given."""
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
    """An extension counts wherever it is, since it can't be copied."""
    return path.endswith(".so") or os.path.join(os.path.realpath(path), "").startswith(_folders())


@cache
def _folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    folders += [folder for folder in sys.path if folder.endswith(("site-packages", "dist-packages"))]
    return tuple(os.path.join(os.path.realpath(folder), "") for folder in folders)
