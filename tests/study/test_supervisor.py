"""The team through the library, with a scripted model and the real router, gate and task list."""

from dataclasses import replace

import pytest
from study.samples import PLAN, REQUEST, TITLES, after, plan_of

from handrail import ModelError, TaskStatus, WriteRefused
from handrail.apps.study import SyllabusPlan
from handrail.apps.study.destinations.local import LocalList
from handrail.apps.study.revision import is_revision
from handrail.apps.study.settings import Settings


def approve(desk, run):
    proposal = run.waiting_for[0]
    return desk.approve(proposal.id, digest=proposal.digest)


def proposed(run, name):
    return [write.arguments[name] for write in run.waiting_for[0].writes]


def test_nothing_is_written_until_approval_and_undo_takes_it_back(team, task_list):
    desk, model = team()
    run = desk.execute(REQUEST)
    assert proposed(run, "due") == [str(after(days)) for days in (1, 3, 5, 7)]
    assert task_list.tasks() == []
    run = approve(desk, run)
    assert run.status is TaskStatus.COMPLETED
    assert run.output_as(SyllabusPlan).topic_name == "Math"
    assert [task.title for task in task_list.tasks()] == TITLES
    assert len(model.calls) == 1
    approve(desk, desk.undo(run.run_id))
    assert task_list.tasks() == []


def test_a_write_sent_again_changes_nothing_even_after_the_task_is_removed(task_list):
    add = LocalList(task_list).add.function
    receipts = [add("Algebra", 2, after(1), "Math", idempotency_key="k") for _ in range(2)]
    assert [task.id for task in task_list.tasks()] == [receipt["task"] for receipt in receipts[1:]]
    task_list.remove(receipts[0]["task"])
    assert add("Algebra", 2, after(1), "Math", idempotency_key="k") == receipts[0]
    assert task_list.tasks() == []
    with pytest.raises(WriteRefused):
        LocalList(task_list).reschedule.function(1, "Algebra", 2, after(2), idempotency_key="other")


def test_repeats_and_absurd_hours_never_reach_the_student(team):
    desk, model = team("not JSON", plan_of("Algebra", hours=500), plan_of("Algebra", " algebra!", "C", "C++"))
    assert proposed(desk.execute(REQUEST), "title") == ["Algebra", "C", "C++"]
    assert len(model.calls) == 3


def test_repairs_are_bounded(team):
    desk, model = team(*[plan_of("Algebra", hours=0)] * 9)
    run = desk.execute(REQUEST)
    assert (run.status, run.proposals, len(model.calls)) == (TaskStatus.FAILED, [], 3)


def test_no_deadline_means_two_weeks(team):
    assert proposed(team()[0].execute("Help me learn linear algebra"), "due")[-1] == str(after(14))


def test_it_plans_round_what_is_on_the_list(team, task_list):
    task_list.add("Essay", 12, after(3))
    run = team()[0].execute(REQUEST)
    assert proposed(run, "due") == [str(after(days)) for days in (4, 5, 6, 7)]
    assert "12 h of other tasks" in run.output["text"]


def test_it_says_when_the_work_does_not_fit(team):
    run = team()[0].execute("Plan for my math exam tomorrow, 1 hour a day")
    assert "does not fit, with only 2 h free. It needs about 4.0 h a day" in run.waiting_for[0].reason
    assert not run.output["fits"]


def test_it_asks_until_it_has_a_date_and_a_subject(team):
    desk, model = team()
    run = desk.execute(f"Make me a study plan, due {after(-3)}")
    for asked, answer in [("has passed", "soonish"), ("not a date", "10 days"), ("What do you want", "math")]:
        assert asked in run.waiting_for[0].question
        assert model.calls == []
        run = desk.answer(run.waiting_for[0].id, answer)
    assert proposed(run, "due")[-1] == str(after(10))
    assert "math" in model.calls[0].messages[-1]["content"]


def test_a_plain_rejection_ends_the_run(team, task_list):
    desk, _ = team()
    assert desk.reject(desk.execute(REQUEST).waiting_for[0].id).status is TaskStatus.REJECTED
    assert task_list.tasks() == []


@pytest.mark.parametrize(
    ("reason", "name", "values"),
    [
        ("too much work", "hours", [1.5] * 4),
        ("Make it a bit harder", "hours", [2.75] * 4),
        ("drop geometry and the last one", "title", ["Algebra", "Calculus"]),
        ("lighter please, I have football", "hours", [1.5] * 4),
        ("skip the mock exam and add a task on Fourier series", "title", [*TITLES[:3], "Fourier series"]),
        ("no geometry please", "title", ["Algebra", "Calculus", "Mock exam"]),
        ("I already know algebra and geometry", "title", TITLES[2:]),
        ("drop algebra but keep geometry", "title", TITLES[1:]),
        ("focus on geometry", "hours", [2, 4, 2, 2]),
        ("more time on calculus and less on algebra", "hours", [1, 2, 4, 2]),
        ("too much geometry", "hours", [2, 1, 2, 2]),
        ("no more algebra", "title", TITLES[1:]),
        ("remove task 1", "title", TITLES[1:]),
        ("the exam is in 3 days", "due", [str(after(days)) for days in range(4)]),
    ],
)
def test_a_reason_makes_the_planner_propose_again(team, reason, name, values):
    desk, model = team()
    run = desk.reject(desk.execute(REQUEST).waiting_for[0].id, reason)
    assert proposed(run, name) == values
    assert len(model.calls) == 1


def test_more_time_is_a_week_more_even_if_no_deadline_was_given(team):
    desk, _ = team()
    run = desk.reject(desk.execute("Help me learn linear algebra").waiting_for[0].id, "give me more time")
    assert proposed(run, "due")[-1] == str(after(21))


def test_a_reason_about_content_goes_to_the_model(team):
    desk, model = team(PLAN, plan_of("Sines", "Cosines"))
    run = desk.reject(desk.execute(REQUEST).waiting_for[0].id, "halve it")
    run = desk.reject(run.waiting_for[0].id, "focus on trigonometry")
    assert proposed(run, "hours") == [1, 1]
    assert proposed(run, "title") == ["Sines", "Cosines"]
    assert "trigonometry" in model.calls[1].messages[-1]["content"]


@pytest.mark.parametrize(
    "wish", ["only focus on geometry", "focus on hyperbolic geometry", "don't focus on geometry"]
)
def test_a_wish_that_the_model_ignores_is_not_passed_off_as_met(team, wish):
    desk, _ = team(PLAN, PLAN)
    run = desk.reject(desk.execute(REQUEST).waiting_for[0].id, wish)
    assert "the same tasks again" in run.waiting_for[0].reason


def test_a_revision_that_the_model_fails_keeps_the_plan(team):
    desk, _ = team(PLAN, *["not JSON"] * 3)
    run = desk.reject(desk.execute(REQUEST).waiting_for[0].id, "focus on proofs")
    assert proposed(run, "title") == TITLES
    assert "unchanged, because the model failed" in run.waiting_for[0].reason


def test_revising_a_written_plan_changes_it_in_place(team, task_list):
    (desk, _), settings = team(), Settings()
    for said in (REQUEST, "How am I doing?", "make it lighter", "drop calculus"):
        run = desk.execute(settings.context_for(said))
        run = approve(desk, run) if run.waiting_for else run
        settings.remember(run.context)
    assert [(task.id, task.hours) for task in task_list.tasks()] == [(1, 1.5), (2, 1.5), (4, 1.5)]
    approve(desk, desk.undo(run.run_id))
    assert [task.title for task in task_list.tasks()] == TITLES


def test_a_conversation_remembers_a_bounded_amount(team):
    (desk, model), settings = team(*[PLAN] * 13), Settings()
    for said in (REQUEST, *(f"focus on theorem {letter * 3}" for letter in "abcdefghijkl")):
        settings.remember(desk.execute(settings.context_for(said)).context)
    prompt = model.calls[-1].messages[-1]["content"]
    assert "lll" in prompt
    assert "aaa" not in prompt + settings.model_dump_json()


def test_a_new_subject_or_a_question_is_no_revision():
    assert all(
        map(is_revision, ["that's way too much", "by Friday instead", "1 hour a day", "add a mock exam"])
    )
    assert not any(
        map(is_revision, ["physics by Friday", "what did I do yesterday?", "my progress this week"])
    )


def test_the_auditor_hands_overdue_work_to_the_planner_and_the_gate(team, task_list):
    for title, days in [("Algebra", -3), ("Geometry", -1)]:
        task_list.add(title, 3, after(days), "Math", added=after(-6))
    before = task_list.tasks()
    desk, model = team()
    run = desk.execute("Am I falling behind on my work?")
    assert run.handoff_chain == ["triage", "auditor", "planner"]
    assert run.output["audit"]["findings"][0]["kind"] == "overdue"
    assert task_list.tasks() == before
    run = approve(desk, run)
    assert [task.due for task in task_list.tasks()] == [after(0), after(1)]
    approve(desk, desk.undo(run.run_id))
    assert (task_list.tasks(), model.calls) == (before, [])


def unreachable(copies):
    raise ModelError("No route.")


@pytest.mark.parametrize(
    ("read_back", "said"),
    [
        (lambda copies: [replace(copies[0], done=after(0))], "1 of 1 task finished"),
        (lambda copies: None, "only the local copy of the tasks at far: it gives no way"),
        (unreachable, "only the local copy of the tasks at far: No route."),
    ],
)
def test_the_auditor_reads_back_or_says_that_it_could_not(team, task_list, read_back, said):
    far = LocalList(task_list)
    far.address, far.read_back = "far", read_back
    for title in ("Algebra", "Geometry"):
        task_list.add(title, 1, after(3), destination="far")
    assert said in team(destination=far)[0].execute("Check my progress").output["text"]
    assert "Name it with --to" in team()[0].execute("Check my progress").output["text"]


@pytest.mark.parametrize(
    "wish",
    [
        "no more than 3 tasks",
        "I already know everything except geometry",
        "I don't already know algebra",
        "I already did algebra but I want to redo it",
        "no need to focus on geometry",
        "drop the focus on geometry",
        "I can\u2019t do more calculus",
        "please do not remove algebra",
        "don't add a task on proofs",
        "don't make it harder",
    ],
)
def test_a_negated_or_qualified_wish_is_not_taken_for_its_opposite(team, wish):
    desk, _ = team(PLAN, PLAN)
    run = desk.reject(desk.execute(REQUEST).waiting_for[0].id, wish)
    if run.waiting_for[0].kind == "proposal":
        assert (proposed(run, "title"), proposed(run, "hours")) == (TITLES, [2] * 4)
    else:
        assert "What should change?" in run.waiting_for[0].question


@pytest.mark.parametrize(
    ("said", "parts"),
    [
        ("I have a biology exam in 12 days, 2 hours a day", {"PLAN"}),
        ("exam in 3 days, I only have 1 hour a day", {"PLAN"}),
        ("Plan my French revision. And did I really study 2 hours a day last week?", {"PLAN", "AUDIT"}),
    ],
)
def test_a_pace_beside_a_plan_is_no_request_for_an_audit(team, said, parts):
    desk, _ = team()
    events = desk.events(desk.execute(said).run_id)
    route = next(event["data"] for event in events if event.get("name") == "route")
    assert {route["route"], *route["also"]} == parts
