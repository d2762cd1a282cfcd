"""Judges an answer by the gold sources and phrases. It uses no model, and nothing of the desk's claim check."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from handrail.apps.support.english.words import NEGATION, terms
from handrail.apps.support.lab.gold import Gold, alternatives
from handrail.apps.support.schema import Answer, Claim

JUDGE = "the gold sources and phrases, not the reviewer's claim check"
_SHARED_WORDS = 0.7
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_STEP_NUMBER = re.compile(r"^ *\d+\. ", re.MULTILINE)
_TOKEN = re.compile(rf"{_NUMBER.pattern}|[^\W\d_]+")


@dataclass(frozen=True)
class Judgement:
    """`missed` is what the gold asks for and the answer lacks, each as a failure category and the item.

    A claim is `unfaithful` if its quote does not bear it out, and `unsupported` also if no gold source is cited.
    """

    missed: list[tuple[str, str]]
    unfaithful: int
    unsupported: int

    @property
    def failure(self) -> str:
        return self.missed[0][0] if self.missed else "unsupported claim" if self.unfaithful else ""


@dataclass(frozen=True)
class Judge:
    """`found` has, by document, the passages that the run's searches returned."""

    question: str
    gold: Gold
    found: Mapping[str, Sequence[Mapping[str, Any]]]

    def __call__(self, answer: Answer) -> Judgement:
        faithful = [claim for claim in answer.claims if self._is_faithful(claim)]
        supported = [claim for claim in faithful if self.gold.docs & {cited.doc for cited in claim.citations}]
        count = len(answer.claims)
        return Judgement(self._missed(answer), count - len(faithful), count - len(supported))

    def _missed(self, answer: Answer) -> list[tuple[str, str]]:
        gold = self.gold
        missed: list[tuple[str, str]] = []
        if answer.outcome != gold.outcome:
            missed.append((f"{answer.outcome} for {gold.outcome}", gold.outcome))
        if gold.outcome in ("answer", "conflict"):
            cited = {citation.doc for claim in answer.claims for citation in claim.citations}
            missed += [("source missed", one) for one in gold.sources if cited.isdisjoint(alternatives(one))]
        said = [answer.question, *(claim.text for claim in answer.claims)]
        return missed + [
            ("content missed", phrase)
            for phrase in gold.content
            if not any(says(text, phrase) for text in said)
        ]

    def _is_faithful(self, claim: Claim) -> bool:
        """Its quote is real and has its numbers, and it states a gold phrase or keeps close to the quote."""
        holders = [
            passage
            for cited in claim.citations
            for passage in self.found.get(cited.doc, ())
            if cited.quote.strip() and cited.quote in _quotable(passage)
        ]
        if not holders or any(says(claim.text, phrase) for phrase in self.gold.wrong):
            return False
        quoted = " ".join(cited.quote for cited in claim.citations)
        around = " ".join(
            f"{passage['heading']} {passage['lead']} {_quotable(passage)}" for passage in holders
        )
        numbers = set(_NUMBER.findall(_STEP_NUMBER.sub("", claim.text)))
        if not numbers <= set(_NUMBER.findall(f"{around} {self.question}")):
            return False
        if any(says(claim.text, phrase) and says(quoted, phrase) for phrase in self.gold.content):
            return True
        own, known = terms(claim.text), set(terms(around))
        is_close = sum(term in known for term in own) >= _SHARED_WORDS * len(own) > 0
        return is_close and _negates(claim.text) in (_negates(quoted), _negates(around))


def says(text: str, phrase: str) -> bool:
    """By whole words and numbers, whatever their case and punctuation: "5" is not in "15"."""
    return any(_spaced(one) in _spaced(text) for one in alternatives(phrase))


def _quotable(passage: Mapping[str, Any]) -> str:
    """A run that was stored by an earlier release has neither a section nor restrictions."""
    return " ".join([passage.get("section") or passage["text"], *passage.get("restrictions", ())])


def _spaced(text: str) -> str:
    return f" {' '.join(_TOKEN.findall(unicodedata.normalize('NFKC', text).casefold()))} "


def _negates(text: str) -> bool:
    return bool(NEGATION.search(text))
