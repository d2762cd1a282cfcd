import pytest

from handrail.agents.routing import Router


@pytest.mark.parametrize(
    ("text", "routes"),
    [
        ("you took money from me two times", ["billing"]),
        ("forgot my passphrase", ["access"]),
        ("I was charged twice and now I can't log in", ["billing", "access"]),
        ("I forgot my password and can't log in", ["access"]),
        ("what's the capital of France", []),
        ("qwpoeiru zxmcn", []),
    ],
)
def test_five_examples_a_route_give_all_three_verdicts(desk_routes, text, routes):
    verdict = Router(routes=desk_routes).classify(text)
    assert verdict.routes == routes
    assert set(verdict.scores) == {"billing", "access"}
    assert all(route in verdict.reason for route in routes)
