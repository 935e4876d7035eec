"""No module imports itself by way of others, even inside a function or only for its types."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = {"engine": "pelton", "kernels": "pelton.kernels", "planner": "pelton.planner"}


def sources():
    for folder, package in PACKAGES.items():
        for path in (ROOT / folder).rglob("*.py"):
            name = ".".join([package, *path.relative_to(ROOT / folder).with_suffix("").parts])
            yield name.removesuffix(".__init__"), path.read_text("utf-8")


def imports_of(text, modules):
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "Relative imports would escape this check"
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                yield name if name in modules else node.module


def check_acyclic(modules):
    TopologicalSorter({name: set(imports_of(text, modules)) for name, text in modules.items()}).prepare()


def test_the_source_has_no_import_cycle():
    modules = dict(sources())
    assert len(modules) > 500
    check_acyclic(modules)


def test_a_cycle_through_a_function_is_found():
    with pytest.raises(CycleError):
        check_acyclic({"p.a": "from p import b", "p.b": "def f():\n    from p.a import x"})
