import json
import subprocess
import sys

DOCS = {
    "a.md": "# Late payment\n\nThe grace period after a failed payment is 7 days.\x1b[2J",
    "b.md": "# Billing\n\nAfter a failed payment you have a grace period of 14 days.",
    "photo.png": b"x",
}


def handrail(*arguments, typed=""):
    command = [sys.executable, "-c", "from handrail.cli import main; main()", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, input=typed)


def test_a_clarification_goes_on_in_another_process(folder):
    first = handrail("ask", "How long is it?", "--docs", folder(DOCS), "--json")
    run = json.loads(first.stdout)
    assert (first.returncode, run["status"], run["output"]["outcome"]) == (0, "waiting", "clarify")
    assert "Skipped photo.png" in first.stderr and "Indexing: 2 of 2" in first.stderr
    second = handrail(
        "answer", run["waiting_for"][0]["id"], "the grace period after a failed payment", "--json"
    )
    assert json.loads(second.stdout)["output"]["outcome"] == "conflict"


def test_an_escalated_conflict_shows_both_sides_as_text(folder):
    done = handrail("ask", "How long is the grace period?", "--docs", folder(DOCS), "--escalate")
    assert done.returncode == 0
    assert all(part in done.stdout for part in ("disagree", "7 days", "14 days", "handrail answer"))
    assert "\x1b" not in done.stdout


def test_the_customer_who_clarified_is_not_asked_to_answer_the_escalation(folder):
    typed = "the grace period after a failed payment\nA year, I say.\n"
    done = handrail("ask", "How long is it?", "--docs", folder(DOCS), "--escalate", typed=typed)
    assert (done.returncode, done.stdout.count("Your answer")) == (0, 1)
    assert "handrail answer" in done.stdout and "Reply from staff" not in done.stdout


def test_an_empty_folder_is_one_line(folder):
    done = handrail("ask", "Is there a refund?", "--docs", folder({}))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_the_default_model_answers_from_the_bundled_help_centre_with_no_model_call(models):
    run = json.loads(handrail("ask", "How long is the password reset link valid?", "--json").stdout)
    assert "60 minutes" in run["output"]["text"]
    assert run["output"]["claims"][0]["citations"][0]["doc"] == "access/passwords.md"
    assert run["usage"]["model_calls"] == 0


def test_with_no_question_it_is_a_conversation(models):
    typed = (
        "How much is the Team plan?\n\n?\nWhat about Business?\nWhen does the link expire?\nthe invitation\n"
    )
    done = handrail("ask", typed=typed)
    team, _, _, business, asked, invitation, _ = done.stdout.split("\n> ")
    assert (done.returncode, "The question is empty." in done.stderr) == (0, True)
    assert "$8" in team and "$15" in business and "$8" not in business
    assert "Which do you mean" in asked and "7 days" in invitation


def test_staff_answer_an_escalation_of_a_conversation_from_another_process(folder):
    done = handrail(
        "ask", "--docs", folder(DOCS), "--escalate", "--json", typed="How long is the grace period?\n"
    )
    [question] = json.loads(done.stdout)["waiting_for"]
    answered = handrail("answer", question["id"], "Seven days.", "--json")
    assert json.loads(answered.stdout)["output"]["resolution"] == "Seven days."
