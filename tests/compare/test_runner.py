from functools import partial
from importlib import metadata

import numpy as np
import pytest
from kit import Crash, Service, agent, done, fail

from handrail import (
    Agent,
    AgentResult,
    Budget,
    Coordinator,
    FunctionModel,
    Gate,
    InputError,
    ModelError,
    NotFound,
    Reply,
    StoreError,
    tool,
)
from handrail.approval import Allow, Deny
from handrail.compare import Case, Comparison, Score, compare, regressions, rescore
from handrail.models.messages import BrokenReply
from handrail.testing import ScriptedModel


def check(result, words):
    (found,) = [check for check in result.checks if words in check.name]
    return found.outcome, found.exercised


def test_a_planted_gain_is_found_with_its_cost(flow, sums):
    result = compare({"plain": flow(wrong=range(11)), "careful": flow(calls=2)}, sums(20))
    (contrast,) = result.contrasts
    assert (contrast.finding, contrast.difference, len(contrast.won)) == ("better", 0.5, 10)
    assert 0 < contrast.low < 0.5 < contrast.high
    assert result.verdict.startswith(
        "careful did better than plain: of 20 cases it won 10, lost 0 and tied 10."
    )
    assert "without a retry flow as a control" in result.verdict
    plain, careful = result.overall
    assert (plain.failures, careful.mean_model_calls, result.source) == ({"wrong answer": 10}, 2, "live")
    assert careful.mean_cost == pytest.approx(2 * plain.mean_cost) != 0
    assert 0 < careful.median_seconds <= careful.p95_seconds
    assert [(s.kind, s.correct, s.runs) for s in result.summaries if s.flow == "plain"][1:] == [
        ("odd", 5, 10),
        ("even", 5, 10),
    ]


def test_few_cases_are_inconclusive_however_often_they_are_repeated(flow, sums):
    result = compare({"a": flow(wrong={1, 2}), "b": flow()}, sums(12), repeats=10)
    (contrast,) = result.contrasts
    assert (contrast.p, contrast.finding) == (0.5, "inconclusive")
    assert result.verdict.startswith("Inconclusive")
    assert f"about {contrast.cases_needed} cases" in result.verdict


def test_many_agreeing_cases_show_equivalence(flow, sums):
    assert compare({"a": flow(), "b": flow()}, sums(100)).verdict.startswith("Keep a")


def test_the_budget_replaces_each_flows_own_and_a_starved_run_is_scored(flow, sums):
    flows = {"a": flow(budget=Budget(model_calls=0)), "greedy": flow(calls=9, budget=Budget(model_calls=50))}
    result = compare(flows, sums(3), budget=Budget(model_calls=2, tool_calls=2))
    assert [(s.correct, s.runs, s.most_model_calls) for s in result.overall] == [(3, 3, 1), (0, 3, 2)]
    assert result.summary("greedy").failures == {"out of budget": 3}
    assert check(result, "budget") == ("passed", 6)


@pytest.mark.parametrize(("control_fails", "fate"), [((), "does not survive"), (range(21), "survives")])
def test_a_sweep_says_whether_a_gain_survives_the_control(flow, sums, control_fails, fate):
    flows = {"a": flow(wrong=range(21)), "b": flow(calls=2), "retry": flow(control_fails, calls=2)}
    result = compare(flows, sums(20), budget=[Budget(1, 1), Budget(2, 2)])
    assert [result.summary("b", budget).correct for budget in ("1:1", "2:2")] == [0, 20]
    assert f"The lead {fate} at the nearest spend: retry at 2:2" in result.verdict


def test_a_sweep_without_a_lead_says_so(flow, sums):
    result = compare({"a": flow(), "b": flow(calls=2)}, sums(3), budget=[Budget(1), Budget(2)])
    assert "No flow leads a at any budget" in result.verdict


def test_a_loss_at_a_starved_budget_does_not_hide_a_lead_at_another(flow, sums):
    result = compare(
        {"a": flow(wrong={1, 2}), "b": flow(calls=2)}, sums(20), budget=[Budget(1, 1), Budget(2, 2)]
    )
    headline, standing = result.verdict.splitlines()
    assert headline.startswith("Inconclusive")
    assert standing.startswith("b at 2:2 got 20 of 20") and standing.endswith("At 1:1 it did worse than a.")
    assert result.summary("b", Budget(1, 1)).correct == 0
    with pytest.raises(NotFound, match="2:2"):
        result.summary("b", "3:3")


def test_writes_are_scored_but_never_sent_or_left_to_approve(tmp_path, recwarn):
    service = Service()
    team = Coordinator([service.proposer(2)], store=tmp_path / "runs.db")
    result = compare([team], [Case("save")], lambda case, trial: trial.writes[1]["arguments"] == {"n": 2})
    assert (result.overall[0].correct, service.keys, team.pending(), len(recwarn)) == (1, [], [], 0)
    assert check(result, "write") == ("passed", 2)


@pytest.mark.parametrize("is_nested", [False, True])
def test_no_rule_sends_a_write_and_the_flow_keeps_its_rules(tmp_path, is_nested):
    service = Service()
    proposer = (
        Coordinator([service.proposer(1)], approval=[Allow("put")]) if is_nested else service.proposer(1)
    )
    allowed = Coordinator([proposer], store=tmp_path / "runs.db", approval=[Allow("put")])
    denied = Coordinator([proposer], approval=[Allow("put"), Deny("put", reason="No.")])
    result = compare({"allowed": allowed, "denied": denied}, [Case("save", "")])
    assert ([run.status for run in result.runs], service.keys) == (["waiting", "rejected"], [])
    assert (allowed.execute("save").status, service.landed) == ("completed", [1])


def test_a_gate_takes_no_write_from_an_agent_that_is_being_compared(tmp_path):
    service = Service()
    gate = Gate([service.put], store=tmp_path / "runs.db", approval=[Allow("put")])
    team = Coordinator([agent("a", lambda context: done(gate.submit("put", {"n": 1}).status))])
    errors = []
    compare([team], [Case("save")], lambda case, trial: bool(errors.append(trial.error)))
    assert (service.keys, gate.runs()) == ([], [])
    assert "during a comparison" in errors[0]
    assert (team.execute("save").output, service.landed) == ("completed", [1])


def politely(context):
    return "Be polite."


def briefly(context):
    return "Be brief."


def anything(answer):
    return True


@pytest.mark.parametrize(
    "change",
    [
        {"instructions": briefly},
        {"model": ScriptedModel("4", name="another")},
        {"settings": {"temperature": 1}},
        {"output_guards": [anything]},
        {"tools": [Service().put]},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_folder_is_not_added_to_after_an_agent_has_changed(tmp_path, change):
    def compare_with(**options):
        usual = {"instructions": politely, "model": ScriptedModel("4")}
        return compare(
            [Coordinator([Agent("a", **usual | options)])], [Case("2+2", "4")], out=tmp_path / "out"
        )

    assert compare_with().runs == compare_with().runs
    with pytest.raises(InputError, match="differs in the code of a"):
        compare_with(**change)


def test_a_reply_that_broke_off_is_replayed_as_it_happened(flow, sums, tmp_path):
    broken = BrokenReply("It broke off.", retry_after=0, reply=Reply(input_tokens=1, output_tokens=1))
    compare([flow(model=ScriptedModel([broken, "2"]))], sums(1), out=tmp_path / "out")
    again = compare([flow(model=ScriptedModel([broken, "2"]))], sums(1), replay=tmp_path / "out")
    assert (again.overall[0].correct, again.replayed_replies) == (1, 2)


def test_the_slim_distribution_has_a_version_too(flow, sums, monkeypatch):
    def version(name):
        if name != "handrail-slim":
            raise metadata.PackageNotFoundError(name)
        return "9.9"

    monkeypatch.setattr(metadata, "version", version)
    monkeypatch.setattr(metadata, "distributions", lambda name: [name])
    assert compare([flow()], sums(1)).setup.versions["handrail"] == "9.9"


def test_each_way_to_go_wrong_has_its_category():
    handlers = {
        "right": lambda context: done(4),
        "invalid output": lambda context: done("four"),
        "run failed": fail,
        "waits for a person": lambda context: AgentResult.ask_person("Which?"),
    }
    result = compare([Coordinator([agent(*item)]) for item in handlers.items()], [Case("2+2", 4)], output=int)
    assert [run.score.failure or "right" for run in result.runs] == list(handlers)
    assert check(result, "write") == ("not exercised", 0)


def test_an_error_that_only_speaks_of_a_budget_is_a_failed_run():
    def overspent(context):
        raise RuntimeError("Out of budget: the department has no money left.")

    assert compare([Coordinator([agent("a", overspent)])], [Case("?", 4)]).overall[0].failures == {
        "run failed": 1
    }


def test_loosely_typed_cases_and_scores_are_stored_so_that_they_load(flow, tmp_path):
    def counting(case, trial, found):
        """Counts citations."""
        return Score(np.True_, citations=np.int64(found), checks={"polite": [1]}, answer=0)

    cases = [Case("1", id=0, kind=None), Case("2", id=1, kind=3)]
    result = compare([flow()], cases, partial(counting, found=2), out=tmp_path)
    assert Comparison.load(tmp_path) == result
    assert [(run.case, run.kind, run.score.answer) for run in result.runs] == [
        ("0", "", "0"),
        ("1", "3", "0"),
    ]
    assert result.scorer == "counting: Counts citations."


@pytest.mark.parametrize(
    ("score", "message"),
    [
        (0.5, "not 0.5"),
        (Score(True, checks={"polite": True}), "checks"),
        (Score(True, revisions=[{}]), "revisions"),
    ],
)
def test_an_unusable_score_names_its_case_and_field(flow, sums, score, message):
    with pytest.raises(InputError, match=f"on case 1: .*{message}"):
        compare([flow()], sums(1), lambda case, trial: score)


def test_no_verdict_is_given_when_every_run_fails(flow, sums):
    broken = ScriptedModel([ModelError("no key")] * 4)
    verdict = compare({"a": flow(model=broken), "b": flow(model=broken)}, sums(2)).verdict
    assert verdict.startswith("No verdict") and "no key" in verdict


@pytest.mark.parametrize(
    ("options", "message"), [({"name": "other", "source": "live"}, "same model"), ({}, "never pooled")]
)
def test_unmatched_models_are_refused(flow, sums, options, message):
    with pytest.raises(InputError, match=message):
        compare({"a": flow(), "b": flow(model=FunctionModel(lambda request: "2", **options))}, sums(2))


def test_different_documents_fail_a_check():
    def reader(text):
        @tool
        def search(query: str) -> str:
            return text

        return Coordinator([agent("reader", lambda context: done(search("q")), tools=[search])])

    result = compare({"a": reader("old"), "b": reader("new")}, [Case("q", "new")])
    assert check(result, "same tool call") == ("FAILED", 1)
    assert "Take care" in result.verdict
    assert regressions(result, result)


def test_flows_take_turns_to_be_first_on_a_case():
    order = []

    def named(name):
        return Coordinator([agent(name, lambda context: done(order.append(name + context.task_description)))])

    compare([named("a"), named("b")], [Case("1", ""), Case("2", "")], reset=lambda: order.append("|"))
    assert "".join(order) == "|a1|b2|b1|a2"


def test_an_interrupted_comparison_resumes(flow, sums, doubler, tmp_path):
    def crash(done, total, left):
        if done == 3:
            assert (total, left > 0) == (8, True)
            raise Crash

    flows = {"a": flow(), "b": flow()}
    with pytest.raises(Crash):
        compare(flows, sums(4), out=tmp_path, progress=crash)
    with pytest.raises(InputError, match="lacks 5"):
        rescore(tmp_path)
    with (tmp_path / "trials.jsonl").open("a") as file:
        file.write('{"flow": "half a li')
    result = compare(flows, sums(4), out=tmp_path)
    assert (len(result.runs), len(doubler.asked)) == (8, 8)
    assert Comparison.load(tmp_path) == result
    assert len(compare(flows, sums(5), out=tmp_path).runs) == len(doubler.asked) == 10


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"inputs": {"documents": "new"}}, "documents"),
        ({"cases": [Case("7", "14")]}, "case 1"),
        ({"reuse": True}, "recorded replies"),
        ({"flows": {"a": Coordinator([agent("solver", fail)])}}, "the code of a"),
    ],
)
def test_a_folder_takes_no_trials_made_under_other_conditions(flow, sums, tmp_path, change, named):
    settings = {"flows": {"a": flow()}, "cases": sums(1), "out": tmp_path}
    compare(**settings)
    with pytest.raises(InputError, match=named):
        compare(**settings | change)


def test_a_faulty_scorer_loses_nothing_and_rescoring_needs_no_model(flow, sums, doubler, tmp_path):
    with pytest.raises(InputError, match="Cannot score solver on case 1: ZeroDivisionError"):
        compare([flow()], sums(1), lambda case, trial: 1 / 0, out=tmp_path)
    assert rescore(tmp_path).overall[0].correct == 1
    assert rescore(tmp_path, cases=[Case("1", "3")]).overall[0].correct == 0
    assert rescore(tmp_path, lambda case, trial: Score(False, "rude")).overall[0].failures == {"rude": 1}
    assert len(doubler.asked) == 1
    with pytest.raises(InputError, match="other tasks"):
        rescore(tmp_path, cases=sums(2))


def test_recorded_replies_replay_offline_and_are_still_charged(flow, sums, doubler, tmp_path):
    live = compare({"a": flow(calls=2)}, sums(3), out=tmp_path)
    doubler.asked.clear()
    replayed = compare({"a": flow(calls=2)}, sums(3), replay=tmp_path, budget=[Budget(1), Budget(2)])
    assert (replayed.source, doubler.asked) == ("replayed", [])
    assert [s.correct for s in replayed.overall] == [0, 3]
    assert replayed.summary("a").mean_tokens == live.summary("a").mean_tokens
    assert replayed.summary("a").median_seconds is None
    with pytest.raises(InputError, match="not recorded"):
        compare({"a": flow(calls=3)}, sums(3), replay=tmp_path)
    assert doubler.asked == []


def test_a_replay_gives_each_flow_its_own_replies_and_failures(flow, sums, tmp_path):
    model = ScriptedModel(["2", ModelError("overloaded"), "5"])
    flows = {name: flow(model=model) for name in "abc"}
    first, again = compare(flows, sums(1), out=tmp_path), compare(flows, sums(1), replay=tmp_path)
    assert [run.score for run in again.runs] == [run.score for run in first.runs]
    assert [run.score.failure for run in again.runs] == ["", "run failed", "wrong answer"]
    assert again.source == "fixture"


def test_reuse_shares_a_reply_between_flows_but_not_between_tries_or_repeats(flow, sums, doubler):
    result = compare({"a": flow(), "b": flow(calls=2)}, sums(1), repeats=2, reuse=True)
    assert (len(doubler.asked), result.replayed_replies, result.source) == (4, 2, "replayed")
    assert result.summary("b").mean_model_calls == 2


def test_the_gate_names_what_was_lost(flow, sums):
    baseline, worse = (compare([flow(wrong)], sums(10)) for wrong in ({1}, {1, 4}))
    assert regressions(worse, baseline) == ["solver fell from 90% to 80% correct. Cases lost: 4."]
    assert regressions(worse, baseline, tolerance=0.1) == regressions(baseline, worse) == []
    with pytest.raises(InputError, match="other cases"):
        regressions(compare([flow()], sums(9)), baseline)


def test_bad_input_is_refused_before_anything_runs(flow, sums, doubler, tmp_path):
    (tmp_path / "report.md").write_text("mine")
    for change, message in [
        ({"flows": [flow(), flow()]}, "Two flows"),
        ({"flows": [flow(dispatcher=print)]}, "dispatcher"),
        ({"cases": []}, "1 to 10,000"),
        ({"cases": [Case("1", id="x"), Case("2", id="x")]}, "Two cases"),
        ({"cases": Case("1")}, "a list of Case"),
        ({"cases": [Case("1\udc80")]}, "task"),
        ({"repeats": 0}, "repeats"),
        ({"repeats": 10**9}, "limit"),
        ({"budget": 4}, "Budget"),
        ({"replay": tmp_path}, "holds no comparison"),
        ({"out": tmp_path}, "would be replaced"),
    ]:
        with pytest.raises(InputError, match=message):
            compare(**{"flows": [flow()], "cases": sums(1)} | change)
    assert doubler.asked == []
    with pytest.raises(StoreError, match="damaged"):
        Comparison.load(tmp_path / "report.md")


def test_a_sweep_names_the_strongest_flow_and_its_budget(flow, sums):
    flows = {"plain": flow(wrong=range(1, 21)), "fair": flow(wrong=range(1, 8)), "best": flow(calls=2)}
    headline = compare(flows, sums(30), budget=[Budget(1), Budget(2)]).verdict.partition("\n")[0]
    assert headline.startswith(
        "best did better than plain at the budget 2:200: of 30 cases it won 20, lost 0 and tied 10."
    )


def test_a_gain_only_where_the_baseline_is_starved_is_not_the_headline(flow, sums):
    flows = {"thorough": flow(calls=2), "hasty": flow(wrong=range(1, 6))}
    verdict = compare(flows, sums(30), budget=[Budget(1), Budget(2)]).verdict
    assert verdict.startswith(
        "Keep thorough if you can give it the budget 2:200, where it got 30 of 30 right."
    )


def test_flows_that_call_no_model_are_not_labelled_live(sums, tmp_path):
    flows = {name: Coordinator([agent("a", lambda _, name=name: done(name))]) for name in ("2", "4")}
    assert compare(flows, sums(3), out=tmp_path).source == "no model"
    assert "Cases where flows differ" in (tmp_path / "report.html").read_text()
