"""The platform layer is the one place that knows the system, and each system has all of its interface."""

import ast
import os
import re
from pathlib import Path

import psutil
import pytest

from pelton import platform
from pelton.platform import files, processes, resources

ROOT = Path(__file__).parents[2]
LAYER = ROOT / "engine" / "platform"
SIGNS = re.compile(
    r"sys\.platform|os\.name\b|hasattr\((os|signal|select|mmap|time)\b"
    r"|import (platform|fcntl|resource|msvcrt)\b|pelton\.platform\.\w|CDLL"
    r"|os\.(pread|pwrite|kill|fork|register_at_fork|rename|replace|symlink|gete?uid|fsync|wait)"
)


def test_nothing_else_in_the_engine_or_the_planner_knows_the_system():
    sources = [path for top in ("engine", "planner") for path in (ROOT / top).rglob("*.py")]
    found = [path for path in sources if SIGNS.search(path.read_text("utf-8"))]
    assert found
    assert [path for path in found if LAYER not in path.parents] == []


def public_names(body, prefix=""):
    for node in body:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            stored = (each for each in ast.walk(node) if isinstance(getattr(each, "ctx", None), ast.Store))
            yield from (each.id for each in stored if isinstance(each, ast.Name) and each.id[0] != "_")
        elif isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name[0] != "_":
            yield prefix + node.name
            yield from public_names(node.body, f"{node.name}.") if isinstance(node, ast.ClassDef) else ()


@pytest.mark.parametrize(
    "pair",
    [
        ("posix/linux", "posix/macos"),
        *((f"posix/{name}", f"windows/{name}") for name in (*platform.__all__, "workers")),
    ],
    ids=lambda pair: pair[1],
)
def test_both_systems_have_the_same_names(pair):
    one, other = (set(public_names(ast.parse((LAYER / f"{name}.py").read_bytes()).body)) for name in pair)
    assert one == other != set()


def test_positioned_reads_and_writes_keep_every_byte_and_reach_past_4_gib(tmp_path):
    content, far = bytearray(b"\r\n\x1a\n\0" * 3), 5 << 30
    with open(tmp_path / "sparse", "w+b") as file:
        files.punch_hole(file.fileno(), 0, 1 << 16)  # On Windows, this is what makes it sparse.
        assert files.write_at(file.fileno(), memoryview(content), far) == len(content)
    descriptor, target = files.open_for_reading(str(tmp_path / "sparse")), bytearray(100)
    os.unlink(tmp_path / "sparse")
    assert target[: files.read_at(descriptor, [memoryview(target)], far)] == content
    assert files.read_at(descriptor, [memoryview(target)], far + len(content)) == 0
    os.close(descriptor)


def test_a_lock_has_one_holder(tmp_path):
    path = str(tmp_path / "lock")
    first = files.locked(path, is_own=True)
    assert first is not None and files.locked(path, is_own=False) is None
    os.close(first)
    os.close(files.locked(path, is_own=False))
    assert files.locked(str(tmp_path / "gone" / "lock"), is_own=True) is None


def test_the_machine_is_as_psutil_sees_it():
    assert 1 <= resources.usable_cpus() <= psutil.cpu_count()
    assert 128 << 20 <= resources.usable_memory_bytes() <= psutil.virtual_memory().total
    assert processes.is_alive(psutil.Process().pid) and not processes.is_alive(999_999_996)
