import pytest
from approval.shop import Shop
from servers import postgres, postgres_url  # noqa: F401


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path / "runs.db")


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def any_shop(request, tmp_path):
    if request.param == "postgres":
        return Shop(request.getfixturevalue("postgres_url"))
    return Shop(tmp_path / "runs.db" if request.param == "sqlite" else None)
