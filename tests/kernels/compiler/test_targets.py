"""Kernels are compiled here for other systems, and their objects and assembly are read."""

import ctypes
import math
import re

import pytest
from scripts import run_script

import pelton
from pelton.cli.warming.warm import common_parts, run_part
from pelton.kernels.compiler import machine, target
from pelton.kernels.compiler.declare import Kernel
from pelton.kernels.compiler.objects import undefined_symbols
from pelton.kernels.compiler.store import store_at
from pelton.kernels.compiler.target import Target, at_level, host
from pelton.kernels.udf.translator.semantics.maths import OF_ONE_FLOAT
from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.planner.errors import InternalError

MAC = Target("arm64-apple-darwin", "apple-m1")
ARM = Target("aarch64-unknown-linux-gnu", "neoverse-n1")
# The oldest CPU leaves the most to the C library.
WINDOWS = Target("x86_64-pc-windows-msvc", "x86-64")
TARGETS = {"macOS": MAC, "ARM64 Linux": ARM, "Windows": WINDOWS}

# All are in ISO C, and none is variadic: Apple would pass such a function's arguments on the stack.
ISO_C = f"""
    {OF_ONE_FLOAT} atan2 fma fmod ldexp lgamma nextafter pow tgamma ceil floor rint round trunc
    ceilf floorf fmodf rintf roundf truncf memchr memcmp memcpy memmove memset strlen strtod strtof
"""
# No helper for 128 bits is here. Windows has none, and elsewhere their library may not be loaded.
BEYOND_ISO_C = {
    MAC: "pread bzero",
    ARM: "pread bcmp",
    WINDOWS: "__chkstk _get_osfhandle ReadFile",
}
HEAD = """
from pelton.kernels.compiler.memory import *
from pelton.kernels.compiler.primitives import *
def kernel(a: U32, b: U32, n: int, m: int) -> int:
"""
LARGE_READ = "room = stack_bytes(99_000); n = c_read_at(n, room, 4, m); a[0] = U32(room)[0]; return n"


def exported_by(target):
    return {target.system.symbol_prefix + name for name in f"{ISO_C} {BEYOND_ISO_C[target]}".split()}


def source_of(body):
    return f"{HEAD}    {body}\n"


@pytest.fixture(scope="module")
def compiler():
    from pelton.kernels.compiler import compiler

    return compiler


def needs(compiler, source, target):
    return set(undefined_symbols(compiler.compile_source(source, "entry", target)))


def instructions(compiler, body, target):
    return re.findall(r"^\t([a-z][\w.]*)\s(.*)", compiler.assembly_of(source_of(body), target), re.MULTILINE)


@pytest.mark.parametrize(
    ("system", "expected"),
    [("macOS", "_pread"), ("ARM64 Linux", "pread"), ("Windows", "__chkstk _get_osfhandle ReadFile")],
)
def test_a_read_into_a_large_frame_calls_what_the_system_has(compiler, system, expected):
    assert needs(compiler, source_of(LARGE_READ), TARGETS[system]) == set(expected.split())


def test_a_read_takes_all_of_its_offset_and_stops_at_the_end(tmp_path):
    read, word = Kernel(source_of(LARGE_READ), 4), HeapBuffer.of(4)
    (tmp_path / "file").write_bytes(b"ab\r\n\x1acd")
    with open(tmp_path / "file", "rb") as file:
        assert (read(word, 0, file.fileno(), 2), ctypes.string_at(word, 4)) == (4, b"\r\n\x1ac")
        assert read(word, 0, file.fileno(), 5) == 2
        assert read(word, 0, file.fileno(), (1 << 32) + 2) <= 0


@pytest.mark.parametrize("system", TARGETS)
def test_arithmetic_in_128_bits_calls_nothing(compiler, system):
    body = "x, y = I128(a)[0], I128(b)[0]; p, fits = checked_multiply(quotient(x, y), remainder(x, y) << n); "
    assert needs(compiler, source_of(f"{body}I128(a)[0] = p >> m; return fits"), TARGETS[system]) == set()


@pytest.mark.parametrize(
    "body",
    [
        "unpack_groups(a, n, m, b)",
        "spread_group(a, n, m, b)",
        "gather_group(a, n, m, b, b + 8)",
        "hop_twice(U8(a), U8(b))",
    ],
)
def test_neon_picks_from_registers_and_not_from_the_stack(compiler, body):
    code = instructions(compiler, body, ARM)
    assert any(name == "tbl" for name, _ in code)
    assert not any("sp" in operands for _, operands in code)


def test_arm_rounds_a_product_before_it_adds_as_x86_does(compiler):
    code = instructions(compiler, "F64(a)[0] = F64(b)[0] * F64(b)[1] + F64(b)[2]", MAC)
    assert [name for name, _ in code if name.startswith("f")] == ["fmul", "fadd"]


def test_atomics_acquire_and_release_on_arm(compiler):
    calls = [f"atomic_{name}(a, n)" for name in ("add", "or", "minimum", "exchange")]
    code = instructions(compiler, f"return {' + '.join(calls)} + atomic_replace(a, n, m)", ARM)
    assert {"ldaddal", "ldsetal", "ldsminal", "swpal", "casal"} <= {name for name, _ in code}


def test_a_call_that_the_system_lacks_is_refused_before_it_is_loaded():
    with pytest.raises(InternalError, match=r"refers to _?no_such_function"):
        Kernel(source_of("return float_bits(c_math('no_such_function', 1.5))"), 4)(0, 0, 0, 0)


def test_this_system_has_all_that_it_is_said_to():
    (own,) = [each for each in TARGETS.values() if each.system is target.SYSTEM]
    assert [name for name in exported_by(own) if not machine._system_address(name)] == []


@pytest.mark.skipif(
    not target.host().has_neon or target.SYSTEM is not target.LINUX, reason="only ARM64 Linux can run them"
)
def test_objects_for_macos_load_and_run_on_arm_linux(tmp_path):
    code = f"""
        import ctypes
        from llvmlite import binding as llvm
        llvm.get_process_triple = lambda: {MAC.triple!r}
        for name in {exported_by(MAC)!r}:
            if function := getattr(ctypes.CDLL(None), name[1:], None):
                llvm.add_symbol(name, ctypes.cast(function, ctypes.c_void_p).value)
        import pelton
        db = pelton.connect(workers=1)
        rows = "SELECT range AS n, nullif('kind ' || range % 3, 'kind 2') AS kind FROM range(30000)"
        db.sql(rows).write_parquet("t.parquet")
        totals = "kind, sum(n), (sum(n::HUGEINT << 80) // (1::HUGEINT << 90))::INTEGER, max(pow(n, 2))"
        print(db.sql(f"SELECT {{totals}} FROM 't.parquet' WHERE kind LIKE '%d 1%' GROUP BY 1").fetchall())
    """
    total = sum(range(1, 30000, 3))
    answer = run_script(tmp_path, code, PELTON_CACHE_DIR="cache")
    assert answer == repr([("kind 1", total, total >> 10, 29998.0**2)])
    assert {path.read_bytes()[32:36] for path in tmp_path.glob("cache/kernels/*.o")} == {b"\xcf\xfa\xed\xfe"}


@pytest.fixture(scope="module")
def common_sources(tmp_path_factory):
    """The common kernels, and some in which LLVM might merge or replace calls of mathematics."""
    settings = {"cache_directory": str(tmp_path_factory.mktemp("cache")), "workers": 1}
    for part in common_parts([slice(None)]):
        run_part(settings, part)
    functions = [getattr(math, name) for name in OF_ONE_FLOAT.split()]
    with pelton.connect(**settings, fusion="always") as db:
        calls = "sin(x) + cos(x), pow(10, x), pow(2, n), gamma(x), lgamma(x), nextafter(x, 1), atan2(x, 2)"
        calls += ", x::FLOAT % 2, round(x::FLOAT), n::HUGEINT::DOUBLE, x::HUGEINT, n::TEXT::FLOAT"
        for number, function in enumerate(functions):
            db.create_function(f"f{number}", applying(function), [float], float, compile=True)
            calls += f", f{number}(x + {int(function is math.acosh)})"
        db.sql(f"SELECT {calls} FROM (SELECT range AS n, range / 10 AS x FROM range(1, 9))").fetchall()
    return list(store_at(settings["cache_directory"]))


def applying(function):
    return lambda x: function(x) + 10.0**x + x // 3


@pytest.mark.slow
@pytest.mark.parametrize("system", TARGETS)
def test_every_warmed_kernel_needs_only_what_the_system_exports(compiler, common_sources, system):
    own = TARGETS[system]
    needed = {name for source in common_sources for name in needs(compiler, source, own)}
    assert needed - exported_by(own) == set()
    assert {own.system.symbol_prefix + name for name in ("memcpy", "strtod", "erfc")} <= needed


def test_a_portable_level_is_the_same_on_every_machine_that_has_it():
    v2 = "+cx16,+popcnt,+sahf,+sse3,+sse4.1,+sse4.2,+ssse3"
    old, new = (Target("x86_64-linux-gnu", cpu, f"{v2},{sign}avx2") for cpu, sign in (("a", "-"), ("b", "+")))
    assert at_level(old, "x86-64-v2") == at_level(new, "x86-64-v2") == Target(old.triple, "x86-64-v2", v2)
    assert at_level(old, "x86-64-v3") == at_level(old, "armv8-a") == old
    with pytest.raises(pelton.InvalidInputException, match="PELTON_CPU must be one of x86-64-v2"):
        at_level(old, "v3")


def test_kernels_for_a_portable_level_give_the_same_answers(tmp_path):
    level = "armv8-a" if host().has_neon else "x86-64-v2"
    code = f"""
        import os
        os.environ["PELTON_CPU"] = "{level}"
        import pelton
        from pelton.kernels.compiler.target import host

        pelton.sql("COPY (SELECT range % 7 AS k FROM range(999)) TO 'a.parquet'")
        print(host().has_avx2, pelton.sql("SELECT count(*) FROM 'a.parquet' WHERE k = 3").fetchall())
    """
    assert run_script(tmp_path, code) == "False [(143,)]"
