import pytest
from view_samples import write_day


@pytest.fixture(autouse=True)
def _three_days(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for day in (10, 20, 30):
        write_day(day)
