"""Corrects a question's misspellings against the folder's own words."""

import re
from collections import Counter

from rapidfuzz import process
from rapidfuzz.distance import OSA

from handrail.models.local.encoders import RANKER

_WORD = re.compile(r"(?<![\w@/.'\u2019-])[A-Za-z]{4,30}(?![\w@/'\u2019]|\.\w)")  # but not part of an address
_ENDING = re.compile(r"(?:s|es|d|ed|ing|ly|er)$")
_TWO_SLIPS_FROM = 9  # letters; a shorter word is within two slips of too many others


class Speller:
    """`vocabulary` has each lower-case word of the folder, with how often it is used."""

    def __init__(self, vocabulary: Counter[str]) -> None:
        self._vocabulary = vocabulary
        self._words = [word for word in vocabulary if word.isalpha()]

    def correct(self, text: str) -> str:
        return _WORD.sub(lambda word: self._corrected(word[0]), text)

    def _corrected(self, typed: str) -> str:
        word = typed.lower()
        # A real word stays, or a question about "pause" would get the answer about "cause".
        known = word in self._vocabulary or f"{word}s" in self._vocabulary
        if known or typed.isupper() or _is_english(word):
            return typed
        slips = 2 if len(word) >= _TWO_SLIPS_FROM else 1
        near = process.extract(word, self._words, scorer=OSA.distance, score_cutoff=slips, limit=20)
        ranked = [(distance, -self._vocabulary[other], other) for other, distance, _ in near]
        return min((one for one in ranked if one[2][0] == word[0]), default=(0, 0, typed))[2]


def _is_english(word: str) -> bool:
    """The ranking model's tokenizer has about 20,000 common words whole, and so serves as a dictionary."""
    tokenizer = RANKER.prepare().tokenizer
    return any(tokenizer.token_to_id(form) is not None for form in (word, _ENDING.sub("", word)))
