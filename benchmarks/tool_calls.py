"""Cases of the Berkeley Function Calling Leaderboard (BFCL), through `Agent`. See benchmarks/README.md.

    python benchmarks/tool_calls.py DATA local local:large

DATA is the folder berkeley-function-call-leaderboard/bfcl_eval/data of github.com/ShishirPatil/gorilla, whose authors
wrote the cases and their answers. Every function is a write tool, so a run stops at the model's first calls, and its
proposal holds them. An interrupted run goes on where it stopped.
"""

import argparse
import json
import random
import re
import statistics
import tempfile
import time
from pathlib import Path

from handrail import Agent, Coordinator, Tool, load_model

KINDS = "simple_python", "multiple", "irrelevance"
INSTRUCTIONS = "Use a tool if one fits the request. If none does, say so in one sentence."
JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array"}
MAY_BE_LEFT_OUT = ""
"""Among an argument's accepted values, BFCL's mark for an optional one."""


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def sampled_cases(data, each, seed):
    """The kinds take turns, so that a run which is cut short has some of each."""
    samples = []
    for kind in KINDS:
        file = f"BFCL_v4_{kind}.json"
        answers = {row["id"]: row["ground_truth"] for row in read_lines(data / "possible_answer" / file)}
        rows = random.Random(seed).sample(read_lines(data / file), each)
        samples.append([row | {"kind": kind, "expected": answers.get(row["id"], [])} for row in rows])
    return [case for cases in zip(*samples, strict=True) for case in cases]


def as_json_schema(schema):
    """BFCL writes Python's names for types."""
    schema = dict(schema)
    if (kind := schema.pop("type", "any")) != "any":
        schema = {"type": JSON_TYPES.get(kind, kind), **schema}
    if "properties" in schema:
        schema["properties"] = {name: as_json_schema(inner) for name, inner in schema["properties"].items()}
    if "items" in schema:
        schema["items"] = as_json_schema(schema["items"])
    return schema


def run_case(model, case):
    tools = [
        Tool.from_schema(
            lambda **_: None,
            name=function["name"],
            description=function["description"],
            schema=as_json_schema(function["parameters"]),
            writes=True,
        )
        for function in case["function"]
    ]
    started = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        desk = Coordinator(
            [Agent("helper", INSTRUCTIONS, model=model, tools=tools)], store=f"{folder}/runs.db"
        )
        run = desk.execute(case["question"][0][-1]["content"])
        desk.close()
    calls = [[write.tool, write.arguments] for proposal in run.proposals for write in proposal.writes]
    return {
        "model": model.name,
        "id": case["id"],
        "calls": calls,
        "answer": run.output,
        "error": run.error,
        "cpu_seconds": time.process_time() - started,
    }


def fits(value, accepted):
    """As BFCL compares: text without regard to case, spaces or punctuation, and an object field by field."""
    if isinstance(accepted, dict):
        if not isinstance(value, dict) or not value.keys() <= accepted.keys():
            return False
        return all(
            any(fits(value[name], option) for option in options)
            if name in value
            else MAY_BE_LEFT_OUT in options
            for name, options in accepted.items()
        )
    if isinstance(accepted, list):
        return isinstance(value, list) and len(value) == len(accepted) and all(map(fits, value, accepted))
    if isinstance(accepted, str) and isinstance(value, str):
        return standardised(value) == standardised(accepted)
    return value == accepted and isinstance(value, bool) == isinstance(accepted, bool)


def standardised(text):
    return re.sub(r"[ ,./\-_*^]", "", text).lower().replace("'", '"')


def verdict(case, result):
    if result["error"]:
        return "failed"
    if not case["expected"]:
        return "needless call" if result["calls"] else "right"
    if len(result["calls"]) != 1:
        return "several calls" if result["calls"] else "no call"
    [(tool, arguments)], [expected] = result["calls"], case["expected"]
    if tool not in expected:
        return "wrong tool"
    return "right" if fits(arguments, expected[tool]) else "wrong arguments"


def report(name, cases, results):
    scored = [(case, results[name, case["id"]]) for case in cases]
    print(f"{name}: {len(scored)} cases")
    for kind in KINDS:
        verdicts = [verdict(case, result) for case, result in scored if case["kind"] == kind]
        print(f"  {kind}:", ", ".join(f"{verdicts.count(word)} {word}" for word in sorted(set(verdicts))))
    if scored:
        print(f"  median CPU seconds: {statistics.median(result['cpu_seconds'] for _, result in scored):.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--each", type=int, default=20, help="cases of each kind")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--minutes", type=float, default=float("inf"), help="start no case after this long")
    parser.add_argument("--out", type=Path, default=Path(tempfile.gettempdir()) / "handrail-tool-calls.jsonl")
    options = parser.parse_args()
    cases = sampled_cases(options.data, options.each, options.seed)
    results = {(result["model"], result["id"]): result for result in read_lines(options.out)}
    deadline = time.monotonic() + 60 * options.minutes
    models = [load_model(name) for name in options.models]
    for model in models:
        for case in cases:
            if (model.name, case["id"]) not in results and time.monotonic() < deadline:
                model.prepare()
                results[model.name, case["id"]] = result = run_case(model, case)
                with options.out.open("a") as out:
                    print(json.dumps(result), file=out)
    # Models are compared only on the cases that all of them have finished.
    finished = [case for case in cases if all((model.name, case["id"]) in results for model in models)]
    for model in models:
        report(model.name, finished, results)


if __name__ == "__main__":
    main()
