import json
import subprocess
import sys

from handrail import ModelError
from handrail.models.names import load_model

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


def test_the_real_model_answers_from_the_bundled_help_centre(models, missing):
    try:
        load_model("local:small").prepare()
    except ModelError as error:
        missing(str(error))
    done = handrail("ask", "How long is the password reset link valid?", "--model", "local:small", "--json")
    output = json.loads(done.stdout)["output"]
    assert output["outcome"] == "answer"
    assert output["claims"][0]["citations"][0]["doc"] == "access/passwords.md"
