"""The claim check's balanced accuracy on BEGIN and WiCE, with one setting for both.

    python benchmarks/claims.py --data DIR

DIR holds `begin/*.tsv` (Dziri et al., CC BY 4.0) and `wice/*.jsonl` (Kamoi et al., ODC-BY), in their upstream
formats. A small model-labelled set of policy claims is fitted and reported with them.
"""

import argparse
import csv
import json
from pathlib import Path

import numpy as np

from handrail.apps.support.claims import WEIGHTS, ClaimChecker, measure

FOLDS = 5
SHARES = {"BEGIN": 200, "WiCE": 200, "policy": 80}  # each label's total weight in the fit
RIDGE = 0.3


def read_begin(folder):
    for path in sorted(folder.glob("*.tsv")):
        with path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
                yield row["response"], row["knowledge"], row["begin_label"] == "Fully attributable"


def read_wice(folder):
    first = {}
    for path in sorted(folder.glob("*.jsonl")):
        for row in read_lines(path):
            first.setdefault(row["meta"]["id"], row)
    return [(row["claim"], " ".join(row["evidence"]), row["label"] == "supported") for row in first.values()]


def read_policy():
    for row in read_lines(Path(__file__).with_name("support_cases") / "policy_claims.jsonl"):
        yield from ((claim, row["evidence"], True) for claim in row["supported"])
        yield from ((claim, row["evidence"], False) for claim in row["unsupported"])


def read_lines(path):
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def fit(features, labels, weights):
    """Ridge logistic regression, by Newton's method."""
    fitted = np.zeros(features.shape[1])
    for _ in range(20):
        chance = 1 / (1 + np.exp(-features @ fitted))
        curvature = (features.T * (weights * chance * (1 - chance))) @ features + RIDGE * np.eye(len(fitted))
        fitted += np.linalg.solve(curvature, features.T @ (weights * (labels - chance)) - RIDGE * fitted)
    return fitted


def balanced_accuracy(right, labels):
    """The figure and its 95% interval, by a bootstrap within each label."""
    random = np.random.default_rng(0)
    groups = [right[labels], right[~labels]]
    resampled = sum(random.choice(group, (5000, len(group))).mean(axis=1) for group in groups) / 2
    low, high = np.percentile(resampled, [2.5, 97.5])
    return f"{np.mean([group.mean() for group in groups]):.1%} ({low:.1%} to {high:.1%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    sets = {"BEGIN": read_begin(data / "begin"), "WiCE": read_wice(data / "wice"), "policy": read_policy()}
    rows = [(name, *row) for name, found in sets.items() for row in found]
    names, claims, evidence, labels = (np.array(column, object) for column in zip(*rows, strict=True))
    if absent := set(sets) - set(names):
        parser.error(f"{data} has no rows for {' or '.join(sorted(absent))}")
    labels = labels.astype(bool)

    pairs = zip(claims, evidence, strict=True)
    signals, verdicts = zip(*((measure(*pair), ClaimChecker().check(*pair)) for pair in pairs), strict=True)
    features = np.array([[found.features[name] for name in WEIGHTS] for found in signals])
    scored = np.array([not found.objection for found in signals])
    weights = np.array([SHARES[row[0]] / ((names == row[0]) & (labels == row[3])).sum() for row in rows])

    # Claims that share their evidence share a fold.
    sources = np.unique(evidence, return_inverse=True)[1]
    folds = np.random.default_rng(0).permutation(sources.max() + 1)[sources] % FOLDS
    predicted = np.zeros(len(rows), bool)
    for fold in range(FOLDS):
        train, test = scored & (folds != fold), scored & (folds == fold)
        predicted[test] = features[test] @ fit(features[train], labels[train], weights[train]) >= 0

    shipped = np.array([verdict.supported for verdict in verdicts])
    print(f"{'set':8}{'rows':6}{f'{FOLDS}-fold cross-validation':28}shipped weights")
    for name in sets:
        own = names == name
        figures = [balanced_accuracy((said == labels)[own], labels[own]) for said in (predicted, shipped)]
        print(f"{name:8}{own.sum():<6}{figures[0]:28}{figures[1]}")
    fitted = fit(features[scored], labels[scored], weights[scored])
    print("Fitted on all rows:", dict(zip(WEIGHTS, fitted.round(2).tolist(), strict=True)))


if __name__ == "__main__":
    main()
