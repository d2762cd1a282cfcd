"""The router, with the client mocked: no key and no network. Run `pytest -v test_coordinator.py`."""

from unittest.mock import MagicMock, patch

import pytest
from agent_coordinator import triage_router


@pytest.mark.parametrize(
    ("text", "route"),
    [("PLAN", "PLAN"), ("AUDIT", "AUDIT"), (" audit\n", "AUDIT"), ("AUDIT, I think", "PLAN"), (None, "PLAN")],
)
def test_triage_router(text, route, capsys):
    with patch("agent_coordinator.client") as client:
        reply = MagicMock()
        reply.text = text
        client.models.generate_content.return_value = reply

        assert triage_router("I need to prepare for my math exam next week.") == route

    client.models.generate_content.assert_called_once()
    assert capsys.readouterr().out == f"[Triage Router] Routing request to: {route} Agent\n"
