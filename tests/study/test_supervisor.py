"""The team through the library, with a scripted model and the real router, gate and task list."""

import re
from dataclasses import replace

import pytest
from study.samples import PLAN, REQUEST, TITLES, after, plan_of

from handrail import Coordinator, HandoffContext, ModelError, TaskStatus, WriteRefused
from handrail.approval import Allow
from handrail.apps.study import SyllabusPlan
from handrail.apps.study.agenda import settle
from handrail.apps.study.destinations.local import LocalList
from handrail.apps.study.drafting import draft
from handrail.apps.study.goal import Goal
from handrail.apps.study.settings import Settings
from handrail.testing import ScriptedModel


def approve(desk, run):
    proposal = run.waiting_for[0]
    return desk.approve(proposal.id, digest=proposal.digest)


def proposed(run, name):
    return [write.arguments[name] for write in run.waiting_for[0].writes]


def test_nothing_is_written_until_approval_and_undo_takes_it_back(team, task_list):
    desk, model = team()
    run = desk.execute(REQUEST)
    assert proposed(run, "due") == [str(after(days)) for days in (0, 2, 4, 6)]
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
    assert {session["date"] for session in run.output["sessions"]} == {str(after(days)) for days in (4, 5, 6)}
    assert "12 h of other tasks" in run.output["text"]


def test_it_says_when_the_work_does_not_fit(team):
    run = team()[0].execute("Plan for my math exam in 2 days, 1 hour a day")
    assert re.search("does not fit, with only 2 h free .* about 4.0 h a day", run.waiting_for[0].reason)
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
        ("I already know everything except geometry", "title", ["Geometry"]),
        ("fewer tasks", "title", TITLES[:2]),
        ("remove task 1", "title", TITLES[1:]),
        ("the exam is in 3 days", "due", [str(after(days)) for days in (0, 1, 2, 2)]),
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


def test_a_wish_that_the_model_ignores_is_not_passed_off_as_met(team):
    desk, _ = team(PLAN, PLAN)
    run = desk.reject(desk.execute(REQUEST).waiting_for[0].id, "focus on proofs")
    assert "the same tasks again" in run.waiting_for[0].reason


def test_a_fresh_plan_keeps_what_the_student_added(team):
    desk, _ = team(PLAN, plan_of("Sines"))
    run = desk.reject(desk.execute(REQUEST).waiting_for[0].id, "add flashcards")
    assert proposed(desk.reject(run.waiting_for[0].id, "focus on trigonometry"), "title") == [
        "Sines",
        "Flashcards",
    ]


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


@pytest.mark.parametrize(
    ("said", "agent", "tools"),
    [
        ("get rid of task 2", "planner", {"remove_task", "reschedule_task"}),
        ("that's way too much", "planner", {"reschedule_task"}),
        ("More chemistry exams are coming, make a new plan", "planner", {"add_task"}),
        ("physics by Friday", "planner", {"add_task"}),
        ("Get me started with watercolour painting, 45 min a day", "planner", {"add_task"}),
        ("what did I do yesterday?", "auditor", set()),
        ("what should I do today?", "diary", set()),
    ],
)
def test_a_later_request_changes_the_written_plan_only_if_it_is_about_it(team, said, agent, tools):
    desk, _ = team(PLAN, plan_of("Acids", "Bases", topic="Chemistry"))
    approve(desk, desk.execute(REQUEST))
    run = desk.execute(said)
    assert (run.handoff_chain[-1], {write.tool for write in run.writes}) == (agent, tools)


def test_a_change_names_its_goal_and_leaves_the_others_and_the_students_edits_alone(team, task_list):
    desk, _ = team(PLAN, plan_of("Acids", "Bases", topic="Chemistry"))
    approve(desk, desk.execute("Prepare me for my math exam in 20 days"))
    approve(desk, desk.execute("I have a chemistry test in 25 days"))
    task_list.edit(2, hours=5)
    chemistry = [task for task in task_list.tasks() if task.topic == "Chemistry"]
    approve(desk, desk.execute(f"the math exam has moved to {after(30)}"))
    assert [task for task in task_list.tasks() if task.topic == "Chemistry"] == chemistry
    assert (task_list.task(2).hours, task_list.task(4).due) == (5, after(29))


def test_days_off_reach_every_plan_and_an_undo_takes_them_back(team, task_list):
    desk, _ = team(PLAN, plan_of("Acids", topic="Chemistry"))
    task_list.add("Essay", 20, after(13))
    approve(desk, desk.execute("Prepare me for my math exam in 20 days"))
    before = settle(task_list, after(0))
    run = approve(desk, desk.execute("I can't study on weekends"))
    sessions = settle(task_list, after(0))
    assert sum(session.hours for session in sessions) == 28
    assert all(session.date.weekday() < 5 for session in sessions)
    assert desk.execute("I have a chemistry test in 25 days").output["days_off"] == ["sat", "sun"]
    approve(desk, desk.undo(run.run_id))
    assert settle(task_list, after(0)) == before


def test_each_goal_of_a_request_has_its_own_date_and_revision_ends_the_day_before(team):
    desk, model = team(
        plan_of("Acids", "Mock exam", topic="Chemistry"), plan_of("Demand", "Mock exam", topic="Economics")
    )
    run = desk.execute(f"Chemistry on {after(18):%d %B} and economics on {after(21):%d %B}, 2 hours a day")
    assert [("hemistry" in call.messages[-1]["content"]) for call in model.calls] == [True, False]
    assert {one["topic"]: one["date"] for one in run.output["sessions"]} == {
        "Chemistry": str(after(17)),
        "Economics": str(after(20)),
    }
    assert (run.output["deadline"], len(run.output_as(SyllabusPlan).tasks)) == (str(after(21)), 4)


def test_a_request_says_when_the_student_can_study(team):
    said = f"Latin exam in 30 days, starting {after(2)}. I'm away {after(5)} to {after(7)} and I never work Sundays"
    plan = team()[0].execute(said).output
    assert (plan["deadline"], plan["start"], plan["days_off"]) == (str(after(30)), str(after(2)), ["sun"])
    assert plan["away"] == [str(after(days)) for days in (5, 6, 7)]


@pytest.mark.parametrize(
    "said",
    [
        "probability final the day after tomorrow and I know nothing",
        "I failed math last week and the retake is in 2 days",
    ],
)
def test_a_date_in_a_request_is_its_deadline_unless_it_is_plainly_something_else(team, said):
    plan = team()[0].execute(said).output
    assert (plan["deadline"], plan["away"], len(plan["goals"])) == (str(after(2)), [], 1)


def test_a_conversation_that_the_first_release_stored_goes_on(team):
    last = {
        "request": REQUEST,
        "deadline": str(after(7)),
        "hours_a_day": 2,
        "plan": PLAN,
        "wishes": [],
        "gaps": {},
    }
    context = HandoffContext("drop geometry", metadata={"last": last, "syllabus": PLAN})
    plan = team()[0].execute(context).output
    assert (len(plan["tasks"]), plan["deadline"], plan["hours_a_day"]) == (3, str(after(7)), 2)


def test_no_rule_approves_for_a_student(team, task_list):
    outer = Coordinator([team()[0]], approval=[Allow("*")])
    assert outer.execute(REQUEST).status is TaskStatus.WAITING
    assert task_list.tasks() == []


def test_a_request_in_another_language_is_asked_for_its_date(team):
    run = team()[0].execute("Tengo un examen de química el doce de enero")
    assert "only in English" in run.waiting_for[0].question


def test_an_essay_has_an_outline_a_draft_and_an_edit(team):
    desk, model = team(plan_of("Read about Yalta", "Draft the essay"))
    run = desk.execute("I have a 3,000-word essay on the Cold War due in 12 days")
    titles = ["Read about Yalta", "Outline the argument", "Draft the essay", "Edit and proofread"]
    assert (proposed(run, "title"), proposed(run, "due")[-1]) == (titles, str(after(12)))
    assert "about 15 h" in model.calls[0].messages[0]["content"]


@pytest.mark.parametrize("length", ["3k word", "3.0k word", "3.000 word", "three thousand word", "ten-page"])
def test_the_length_of_an_essay_is_read_however_it_is_written(length):
    model = ScriptedModel([PLAN])
    draft(model, Goal(request=f"A {length} essay", kind="writing"), hours=4)
    assert "about 15 h" in model.calls[0].messages[0]["content"]


def test_the_level_is_the_students_own(team):
    desk, _ = team(PLAN | {"difficulty_level": "advanced"})
    assert desk.execute("My tenth-grade biology test is in 5 days").output["difficulty_level"] == "school"


def test_a_small_models_plan_grows_with_the_time_and_only_it_is_held_to_short_titles(team):
    desk, model = team(PLAN, PLAN, plan_of(*(f"Topic {n}: read, then practise (both)" for n in range(25))))
    model.small = True
    hours = [
        desk.execute(f"My math exam is in {days} days").output_as(SyllabusPlan).hours for days in (2, 40)
    ]
    assert hours[0] <= 6 and 30 <= hours[1] <= 120
    model.small = False
    assert len(desk.execute("My math exam is in 60 days").writes) == 25
    limits = [call.schema["properties"]["tasks"]["maxItems"] for call in model.calls]
    assert limits[0] < limits[1] <= 8 < limits[2]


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
        "I don't already know algebra",
        "I already did algebra but I want to redo it",
        "no need to focus on geometry",
        "don't focus on geometry",
        "please do not remove algebra",
        "don't add a task on proofs",
        "don't make it harder",
    ],
)
def test_a_negated_or_qualified_wish_is_not_taken_for_its_opposite(team, wish):
    desk, _ = team(PLAN, PLAN)
    first = desk.execute(REQUEST)
    run = desk.reject(first.waiting_for[0].id, wish)
    assert run.waiting_for[0].kind == "question"
    run = desk.answer(run.waiting_for[0].id, "nothing")
    assert run.output["tasks"] == first.output["tasks"]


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
