import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from kit import Crash, Service, agent, approve, done, spread, states, until

from handrail import (
    AgentResult,
    Coordinator,
    DecisionError,
    InputError,
    TaskStatus,
    WriteNotSent,
    WriteRefused,
    tool,
)


def waiting(service, store, count=3):
    desk = Coordinator([service.proposer(count)], store=store)
    desk.execute("task", run_id="r")
    return desk


def crashed(service, store, after_landing):
    service.faults[2] = [service.raises(Crash(), after_landing)]
    desk = waiting(service, store)
    with pytest.raises(Crash):
        approve(desk)
    return desk


def held(service, n):
    """Make the next send of item `n` block. Returns what says that it began, and what lets it land."""
    began, let_go = threading.Event(), threading.Event()
    service.faults[n] = [lambda _: (began.set(), let_go.wait(30))]
    return began, let_go


def test_a_refusal_is_reported_from_receipts_whatever_the_agent_says(store):
    service = Service()
    service.faults[4] = [service.raises(WriteRefused("422: hours too large"))]
    desk = Coordinator(
        [service.proposer(5, then="liar"), agent("liar", lambda c: done("saved"))], store=store
    )
    desk.execute("task", run_id="r")
    run = approve(desk)
    assert (run.status, run.output) == (TaskStatus.WAITING, None)
    assert "1-3 written, 4 refused (422: hours too large), 5 not sent" in run.error
    assert run.waiting_for == [run.writes[3]]
    assert desk.drive("r").status is TaskStatus.WAITING
    assert desk.resume("r").output == "saved"
    assert service.landed == [1, 2, 3, 4, 5]
    assert service.keys[3] == service.keys[4] and len(set(service.keys)) == 5


@pytest.mark.parametrize(
    ("error", "state"), [(WriteRefused("no"), "failed"), (WriteNotSent("down"), "not_sent")]
)
def test_a_write_that_did_not_happen_can_be_skipped(store, error, state):
    service = Service()
    service.faults[2] = [service.raises(error)]
    desk = waiting(service, store)
    assert states(approve(desk)) == ["written", state, "not_sent"]
    assert states(desk.resume("r", skip=True)) == ["written", "declined", "written"]


@pytest.mark.parametrize("happened", [True, False])
def test_without_a_key_or_a_lookup_only_a_person_settles_an_unknown_write(store, happened):
    service = Service()
    desk = crashed(service, store, after_landing=happened)
    for _ in range(2):
        run = desk.resume("r")
        assert (run.status, states(run)) == (TaskStatus.WAITING, ["written", "unknown", "not_sent"])
    for refused in (
        lambda: desk.resume("r", skip=True),
        lambda: desk.undo("r"),
        lambda: desk.resolve("r.p1.w1", False),
    ):
        with pytest.raises(DecisionError):
            refused()
    assert desk.resolve("r.p1.w2", happened).status is TaskStatus.COMPLETED
    assert service.landed == [1, 2, 3]


def test_an_idempotent_write_is_sent_again_with_the_same_key(store):
    service = Service(idempotent=True)
    assert crashed(service, store, after_landing=False).resume("r").status is TaskStatus.COMPLETED
    assert service.keys[1] == service.keys[2] and service.landed == [1, 2, 3]


def test_but_not_once_the_key_may_have_been_forgotten(store):
    service = Service(idempotent=True, key_lifetime=0)
    assert states(crashed(service, store, after_landing=True).resume("r"))[1] == "unknown"
    assert service.landed == [1, 2]


def test_an_idempotent_tool_may_retry_by_itself(store):
    service = Service(idempotent=True, retries=1)
    service.faults = {1: [service.raises(ConnectionError())], 2: [service.raises(ConnectionError())] * 2}
    assert states(approve(waiting(service, store))) == ["written", "unknown", "not_sent"]
    assert len(service.keys) == 4


def test_a_later_refusal_does_not_clear_the_doubt(store):
    service = Service(idempotent=True)
    service.faults[1] = [
        service.raises(TimeoutError(), after_landing=True),
        service.raises(WriteRefused("401")),
    ]
    desk = waiting(service, store, 1)
    approve(desk)
    assert states(desk.resume("r")) == ["unknown"]


@pytest.mark.parametrize("landed", [True, False])
def test_a_lookup_settles_an_unknown_write(store, landed):
    service = Service(lookup=lambda n: "found" if n in service.landed else None, settling_time=0.05)
    run = crashed(service, store, after_landing=landed).resume("r")
    assert run.writes[1].receipt == ("found" if landed else "receipt 2")
    assert service.landed == [1, 2, 3]


def test_absent_counts_only_after_the_settling_time(store):
    service = Service(lookup=lambda: None, settling_time=3600)
    run = crashed(service, store, after_landing=False).resume("r")
    assert "may still land" in run.error and service.landed == [1]


def test_a_failing_lookup_leaves_the_write_unknown(store):
    service = Service(lookup=lambda: 1 / 0, settling_time=0)
    run = crashed(service, store, after_landing=False).resume("r")
    assert "lookup failed" in run.error and service.landed == [1]


def test_a_timed_out_write_is_not_sent_again_while_its_thread_lives(store):
    service = Service(idempotent=True, timeout=0.5)
    _, let_go = held(service, 1)
    desk = waiting(service, store, 2)
    assert states(approve(desk)) == ["unknown", "not_sent"]
    assert "still running" in desk.resume("r").error
    with pytest.raises(DecisionError, match="being sent right now"):
        desk.resolve("r.p1.w1", False)
    let_go.set()
    until(lambda: states(desk.result("r"))[0] == "written")
    assert desk.resume("r").status is TaskStatus.COMPLETED
    assert service.landed == [1, 2] and len(service.keys) == 2


def test_a_receipt_that_is_not_json_still_counts_as_written(store):
    send = tool(lambda: object(), name="send", writes=True)
    desk = Coordinator([agent("a", lambda c: AgentResult.propose(send.propose()), tools=[send])], store=store)
    desk.execute("task")
    assert states(approve(desk)) == ["written"]


def test_an_async_write_runs_on_the_approvers_loop(store):
    @tool(writes=True)
    async def send() -> int:
        return id(asyncio.get_running_loop())

    async def main():
        desk = Coordinator(
            [agent("a", lambda c: AgentResult.propose(send.propose()), tools=[send])], store=store
        )
        (proposal,) = (await desk.aexecute("task")).proposals
        run = await desk.aapprove(proposal.id, digest=proposal.digest)
        assert run.output == [id(asyncio.get_running_loop())]

    asyncio.run(main())


def test_cancelling_accounts_for_the_write_in_flight_and_starts_no_other(store):
    service = Service()
    began, let_go = held(service, 2)
    desk = waiting(service, store)
    with ThreadPoolExecutor() as pool:
        approving = pool.submit(approve, desk)
        began.wait(30)
        assert states(desk.cancel("r")) == ["written", "unknown", "not_sent"]
        assert desk.prune(0) == []
        let_go.set()
    run = approving.result()
    assert (run.status, run.error, states(run)) == (
        TaskStatus.CANCELLED,
        None,
        ["written", "written", "not_sent"],
    )
    assert desk.resume("r").status is TaskStatus.CANCELLED and service.landed == [1, 2]


def test_a_decision_reaches_a_run_that_another_caller_is_driving(store):
    service = Service()
    busy = agent("busy", lambda c: until(lambda: service.landed) or done())
    desk = Coordinator(
        [agent("root", lambda c: spread("planner", "busy")), service.proposer(1), busy], store=store
    )
    with ThreadPoolExecutor() as pool:
        running = pool.submit(desk.execute, "task")
        until(desk.pending)
        approve(desk)
    assert running.result().status is TaskStatus.COMPLETED and service.landed == [1]


def undoable(**options):
    faults = []

    @tool(writes=True, **options)
    def take(n: int, receipt: str) -> None:
        assert receipt == f"receipt {n}"
        service.landed.append(-n)
        if faults:
            raise faults.pop()

    service = Service(undo=take)
    return service, faults


def test_undo_goes_in_reverse_and_is_itself_approved(store):
    service, _ = undoable()
    desk = waiting(service, store)
    approve(desk)
    assert desk.undo("r").status is TaskStatus.WAITING
    assert states(desk.reject("r")) == ["written"] * 3
    desk.undo("r")
    desk.undo("r")
    assert len(desk.pending()) == 1 and service.landed == [1, 2, 3]
    assert states(approve(desk)) == ["undone"] * 3
    assert service.landed == [1, 2, 3, -3, -2, -1]
    with pytest.raises(DecisionError, match="no write that can be undone"):
        desk.undo("r")


def test_undo_survives_a_crash_and_ends_a_half_written_run(store):
    service, faults = undoable()
    service.faults[3] = [service.raises(WriteRefused("no"))]
    desk = waiting(service, store)
    approve(desk)
    desk.undo("r")
    faults.append(Crash())
    with pytest.raises(Crash):
        approve(desk)
    (unknown,) = desk.resume("r").waiting_for
    run = desk.resolve(unknown.id, True)
    assert (run.status, states(run)) == (TaskStatus.CANCELLED, ["undone", "undone", "failed"])
    assert service.landed == [1, 2, -2, -1]


def test_a_write_with_no_undo_is_named(store):
    desk = waiting(Service(), store, 1)
    approve(desk)
    with pytest.raises(DecisionError, match=r"no undo, and stay: r.p1.w1 \(put\)"):
        desk.undo("r")


def test_an_unfinished_undo_cannot_be_proposed_again(store):
    service, faults = undoable()
    desk = waiting(service, store, 1)
    approve(desk)
    desk.undo("r")
    faults.append(WriteRefused("not now"))
    approve(desk)
    with pytest.raises(DecisionError, match="unfinished"):
        desk.undo("r")


def test_an_undo_is_withdrawn_when_the_run_writes_more(store):
    service, _ = undoable()
    service.faults[2] = [service.raises(WriteRefused("not now"))]
    desk = waiting(service, store)
    approve(desk)
    stale = desk.undo("r").proposals[-1]
    assert desk.resume("r").status is TaskStatus.COMPLETED
    with pytest.raises(DecisionError, match="moved on"):
        desk.approve(stale.id, digest=stale.digest)
    assert len(desk.undo("r").proposals[-1].writes) == 3


def test_an_expired_undo_can_be_asked_for_again_and_keeps_loose_defaults(store):
    def take(n: int, fee: float = 0, memo: str = None) -> None:  # noqa: RUF013
        service.landed.append(-n)

    service = Service(undo=take)
    desk = waiting(service, store, 1)
    approve(desk)
    Coordinator([service.proposer(1)], store=store, expires_in=0).undo("r")
    desk.undo("r")
    assert states(approve(desk)) == ["undone"]


def test_an_empty_answer_from_a_lookup_settles_nothing(store):
    service = Service(lookup=list, settling_time=0)
    run = crashed(service, store, after_landing=False).resume("r")
    assert states(run)[1] == "unknown" and "a receipt or None" in run.error


def test_what_a_person_saw_of_one_attempt_does_not_resolve_a_later_one(store):
    service = Service()
    service.faults[1] = [service.raises(TimeoutError()), service.raises(TimeoutError(), after_landing=True)]
    desk = waiting(service, store, 1)
    (seen,) = approve(desk).waiting_for
    desk.resolve(seen.id, False, sent_at=seen.last_sent_at)
    with pytest.raises(DecisionError, match="sent again since"):
        desk.resolve(seen.id, False, sent_at=seen.last_sent_at)
    assert service.landed == [1]


def test_a_late_receipt_for_the_last_write_completes_the_run(store):
    service = Service(timeout=0.05)
    _, let_go = held(service, 1)
    desk = waiting(service, store, 1)
    assert states(approve(desk)) == ["unknown"]
    let_go.set()
    until(lambda: desk.result("r").status is TaskStatus.COMPLETED)
    assert desk.result("r").output == ["receipt 1"]


@pytest.mark.parametrize(("receipt", "undone"), [(None, [3, 1]), ("receipt 2", [3, 2, 1])])
def test_a_resolved_write_without_its_receipt_does_not_stop_the_undo_of_the_others(store, receipt, undone):
    taken_back = []

    def take_back(receipt: str):
        taken_back.append(int(receipt.split()[1]))

    service = Service(undo=take_back)
    service.faults[2] = [service.raises(OSError("lost"), after_landing=True)]
    desk = Coordinator([service.proposer(3)], store=store)
    desk.execute("task", run_id="r")
    approve(desk)
    desk.resolve("r.p1.w2", True, receipt=receipt)
    (proposal,) = desk.undo("r").waiting_for
    assert ("r.p1.w2 (put, which has no receipt)" in proposal.reason) == (receipt is None)
    approve(desk)
    assert taken_back == undone


@pytest.mark.parametrize(
    "option", [{"retries": -1}, {"retries": 1.5}, {"key_lifetime": "1 day"}, {"settling_time": float("nan")}]
)
def test_an_option_that_would_fail_as_the_write_is_sent_is_refused_at_once(option):
    with pytest.raises(InputError, match=next(iter(option))):
        Service(idempotent=True, lookup=lambda: None, **option)
