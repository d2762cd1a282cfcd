import csv
import json
import subprocess
import sys

import pytest

LABELLED = """\
Request;Label
refund my last payment;Billing
I was charged twice and now I can't log in;access+billing
what's the capital of France;unknown
bake me a \x1b[31mcake;billing
reset my password;billing
"""


@pytest.fixture
def handrail_route(tmp_path, desk_routes):
    with (tmp_path / "examples.csv").open("w", newline="") as file:
        rows = [(text, route) for route, texts in desk_routes.items() for text in texts]
        csv.writer(file).writerows([("text", "route"), *rows])
    (tmp_path / "labelled.csv").write_text(LABELLED)

    def run(*arguments):
        command = [sys.executable, "-c", "from handrail.cli import main; main()", "route", "examples.csv"]
        return subprocess.run([*command, *arguments], cwd=tmp_path, capture_output=True, text=True)

    return run


def test_one_request(handrail_route):
    assert handrail_route("I forgot my password").stdout.startswith("access (access scores ")


def test_the_report_counts_each_outcome_and_points_to_the_lines(handrail_route):
    report = json.loads(handrail_route("--check", "labelled.csv", "--json").stdout)
    confusions = report.pop("confusions")
    assert report == {
        "in_scope": 4,
        "right": 2,
        "refused": 1,
        "misrouted": 1,
        "out_of_scope": 1,
        "out_of_scope_refused": 1,
        "also_examples": 1,
    }
    assert [(each["got"], each["requests"][0]["place"]) for each in confusions] == [
        ([], "line 5"),
        (["access"], "line 6"),
    ]
    shown = handrail_route("--check", "labelled.csv").stdout
    assert "50.0%  2 of 4" in shown and "line 6: reset my password" in shown and "\x1b" not in shown


def test_a_label_that_is_no_route_is_bad_input(handrail_route, tmp_path):
    (tmp_path / "labelled.csv").write_text("text,route\nrefund me,biling\n")
    done = handrail_route("--check", "labelled.csv")
    assert (done.returncode, done.stdout) == (2, "")
    assert "line 2: the router has no route 'biling'" in done.stderr
