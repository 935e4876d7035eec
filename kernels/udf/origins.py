"""Tells installed modules, which a worker imports for itself, from the user's own, and walks that code."""

import os
import site
import sys
import sysconfig
import types
from collections.abc import Iterator
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Any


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
    return path.endswith(tuple(EXTENSION_SUFFIXES)) or _as_folder(path).startswith(_folders())


@cache
def _folders() -> tuple[str, ...]:
    # On Windows the sites include the environment's own folder, where a user's code may be too.
    sites = [folder for folder in site.getsitepackages() if folder not in site.PREFIXES]
    folders = [sysconfig.get_path("stdlib"), *sites, site.getusersitepackages()]
    folders += [folder for folder in sys.path if folder.endswith(("site-packages", "dist-packages"))]
    return tuple(map(_as_folder, folders))


def _as_folder(path: str) -> str:
    return os.path.normcase(os.path.join(os.path.realpath(path), ""))


def is_users_function(thing: Any) -> bool:
    return type(thing) is types.FunctionType and not is_installed(thing.__globals__.get("__name__", ""))


def code_within(code: types.CodeType) -> Iterator[types.CodeType]:
    """A code object, and then those of the functions and classes that it defines, at any depth."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from code_within(constant)
