"""Every prompt can be read back whole, and recording them does not make a journal grow faster than its runs."""

import random

import pytest
from kit import agent, done

from handrail import (
    AgentResult,
    Budget,
    Coordinator,
    FunctionModel,
    HandoffContext,
    HandoffRequest,
    attachment,
)
from handrail.journal import open_journal
from handrail.protocol.data import encode
from handrail.timeline import Timeline

UNLIMITED = Budget(None, None, None)
RULES = {"role": "system", "content": "Be kind. " + "Mind the “rules”.\n" * 200}


def sentence(number):
    return f"Message {number} says {random.Random(number).randbytes(40).hex()}. Voilà."


def growing_list(model, size):
    def handle(context):
        messages = [RULES]
        for number in range(size):
            messages.append({"role": "user", "content": sentence(number)})
            messages.append({"role": "assistant", "content": model.ask(messages)})
        return done()

    return [agent("a", handle)], "go"


def growing_text(model, size):
    def handle(context):
        text = RULES["content"]
        for number in range(size):
            text += f" {sentence(number)}"
            model.ask(text)
        return done()

    return [agent("a", handle)], "go"


def wide_with_long_history(model, size):
    history = [{"role": "user", "content": sentence(number)} for number in range(size)]
    split = agent("a", lambda _: AgentResult.fan_out(*[HandoffRequest("b", "part")] * size))
    reader = agent("b", lambda context: done(model.ask([RULES, *context.conversation_history])))
    return [split, reader], HandoffContext("go", history)


def play(shape, size):
    asked, journal = [], open_journal(None)
    agents, task = shape(FunctionModel(lambda request: asked.append(request.messages[:]) or "ok"), size)
    run = Coordinator(agents, store=journal, budget=UNLIMITED).execute(task)
    assert run.status == "completed", run.error
    return asked, journal.read(run.run_id)


@pytest.mark.parametrize("shape", [growing_list, growing_text, wide_with_long_history])
def test_prompts_are_whole_and_take_linear_space(shape):
    (_, few), (asked, many) = play(shape, 10), play(shape, 100)
    assert len(encode(many)) < 12 * len(encode(few))
    steps = [step for turn in Timeline("run", many).turns for step in turn.steps if "call" in step.event]
    prompts = [step.details["Prompt"] for step in reversed(steps)][::-1]
    whole = [
        [{"role": "user", "content": one}] if isinstance(one, str) else one["messages"] for one in prompts
    ]
    assert whole == asked


def test_an_attachment_in_a_prompt_is_named_and_not_copied():
    picture, journal = attachment(b"\x89PNG\r\n\x1a\n" + bytes(50_000)), open_journal(None)
    prompt = [{"role": "user", "content": ["What is this?", picture]}]
    model = FunctionModel(lambda request: "A square.", takes_attachments=True)
    run = Coordinator([agent("a", lambda _: done(model.ask(prompt)))], store=journal).execute("go")
    events = journal.read(run.run_id)
    assert run.output == "A square.", run.error
    assert len(encode(events)) < 2000
    assert "What is this?" in str(Timeline("run", events).steps[2].details["Prompt"])
