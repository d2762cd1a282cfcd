"""Whatever a model reports or returns, the run stays readable and a served call is charged."""

from decimal import Decimal

import pytest
from kit import agent, done

from handrail import Coordinator, FunctionModel, Reply, stream_text
from handrail.testing import ScriptedModel


def run_and_read_back(model, store, **settings):
    desk = Coordinator([agent("a", lambda _: done(model.ask("Hello", **settings)))], store=store / "runs.db")
    return Coordinator([agent("a", done)], store=store / "runs.db").result(desk.execute("task").run_id)


@pytest.mark.parametrize("nonsense", [-1, True, float("nan"), float("inf"), "12", 10**400, [1]], ids=type)
def test_a_count_or_cost_that_makes_no_sense_is_estimated(nonsense, tmp_path):
    def usage(reply):
        spent = run_and_read_back(ScriptedModel([reply], price=(1e6, 1e6)), tmp_path).usage
        return spent.input_tokens, spent.output_tokens, spent.cost

    assert usage(Reply("Hi", [], nonsense, nonsense, nonsense)) == usage(Reply("Hi"))


def test_other_kinds_of_number_are_taken(tmp_path):
    model = FunctionModel(lambda request: Reply(repr(request.max_tokens), [], 12.0, 2.5, Decimal("0.25")))
    run = run_and_read_back(model, tmp_path, max_tokens=1000 / 2)
    assert (run.output, run.usage.input_tokens, run.usage.output_tokens) == ("500", 12, 3)
    assert run.usage.cost == 0.25


@pytest.mark.parametrize(
    "option", [{"max_tokens": 0.5}, {"max_tokens": "9"}, {"price": (float("nan"), 1)}, {"price": (-1, 1)}]
)
def test_a_bad_cap_or_price_is_refused_before_it_is_reserved(option, tmp_path):
    run = run_and_read_back(FunctionModel(lambda _: "Hi", **option), tmp_path)
    assert f"{next(iter(option))} must be" in run.error
    assert run.usage.model_calls == 0


@pytest.mark.parametrize(
    "fields", [{"text": "half an emoji \ud83d"}, {"text": None}, {"private": {"a": object()}}]
)
def test_a_reply_that_cannot_be_stored_is_still_charged(fields, tmp_path):
    model = FunctionModel(lambda _: Reply(**fields, input_tokens=100, output_tokens=900), price=(1000, 1000))
    run = run_and_read_back(model, tmp_path)
    assert (run.status, run.usage.tokens, run.usage.cost) == ("failed", 1000, 1.0)


def test_data_that_cannot_be_stored_keeps_its_reservation(tmp_path):
    run = run_and_read_back(FunctionModel(lambda _: {"score": float("nan")}, max_tokens=500), tmp_path)
    assert "cannot be stored" in run.error and run.usage.tokens > 500


@pytest.mark.parametrize("began", [True, False])
def test_a_failed_call_keeps_its_reservation_only_if_the_reply_had_begun(began, tmp_path):
    def fail(_):
        stream_text("Half a" if began else "")
        raise RuntimeError("lost")

    tokens = run_and_read_back(FunctionModel(fail, max_tokens=500), tmp_path).usage.tokens
    assert tokens > 500 if began else tokens == 0
