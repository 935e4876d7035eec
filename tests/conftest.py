import sys
import zlib

import pytest

import pelton

pytest.register_assert_rewrite("agreement_scripts", "random_queries", "text_samples")

# Settings that must never change an answer.
CONFIGURATIONS = {
    "unfused-1": {"workers": 1, "fusion": "never"},
    "fused-3-processes": {"workers": 3, "executor": "processes", "fusion": "always"},
    "unfused-2-threads-tiny-tables": {
        "workers": 2,
        "executor": "threads",
        "fusion": "never",
        "partial_aggregation_max_table_size": 1,
        "partial_aggregation_probe_rows": 3,
    },
}
# The markers of tests that need one kind of system.
SYSTEMS = {
    "posix": sys.platform != "win32",
    "linux": sys.platform == "linux",
    "windows": sys.platform == "win32",
}


def pytest_addoption(parser):
    parser.addoption("--regenerate", action="store_true", help="rewrite golden plans and generated files")


def pytest_configure(config):
    for name in SYSTEMS:
        config.addinivalue_line("markers", f"{name}(what): is skipped on other systems, which lack that")


def pytest_collection_modifyitems(items):
    names = list(CONFIGURATIONS)
    for item in items:
        for name, is_this_one in SYSTEMS.items():
            if not is_this_one and (needs := item.get_closest_marker(name)):
                item.add_marker(pytest.mark.skip(reason=f"Needs {needs.args[0]}"))
        if item.get_closest_marker("in_turn"):
            own = item.callspec.params["_shared_connection"]
            turn = zlib.crc32(item.name.replace(own, "").encode())
            if own != names[turn % len(names)]:
                item.add_marker(pytest.mark.slow)


@pytest.fixture
def regenerate(request):
    return request.config.getoption("--regenerate")


@pytest.fixture(scope="session", params=CONFIGURATIONS)
def _shared_connection(request):
    with pelton.connect(**CONFIGURATIONS[request.param]) as connection:
        yield connection


@pytest.fixture
def db(_shared_connection):
    """A connection in each configuration, with no tables. It is shared, to start its workers only once."""
    database = _shared_connection._database
    settings = database.settings
    yield _shared_connection
    _shared_connection._session.names.clear()
    database.settings, database.transactions.committed, database.functions = settings, {}, {}


@pytest.fixture
def plain_db():
    with pelton.connect(workers=1, fusion="never") as connection:
        yield connection
