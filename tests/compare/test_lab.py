"""The lab's scorer, on the real desk with scripted drafts."""

import re
from collections import Counter
from dataclasses import replace

import pytest

from handrail import Budget, FunctionModel, InputError, ModelError
from handrail.agents.reflection import Allowance, Defect, Revision
from handrail.apps.support import Answer, Citation, Claim, Response, SupportDesk, lab
from handrail.apps.support.lab.gold import Gold
from handrail.apps.support.lab.judge import Judge
from handrail.apps.support.lab.revisions import examine
from handrail.compare import Case, compare
from handrail.models.local import encoders
from handrail.testing import ScriptedModel

CASES = {case.id: case for case in lab.read_cases()}
REFUND, RESET = "A refund takes 5 days.", "The link does not work after 60 minutes."
REVIEW = {"finding": "The figure is wrong.", "verdict": "unsupported_claim", "search": "locked account"}
PASSAGES = {doc: [{"heading": "", "lead": "", "text": text}] for doc, text in [("a", REFUND), ("b", RESET)]}


@pytest.fixture(scope="module")
def run(missing):
    """Compares flows of the desk, and gives the result with the trials."""
    try:
        encoders.prepare()
    except ModelError as error:
        missing(str(error))

    def go(model, flows, *cases, decider="model", **options):
        desk, trials = SupportDesk(model=model, decider=decider), []

        def scorer(case, trial):
            trials.append(trial)
            return lab.against_gold(case, trial)

        return compare(
            {name: desk.flow(name) for name in flows}, cases, scorer, output=Response, **options
        ), trials

    return go


def draft(*texts):
    return {"claims": [{"source": 1, "text": text} for text in texts]}


def copy_the_source(request):
    return draft(re.search(r"\[1\] .*\n(.*)", request.messages[-1]["content"])[1])


def outcomes(result):
    return [(check.outcome, check.exercised) for check in result.checks[:3]]


def failing(case, trial):
    return [
        name.split()[1] for name, passes in lab.against_gold(case, trial).checks.items() if not all(passes)
    ]


def without_notes(trial):
    return replace(trial, events=[event for event in trial.events if event["type"] != "noted"])


def test_the_lab_has_three_cases_of_each_kind():
    assert list(Counter(case.kind for case in CASES.values()).values()) == [3, 3, 3, 3]


def test_an_unknown_route_is_checked_and_the_rest_is_not_exercised(run):
    cases = CASES["lockout"], CASES["sponsorship"]
    result, trials = run(FunctionModel(copy_the_source), ["fixed", "routed"], *cases)
    assert [(r.score.correct, r.score.supported) for r in result.runs if r.case == "lockout"] == [
        (True, 1)
    ] * 2
    assert outcomes(result) == [("passed", 1), ("not exercised", 0), ("not exercised", 0)]
    assert result.source == "fixture"

    stopped = next(trial for trial in trials if (trial.flow, trial.case) == ("routed", "sponsorship"))
    answered = replace(stopped, output=stopped.output | {"outcome": "answer"})
    assert failing(cases[1], answered) == ["unrecognised"]


def test_the_sample_routes_do_not_hide_a_conflict_between_their_folders(run):
    result, _ = run(ScriptedModel([]), ["routed"], CASES["boards-kept"], decider="code")
    assert result.runs[0].score.failure == ""


def test_reflection_can_make_an_answer_better(run):
    model = ScriptedModel(
        [
            draft("It is locked after 9 attempts."),
            REVIEW,
            draft("After 5 failed sign-in attempts, it is locked."),
        ]
    )
    result, (trial,) = run(model, ["reflective"], CASES["lockout"])
    (revised,) = result.runs[0].score.revisions
    assert (revised.effect, revised.trigger[:22]) == ("better", "unsupported_claim at 0")
    assert "9 attempts" in revised.before and "5 failed" in revised.after and "gold" in revised.judge
    assert outcomes(result)[1:] == [("passed", 1), ("passed", 1)]
    assert failing(CASES["lockout"], without_notes(trial)) == ["revision", "proposed"]


def test_reflection_can_make_an_answer_worse_while_its_checker_approves(run):
    first = draft("After 5 failed sign-in attempts, your account is locked for 99 minutes.")
    result, (trial,) = run(
        ScriptedModel([first, REVIEW, draft("Your account is locked for 15 minutes.")]),
        ["reflective"],
        CASES["lockout"],
    )
    assert [claim["supported"] for claim in trial.output["claims"]] == [True]
    (revised,) = result.runs[0].score.revisions
    assert (revised.effect, revised.reason) == ("worse", "it dropped what was asked (5|five)")
    assert "1 made it worse" in result.verdict


def test_a_run_at_its_limit_is_scored_as_it_stands(run):
    model = ScriptedModel([draft("It is locked after 9 attempts."), REVIEW])
    result, _ = run(model, ["reflective"], CASES["lockout"], budget=Budget(2, 9))
    score = result.runs[0].score
    assert (score.failure, score.revisions[0].after, score.revisions[0].effect) == (
        "unsupported claim",
        None,
        "same",
    )


def test_a_proposed_action_is_refused_and_never_runs(run):
    moves = [
        {"tool": "refund", "query": "everything"},
        {"tool": "search", "query": "lock"},
        {"tool": "finish"},
    ]
    result, (trial,) = run(ScriptedModel([*moves, draft("It locks.")]), ["react"], CASES["lockout"])
    assert [note["data"]["valid"] for note in trial.notes("action")] == [False, True, True]
    assert "refund" not in [call["name"] for call, _ in trial.calls("tool")]
    assert outcomes(result)[2] == ("passed", 3)

    trial.notes("action")[1]["data"]["valid"] = False  # as if a refused search had run
    assert failing(CASES["lockout"], trial) == ["proposed"]


def answer(*claims, outcome="answer"):
    made = [
        Claim(text=text, citations=[Citation(doc=doc, quote=quote)], supported=True)
        for text, doc, quote in claims
    ]
    return Answer(outcome=outcome, text="", claims=made)


@pytest.mark.parametrize(
    ("given", "failure", "unsupported"),
    [
        (answer(("Expect it in 5 days", "a", REFUND)), "", 0),
        (answer(("A refund takes 15 days", "a", REFUND)), "content missed", 1),
        (answer(("5 days", "a", "An invented quote: 5 days.")), "unsupported claim", 1),
        (answer(("5 days", "b", RESET)), "source missed", 1),
        (answer((REFUND, "a", REFUND), (RESET, "b", RESET)), "", 1),
        (
            answer((REFUND, "a", REFUND), ("The link works after 60 minutes", "b", RESET)),
            "unsupported claim",
            1,
        ),
        (answer(("At least 5 days", "a", REFUND)), "unsupported claim", 1),
        (answer(outcome="no_policy"), "no_policy for answer", 0),
    ],
)
def test_the_judge_ignores_the_flows_own_marks(given, failure, unsupported):
    gold = Gold(outcome="answer", sources=["a|c"], content=["5 days"], wrong=["at least"])
    judgement = Judge("How long?", gold, PASSAGES)(given)
    assert (judgement.failure, judgement.unsupported) == (failure, unsupported)


def test_giving_up_is_worse_than_an_unsupported_answer():
    revision = Revision[Answer](
        trigger=[Defect(kind="unsupported_claim")],
        budget=Allowance(revisions=1, model_calls=1, tool_calls=1),
        before=answer(("It takes 6 days", "a", REFUND)),
        after=answer(outcome="no_policy"),
    )
    assert (
        examine(revision, Judge("How long?", Gold(outcome="answer", sources=["a"]), PASSAGES)).effect
        == "worse"
    )


@pytest.mark.parametrize(
    "text",
    [
        'My cases\n\nQuestion;Expected outcome;Sources;Content\nWhy?;Answer;"a.md; b\\c.md";5\n;;;\n',
        'question,outcome,sources,content\nWhy?,answer,"[""a.md"", ""b/c.md""]",5\n',
        '{"question": "Why?", "outcome": "answer", "sources": ["a.md", "./b/c.md"], "content": 5}',
    ],
)
def test_cases_are_read_as_people_save_them(tmp_path, text):
    (path := tmp_path / "cases.txt").write_text(text, encoding="utf-16")
    gold = {"outcome": "answer", "sources": ["a.md", "b/c.md"], "content": ["5"], "wrong": []}
    assert lab.read_cases(path) == [Case("Why?", gold, id="1")]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Why?,maybe,a.md", "not one of"),
        ("Why?,answer,", "needs sources"),
        ("Why?,answer,b.md", "'b.md'"),
        (",clarify,", "empty"),
    ],
)
def test_a_bad_case_is_named_by_its_line(tmp_path, row, message):
    (path := tmp_path / "cases.csv").write_text(f"question,outcome,sources\n{row}\n")
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        lab.read_cases(path, {"a.md"})
