"""The built-in functions by name. A module that declares some is imported when one of them is looked for."""

import importlib
import inspect
import pkgutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

from pelton.kernels.declarations.index import INDEX
from pelton.planner.common.collector import collector_paused
from pelton.planner.common.frozen import frozen
from pelton.planner.logical.catalog import Parameter, Signature
from pelton.planner.logical.expressions import Expr

_ROOT = "pelton.kernels."


@frozen
class Entry:
    """A function as the reference shows it. `examples` maps SQL to the Python value that it gives."""

    names: tuple[str, ...]
    signatures: tuple[Signature, ...]
    description: str
    examples: Mapping[str, object]


class Registry(Mapping[str, Sequence[Signature]]):
    """Functions' overloads by name, in the order of their modules' names, whichever was imported first."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.by_module: defaultdict[str, dict[str, list[Signature]]] = defaultdict(dict)
        self._found: dict[str, Sequence[Signature]] = {}

    def __getitem__(self, name: str) -> Sequence[Signature]:
        if overloads := self._overloads(name):
            return overloads
        raise KeyError(name)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and bool(self._overloads(name))

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self.loaded().by_module))

    def __len__(self) -> int:
        return len(self.loaded().by_module)

    def loaded(self) -> "Registry":
        _import_everything()
        return self

    def offer(self, name: str, signatures: Sequence[Signature]) -> None:
        """Add overloads, replacing any with the same parameters, since an interrupted import runs again."""
        new = [(each.parameters, each.variadic) for each in signatures]
        offered = self.by_module[name].setdefault(_module_being_imported(), [])
        offered[:] = [*(each for each in offered if (each.parameters, each.variadic) not in new), *signatures]

    def add(
        self,
        names: str,
        builders: Sequence[tuple[tuple[Parameter, ...], Callable[..., Expr]]],
        documented: object,
        examples: Mapping[str, object],
        *,
        variadic: bool = False,
        constants: tuple[int, ...] = (),
        sliding: str = "",
    ) -> None:
        """Register overloads under the space-separated `names`. `documented` is a text or has a docstring."""
        spellings = tuple(names.split())
        signatures = tuple(
            Signature(spellings[0], parameters, build, variadic, constants, sliding=sliding)
            for parameters, build in builders
        )
        for name in spellings:
            self.offer(name, signatures)
        description = documented if isinstance(documented, str) else inspect.getdoc(documented) or ""
        self.entries.append(Entry(spellings, signatures, description, examples))

    def _overloads(self, name: str) -> Sequence[Signature]:
        if (overloads := self._found.get(name)) is None:
            modules = _modules_by_name().get(name, ())
            with collector_paused():
                for module in modules:
                    importlib.import_module(_ROOT + module)
            if not modules:  # It may have been declared since they were listed.
                _import_everything()
            offered = self.by_module.get(name, {})
            overloads = tuple([each for module in sorted(offered) for each in offered[module]])
            if modules:
                self._found[name] = overloads
        return overloads


def load_package(name: str) -> None:
    """Import every module of a package, which runs its declarations.

    A module named `arrow_...` declares nothing and imports pyarrow, so it waits until a body needs it.
    """
    for module in pkgutil.walk_packages(importlib.import_module(name).__path__, f"{name}."):
        if not module.name.rpartition(".")[2].startswith("arrow_"):
            importlib.import_module(module.name)


@cache
def _import_everything() -> None:
    with collector_paused():
        load_package(f"{_ROOT}functions")
        load_package(f"{_ROOT}library")


@cache
def _modules_by_name() -> Mapping[str, Sequence[str]]:
    found = defaultdict(list)
    for module, names in INDEX.items():
        for name in names:
            found[name].append(module)
    return found


def _module_being_imported() -> str:
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return str(frame.f_globals["__name__"]).removeprefix(_ROOT) if frame else ""
