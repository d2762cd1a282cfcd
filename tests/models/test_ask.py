import asyncio
import enum
import json

import pytest
from kit import agent, done
from pydantic import BaseModel, Field

from handrail import Coordinator, FunctionModel, InputError, ModelError, PassingFault, Reply
from handrail.testing import ScriptedModel


class Hours(BaseModel):
    hours: int = Field(gt=0)


@pytest.fixture(params=["ask", "aask"])
def ask(request):
    if request.param == "ask":
        return lambda model, *args, **settings: model.ask(*args, **settings)
    return lambda model, *args, **settings: asyncio.run(model.aask(*args, **settings))


def in_a_run(function):
    return Coordinator([agent("a", lambda _: done(function()))]).execute("task")


def test_text_comes_back_and_the_settings_reach_the_model(ask):
    model = ScriptedModel(["Hi"])
    assert ask(model, "Hello", max_tokens=9, temperature=0.5, seed=3) == "Hi"
    [call] = model.calls
    assert call.messages == [{"role": "user", "content": "Hello"}]
    assert (call.max_tokens, call.temperature, call.seed) == (9, 0.5, 3)


def test_a_call_keeps_the_key_by_which_stored_runs_replay_it_unless_it_has_other_settings():
    def key(**settings):
        desk = Coordinator([agent("a", lambda _: done(ScriptedModel(["Hi"]).ask("Hello", **settings)))])
        return next(event["key"] for event in desk.events(desk.execute("task").run_id) if "key" in event)

    assert key(temperature=0) == "18c4181eb2d68ffba187ce69:1"
    others = [{}, {"reasoning": "low"}, {"cache": True}, {"provider_settings": {"top_p": 1}}]
    assert len({key(**settings) for settings in others}) == 4


def test_an_invalid_reply_goes_back_with_its_fault_and_each_try_is_charged(ask):
    model = ScriptedModel(["soon", {"hours": 0}, '```json\n{"hours": 2}\n```'])
    run = in_a_run(lambda: ask(model, "How long?", Hours))
    assert (run.output, run.usage.model_calls) == ({"hours": 2}, 3)
    assert [len(call.messages) for call in model.calls] == [1, 3, 3]
    assert "hours: Input should be greater than 0" in model.calls[2].messages[-1]["content"]


def test_repairs_are_bounded(ask):
    model = ScriptedModel(["soon"] * 9)
    with pytest.raises(ModelError, match="no valid reply in 2 tries"):
        ask(model, "How long?", Hours, repairs=1)
    assert len(model.calls) == 2


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (" \n", "it was empty"),
        (Reply("I", cut_off=True), "cut off at max_tokens"),
        (Reply(blocked="SAFETY"), "blocked the reply: SAFETY"),
    ],
)
def test_an_unusable_reply_is_an_error_and_not_a_reason_to_fall_back(ask, reply, cause):
    model = ScriptedModel([reply])
    model.fallback = ScriptedModel(["Hi"])
    with pytest.raises(ModelError, match=cause):
        ask(model, "Hello")


def test_passing_faults_are_retried_twice_and_others_never(ask):
    busy = PassingFault("busy", retry_after=0)
    assert in_a_run(lambda: ask(ScriptedModel([busy, busy, "Hi"]), "Hello")).output == "Hi"
    for script, calls in (([busy] * 9, 3), ([ValueError("bug"), "Hi"], 1)):
        run = in_a_run(lambda script=script: ask(ScriptedModel(script), "Hello"))
        assert (run.status, run.usage.model_calls) == ("failed", calls)


def test_when_the_fallback_fails_too_both_causes_are_named(ask):
    model = ScriptedModel([ModelError("first is down.")])
    model.fallback = ScriptedModel([ModelError("second is down.")])
    with pytest.raises(ModelError, match=r"first is down\. Its fallback failed too: second is down\."):
        ask(model, "Hello")


def test_a_model_is_sent_only_its_own_private_fields_and_only_answered_calls(ask):
    history = [
        {"role": "assistant", "content": "a", "private": {"acme": 1, "other": 2}},
        {"role": "assistant", "content": "b", "private": {"other": 2}},
        {"role": "assistant", "content": "", "tool_calls": [{"id": "1", "name": "f", "arguments": {}}]},
        {"role": "user", "content": "c"},
    ]
    model = ScriptedModel(["Hi"], name="acme:big")
    ask(model, history)
    assert model.calls[0].messages == [
        {"role": "assistant", "content": "a", "private": {"acme": 1}},
        {"role": "assistant", "content": "b"},
        {"role": "user", "content": "c"},
    ]


def test_a_function_model_may_be_async(ask):
    async def echo(request):
        return request.messages[-1]["content"].upper()

    assert ask(FunctionModel(echo), "hi") == "HI"


UNANSWERED = {"role": "assistant", "content": "", "tool_calls": [{"id": "1", "name": "f"}]}


@pytest.mark.parametrize(
    ("prompt", "settings"),
    [
        ("", {}),
        ([], {}),
        (["Hello"], {}),
        ([UNANSWERED], {}),
        ("Hello", {"repairs": -1}),
        ("Hello", {"max_tokens": -5}),
        ("Hello", {"max_tokens": True}),
        ("Hello", {"temperature": float("nan")}),
        ("Hello", {"reasoning": "hard"}),
        ("Hello", {"temprature": 1}),
    ],
)
def test_a_bad_prompt_or_setting_is_refused_before_any_call(ask, prompt, settings):
    model = ScriptedModel(["Hi"])
    with pytest.raises(InputError):
        ask(model, prompt, **settings)
    assert model.calls == []


class Role(enum.StrEnum):
    USER = "user"


@pytest.mark.parametrize("extra", [{}, {"name": "ann"}, {"seen": (1, 2)}])
def test_a_history_reaches_the_model_as_a_copy_and_bad_text_is_named(ask, extra):
    model = ScriptedModel(["hello"])
    item = {"role": Role.USER, "content": "Größe?", **extra}
    assert ask(model, [item]) == "hello"
    assert model.calls[0].messages == [json.loads(json.dumps(item))]
    assert model.calls[0].messages[0] is not item
    for bad, cause in [("\ud800", "not valid Unicode"), (float("nan"), "it is nan")]:
        with pytest.raises(InputError, match=rf"prompt\[0\]\['content'\].*{cause}"):
            ask(model, [item | {"content": bad}])
    with pytest.raises(InputError, match="must be a dict with 'role' and 'content'"):
        ask(model, [{"role": "user", "text": "hi", **extra}])
