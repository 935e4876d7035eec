"""Names a kernel by everything that its object code depends on."""

import hashlib
import importlib.util
import re
import sys
from functools import cache, lru_cache
from pathlib import Path

import pelton.kernels
from pelton.kernels.compiler.target import host

_ROOT = Path(pelton.kernels.__file__).parent
_IMPORT = re.compile(r"^from pelton\.kernels\.?([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@lru_cache(1024)
def fingerprint(source: str) -> str:
    """Hash a kernel's source, every kernel module that it reaches by imports, the tools and the CPU."""
    digest = hashlib.sha256(_toolchain() + source.encode())
    reached: set[Path] = set()
    waiting = _imported_files(source)
    while waiting:
        path = waiting.pop()
        if path not in reached:
            reached.add(path)
            waiting += _module(path)[1]
    for content in sorted(_module(path)[0] for path in reached):
        digest.update(content)
    return digest.hexdigest()[:40]


@cache
def _module(path: Path) -> tuple[bytes, list[Path]]:
    content = path.read_bytes()
    return hashlib.sha256(content).digest(), _imported_files(content.decode())


def _imported_files(source: str) -> list[Path]:
    found = []
    for module, names in _IMPORT.findall(source):
        found += _files_of(module, names)
    return found


@cache
def _files_of(module: str, names: str) -> list[Path]:
    place = _ROOT.joinpath(*module.split("."))
    if not place.is_dir():
        return [place.with_suffix(".py")]
    candidates = [place / f"{name}.py" for name in ("__init__", *re.findall(r"\w+", names))]
    return [path for path in candidates if path.exists()]


@cache
def _toolchain() -> bytes:
    digest = hashlib.sha256(f"{sys.version_info[:2]} {host()}".encode())
    # A package's version file is read rather than imported: a warm run never imports Numba.
    for package in ("numba", "llvmlite"):
        spec = importlib.util.find_spec(package)
        if spec and spec.origin:
            digest.update(Path(spec.origin).with_name("_version.py").read_bytes())
    types = importlib.util.find_spec("pelton.planner.types")
    declarations = [Path(types.origin)] if types and types.origin else []
    for path in (*declarations, *sorted((_ROOT / "compiler").rglob("*.py"))):
        digest.update(path.read_bytes())
    return digest.digest()
