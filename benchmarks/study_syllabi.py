"""Reads public syllabi, and holds the tasks against model-written labels. No model is run.

    python benchmarks/study_syllabi.py FOLDER [--set NAME] [--titles]

`study_cases/syllabi.jsonl` has each file's address. Save it in FOLDER as OWNER+REPOSITORY.SUFFIX. A syllabus passes
if five in six of its labelled topics are in the titles, and no title is a stray. A stray has neither a topic nor
one of the schedule's other entries, such as an exam, and so counts as administrative text. A file with no
schedule passes if it gives no task.

The sets are `development`, `no_schedule`, `first_held_out`, `second_held_out`, `third_held_out` and `held_out`.
The reader was mended after the first run on each, so a figure for unseen files needs a new set.
"""

import argparse
import json
import re
from datetime import date
from pathlib import Path

from handrail.apps.study.syllabus import read_syllabus

LABELS = Path(__file__).with_name("study_cases") / "syllabi.jsonl"


def has(title, label):
    def letters(text):
        return re.sub(r"[\W_]+", "", text.casefold())

    return letters(label) in letters(title)


def judge(case, titles):
    """The topics that are missing, the strays, and whether that is a pass."""
    missing = [topic for topic in case["topics"] if not any(has(title, topic) for title in titles)]
    strays = [
        title for title in titles if not any(has(title, label) for label in case["topics"] + case["also"])
    ]
    return missing, strays, not strays and len(missing) <= len(case["topics"]) / 6


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--set", default="held_out")
    parser.add_argument("--titles", action="store_true")
    options = parser.parse_args()
    cases = [case for case in map(json.loads, LABELS.read_text().splitlines()) if case["set"] == options.set]
    passed = 0
    for case in cases:
        owner, repository = case["address"].split("/")[3:5]
        path = options.folder / f"{owner}+{repository}{Path(case['address']).suffix}"
        goal = read_syllabus(path, date.today()).goal
        missing, strays, passes = judge(case, [item.title for item in goal.items])
        passed += passes
        found = (
            f"{len(case['topics']) - len(missing)} of {len(case['topics'])} topics in {len(goal.items)} tasks"
        )
        print(f"{'ok' if passes else 'FAIL'}: {path.name}, {found}. Missing: {missing}. Strays: {strays}")
        if options.titles:
            print(
                f"    {goal.name}: "
                + " | ".join(f"{item.title} {item.due or ''}".strip() for item in goal.items)
            )
    print(f"{passed} of {len(cases)} pass")


if __name__ == "__main__":
    main()
