import os
import signal

import pytest

# Tests reach loopback only; `make models` downloads what they need.
os.environ["HF_HUB_OFFLINE"] = "1"
# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keep each test's state and settings apart from the user's."""
    for name in [name for name in os.environ if name.startswith(("HANDRAIL_", "API_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HANDRAIL_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def missing():
    """Call with the reason when a model, server or browser is absent: a skip for users, a failure in CI."""
    return pytest.fail if os.environ.get("CI") else pytest.skip
