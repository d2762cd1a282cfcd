"""English words and sentences, as search, the outcome and the claim check all see them."""

import functools
import re
import threading
from collections.abc import Iterator
from typing import Any

_WORD = re.compile(r"[^\W_]+(?:['\u2019][^\W_]+)*")
_FILLER = """
    a about all also am an and any anyone anything are as at be been being both but by can could did do does
    doing each for from had has have having he her here him his how i if in into is it its just many may me
    might much must my of on or our ours please shall she should so some someone something such than that the
    their them then there these they this those to too up us very was we were what when where whether which
    while who whom whose why will with would you your yours
"""
FILLER = frozenset(_FILLER.split())
NEGATION = re.compile(r"\b(?:no|not|never|cannot|none|neither|nor|without|non)\b|n['\u2019]t\b", re.I)

_ABBREVIATION = re.compile(r"(?:\b(?:[A-Za-z]|etc|vs|Inc|Ltd|Corp|No|Mrs?|Ms|Dr|St)|^\W*[\d.]+)\.$")
_ITEM = r"[ \t]*(?:[-*+\u2022]|\d{1,3}[.)]|\(\w{1,3}\))[ \t]"
ITEM = re.compile(_ITEM)
_BREAK = re.compile(rf"[.!?][\"'\u201d\u2019)*_]*(?=\s)|\n(?=[ \t]*\n|{_ITEM}|[ \t]*\|)|(?<=\|)\n|\u3002")
_per_thread = threading.local()


def words(text: str) -> list[str]:
    """Lower-case words, with contractions cut back to their first part."""
    plain = re.sub(r"\b(?:can['\u2019]t|cannot)\b", "can not", text.casefold())
    plain = re.sub(r"n['\u2019]t\b", " not", re.sub(r"\bwon['\u2019]t\b", "will not", plain))
    return [re.split("['\u2019]", word)[0] for word in _WORD.findall(plain)]


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning, in order."""
    return stems(words(text))


def stems(found: list[str]) -> list[str]:
    return [stem(word) for word in found if word not in FILLER]


@functools.lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    return str(_stemmer().stemWord(word))


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each sentence, list item and table row starts and ends."""
    start = 0
    for end in [*(found.end() for found in _BREAK.finditer(text)), len(text)]:
        piece = text[start:end]
        if end < len(text) and _ABBREVIATION.search(piece[-20:]) and text[end] != "\n":
            continue
        if _WORD.search(piece):
            yield end - len(piece.lstrip()), start + len(piece.rstrip())
        start = end


def _stemmer() -> Any:
    # A stemmer keeps state between calls, so threads cannot share one.
    if not hasattr(_per_thread, "stemmer"):
        import Stemmer

        _per_thread.stemmer = Stemmer.Stemmer("english")
    return _per_thread.stemmer
