import json
import os
import shutil
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scripts import run_script, start_script

import pelton
from pelton.kernels.compiler import disk_cache, fingerprint, target

QUERY = """
    SELECT name, sum(price * (1 - {share})) FROM 't.parquet' t JOIN range({count}) r(id) USING (id)
    WHERE name LIKE '{pattern}' AND day < DATE '{day}' AND id IN ({ids})
    GROUP BY name ORDER BY 2 LIMIT {limit}
"""
FIRST = QUERY.format(share=0.25, count=400, pattern="%1%", day="1971-01-01", ids="1, 10, 11, 12, 21", limit=2)
SECOND = QUERY.format(share=0.125, count=900, pattern="n2%", day="1970-03-01", ids="2, 20, 22, 23", limit=1)


def run(folder, sql, **settings):
    code = f"""
        import json, sys
        import pelton
        result = pelton.connect(**{settings!r}).sql({sql!r})
        print(json.dumps([repr(result.fetchall()), result.stats.kernels_compiled, "numba" in sys.modules]))
    """
    return tuple(json.loads(run_script(folder, code, PELTON_CACHE_DIR=str(folder / "cache"))))


@pytest.mark.parametrize(
    "settings", [{"executor": "processes", "fusion": "always"}, {}], ids=["fused", "default"]
)
def test_new_process_compiles_nothing_even_for_other_literals(tmp_path, settings):
    ids = pa.array(range(1000), pa.int32())
    columns = {"id": ids, "name": [f"n{n % 40}" for n in range(1000)], "day": ids.view(pa.date32())}
    pq.write_table(pa.table(columns | {"price": ids.cast(pa.decimal128(12, 2))}), tmp_path / "t.parquet")
    answer, compiled, has_numba = run(tmp_path, FIRST, **settings)
    assert compiled > 0
    assert has_numba
    assert run(tmp_path, FIRST, **settings) == (answer, 0, False)
    assert run(tmp_path, SECOND, **settings) == ("[('n2', Decimal('1.75000'))]", 0, False)


def test_damaged_untrusted_or_unwritable_cache_costs_only_a_recompile(tmp_path):
    sql, kernels = "SELECT range + 1 FROM range(1)", tmp_path / "cache" / "kernels"
    cold = run(tmp_path, sql)
    for path in kernels.glob("*.o"):
        path.write_bytes(path.read_bytes()[:-1] + b"!")
    assert run(tmp_path, sql) == cold
    assert run(tmp_path, sql) == ("[(1,)]", 0, False)
    if target.SYSTEM.is_posix:
        assert kernels.stat().st_mode & 0o777 == (0o700 if os.geteuid() else 0o755)
        kernels.chmod(0o777)
        assert run(tmp_path, sql) == cold
    shutil.rmtree(kernels)
    kernels.touch()
    # Workers need one more kernel, with which they take memory.
    assert run(tmp_path, sql, executor="processes") == (cold[0], cold[1] + 1, True)


@pytest.mark.skipif(not target.SYSTEM.is_posix or os.geteuid() != 0, reason="only root can be another user")
def test_what_root_compiled_serves_other_users_but_for_its_functions():
    code = """
        import os, pelton
        os.umask(0o077)
        db = pelton.connect(workers=1)
        db.sql("SELECT range + 1 FROM range(1)").fetchall()
        common = os.listdir("cache/kernels")
        db.create_function("secret", lambda n: n * 4321, [int], int, compile=True)
        db.sql("SELECT secret(range) FROM range(1)").fetchall()
        names = [name[:-2] for name in os.listdir("cache/kernels") if name.endswith(".o")]
        cache = pelton.kernels.compiler.disk_cache.DiskCache("cache")
        os.seteuid(65534)
        cache.write("planted", b"code")
        served = {name: bool(cache.read(name)) for name in names}
        print({served[name] for name in names if name + ".o" in common}, all(served.values()))
        print(cache.read("planted"))
    """
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        assert run_script(Path(folder), code, PELTON_CACHE_DIR="cache") == "{True} False\nNone"


def test_cache_is_bounded_and_drops_the_oldest(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "MAX_BYTES", 5000)
    cache = disk_cache.DiskCache(str(tmp_path))
    for number in range(10):
        cache.write(str(number), bytes(1000))
        os.utime(tmp_path / "kernels" / f"{number}.o", (number, number))
    assert [number for number in range(10) if cache.read(str(number))] == [6, 7, 8, 9]


def test_name_changes_with_any_module_that_a_kernel_reaches(monkeypatch):
    source = "from pelton.kernels.formats.parquet.pages import inflate_pieces as kernel\n"
    before, module = fingerprint.fingerprint(source), fingerprint._module
    for edited, matters in (("varint.py", True), ("radix.py", False)):
        monkeypatch.setattr(
            fingerprint,
            "_module",
            lambda path, name=edited: (b"edited", []) if path.name == name else module(path),
        )
        assert (fingerprint.fingerprint.__wrapped__(source) != before) == matters


def test_users_text_never_reaches_generated_code(tmp_path):
    with pelton.connect(workers=1, fusion="always", cache_directory=tmp_path) as db:
        sql = 'SELECT "sly name" > 1 AND \'sly text\' || "sly name" <> \'sly\' FROM range(3) t("sly name")'
        assert db.sql(sql).fetchall() == [(False,), (False,), (True,)]
    sources = list(pelton.kernels.compiler.store.store_at(str(tmp_path)))
    assert any("for row in range(rows)" in source for source in sources)
    assert not any("sly" in source for source in sources)


def test_auto_takes_a_fused_kernel_only_once_it_is_cached(tmp_path):
    def compiled(fusion, sql):
        with pelton.connect(workers=1, fusion=fusion, cache_directory=tmp_path) as db:
            result = db.sql(f"SELECT {sql} FROM range(9) t(i), (SELECT 2::BIGINT AS j)")
            result.fetchall()
            return result.stats.kernels_compiled

    compiled("auto", "i * j + i")
    assert compiled("auto", "(i + j) * (i * j + j)") == 0
    assert compiled("always", "(i - j) * i") == 1
    assert compiled("auto", "(i - j) * i") == 0
    assert compiled("never", "(i - j) * i") == 1


@pytest.mark.parametrize(
    ("system", "usual", "variable"),
    [
        (target.LINUX, ".cache", "XDG_CACHE_HOME"),
        (target.MACOS, "Library/Caches", "XDG_CACHE_HOME"),
        (target.WINDOWS, "AppData/Local", "LOCALAPPDATA"),
    ],
)
def test_the_cache_is_where_each_system_keeps_them(tmp_path, monkeypatch, system, usual, variable):
    monkeypatch.setattr(disk_cache, "SYSTEM", system)
    monkeypatch.setenv(variable, str(tmp_path))
    assert Path(disk_cache.users_directory()) == tmp_path / "pelton"
    monkeypatch.delenv(variable)
    assert Path(disk_cache.users_directory()) == Path.home() / usual / "pelton"


def test_without_owners_only_what_has_the_users_seal_is_read(tmp_path, monkeypatch):
    def cache_of(user):
        monkeypatch.setenv("LOCALAPPDATA", str(tmp_path / user))
        return disk_cache.DiskCache(str(tmp_path / "shared"))

    monkeypatch.setattr(disk_cache, "SYSTEM", target.WINDOWS)
    cache_of("ann").write("kernel", b"code")
    assert (cache_of("ann").read("kernel"), cache_of("bob").read("kernel")) == (b"code", None)
    (tmp_path / "ann" / "pelton" / "key").write_bytes(b"")
    assert cache_of("ann").read("kernel") is None
    cache_of("ann").write("kernel", b"again")
    assert cache_of("ann").read("kernel") == b"again"


def test_a_compile_waits_for_another_of_its_kernel_but_not_for_ever(tmp_path, monkeypatch):
    def seconds_waited(name):
        started = time.monotonic()
        with disk_cache.DiskCache(str(tmp_path)).compile_lock(name):
            return time.monotonic() - started

    code = """
        import os, time
        from pelton.kernels.compiler.disk_cache import DiskCache
        with DiskCache(".").compile_lock("held"):
            print(flush=True)
            while not os.path.exists("done"):
                time.sleep(0.01)
    """
    monkeypatch.setattr(disk_cache, "_MOST_SECONDS_WAITED", 1)
    with start_script(tmp_path, code) as holder:
        holder.stdout.readline()
        free, held = seconds_waited("free"), seconds_waited("held")
        (tmp_path / "done").touch()
    assert max(free, seconds_waited("held")) < 1 <= held
