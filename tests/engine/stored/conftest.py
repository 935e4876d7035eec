import pytest

import pelton


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "shop"


@pytest.fixture
def connect(folder):
    """Opens the test's database once more."""
    opened = []

    def once_more(**settings):
        opened.append(pelton.connect(folder, **{"workers": 1, "fusion": "never"} | settings))
        return opened[-1]

    yield once_more
    for connection in opened:
        connection.close()


@pytest.fixture
def shop(connect):
    return connect()
