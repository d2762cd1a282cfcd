import os
import sys
from pathlib import Path

import pexpect
import pyte
import pytest

APP = """
from pathlib import Path
from typing import Annotated
from handrail import Agent, Coordinator, Escalate, FromRun, FunctionModel, PassingFault, stream_text, tool

@tool(writes=True, preview=lambda cents: f"Refunds {cents} cents")
def refund(cents: int, customer: Annotated[str, FromRun("customer")]) -> str:
    Path("landed").write_text(f"{cents} {customer}")
    return "ok"

tries = []

def reply(request):
    last = request.messages[-1]["content"]
    if last == "refund":
        return {"action": "refund", "arguments": {"cents": 900}}
    if last == "crash":
        raise RuntimeError("the ledger is down")
    if last == "stumble" and not tries:
        tries.append(1)
        stream_text("A false start " * 10)
        raise PassingFault("reset")
    return "Refunded." if "Done" in last else f"You said {last}\\x1b[2J"

desk = Coordinator([Agent("billing", "", model=FunctionModel(reply), tools=[refund], on_failure=Escalate())])
"""


@pytest.fixture
def chat(shell, monkeypatch):
    Path("chat_app.py").write_text(APP)
    monkeypatch.setenv("HANDRAIL_APP", "chat_app:desk")
    return lambda *words, **options: shell("chat", "--thread", "t", *words, **options)


def test_a_proposal_left_for_later_is_asked_again_on_coming_back(chat):
    first = chat("--metadata", "customer=c-9", typed="refund\n\nhello\n").stdout
    assert "Refunds 900 cents" in first and "You said hello\\u001b[2J" in first
    assert not Path("landed").exists()
    second = chat(typed="y\n").stdout
    assert second.startswith("> refund\n> hello\nYou said hello") and "Refunded." in second
    assert Path("landed").read_text() == "900 c-9"
    assert "began with another" in chat("--metadata", "customer=c-1", status=2).stderr


def test_an_escalation_is_shown_with_the_command_that_answers_it(chat):
    told = chat(typed="crash\n").stderr
    assert "the ledger is down" in told and "handrail answer " in told


def test_a_terminal_loses_the_text_of_a_reply_that_broke(chat):
    child = pexpect.spawn(
        sys.executable, ["-m", "handrail", "chat"], dimensions=(24, 60), timeout=60, env=_environment()
    )
    screen = pyte.Screen(60, 24)
    child.logfile_read = _Feed(pyte.ByteStream(screen))
    child.expect("> ")
    child.sendline("stumble")
    child.expect("false start")
    child.expect("You said stumble.*> ")
    child.close()
    assert [line.strip() for line in screen.display[1:4]] == ["> stumble", "You said stumble\\u001b[2J", ">"]


def _environment():
    return {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}


class _Feed:
    def __init__(self, stream):
        self.write, self.flush = stream.feed, lambda: None
