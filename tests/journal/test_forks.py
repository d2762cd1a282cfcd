"""A process may fork at any moment. Each test forks in a program of its own, which pytest's threads are not in."""

import subprocess
import sys
import textwrap

import pytest

from handrail import TaskStatus
from handrail.journal import open_journal
from handrail.journal.base import RunFilter

PRELUDE = """
import faulthandler, multiprocessing, os, sys, threading, warnings
from handrail import AgentResult, BaseAgent, Coordinator, StoreError, tool
from handrail.journal import open_journal

warnings.simplefilter("ignore")
store = sys.argv[1]
journal = open_journal(store)

@tool(writes=True)
async def pay(order: str) -> None:
    os.write(1, f"sent {order}\\n".encode())

class Payer(BaseAgent):
    def handle(self, context):
        return AgentResult.propose(pay.propose(context.task_description))

desk = Coordinator([Payer("payer", [], tools=[pay])], store=journal)

def approve(proposal):
    assert desk.approve(proposal.id, digest=proposal.digest).status == "completed"

def order(name):
    approve(desk.execute(name, run_id=name).proposals[0])

def in_child(function):
    if (child := os.fork()) == 0:
        faulthandler.dump_traceback_later(60, exit=True)
        function()
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0
"""


def run(program, store):
    """The lines that the program and its children print."""
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(program), str(store)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert (ended.returncode, ended.stderr) == (0, "")
    return ended.stdout.splitlines()


def completed(store):
    journal = open_journal(store)
    try:
        return {row.run_id for row in journal.runs(RunFilter(status=TaskStatus.COMPLETED))}
    finally:
        journal.close()


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def any_store(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return {"memory": ":memory:", "sqlite": tmp_path / "runs.db"}[request.param]


def test_a_daemon_keeps_recording_after_its_parent_exits(store):
    program = """
        proposal = desk.execute("a", run_id="a").proposals[0]
        (child_is_up, tell_parent), (parent_is_gone, kept_by_parent) = os.pipe(), os.pipe()
        if os.fork():
            os.read(child_is_up, 1)
            sys.exit()
        os.close(kept_by_parent)
        desk.pending()
        os.write(tell_parent, b".")
        os.read(parent_is_gone, 1)
        approve(proposal)
        os._exit(0)
    """
    assert run(program, store) == ["sent a"]
    assert completed(store) == {"a"}


def test_children_work_beside_a_busy_thread(any_store):
    program = """
        stop = threading.Event()

        def keep_busy():
            number = 0
            while not stop.is_set():
                order(f"parent{number}")
                number += 1

        order("first")
        busy = threading.Thread(target=keep_busy)
        busy.start()
        try:
            for number in range(5):
                in_child(lambda: order(f"child{number}"))
            with multiprocessing.get_context("fork").Pool(2) as pool:
                pool.map(order, ["pool0", "pool1", "pool2"])
        finally:
            stop.set()
            busy.join()
    """
    sent = [line.removeprefix("sent ") for line in run(program, any_store)]
    assert len(set(sent)) == len(sent)
    assert sum(name.startswith(("child", "pool")) for name in sent) == 8
    if any_store != ":memory:":
        assert completed(any_store) == set(sent)


def test_a_child_neither_takes_nor_releases_its_parents_claim(any_store):
    program = """
        release = journal.claim("a")

        def meddle():
            release()
            assert journal.claim("a") is None
            assert journal.is_claimed("a") and not journal.is_claimed("b")
            journal.close()

        in_child(meddle)
        assert journal.claim("a") is None
        assert journal.is_claimed("a")
        release()
        assert not journal.is_claimed("a")
        journal.claim("a")()
    """
    run(program, any_store)


def test_a_tool_that_forks_and_returns_twice_leaves_the_run_to_the_parent(any_store):
    program = """
        from handrail import HandrailError

        @tool(writes=True)
        def split() -> None:
            if child := os.fork():
                os.waitpid(child, 0)
                assert journal.is_claimed("a") and journal.is_claimed("a.p1.w1")

        class Splitter(BaseAgent):
            def handle(self, context):
                return AgentResult.propose(split.propose(), pay.propose("a"))

        desk = Coordinator([Splitter("splitter", [], tools=[split, pay])], store=journal)
        try:
            order("a")
        except HandrailError as error:
            print(error, flush=True)
    """
    assert run(program, any_store) == [
        "Run a is left to the process that this one was forked from.",
        "sent a",
    ]


def test_a_child_forked_inside_a_transaction_refuses_the_file_and_leaves_it_whole(tmp_path):
    program = """
        def try_to_read():
            try:
                desk.pending()
            except StoreError as error:
                print(error)

        with journal.hold():
            in_child(try_to_read)
        order("a")
    """
    refusal, sent = run(program, tmp_path / "runs.db")
    assert "forked in the middle of a transaction" in refusal
    assert sent == "sent a"


def test_a_lock_that_another_thread_holds_is_free_in_the_child():
    program = """
        from handrail import forks

        lock, held, done = forks.Lock(), threading.Event(), threading.Event()

        def hold():
            with lock:
                held.set()
                done.wait()

        def take():
            with lock:
                print("taken")

        threading.Thread(target=hold).start()
        held.wait()
        in_child(take)
        done.set()
    """
    assert run(program, ":memory:") == ["taken"]


def test_sqlite_syncs_past_the_drives_cache(tmp_path):
    journal = open_journal(tmp_path / "runs.db")
    assert journal._database.execute("PRAGMA fullfsync") == [(1,)]


def test_the_library_and_the_commands_import_without_posix_modules():
    program = """
import sys
sys.modules.update(fcntl=None, termios=None)
import handrail, handrail.cli, handrail.journal.sqlite, handrail.apps.study.tasklist
"""
    subprocess.run([sys.executable, "-c", program], check=True)
