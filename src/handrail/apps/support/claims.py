"""Whether a piece of evidence supports a claim.

Rules refuse what is plainly wrong: a number, a unit, a bound or a negation. What is left is scored by a
logistic model over entailment and shared words, which `benchmarks/claims.py` fits and cross-validates.
"""

import math
import re
from dataclasses import dataclass

from handrail import InputError
from handrail.apps.support.english.quantities import quantities, respell
from handrail.apps.support.english.words import FILLER, sentences, stem, terms, words
from handrail.models.local.entailment import infer

MAX_CLAIM_CHARACTERS = 10_000
WEIGHTS = {
    "bias": 2.03,
    "entailment": 0.55,
    "new_words": -1.69,
    "length": 2.42,
    "entailment_by_length": -0.49,
    "first_person": -1.31,
    "new_name": -1.19,
}
_SHORT_CLAIM = 10  # terms; up to here the entailment model is trusted to refuse a claim alone
_CLAUSE_BREAK = re.compile(r";\s|,\s(?:and|but|while|whereas)\s(?=(?:\S+\s){3})")
_OPPOSITES = [
    (r"at least|more than|over|above|minimum of", r"at most|less than|fewer than|under|below|up to|within"),
    (r"after", r"within|before"),
]


@dataclass(frozen=True)
class Verdict:
    """`score` runs from 0 to 1, and the claim is supported from 0.5. `reason` says why it is not."""

    supported: bool
    score: float
    reason: str = ""


@dataclass(frozen=True)
class Signals:
    """What was measured: the inputs of the logistic model, and the objection of a rule if there is one."""

    features: dict[str, float]
    objection: str


class ClaimChecker:
    """Checks English claims with a small local entailment model, which is downloaded at first use."""

    def check(self, claim: str, evidence: str) -> Verdict:
        if len(claim) > MAX_CLAIM_CHARACTERS:
            raise InputError(f"A claim can have at most {MAX_CLAIM_CHARACTERS:,} characters. Split it.")
        if not words(claim) or not words(evidence):
            return Verdict(False, 0.0, "the evidence is empty" if words(claim) else "the claim is empty")
        if _repeats_whole_sentences(claim, evidence):
            return Verdict(True, 1.0)
        signals = measure(claim, evidence)
        score = 1 / (1 + math.exp(-sum(WEIGHTS[name] * value for name, value in signals.features.items())))
        if signals.objection:
            return Verdict(False, score / 4, signals.objection)
        return Verdict(score >= 0.5, score, "" if score >= 0.5 else "the evidence does not say this")


def measure(claim: str, evidence: str) -> Signals:
    pieces = _pieces(evidence)
    claim_terms, evidence_terms = terms(claim), terms(evidence)
    short = len(claim_terms) <= _SHORT_CLAIM
    objection = ""
    entailed = 1.0
    for clause in _clauses(respell(claim, like=evidence)):
        closest, window = _nearest(clause, pieces)
        alone, together = infer(closest, clause), infer(window, clause)
        entailed = min(entailed, max(alone.entailed, together.entailed))
        objection = objection or _wrong_quantity(clause, pieces) or _wrong_bound(clause, window)
        if min(alone.contradicted, together.contradicted) > 0.9 or (short and alone.contradicted > 0.5):
            objection = objection or "the evidence contradicts it"
    if short and entailed < 0.25:
        objection = objection or "the evidence does not say this"

    # Entailment fades as a long claim draws on long evidence, and shared words take over.
    length = min(1, max(0, len(claim_terms) - 6) / 10) * min(1, len(evidence_terms) / 100)
    entailment = math.log(max(entailed, 1e-3) / max(1 - entailed, 1e-3))
    names = {name.lower() for name in re.findall(r"(?<=[a-z,] )[A-Z][a-z]+", claim)} - FILLER
    features = {
        "bias": 1.0,
        "entailment": entailment,
        "new_words": math.log1p(len(set(claim_terms) - set(evidence_terms))),
        "length": length,
        "entailment_by_length": entailment * length,
        "first_person": float(bool({"i", "my", "me"} & set(words(claim)) - set(words(evidence)))),
        "new_name": float(bool(set(map(stem, names)) - set(evidence_terms))),
    }
    return Signals(features, objection)


def _repeats_whole_sentences(claim: str, evidence: str) -> bool:
    """Part of a sentence is not enough: the rest may negate it or set a condition."""
    known = {" ".join(sentence.casefold().split()).rstrip(".") for sentence in sentences(evidence)}
    return all(" ".join(sentence.casefold().split()).rstrip(".") in known for sentence in sentences(claim))


def _clauses(claim: str) -> list[str]:
    found = [part for sentence in sentences(claim) for part in _CLAUSE_BREAK.split(sentence) if terms(part)]
    return found or [claim]


def _pieces(evidence: str) -> list[str]:
    """Sentences, with a very long one as overlapping stretches."""
    pieces = []
    for tokens in map(str.split, sentences(evidence)):
        starts = range(0, len(tokens) - 20, 30)
        pieces += [tokens] if len(tokens) <= 60 else [tokens[start : start + 50] for start in starts]
    return [" ".join(piece) for piece in pieces]


def _nearest(clause: str, pieces: list[str]) -> tuple[str, str]:
    """The piece that shares most with the clause; and that piece with up to two that cover the rest."""
    uncovered = set(terms(clause))
    piece_terms = [set(terms(piece)) for piece in pieces]
    chosen: list[int] = []
    while len(chosen) < 3:
        shared = [len(uncovered & known) for known in piece_terms]
        if chosen and not max(shared):
            break
        chosen.append(shared.index(max(shared)))
        uncovered -= piece_terms[chosen[-1]]
    return pieces[chosen[0]], " ".join(pieces[index] for index in sorted(chosen))


def _wrong_quantity(clause: str, pieces: list[str]) -> str:
    """Each quantity must be in the evidence, and in the sentence that is most about the same thing."""
    subject = {term for term in terms(clause) if not term[0].isdigit()}
    stated = [(known, len(subject & set(terms(piece)))) for piece in pieces for known in quantities(piece)]
    for quantity in quantities(clause):
        matches = [shared for known, shared in stated if quantity.equals(known)]
        rivals = [shared for known, shared in stated if known.kind == quantity.kind != "count"]
        if not matches and quantity.text.lower() != "one":  # as often a pronoun as a number
            return f'the evidence does not give "{quantity.text}"'
        if rivals and max(matches) < max(rivals):
            return f'the evidence gives "{quantity.text}" for something else'
    return ""


def _wrong_bound(clause: str, window: str) -> str:
    for quantity in quantities(clause):
        for pair in _OPPOSITES:
            claimed, known = (_bounds(text, quantity.text, pair) for text in (clause, window))
            if claimed and known and not claimed & known:
                return f'the evidence sets the opposite bound on "{quantity.text}"'
    return ""


def _bounds(text: str, quantity: str, pair: tuple[str, str]) -> set[bool]:
    """Which sides of the quantity the text speaks of. A negation in the sentence turns one over."""
    sides = set()
    for sentence in sentences(text):
        for found in re.finditer(rf"\b(?:({pair[0]})|{pair[1]}) {re.escape(quantity)}", sentence, re.I):
            sides.add(bool(found[1]) != bool({"no", "not", "never"} & set(words(sentence))))
    return sides
