"""Rules that turn on something which the customer has not said."""

import re

from handrail.apps.support.documents.passages import excerpts, plain
from handrail.apps.support.documents.pieces import has_steps
from handrail.apps.support.english.question import specifics
from handrail.apps.support.english.words import ITEM, sentences, stem, terms
from handrail.apps.support.evidence.findings import Finding

_SETS_CONDITIONS = re.compile(r"\b(?:if|unless|eligible|qualif\w+|provided|as long as)\b", re.IGNORECASE)
_IF = re.compile(r"\b(?:if|unless):? ([^,.;]{5,150})", re.IGNORECASE)
_ABOUT_THE_ASKER = re.compile(r"\b(?:I|my|me|we|our|this)\b", re.IGNORECASE)


def separate_conditions(first: Finding, second: Finding) -> list[str]:
    """The two conditions, if each rule has one and they are unlike: a yes and a no can then both hold."""
    clauses = [match[1] for finding in (first, second) if (match := _IF.search(finding.excerpt.reading))]
    if len(clauses) < 2:
        return []
    mine, theirs = (set(map(stem, specifics(clause))) for clause in clauses)
    return clauses if len(mine & theirs) < min(len(mine), len(theirs)) / 2 else []


def open_condition(finding: Finding) -> str:
    """The first of a list of conditions, if the ticket asks for a yes or no and speaks to none of them."""
    part = finding.part
    if not (part.is_yes_or_no and _ABOUT_THE_ASKER.search(part.asked)):
        return ""
    around = [found.quote for found in excerpts(finding.passage) if finding.excerpt.quote in found.quote]
    lines = sentences(max(around, key=len))
    conditions = [plain(line) for line in lines if ITEM.match(line)]
    lead = finding.passage.lead if ITEM.match(lines[0]) else lines[0]
    if len(conditions) < 2 or has_steps(finding.passage.whole) or not _SETS_CONDITIONS.search(lead):
        return ""
    told = set(terms(part.with_context)) - set(terms(lead))
    for condition in conditions:
        needed = set(map(stem, specifics(condition)))
        if len(needed & told) >= min(2, len(needed) / 2):
            return ""
    return re.sub(r"[\s,;.]*(?:\b(?:and|or))?$", "", conditions[0])
