"""Sentences that say whom a feature is for. An answer that leaves one out promises too much."""

import re

from handrail.apps.documents.components import AUDIENCE_FIELDS
from handrail.apps.support.english.words import sentences

_PLAN = r"(?:plans?|tiers?|editions?|premium|enterprise|paid|pro)"
_ROLE = r"(?:owners?|admins?|administrators?)"
_LIMITS = (
    r"(?:only|requires?|(?:un)?available (?:for|on|in|to|with)|limited to|exclusive\w*|must be|need to be)"
)
_FORMS = (
    rf"\b{_LIMITS}\b.{{0,50}}\b(?:{_PLAN}|{_ROLE})\b",  # requires a paid plan
    rf"\b(?:{_PLAN}|{_ROLE})\b.{{0,25}}\b(?:only|required)\b",  # Enterprise plan only
    r"\b(?:only available|available only)\b",
    rf"\b(?:is|are) an? .{{0,25}}{_PLAN}\W+feature",
    rf"^\W*(?:{'|'.join(AUDIENCE_FIELDS)}): ",  # from the front matter, or a component
)
_RESTRICTION = re.compile("|".join(_FORMS), re.IGNORECASE | re.DOTALL)
_LINK_TARGET = re.compile(r"\]\([^()\s]*\)")
_LONGEST = 45  # words; a longer sentence is a rule in its own right, and is found as one


def restrictions_in(section: str) -> list[str]:
    """Exact sentences of the section. A table's row is about itself alone, and so is left out."""
    return [
        sentence
        for sentence in sentences(section)
        if len(sentence.split()) <= _LONGEST
        and not sentence.startswith("|")
        and not sentence.endswith(("?", ":"))
        and _RESTRICTION.search(_LINK_TARGET.sub("", sentence))
    ]


def names_a_plan(restriction: str) -> bool:
    return bool(re.search(rf"\b{_PLAN}\b", restriction, re.IGNORECASE))
