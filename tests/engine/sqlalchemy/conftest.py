import pytest
from sqlalchemy import create_engine

collect_ignore = ["suite"]


@pytest.fixture
def engine():
    engine = create_engine("pelton://?workers=1")
    yield engine
    engine.dispose()
