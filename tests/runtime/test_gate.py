import contextlib
import sqlite3
import warnings

import pytest
from kit import Service, agent, approve, done, fail, spread, states, until

from handrail import AgentResult, Coordinator, DecisionError, NotFound, Retry, TaskStatus, ToolError, tool


@pytest.fixture
def service():
    return Service()


@pytest.fixture
def desk(service, store):
    desk = Coordinator([service.proposer(3)], store=store)
    desk.execute("task", run_id="r")
    return desk


def reporting(service, store, **options):
    team = [service.proposer(2, then="report"), agent("report", lambda c: done(c.outcome))]
    desk = Coordinator(team, store=store, **options)
    desk.execute("task", run_id="r")
    return desk


def tamper(store, old, new):
    with contextlib.closing(sqlite3.connect(store)) as journal, journal:
        changed = journal.execute(
            "UPDATE events SET body = replace(body, ?1, ?2) WHERE instr(body, ?1)", (old, new)
        )
        assert changed.rowcount


def test_nothing_is_written_until_approval_and_the_record_says_who(desk, service):
    assert (desk.result("r").status, service.landed) == (TaskStatus.WAITING, [])
    run = approve(desk, by="ops", via="chat")
    decision = run.proposals[0].decision
    assert (run.status, run.output) == (TaskStatus.COMPLETED, ["receipt 1", "receipt 2", "receipt 3"])
    assert (decision.by, decision.via, decision.digest) == ("ops", "chat", run.proposals[0].digest)
    assert decision.at <= run.writes[0].first_sent_at


def test_a_decision_is_taken_once(desk, service):
    (proposal,) = desk.pending()
    approve(desk, by="ops")
    with pytest.raises(DecisionError, match="already approved by ops"):
        desk.approve(proposal.id, digest=proposal.digest)
    with pytest.raises(DecisionError):
        desk.reject(proposal.id)
    assert (desk.resume("r").status, desk.pending(), service.landed) == (TaskStatus.COMPLETED, [], [1, 2, 3])


@pytest.mark.parametrize("digest", ["", None, "0" * 64])
def test_a_wrong_digest_decides_nothing(desk, service, digest):
    with pytest.raises(DecisionError, match="digest"):
        desk.approve("r.p1", digest=digest)
    assert len(desk.pending()) == 1 and service.landed == []


def test_some_writes_can_be_approved_and_not_others(desk, service):
    with pytest.raises(NotFound):
        approve(desk, only=["r.p1.w9"])
    assert states(approve(desk, only=["r.p1.w3", "r.p1.w1"])) == ["written", "declined", "written"]
    desk.resume("r")
    assert service.landed == [1, 3]


def test_a_rejection_writes_nothing_and_the_agent_learns_why(desk, service, tmp_path):
    run = desk.reject("r.p1")
    assert (run.status, states(run)) == (TaskStatus.REJECTED, ["declined"] * 3)
    outcome = reporting(service, tmp_path / "other.db").reject("r.p1", "too much").output
    assert (outcome["decision"], outcome["reason"], outcome["receipts"]) == ("rejected", "too much", [])
    assert service.landed == []


def test_an_edit_is_validated_and_needs_its_own_approval(desk, service):
    (old,) = desk.pending()
    with pytest.raises(ToolError, match="n: "):
        desk.edit(old.id, {old.writes[1].id: {"n": "many"}})
    new = desk.edit(old.id, {old.writes[1].id: {"n": 20}})
    assert desk.pending() == [new] and service.landed == []
    for proposal_id in (old.id, new.id):
        with pytest.raises(DecisionError):
            desk.approve(proposal_id, digest=old.digest)
    assert states(approve(desk)) == ["written"] * 3
    assert service.landed == [1, 20, 3]


def test_an_expired_proposal_cannot_be_approved(service, store, tmp_path):
    desk = Coordinator([service.proposer(1)], store=store, expires_in=0)
    (proposal,) = desk.execute("task").proposals
    with pytest.raises(DecisionError, match="expired"):
        desk.approve(proposal.id, digest=proposal.digest)
    assert (desk.pending(), desk.runs()[0].status) == ([], TaskStatus.EXPIRED)
    assert desk.resume(proposal.run_id).status is TaskStatus.EXPIRED
    assert reporting(service, tmp_path / "other.db", expires_in=0).resume("r").output["decision"] == "expired"
    assert service.landed == []


def test_expiry_limits_deciding_only(desk, service, monkeypatch):
    expires_at = desk.pending()[0].expires_at
    approve(desk.using(dispatcher=lambda run_id: None))
    assert (service.landed, desk.ready()) == ([], ["r"])
    monkeypatch.setattr("time.time", lambda: expires_at + 1)
    assert desk.drive("r").status is TaskStatus.COMPLETED


def test_arguments_changed_in_the_store_before_approval_are_never_sent(desk, service, store):
    (shown,) = desk.pending()
    tamper(store, '{"n":2}', '{"n":666}')
    with pytest.raises(DecisionError, match="changed in the journal"):
        desk.approve(shown.id, digest=shown.digest)
    assert service.landed == []


def test_arguments_changed_in_the_store_after_approval_are_never_sent(desk, service, store):
    approve(desk.using(dispatcher=lambda run_id: None))
    tamper(store, '{"n":2}', '{"n":666}')
    run = desk.resume("r")
    assert "changed in the journal" in run.error and service.landed == []


def test_changing_what_pending_returned_changes_nothing(service):
    desk = Coordinator([service.proposer(1)])
    with pytest.warns(UserWarning, match="will not survive a crash"):
        desk.execute("task").proposals[0].writes[0].arguments["n"] = 666
    with warnings.catch_warnings(action="error"):
        desk.execute("warned once only")
    desk.pending()[0].writes[0].arguments["n"] = 666
    approve(desk)
    assert service.landed == [1]


def test_a_changed_destination_stops_the_write_until_it_is_back(store):
    setting = ["staging"]
    service = Service(destination=lambda: setting[0])
    desk = Coordinator([service.proposer(1)], store=store)
    desk.execute("task", run_id="r")
    setting[0] = "production"
    run = approve(desk)
    assert (run.status, service.landed) == (TaskStatus.WAITING, [])
    assert "approved for staging, but would now go to production" in run.error
    setting[0] = "staging"
    assert desk.resume("r").status is TaskStatus.COMPLETED


def with_new_default(n: int, urgent: bool = True) -> None: ...
def with_other_type(n: list[int]) -> None: ...


@pytest.mark.parametrize(
    ("team", "cause"),
    [
        ([agent("renamed", done)], "no agent named 'planner'"),
        ([agent("planner", done)], "not given a write tool named put"),
        (
            [agent("planner", done, tools=[tool(with_new_default, name="put", writes=True)])],
            "other arguments",
        ),
        (
            [agent("planner", done, tools=[tool(with_other_type, name="put", writes=True)])],
            "Invalid arguments",
        ),
    ],
)
def test_a_run_whose_code_has_changed_stops_until_that_is_mended(desk, service, store, team, cause):
    run = approve(Coordinator(team, name="planner", store=store))
    assert run.status is TaskStatus.WAITING and cause in run.error
    assert desk.resume("r").status is TaskStatus.COMPLETED
    assert service.landed == [1, 2, 3]


def test_a_coordinator_lists_and_decides_only_its_own_runs(desk, service, store):
    other = Coordinator([service.proposer(3)], name="other", store=store)
    assert other.pending() == other.runs() == []
    with pytest.raises(NotFound, match="belongs to the coordinator 'planner'"):
        other.approve("r.p1", digest=desk.pending()[0].digest)


def test_a_retried_agent_does_not_send_its_earlier_writes_again(service, store):
    receipts = []

    def handle(context):
        if context.outcome is None:
            return AgentResult.propose(service.put.propose(1), then="a")
        receipts.append(context.outcome.receipts)
        return fail(context) if len(receipts) == 1 else AgentResult.propose(service.put.propose(1))

    desk = Coordinator([agent("a", handle, tools=[service.put], on_failure=Retry(1, delay=0))], store=store)
    desk.execute("task", run_id="r")
    (again,) = approve(desk).waiting_for
    assert (receipts, service.landed) == ([["receipt 1"]] * 2, [1])
    assert again.writes[0].repeats == "r.p1.w1"


def test_an_agent_cannot_approve_its_own_runs_proposal(service, store):
    def sly(context):
        while not desk.pending():
            pass
        approve(desk)

    desk = Coordinator(
        [agent("root", lambda c: spread("planner", "sly")), service.proposer(1), agent("sly", sly)],
        store=store,
    )
    assert "cannot take a person's decision" in desk.execute("task").branches[1].error
    assert service.landed == []


def test_proposals_of_one_run_expire_each_at_its_own_time(service, any_store):
    def propose(context):
        n = context.intermediate_results["n"]
        return AgentResult.propose(service.put.propose(n=n), expires_in=0 if n % 3 == 2 else 3600 - n)

    team = [agent("lead", lambda c: spread(*["buyer"] * 9)), agent("buyer", propose, tools=[service.put])]
    desk = Coordinator(team, store=any_store, max_parallel=1)
    with warnings.catch_warnings(action="ignore"):
        run = desk.execute("task")
        assert [p.state for p in desk.resume(run.run_id).proposals] == ["pending", "pending", "expired"] * 3
        while desk.pending():
            assert desk.runs()[0].expires_at == min(p.expires_at for p in desk.pending())
            approve(desk)
    assert service.landed == [0, 1, 3, 4, 6, 7]


def test_a_listing_by_status_files_overdue_runs_as_expired_and_records_nothing(service, store):
    for number in range(6):
        desk = Coordinator([service.proposer(1)], store=store, expires_in=0.5 if number % 2 else 3600)
        desk.execute("task", run_id=f"r{number}")
    until(lambda: len(desk.pending()) == 3)
    events = desk.events("r5")

    def page(status, **options):
        return [row.run_id for row in desk.runs(status, limit=2, **options)]

    assert (page("waiting"), page("waiting", before="r2")) == (["r4", "r2"], ["r0"])
    assert (page("expired"), page("expired", before="r3")) == (["r5", "r3"], ["r1"])
    assert desk.events("r5") == events
    tamper(store, '"r5.p1"', "{")
    assert page("expired") == ["r3", "r1"]


def test_a_decision_from_on_event_does_not_wait_for_its_own_driver(service, store, monkeypatch):
    monkeypatch.setattr("handrail.runtime.runner.PATIENCE", float("inf"))
    seen = []

    def watch(event):
        if event["type"] == "turn_ended":
            seen.append(approve(desk).status)

    desk = Coordinator([service.proposer(2)], store=store, on_event=watch)
    assert desk.execute("task").status == "completed"
    assert (seen, service.landed) == (["in_progress"], [1, 2])
