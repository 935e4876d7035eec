"""Installs Pelton beside the versions that it declares it can work with, and beside other packages."""

import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
REQUIRED = PROJECT["dependencies"]
OPTIONAL = [requirement for extra in PROJECT["optional-dependencies"].values() for requirement in extra]
TEST_TOOLS = ["duckdb", "hypothesis", "psutil", "pytest", "pytest-timeout"]
# The tests of a cluster need these too, in whichever versions fit the lowest of the rest.
CLUSTER_TOOLS = ["flask", "flask-cors", "moto[s3]", "networkx", "s3fs", "scipy", "tpcgen-cli"]

SQL_TESTS = ["test_parser.py", "test_binder.py", "test_sqllogic.py", "test_agreement.py"]
# These pass data to and from the libraries that have lower bounds.
DATA_TESTS = [
    "test_nested_data.py",
    "test_results.py",
    "test_frames.py",
    "test_parquet.py",
    "test_csv.py",
    "test_partials.py",
    "test_cluster.py",
]
# These make their input in ways that the lowest pyarrow or pandas can't.
NEEDING_NEWER_WRITERS = [
    "test_row_group_of_many_batches_with_some_skipped",
    "test_types_that_only_some_writers_have",
    "test_every_type_as_pyarrow_writes_it and int96",
    "test_objects_lose_no_time_or_offset and category",
]


def run(*command, folder, given=None):
    done = subprocess.run(command, cwd=folder, input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def uv(*arguments, folder, given=None):
    return run(sys.executable, "-m", "uv", *arguments, folder=folder, given=given)


def lowest(requirement):
    name, bound = re.match(r"([\w-]+)>=([\d.]+)", requirement).groups()
    return f"{name}=={bound}"


def resolved(requirements, folder):
    """The version of each package that uv would install."""
    options = ["--no-header", "--no-annotate", "--python", sys.executable]
    pins = uv("pip", "compile", "-", *options, folder=folder, given="\n".join(requirements))
    return dict(line.split("==") for line in pins.splitlines() if "==" in line)


@pytest.fixture
def source(tmp_path):
    """A copy of what is built, since building leaves files behind."""
    for name in ("engine", "kernels", "planner"):
        shutil.copytree(ROOT / name, tmp_path / "source" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path / "source")
    return f"pelton @ {(tmp_path / 'source').as_uri()}"


def installed(requirements, folder):
    """The Python of a new environment."""
    python = folder / "env/bin/python"
    uv("venv", "--python", sys.executable, "env", folder=folder)
    tools = [f"{name}=={version(name)}" for name in TEST_TOOLS]
    uv("pip", "install", "--python", python, *requirements, *tools, folder=folder)
    return python


def assert_tests_pass(python, files, folder, *options):
    assert run(python, "-c", "import pelton; print(pelton.__file__)", folder=folder).startswith(str(folder))
    paths = [next((ROOT / "tests").rglob(name)) for name in files]
    run(python, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *options, *paths, folder=folder)


def test_the_lowest_declared_versions_pass(tmp_path, source):
    python = installed([source, *map(lowest, REQUIRED + OPTIONAL), *CLUSTER_TOOLS], tmp_path)
    chosen = " and ".join(f"not ({tests})" for tests in NEEDING_NEWER_WRITERS)
    assert_tests_pass(python, SQL_TESTS + DATA_TESTS, tmp_path, "-k", chosen)


@pytest.mark.parametrize("neighbour", ["sqlmesh", "marimo[sql]"])
def test_pelton_holds_back_no_neighbour(tmp_path, source, neighbour):
    name = neighbour.partition("[")[0]
    everything = source.replace("pelton", f"pelton[{','.join(PROJECT['optional-dependencies'])}]", 1)
    assert resolved([neighbour, everything], tmp_path)[name] == resolved([neighbour], tmp_path)[name]
