"""The approval prompt, on a real pseudo-terminal."""

from pathlib import Path

import pexpect
import pyte
import pytest

PROMPT = r"\(y/n\): "


@pytest.fixture
def terminal(shell):
    def spawn(*words):
        return pexpect.spawn(
            shell.command[0], [*shell.command[1:], *words], encoding="utf-8", dimensions=(60, 80), timeout=60
        )

    return spawn


def status_of(child):
    child.expect(pexpect.EOF)
    child.close()
    return child.exitstatus


def test_keys_typed_before_the_proposal_appeared_are_dropped(shell, terminal):
    Path("hold-triage").touch()
    child = terminal("run", "tea")
    child.sendline("y")
    Path("hold-triage").unlink()
    child.expect("triage handed off to buyer")
    child.expect(PROMPT)
    child.sendline(" N ")
    assert status_of(child) == 0
    assert "Nothing was written" in child.before and shell.landed == []
    run_id = shell.json("runs")[0]["run_id"]
    assert shell.json("runs", run_id)["proposals"][0]["decision"]["via"] == "terminal"


@pytest.mark.parametrize("key", ["c", "d"])
def test_ctrl_c_and_end_of_input_leave_the_proposal_pending(shell, terminal, key):
    child = terminal("run", "tea")
    child.expect(PROMPT)
    child.sendcontrol(key)
    assert status_of(child) == 0
    assert len(shell.json("pending")) == 1 and shell.landed == []


def test_control_characters_cannot_alter_what_the_approver_sees(terminal):
    child = terminal("run", "a\x1b[2J\rb\u202e\x9b[red]c\nd")
    child.expect(PROMPT)
    screen = pyte.Screen(80, 60)
    pyte.Stream(screen).feed(child.before)
    child.close(force=True)
    shown = "\n".join(screen.display)
    assert shown.count(r"a\u001b[2J\rb\u202e\u009b[red]c\nd") == 4
    assert "3 writes" in shown and "Destination: the shop" in shown
