"""The systems and CPUs that kernels are compiled for, and which of them this is.

Nothing else under `kernels/` asks what it runs on. What differs is declared here, as a fact of a `System`.
"""

import os
from functools import cache
from typing import NamedTuple

from llvmlite import binding as llvm

from pelton.planner.errors import InvalidInputException


class System(NamedTuple):
    """What kernels, and the code that keeps them, must know of an operating system."""

    # The variable that names the user's folder of caches, and where that is if it is unset.
    cache_variable: str
    cache_home: str
    # Whether it has `fork`, `pread`, `lockf`, /etc/localtime, and files with an owner's id and a mode.
    is_posix: bool = True
    # Where a kernel's calls are looked up, in this order. With none, it is wherever the process's own are.
    libraries: tuple[str, ...] = ()
    # What its objects put before a C name.
    symbol_prefix: str = ""


LINUX = System("XDG_CACHE_HOME", "~/.cache")
MACOS = System("XDG_CACHE_HOME", "~/Library/Caches", symbol_prefix="_")
# Other libraries of a process have `pow` and the like too, but Python's results are those of ucrtbase.
# ntdll has `__chkstk`, which a large frame calls to touch each page of the stack in turn.
WINDOWS = System(
    "LOCALAPPDATA", "~/AppData/Local", is_posix=False, libraries=("ucrtbase", "kernel32", "ntdll")
)


class Target(NamedTuple):
    """All about a machine that object code depends on, in LLVM's words."""

    triple: str
    cpu: str
    features: str = ""

    @property
    def system(self) -> System:
        return WINDOWS if "-windows" in self.triple else MACOS if "-apple" in self.triple else LINUX

    @property
    def object_triple(self) -> str:
        """The triple with the objects' format. On Windows that is ELF, since LLVM's loader needs it."""
        return f"{self.triple}-elf" if self.system is WINDOWS else self.triple

    @property
    def has_avx2(self) -> bool:
        return "+avx2" in self.features

    @property
    def has_neon(self) -> bool:
        return self.triple.startswith(("aarch64-", "arm64-"))


# What each portable level adds to the one before it, by the x86-64 psABI.
_LEVELS = {
    "x86-64-v2": "cx16 popcnt sahf sse3 sse4.1 sse4.2 ssse3",
    "x86-64-v3": "avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave",
    "x86-64-v4": "avx512f avx512bw avx512cd avx512dq avx512vl",
}
_ARM_LEVEL = "armv8-a"
PORTABLE_CPUS = (*_LEVELS, _ARM_LEVEL)


@cache
def host() -> Target:
    """This machine, or the portable level that PELTON_CPU names."""
    try:
        features = str(llvm.get_host_cpu_features().flatten())
    except RuntimeError:
        features = ""
    own = Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)
    return at_level(own, level) if (level := os.environ.get("PELTON_CPU")) else own


def at_level(machine: Target, level: str) -> Target:
    """Return a target that all machines of a level share, or `machine` itself if it falls short of that."""
    if level not in PORTABLE_CPUS:
        raise InvalidInputException(f"PELTON_CPU must be one of {', '.join(PORTABLE_CPUS)}, not {level!r}")
    if level == _ARM_LEVEL:
        return Target(machine.triple, "generic", "+neon") if machine.has_neon else machine
    needed = [f"+{name}" for each, names in _LEVELS.items() if each <= level for name in names.split()]
    is_met = set(needed) <= set(machine.features.split(","))
    return Target(machine.triple, level, ",".join(needed)) if is_met else machine


SYSTEM = Target(llvm.get_process_triple(), "").system
