import pytest
from simulator.scheduler import Clock
from simulator.virtual import virtual


@pytest.fixture
def store(tmp_path):
    return tmp_path / "runs.db"


@pytest.fixture(params=["memory", "sqlite"])
def any_store(request, store):
    return None if request.param == "memory" else store


@pytest.fixture
def clock():
    """Handrail's clock stands still, so nothing times out until the test adds to `clock.time`."""
    clock = Clock()
    with virtual(clock, real_threads=True):
        yield clock
