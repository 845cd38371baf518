import pytest

from stationwise.pipeline import batches, spool
from tests.daily_files import write_stations


@pytest.fixture(autouse=True)
def tiny_batches(monkeypatch):
    """Make a dozen stations span several runs, blocks and batches, as a whole archive does."""
    monkeypatch.setattr(spool, "RUN_VALUES", 8_000)
    monkeypatch.setattr(spool, "BLOCK_VALUES", 2_000)
    monkeypatch.setattr(batches, "BATCH_VALUES", (7_000, 7_000))


@pytest.fixture
def archive(tmp_path):
    return write_stations(tmp_path / "daily", 12)
