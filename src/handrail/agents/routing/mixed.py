"""Tells a mixed request from a long one, by cutting it in two and scoring the halves."""

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from handrail.agents.routing.neighbours import Vector
from handrail.agents.routing.scorer import Reading

_LINK = r"(?:and|also|plus|then|but|as well as|additionally|separately|by the way|btw|after that|oh|&|\+)"
_JOINT = re.compile(
    rf"(?:(?<=[.?!])\s|[,;] | [-\u2013\u2014/] |\n| (?={_LINK}[,:]? ))\s*(?:{_LINK}[,:]?\s+)*", re.IGNORECASE
)
# People also run two requests together, and the second then tends to open with one of these.
_OPENING = re.compile(
    r" (?=(?:i|my|can|could|would|will|please|what|how|why|when|where|who|is|are|do|tell|show|give)\b)",
    re.IGNORECASE,
)
_MAX_CUTS = 4
_MAX_DEPTH = 2  # so up to four parts
_LOG_ODDS_NEEDED = 1.5  # above even, because single requests are far more common
_LOG_ODDS_BEYOND_DOUBT = 6
# A cut is tried only if the best route leads the next by less than this.
_LEAD_FOR_MARKED = 2.4
_LEAD_FOR_UNMARKED = 1.2
_RUNNER_UP_FOR_UNMARKED = -0.3  # an unmarked cut also needs a second route that nearly reaches the threshold

Read = Callable[[Sequence[str]], list[Reading]]
"""Scores texts as margins over the threshold."""


class _Cut(NamedTuple):
    halves: tuple[str, str]
    marked: bool  # by punctuation or a linking word

    @property
    def words(self) -> int:
        """How many the shorter half has."""
        return min(len(half.split()) for half in self.halves)


def split(whole: Reading, read: Read, centres: Vector, depth: int = _MAX_DEPTH) -> list[Reading]:
    """The parts of a request, in order: only `whole` unless its parts clearly belong to different routes."""
    if depth == 0 or len(centres) < 2:
        return [whole]
    best, best_odds = None, _LOG_ODDS_NEEDED
    for cut in _cuts(whole, unmarked=depth == _MAX_DEPTH):
        first, second = read(cut.halves)
        odds = _log_odds(whole, first, second, cut, centres)
        if odds > best_odds:
            best, best_odds = (first, second), odds
        if odds > _LOG_ODDS_BEYOND_DOUBT:
            break
    if best is None:
        return [whole]
    return [part for half in best for part in split(half, read, centres, depth - 1)]


def _log_odds(whole: Reading, first: Reading, second: Reading, cut: _Cut, centres: Vector) -> float:
    """A logistic model, fitted on single and joined requests for routers of 2 to 150 routes, and rounded."""
    if first.best == second.best or min(first.top, second.top) < 0:
        return -math.inf
    return float(
        0.3
        + 2.9 * (first.top + second.top)
        - 3.8 * whole.top
        + 1.9 * whole.scores[[first.best, second.best]].min()
        + 3.0 * cut.marked
        + 2.0 * math.log(min(cut.words, 6))
        - 3.5 * (first.vector @ second.vector)
        - 7.4 * (centres[first.best] @ centres[second.best])  # related routes often share one request
        - 0.8 * math.log(len(centres))  # among many routes, any fragment fits some route
    )


def _cuts(whole: Reading, unmarked: bool) -> list[_Cut]:
    """The likeliest few cuts. Each costs two embeddings, so a request that clearly has one route gets none."""
    runner_up = np.partition(whole.scores, -2)[-2]
    lead = whole.top - runner_up
    if marked := _cuts_at(_JOINT, whole.text, marked=True):
        return marked[:_MAX_CUTS] if lead < _LEAD_FOR_MARKED else []
    if unmarked and lead < _LEAD_FOR_UNMARKED and runner_up > _RUNNER_UP_FOR_UNMARKED:
        return _cuts_at(_OPENING, whole.text, marked=False)[: _MAX_CUTS // 2]
    return []


def _cuts_at(pattern: re.Pattern[str], text: str, marked: bool) -> list[_Cut]:
    """Those nearest to the middle come first."""
    gaps = sorted(pattern.finditer(text), key=lambda gap: abs(2 * gap.start() - len(text)))[: 2 * _MAX_CUTS]
    found = (_Cut((text[: gap.start()].strip(), text[gap.end() :].strip()), marked) for gap in gaps)
    return [cut for cut in found if cut.words >= (1 if marked else 3)]
