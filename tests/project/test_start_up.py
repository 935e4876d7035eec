"""What a new process imports, and what that leaves behind."""

import dataclasses
import json
import pickle
from collections import defaultdict
from pathlib import Path

import pytest
from scripts import run_script

import pelton
from pelton.kernels.declarations import index
from pelton.kernels.declarations.scalar import SCALARS
from pelton.kernels.functions.aggregate.declare import AGGREGATES
from pelton.planner.common.frozen import frozen

INDEX_PAGE = '''\
"""The functions that each module declares. `pytest --regenerate` writes this from the declarations."""

# fmt: off
INDEX = {{
{}}}
'''


def test_the_function_index_is_current(regenerate):
    declared = defaultdict(set)
    for registry in (SCALARS, AGGREGATES):
        for name, modules in registry.loaded().by_module.items():
            for module in modules:
                declared[module].add(name)
    lines = []
    for module, names in sorted(declared.items()):
        lines.append(f"    {json.dumps(module)}: [")
        for name in map(json.dumps, sorted(names)):
            if len(lines[-1]) + len(name) > 107:
                lines[-1:] = [lines[-1].rstrip(), " " * 8]
            lines[-1] += f"{name}, "
        lines[-1] = lines[-1].removesuffix(", ") + "],"
    path, text = Path(index.__file__), INDEX_PAGE.format("".join(f"{line}\n" for line in lines))
    if regenerate:
        path.write_text(text, "utf-8")
    assert path.read_text("utf-8") == text


def test_a_function_is_imported_when_it_is_called_even_after_an_interrupted_import(tmp_path):
    code = """
        import sys
        import pelton

        module = "pelton.kernels.functions.scalar.texts.similarity"
        print(pelton.sql("SELECT max(abs(range)) FROM range(3)").fetchall(), module in sys.modules)
        __import__(module)
        del sys.modules[module]  # As an exception at its last line would.
        print(pelton.sql("SELECT levenshtein('abc', 'axc')").fetchall())
    """
    assert run_script(tmp_path, code).splitlines() == ["[(2,)] False", "[(1,)]"]


def test_a_short_script_imports_nothing_costly_that_it_does_not_use(tmp_path):
    code = """
        import sys
        import pelton

        pelton.sql("COPY (SELECT range % 3 AS k, range AS v FROM range(99)) TO 'a.parquet'")
        pelton.sql("SELECT k, round(avg(v + 1), 1), max(v) FROM 'a.parquet' GROUP BY k ORDER BY k").fetchall()
        pelton.sql("SELECT coalesce(nullif(v, 1), ifnull(k, 0), if(v > 1, 2, 3)) FROM 'a.parquet'").fetchall()
        pelton.sql("SELECT grouping(k) FROM 'a.parquet' GROUP BY ROLLUP (k)").fetchall()
        unused = ["pandas", "pelton.kernels.functions.scalar.json"]
        unused += ["pelton.kernels.udf.python.state", "pelton.operators.join", "tqdm"]
        print([module for module in unused if module in sys.modules])
    """
    assert run_script(tmp_path, code) == "[]"


@pytest.mark.parametrize("file", ["a.parquet", "a.csv"])
def test_a_short_script_that_reads_a_file_needs_neither_pyarrow_nor_numpy(tmp_path, file):
    rows = "SELECT range % 3 AS k, range AS v, 'a' || range AS s FROM range(99)"
    pelton.sql(f"COPY ({rows}) TO '{tmp_path / file}'")
    code = f"""
        import sys
        import pelton

        query = "SELECT k, sum(v), avg(v), max(s) FROM '{file}' WHERE k > 1 GROUP BY k ORDER BY k"
        print(pelton.sql(query).fetchall(), pelton.execute(query).fetchone())
        print([module for module in ("pyarrow", "numpy") if module in sys.modules])
    """
    row = (2, 1650, 50.0, "a98")
    assert run_script(tmp_path, code).splitlines() == [f"[{row}] {row}", "[]"]


def test_letter_case_patterns_lists_and_a_few_python_calls_need_no_pandas(tmp_path):
    code = """
        import json, sys
        import pelton

        print(pelton.sql("SELECT upper('é' || range) FROM range(1)").fetchall(), "pyarrow" in sys.modules)
        pelton.create_function("quoted", lambda text: json.dumps(text), [str], str)
        texts = pelton.sql("SELECT 'a' || range AS t FROM range(1)")
        columns = "quoted(t), [t], regexp_extract(t, '[a-z]'), t::ENUM('a0')"
        print(texts.select(columns).fetchall(), "pandas" in sys.modules)
    """
    assert run_script(tmp_path, code).splitlines() == [
        "[('É0',)] False",
        """[('"a0"', ['a0'], 'a', 'a0')] False""",
    ]


def test_a_worker_can_load_the_operators_without_pyarrow(tmp_path):
    code = """
        import sys
        from pelton.scheduler.worker import _preload

        _preload()
        print([name in sys.modules for name in ("pelton.operators.join.operator", "pyarrow")])
    """
    assert run_script(tmp_path, code) == "[True, False]"


def test_a_function_that_is_not_listed_yet_is_found(tmp_path):
    code = """
        import pelton.kernels.declarations.index

        pelton.kernels.declarations.index.INDEX = {}
        print(pelton.sql("SELECT max(levenshtein('abc', 'axc'))").fetchall())
    """
    assert run_script(tmp_path, code) == "[(1,)]"


@pytest.mark.slow
@pytest.mark.posix("fork")
def test_each_function_is_whole_when_it_is_the_first_to_be_looked_for(tmp_path):
    code = """
        import os
        from pelton.kernels.functions.aggregate.declare import AGGREGATES
        from pelton.kernels.declarations.scalar import SCALARS
        from pelton.kernels.declarations.index import INDEX

        def overloads(name):
            found = [*SCALARS.get(name, ()), *AGGREGATES.get(name, ())]
            return [(each.parameters, each.variadic) for each in found]

        statuses = []
        for names in INDEX.values():
            if not os.fork():
                alone = [overloads(name) for name in names]
                SCALARS.loaded()._found.clear(), AGGREGATES._found.clear()
                os._exit(not all(alone) or alone != [overloads(name) for name in names])
            statuses.append(os.wait()[1])
        print(set(statuses))
    """
    assert run_script(tmp_path, code) == "{0}"


@pytest.mark.parametrize("freezes", [False, True])
def test_importing_leaves_the_collector_as_it_was(tmp_path, freezes):
    code = f"""
        import gc
        import pelton

        if {freezes}:
            gc.freeze()
        log = open("log.txt", "w")
        log.write("flushed at exit")
        def never_called(): ...  # Its globals now hold the file in a cycle.
        pelton.connect()
        print(gc.isenabled(), gc.get_freeze_count() > 0)
    """
    assert run_script(tmp_path, code) == f"True {freezes}"
    assert freezes or (tmp_path / "log.txt").read_text() == "flushed at exit"


@frozen
class Parent:
    name: str
    size: int = 1
    _: dataclasses.KW_ONLY
    parts: list = dataclasses.field(default_factory=list, compare=False)


@frozen
class Child(Parent):
    extra: int = 2

    def __post_init__(self):
        if self.extra < 0:
            raise ValueError(self.extra)


def test_frozen_classes_behave_as_frozen_dataclasses():
    child = Child("a", 5, 6, parts=[1])
    assert dataclasses.astuple(child) == ("a", 5, [1], 6)
    assert Parent("a") == Parent(name="a", parts=[1]) != Child("a")
    assert Parent("a").parts is not Parent("a").parts
    assert pickle.loads(pickle.dumps(child)) == dataclasses.replace(child, parts=[]) == child
    with pytest.raises(dataclasses.FrozenInstanceError):
        child.size = 2
    with pytest.raises(ValueError, match="-1"):
        Child("a", extra=-1)
    with pytest.raises(TypeError, match="Parent"):
        Parent("a", 1, [])
