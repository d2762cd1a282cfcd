"""Accuracy, refusals and speed of the public Router with default settings. See benchmarks/README.md."""

import argparse
import csv
import json
import random
import statistics
import string
import time
from collections import defaultdict
from pathlib import Path

from handrail import Router

JOINTS = [" and ", ", and also ", ". ", ". Also, ", ", then ", " plus "]
SEEDS = range(3)
SMALL_ROUTERS = 30
HELD_OUT = 20  # of each Banking77 route: like its official test split, the held-out part is balanced


def by_route(pairs):
    routes = defaultdict(list)
    for text, route in pairs:
        routes[route].append(text)
    return dict(routes)


def some(routes, count, seed):
    draw = random.Random(seed)
    return {route: draw.sample(texts, count) for route, texts in routes.items()}


def singles(routes):
    return [(text, {route}) for route, texts in routes.items() for text in texts]


def strangers(texts):
    return [(text, set()) for text in texts]


def joined(routes, count, seed, joints=JOINTS):
    draw = random.Random(seed)
    pairs = (draw.sample(list(routes), 2) for _ in range(count))
    return [
        (draw.choice(joints).join(draw.choice(routes[name]) for name in pair), set(pair)) for pair in pairs
    ]


def gibberish(count, seed):
    draw = random.Random(seed)
    words = ("".join(draw.choices(string.ascii_lowercase, k=draw.randint(2, 9))) for _ in range(3 * count))
    return [" ".join(next(words) for _ in range(draw.randint(1, 3))) for _ in range(count)]


class Tally:
    """Outcomes of one kind of request, over any number of routers."""

    def __init__(self):
        self.right, self.best, self.seconds = [], [], []

    def add(self, router, cases):
        router.prepare()
        for text, gold in cases:
            began = time.perf_counter()
            verdict = router.classify(text)
            self.seconds.append(time.perf_counter() - began)
            self.right.append(set(verdict.routes) == gold)
            self.best.append({max(verdict.scores, key=verdict.scores.get)} == gold)

    def __str__(self):
        best = f"best route {statistics.mean(self.best):6.1%}" if any(self.best) else ""
        return (
            f"right {statistics.mean(self.right):6.1%} of {len(self.right):<5} {best:17}  "
            f"median {1000 * statistics.median(self.seconds):4.1f} ms"
        )


def report(title, trials):
    """Each trial is a router, and its cases by kind."""
    tallies = defaultdict(Tally)
    for router, kinds in trials:
        for kind, cases in kinds.items():
            tallies[kind].add(router, cases)
    print(title, *(f"  {kind:28}{tally}" for kind, tally in tallies.items()), sep="\n", flush=True)


def read_clinc(data):
    splits = json.loads((data / "clinc150/data_full.json").read_text(encoding="utf-8"))
    return [by_route(splits[name]) for name in ("train", "val", "oos_train", "oos_val")]


def clinc(data, examples=None):
    train, val, oos_train, oos_val = read_clinc(data)
    for seed in SEEDS if examples else [0]:
        router = Router(routes=some(train, examples, seed) if examples else train, unknown=oos_train["oos"])
        kinds = {
            "in scope": singles(val),
            "out of scope": strangers(oos_val["oos"]),
            "joined (synthetic)": joined(val, 200 if examples else 600, seed),
            "run together (synthetic)": joined(val, 100 if examples else 300, seed, [" "]),
        }
        yield router, kinds


def banking(data, examples=None):
    with (data / "banking77/train.csv").open(encoding="utf-8", newline="") as file:
        rows = [(row["text"], row["category"]) for row in csv.DictReader(file)]
    for seed in SEEDS:
        shuffled = by_route(random.Random(seed).sample(rows, len(rows)))
        train = {route: texts[HELD_OUT:] for route, texts in shuffled.items()}
        held_out = singles({route: texts[:HELD_OUT] for route, texts in shuffled.items()})
        yield Router(routes=some(train, examples, seed) if examples else train), {"in scope": held_out}


def small(data, routes, examples, intents_each):
    """Routers with no unknown examples. Each route is a few intents of one CLINC150 domain."""
    train, val, _, oos_val = read_clinc(data)
    domains = json.loads((data / "clinc150/domains.json").read_text(encoding="utf-8"))
    for seed in range(SMALL_ROUTERS if routes == 2 else SMALL_ROUTERS // 6):
        draw = random.Random(seed)
        chosen = {
            name: draw.sample(domains[name], intents_each) for name in draw.sample(list(domains), routes)
        }
        given, asked = (
            {name: [text for intent in intents for text in split[intent]] for name, intents in chosen.items()}
            for split in (train, val)
        )
        others = [text for name in domains if name not in chosen for i in domains[name] for text in val[i]]
        kinds = {
            "in scope": singles(some(asked, 20, seed)),
            "out of scope": strangers(draw.sample(oos_val["oos"], 20)),
            "other domains": strangers(draw.sample(others, 20)),
            "gibberish (synthetic)": strangers(gibberish(5, seed)),
            "joined (synthetic)": joined(asked, 10, seed),
        }
        yield Router(routes=some(given, examples, seed)), kinds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with clinc150/ and banking77/")
    parser.add_argument("--only", nargs="+", help="the names of the parts to run, such as clinc-10")
    arguments = parser.parse_args()
    data = arguments.data
    parts = {
        "clinc": ("CLINC150, 100 examples a route", clinc(data)),
        "clinc-10": ("CLINC150, 10 examples a route", clinc(data, 10)),
        "banking": ("Banking77, all other examples", banking(data)),
        "banking-10": ("Banking77, 10 examples a route", banking(data, 10)),
        "narrow": ("2 routes of one intent, 5 examples each", small(data, 2, 5, 1)),
        "broad": ("2 routes of three intents, 5 examples each", small(data, 2, 5, 3)),
        "domains": ("5 routes of fifteen intents, 60 examples each", small(data, 5, 60, 15)),
    }
    if wrong := set(arguments.only or ()) - set(parts):
        parser.error(f"no part is named {', '.join(wrong)}; the parts are {', '.join(parts)}")
    for name in arguments.only or parts:
        title, trials = parts[name]
        report(f"{name}: {title}", trials)


if __name__ == "__main__":
    main()
