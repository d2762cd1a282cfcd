import json

import pytest

from handrail import InputError, Router

ROUTES = {"billing": ["refund me", "my invoice"], "card_lost": ["I lost my card"]}
PAIRS = [
    ("refund me", "billing"),
    ("my invoice", "billing"),
    ("I lost my card", "card_lost"),
    ("hi", "unknown"),
]


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "examples").write_text(content)
        return Router.from_file(tmp_path / "examples", fallback="human")

    return load


@pytest.mark.parametrize(
    "content",
    [
        "text,route\n" + "".join(f"{text},{route}\n" for text, route in PAIRS),
        "Examples\n\nIntent;Utterance\nbilling;refund me\nBilling.;my invoice\ncard_lost;I lost my card\nOOS;hi",
        json.dumps({**ROUTES, "unknown": ["hi"]}),
        json.dumps({"routes": ROUTES, "unknown": ["hi"], "version": 2}),
        json.dumps([{"text": text, "label": route} for text, route in PAIRS]),
        "\n".join(json.dumps({"text": text, "routes": [route]}) for text, route in PAIRS),
    ],
)
def test_every_layout_gives_the_same_router(load, content):
    router = load(content)
    assert (router.routes, router.unknown, router.fallback) == (ROUTES, ["hi"], "human")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("refund me,billing\n", "needs a header row"),
        ("text,route\n", "has no requests"),
        ("text,route\nrefund me,billing\nhello,\n", "line 3: the request has no route"),
        ("text,route\n,billing\n", "line 2: the request has no text"),
        ("text,route\nhi,unknown\n", "no example of a route"),
        ("text,route\nx,a\ny,b\nx and y,a + b\n", "line 4: an example must have one route"),
        ('{"billing": "refund me"}', "'billing' must be a list"),
        ('{"billing": ["refund me"], "access": []}', "'access' must be a list"),
        ('{"billing": ["refund me", null]}', "example 2 of 'billing': the request has no text"),
    ],
)
def test_a_bad_file_is_refused_with_the_place(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)
