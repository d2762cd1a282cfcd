"""How often search ranks OR-ShARC's gold rule first, and how fast it is on a large folder.

    python benchmarks/retrieval.py --data DIR    # accuracy
    python benchmarks/retrieval.py --scale       # indexing and search time, on invented passages

DIR holds `or-sharc/` in its upstream format (Gao et al., 2021; Saeidi et al., 2018; CC BY-SA 3.0).
"""

import argparse
import json
import math
import os
import random
import statistics
import tempfile
import time
from pathlib import Path

from handrail.apps.support.documents.folder import HELP_CENTRE
from handrail.apps.support.documents.index import Index

SIZES = (1000, 3000, 10_000)
PASSAGES_A_FILE = 20


def query_of(case):
    history = [f"{turn['follow_up_question']} {turn['follow_up_answer']}" for turn in case["history"]]
    return " ".join([case["question"], case["scenario"], *history])


def wilson(hits):
    share, pull = statistics.mean(hits), 1.96**2 / len(hits)
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return f"{share:.1%} ({centre - reach:.1%} to {centre + reach:.1%})"


def accuracy(data, folder):
    rules = json.loads((data / "id2snippet.json").read_bytes())
    for name, text in rules.items():
        (folder / f"{name}.md").write_text(text, encoding="utf-8")
    index = Index(folder)
    for path in sorted(data.glob("open_retrieval_sharc_*.json")):
        first, top_five = [], []
        for case in map(json.loads, path.read_bytes().splitlines()):
            docs = list(dict.fromkeys(passage.doc for passage in index.search(query_of(case), 20)))
            first.append(f"{case['gold_snippet_id']}.md" in docs[:1])
            top_five.append(f"{case['gold_snippet_id']}.md" in docs[:5])
        print(f"{path.name}: {len(first)} cases, {len(rules)} rules")
        print(f"  first {wilson(first)}; in the top five {wilson(top_five)}")


def scale(scratch):
    chance = random.Random(0)
    text = " ".join(path.read_text(encoding="utf-8") for path in sorted(HELP_CENTRE.rglob("*.md")))
    vocabulary = [word for word in text.split() if word.isalpha()]

    def prose(length):
        return " ".join(chance.choices(vocabulary, k=length))

    print("passages  index (s)  ms a passage  reopen (s)  search median (ms)  95th percentile (ms)")
    for size in SIZES:
        folder = scratch / str(size)
        folder.mkdir()
        for number in range(size // PASSAGES_A_FILE):
            sections = (f"## {prose(3)}\n\n{prose(40)}.\n\n" for _ in range(PASSAGES_A_FILE))
            (folder / f"{number}.md").write_text("".join(sections), encoding="utf-8")
        built, _ = timed(Index, folder)
        reopened, index = timed(Index, folder)
        searches = [1000 * timed(index.search, prose(10))[0] for _ in range(200)]
        middle, high = statistics.median(searches), statistics.quantiles(searches, n=20)[-1]
        count = len(index.passages)
        print(
            f"{count:8}  {built:9.1f}  {1000 * built / count:12.1f}  {reopened:10.1f}  {middle:18.1f}  {high:20.1f}"
        )


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--scale", action="store_true")
    options = parser.parse_args()
    if not (options.data or options.scale):
        parser.error("give --data or --scale")
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as home:
        os.environ["HANDRAIL_HOME"] = home
        if options.data:
            accuracy(options.data / "or-sharc", Path(folder))
        if options.scale:
            scale(Path(tempfile.mkdtemp(dir=folder)))


if __name__ == "__main__":
    main()
