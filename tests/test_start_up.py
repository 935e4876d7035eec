"""What a new process imports, and what that leaves behind."""

import dataclasses
import pickle

import pytest
from scripts import run_script

from pelton.planner.frozen import frozen


def test_scalar_functions_are_imported_when_one_is_called_even_after_an_interrupted_import(tmp_path):
    code = """
        import sys
        import pelton

        module = "pelton.kernels.functions.texts.similarity"
        print(pelton.sql("SELECT max(range) FROM range(3)").fetchall(), module in sys.modules)
        __import__(module)
        del sys.modules[module]  # As an exception at its last line would.
        print(pelton.sql("SELECT levenshtein('abc', 'axc')").fetchall())
    """
    assert run_script(tmp_path, code).splitlines() == ["[(2,)] False", "[(1,)]"]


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
