"""Whether the support desk gives the right outcome, source and content on model-labelled questions.

    python benchmarks/support.py --data DIR [--cases held_out] [--flow fixed] [--no-model]

DIR holds `site-policy/`, from github/site-policy (CC0). Conflicts are planted in a copy of it. `held_out` was
written before any tuning; `development` and `help_centre` are what the desk was tuned on. `--no-model` gives
the run no model calls, so that code decides whatever the model is.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from handrail import Budget
from handrail.apps.documents import read_markdown
from handrail.apps.support import FLOWS, Response, SupportDesk

CASES = Path(__file__).with_name("support_cases")
OUTCOMES = ("answer", "clarify", "no_policy", "conflict")


def plant(source, folder, cases):
    shutil.copytree(source, folder)
    for page in (case["plant"] for case in cases if "plant" in case):
        (folder / page["doc"]).parent.mkdir(exist_ok=True)
        (folder / page["doc"]).write_text(page["text"], encoding="utf-8")
    return folder


def fault(case, response, folder):
    """What is wrong with the response, judged against the labels and the files, or "" if nothing is."""
    if response.outcome != case["outcome"]:
        return f"outcome {response.outcome}"
    for claim in response.claims:
        if any(c.quote not in read_markdown(folder / c.doc) for c in claim.citations):
            return "inexact quote"
        if not claim.supported and f"[Unsupported: {claim.text}]" not in response.text:
            return "unmarked claim"
    claims = [claim for claim in response.claims if claim.supported]
    cited = {citation.doc for claim in claims for citation in claim.citations}
    if "sources" in case and not cited & set(case["sources"]):
        return "source"
    if "plant" in case and case["plant"]["doc"] not in cited:
        return "source"
    said = " ".join(claim.text for claim in claims)
    return "" if all(re.search(wanted, said, re.I) for wanted in case.get("content", [])) else "content"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--cases", choices=["held_out", "development", "help_centre"], default="held_out")
    parser.add_argument("--flow", choices=FLOWS, default="fixed")
    parser.add_argument("--only", choices=OUTCOMES)
    parser.add_argument("--model", default="local")
    parser.add_argument("--no-model", action="store_true")
    options = parser.parse_args()
    if options.data is None and options.cases != "help_centre":
        parser.error("these cases need --data")
    cases = [json.loads(line) for line in (CASES / f"{options.cases}.jsonl").read_bytes().splitlines()]

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HANDRAIL_HOME"] = scratch
        bundled = options.cases == "help_centre"
        docs = None if bundled else plant(options.data / "site-policy", Path(scratch, "docs"), cases)
        desk = SupportDesk(docs, options.model)
        team = desk.flow(options.flow, budget=Budget(model_calls=0) if options.no_model else Budget())
        rows = [
            run(team, case, desk.index.folder) for case in cases if options.only in (None, case["outcome"])
        ]

    for outcome in (*OUTCOMES, None):
        if own := [row for row in rows if outcome in (None, row[0])]:
            right, seconds = sum(row[1] for row in own), [row[2] for row in own]
            times = f"median {statistics.median(seconds):.1f} s, longest {max(seconds):.1f} s"
            print(f"{outcome or 'all':10}{right:3} of {len(own):<4}{times}")


def run(team, case, folder):
    start = time.perf_counter()
    result = team.execute(case["question"])
    seconds = time.perf_counter() - start
    problem = result.error or fault(case, result.output_as(Response), folder)
    verdict = f"WRONG ({problem})" if problem else "right"
    print(
        f"{verdict} | {case['outcome']} | {case['question']} | {(result.output or {}).get('text')}",
        flush=True,
    )
    return case["outcome"], not problem, seconds


if __name__ == "__main__":
    main()
