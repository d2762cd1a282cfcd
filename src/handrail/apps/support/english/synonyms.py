"""Finds the documents' own name for a thing that a customer has called something else."""

import re
from collections.abc import Collection, Iterable

from handrail.apps.support.english.meaning import similarity
from handrail.apps.support.english.quantities import quantities
from handrail.apps.support.english.words import FILLER, words
from handrail.models.local.entailment import infer

_TRIED = 3  # how many of the nearest words are put to the entailment model
_ALIKE = 0.5  # the likeness below which a word is not worth trying
_SURE = 0.9  # a wrong synonym would answer another question, while a missed one only leaves the doubt
_SHORTEST_INITIALS = 3  # two letters are the initials of too many phrases


def with_synonym(question: str, word: str, known: Collection[str]) -> str:
    """The question with one of the `known` words in place of `word`, if it then means the same.

    Embeddings cannot tell that alone, because "weekly" is as near to "monthly" as "charity" is to "nonprofit".
    So each version of the question must also entail the other.
    """
    likeness = {other: similarity(word, other) for other in sorted(set(known) - set(words(question)))}
    for other in sorted(likeness, key=lambda other: -likeness[other])[:_TRIED]:
        reworded = _replaced(question, word, other)
        if likeness[other] >= _ALIKE and _entails(question, reworded) and _entails(reworded, question):
            return reworded
    return question


def with_initials_spelled_out(question: str, word: str, headings: Iterable[str]) -> str:
    """The question with "SSO" as "single sign on", or "2FA" as "two factor authentication", if a heading has it."""
    if len(word) < _SHORTEST_INITIALS:
        return question
    for heading in map(words, headings):
        for start in range(len(heading) - len(word) + 1):
            phrase = heading[start : start + len(word)]
            if phrase[0] not in FILLER and all(map(_stands_for, word, phrase)):
                return _replaced(question, word, " ".join(phrase))
    return question


def _stands_for(initial: str, word: str) -> bool:
    if initial.isdecimal():
        return any(quantity.number == int(initial) for quantity in quantities(word))
    return word.startswith(initial)


def _entails(one: str, other: str) -> bool:
    return infer(one, other).entailed > _SURE


def _replaced(text: str, word: str, replacement: str) -> str:
    return re.sub(rf"\b{re.escape(word)}\b", replacement, text, flags=re.IGNORECASE)
