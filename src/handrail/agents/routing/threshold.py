"""Sets a router's threshold from its own examples, each scored as if the router did not have it."""

from dataclasses import dataclass

import numpy as np

from handrail.agents.routing.neighbours import Vector
from handrail.agents.routing.scorer import Scorer, one_thread

_SAMPLE = 200
_SHARE_OF_GAP = 0.3  # how far from a typical unknown request towards a typical example


@dataclass(frozen=True)
class Threshold:
    level: float  # the raw score that a route must reach
    spread: float  # the raw score that makes one unit of margin

    def margins(self, raw: Vector) -> Vector:
        """Scores that mean the same in every router: 0 at the threshold, and about 1.5 for a typical example."""
        return np.asarray((raw - self.level) / self.spread)


def choose_threshold(scorer: Scorer) -> Threshold:
    is_unknown = scorer.labels == len(scorer.routes)
    known = _best_scores(scorer, np.flatnonzero(~is_unknown[: scorer.given]).tolist())
    unknown = _best_scores(scorer, np.flatnonzero(is_unknown).tolist()) or [0.0]
    typical, high = np.quantile(unknown, [0.5, 0.9])
    gap = np.median(known) - typical
    # Broad routes leave a small gap. Stay clear of unknown requests, by more when the examples are few.
    clearance = 0.023 + 0.085 / np.sqrt(len(known))
    level = max(typical + _SHARE_OF_GAP * gap, high + clearance)
    return Threshold(float(level), float(max(gap, 0.3) / 2))


def _best_scores(scorer: Scorer, rows: list[int]) -> list[float]:
    evenly_spaced = np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLE)).astype(int)
    with one_thread():
        return [float(scorer.score_held_out(rows[at]).max()) for at in evenly_spaced]
