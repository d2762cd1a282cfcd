"""Load time, speed and peak memory of one local chat model: `python benchmarks/local_model.py [NAME]`."""

import os
import resource
import statistics
import sys
import time

from handrail import ModelRequest, load_model

NOTES = "The lighthouse keeper rowed out at dawn, and found a sealed box among the rocks. " * 15
TASK = {
    "type": "object",
    "properties": {"task_title": {"type": "string"}, "estimated_hours": {"type": "integer"}},
    "required": ["task_title", "estimated_hours"],
}
PLAN = {"type": "array", "items": TASK, "minItems": 5, "maxItems": 5}


def timed(model, text, max_tokens, schema=None):
    started = time.perf_counter()
    reply = model.generate(ModelRequest([{"role": "user", "content": text}], max_tokens, schema))
    return reply, time.perf_counter() - started


def one_round(model, number):
    # The number comes first, so that each round has a new prompt to read.
    story, plan = f"{number}. {NOTES}Tell the rest, at length.", "Plan my study for a math exam, as JSON."
    first, reading = timed(model, story, 1)
    _, again = timed(model, story, 1)
    prose, writing = timed(model, story, 48)
    timed(model, plan, 1)
    structured, planning = timed(model, plan, 300, PLAN)
    return {
        f"reading a prompt of {first.input_tokens} tokens, tokens/s": first.input_tokens / reading,
        "reading it again, ms": again * 1000,
        "writing prose, tokens/s": prose.output_tokens / writing,
        "writing JSON, tokens/s": structured.output_tokens / planning,
    }


def main():
    model = load_model(sys.argv[1] if sys.argv[1:] else "local")
    started = time.perf_counter()
    model.prepare()
    print(f"{model.name}\nloading (and converting, if it said so), s: {time.perf_counter() - started:.1f}")
    rounds = [one_round(model, number) for number in range(3)]
    for name in rounds[0]:
        values = [figures[name] for figures in rounds]
        print(f"{name}: {statistics.median(values):.0f} ({min(values):.0f} to {max(values):.0f})")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"peak memory, GB: {peak / 1e9:.2f}\nload average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
