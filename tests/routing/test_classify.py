import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from handrail import InputError, Router
from handrail.models.local.embedding import Embedder

DELIVERY = ["where is my parcel", "my order has not arrived", "track my shipment", "the box came damaged"]


@pytest.mark.parametrize(
    ("text", "routes"),
    [
        ("you took money from me two times", ["billing"]),
        ("forgot my passphrase", ["access"]),
        ("I was charged twice and now I can't log in", ["billing", "access"]),
        ("Hi! I can't get into my account.\nAlso, I was billed twice. Thanks!", ["access", "billing"]),
        ("I forgot my password and can't log in", ["access"]),
        ("what's the capital of France", []),
        ("I'd like a pizza and a lemonade", []),
        ("qwpoeiru zxmcn", []),
        ("", []),
        (" ?! ", []),
        ("\udcff\x00", []),
        pytest.param("la, " * 500_000, [], id="huge"),
    ],
)
def test_five_examples_a_route_give_all_three_verdicts(desk_routes, text, routes):
    verdict = Router(routes=desk_routes).classify(text)
    assert verdict.routes == routes
    assert set(verdict.scores) == {"billing", "access"}
    assert all(0.5 <= verdict.scores[route] <= 1 and route in verdict.reason for route in routes)
    assert routes or max(verdict.scores.values()) < 0.5


def test_a_request_with_three_parts(desk_routes):
    router = Router({**desk_routes, "delivery": DELIVERY})
    assert router.classify("I need a refund, my password is wrong and my parcel is late").parts == {
        "billing": "I need a refund",
        "access": "my password is wrong",
        "delivery": "my parcel is late",
    }


def test_unknown_examples_turn_a_near_miss_into_a_refusal(desk_routes):
    text = "how do I charge my phone"
    assert Router(desk_routes).classify(text).routes == ["billing"]
    router = Router(desk_routes, unknown=["my phone battery won't charge", "which phone charger do I need"])
    assert router.classify(text).routes == []
    assert router.classify("you charged me too much").routes == ["billing"]


def test_a_route_may_be_about_what_other_routers_refuse():
    router = Router({"greeting": ["hi there", "good morning"], "pets": ["why is my cat meowing", "dog food"]})
    assert [router.classify(text).routes for text in ("hello", "why do cats purr")] == [
        ["greeting"],
        ["pets"],
    ]


def test_one_route_with_one_example():
    router = Router({"a": ["reset my password"]})
    assert [router.classify(text).routes for text in ("I forgot my password", "bake a cake")] == [["a"], []]


def test_threads_share_a_router(desk_routes):
    router, texts = Router(desk_routes), ["refund me", "my login fails", "sing a song"] * 4
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(router.classify, texts)) == [router.classify(text) for text in texts]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"routes": {}}, "needs routes"),
        ({"routes": {"a": []}}, "at least one example"),
        ({"routes": {"a": "refund me"}}, "must be a list of strings"),
        ({"routes": {"a": ["refund me", " "]}}, "Example 2 of the route 'a'"),
        ({"routes": {"": ["refund me"]}}, "needs a name"),
        ({"routes": {"a": ["refund me"]}, "unknown": "hello"}, "must be a list of strings"),
        ({"routes": {"a": ["refund me"]}, "on_unknown": "a"}, "fallback='a'"),
        ({"routes": {"a": ["refund me"]}, "fallback": "router"}, "to itself"),
        ({"routes": {"a": ["refund me"]}, "model": "local"}, "load_model"),
    ],
)
def test_bad_settings_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        Router(**arguments)


def test_building_a_router_imports_nothing_heavy():
    code = "import sys, handrail; handrail.Router({'a': ['b']}); print({'numpy', 'onnxruntime'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.fixture
def embedded(monkeypatch):
    texts, embed = [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda self, batch: texts.extend(batch) or embed(self, batch))
    return texts


def test_only_new_examples_are_embedded(desk_routes, embedded):
    Router(desk_routes).prepare()
    embedded.clear()
    desk_routes["access"].append("sign me out everywhere")
    Router(desk_routes).prepare()
    assert embedded == ["sign me out everywhere"]


@pytest.mark.parametrize("damage", ["file", "vectors"])
def test_a_damaged_cache_is_rebuilt(desk_routes, home, embedded, damage):
    before = Router(desk_routes).classify("refund me")
    (cache,) = (home / "cache").iterdir()
    if damage == "file":
        cache.write_bytes(b"not a database" * 100)
    else:
        database = sqlite3.connect(cache, isolation_level=None)
        database.execute("UPDATE embeddings SET vector = zeroblob(1536 - rowid % 2)")
        database.close()
    assert Router(desk_routes).classify("refund me").scores == pytest.approx(before.scores, abs=1e-3)
    embedded.clear()
    Router(desk_routes).prepare()
    assert embedded == []


def test_a_cache_that_cannot_be_written_is_done_without(desk_routes, home):
    home.write_text("a file where the folder should be")
    assert Router(desk_routes).classify("refund me").routes == ["billing"]
