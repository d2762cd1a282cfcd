"""Whether two excerpts give different answers, and if so whether they contradict or cover different cases."""

import re

from handrail.apps.support.english.meaning import similarity
from handrail.apps.support.english.quantities import Quantity, quantities
from handrail.apps.support.english.question import specifics
from handrail.apps.support.english.words import NEGATION, stem, terms, words
from handrail.apps.support.evidence.findings import Finding
from handrail.models.local.entailment import infer

_SAME_SUBJECT = 0.5
_SYNONYMS = 0.93
_QUALIFIED_BEFORE = re.compile(r"\b(?:an?|the|for|on|your) (?!(?:an?|the|your) )(\w+) (\w+)")
_QUALIFIED_AFTER = re.compile(
    r"\b(?:an?|the|your) (\w+) (?:to|by|in|on|for|from|with) (?:an? |the |your )?(\w+)"
)
_DENIAL = re.compile(
    r"\b(?:prohibit|forbid|bann?ed|optional|unable|unavailable|refus|ineligible|disallow)", re.I
)


def differ(first: Finding, second: Finding) -> bool:
    """Figures settle it where both have them. Otherwise it takes a yes against a no, or two different names."""
    one, other = first.excerpt.reading, second.excerpt.reading
    if max(similarity(one, other), similarity(first.text, second.text)) < _SAME_SUBJECT:
        return False
    if any(side.excerpt.quote.startswith("|") and len(side.figures) > 1 for side in (first, second)):
        return False  # such a row compares several cases, and nothing tells which column is meant
    mine, theirs = _figures(first), _figures(second)
    if pairs := [(a, b) for a in mine for b in theirs if _comparable(a, b)]:
        if not any(a.equals(b) for a, b in pairs):
            return True
        if not first.part.is_yes_or_no:
            return False
        alike = similarity(one, other) > _SYNONYMS
        if alike and _has_unmatched(mine, theirs) and _has_unmatched(theirs, mine):
            return True  # one sentence in two versions, which share a figure and differ in another
    elif first.part.wants:
        return False  # a number is asked for, and they have none to disagree on
    opposed = _denies(first) != _denies(second)
    if not opposed and not _name_different_things(first, second):
        return False
    # The model sees contradiction between any two facts that are merely unlike, so it only confirms.
    both_ways = _contradiction(one, other)
    return min(both_ways) > 0.5 or (opposed and max(both_ways) > 0.85)


def may_disagree(one: str, other: str) -> bool:
    """A lenient test, for two statements that a model has already taken for a conflict."""
    pairs = [(a, b) for a in quantities(one) for b in quantities(other) if _comparable(a, b)]
    if pairs and not any(a.equals(b) for a, b in pairs):
        return True
    return max(_contradiction(one, other)) > 0.5


def contradict_outright(first: Finding, second: Finding) -> bool:
    one, other = first.excerpt.reading, second.excerpt.reading
    return similarity(one, other) > 0.7 and min(_contradiction(one, other)) > 0.8


def separate_cases(first: Finding, second: Finding) -> tuple[str, str] | None:
    """What each is about, if they qualify the same word differently: a monthly plan, an annual plan."""
    mine, theirs = _own_phrases(first, second), _own_phrases(second, first)
    for noun in mine:
        if noun in theirs and similarity(mine[noun], theirs[noun]) < _SYNONYMS:
            return mine[noun], theirs[noun]
    return None


def _contradiction(one: str, other: str) -> tuple[float, float]:
    return infer(one, other).contradicted, infer(other, one).contradicted


def _figures(finding: Finding) -> list[Quantity]:
    """The quantities in the reading model's answer, if it has one; or else all that might be the answer."""
    if finding.part.is_question and not finding.part.is_yes_or_no and finding.answer.margin > -5:
        answered = {quantity.number for quantity in quantities(finding.answer.text)}
        if answered or not finding.part.wants:
            found = finding.figures if finding.part.wants else quantities(finding.excerpt.reading)
            return [quantity for quantity in found if quantity.number in answered]
    return finding.figures


def _has_unmatched(mine: list[Quantity], theirs: list[Quantity]) -> bool:
    return any(not any(map(quantity.equals, theirs)) for quantity in mine)


def _comparable(one: Quantity, other: Quantity) -> bool:
    """A bare number compares with years too, as ages are given either way."""
    ages = {"count", "time"} == {one.kind, other.kind} and "year" in one.text + other.text
    return one.measures_same_as(other) or ages


def _denies(finding: Finding) -> bool:
    return bool(NEGATION.search(finding.excerpt.reading) or _DENIAL.search(finding.excerpt.reading))


def _name_different_things(first: Finding, second: Finding) -> bool:
    """Whether each gives a short, sure answer that the other does not mention."""
    if first.part.is_yes_or_no or min(first.answer.margin, second.answer.margin) < 0:
        return False
    answers = [set(terms(finding.answer.text)) for finding in (first, second)]
    texts = [set(terms(finding.excerpt.reading)) for finding in (second, first)]
    return all(len(said) <= 4 and said - text for said, text in zip(answers, texts, strict=True))


def _own_phrases(finding: Finding, other: Finding) -> dict[str, str]:
    """By their nouns, phrases like "Team plan" or "refund to a card" whose qualifier the other never uses.

    Only the excerpt's subject and the question's own nouns count.
    """
    asked, elsewhere = set(terms(finding.part.text)), set(terms(other.excerpt.reading))
    text = " ".join(words(finding.excerpt.reading))
    found = [(match[2], match[1], match) for match in _QUALIFIED_BEFORE.finditer(text)]
    if finding.passage.doc == other.passage.doc:  # too weak a sign to explain away another page's figure
        found += [(match[1], match[2], match) for match in _QUALIFIED_AFTER.finditer(text)]
    return {
        stem(noun): f"the {phrase[0].split(' ', 1)[1]}"
        for noun, qualifier, phrase in found
        if len(specifics(f"{qualifier} {noun}")) == 2
        and (phrase.start() == 0 or stem(noun) in asked)
        and not quantities(qualifier)
        and stem(qualifier) not in elsewhere
    }
