"""Sets a router's threshold from its own examples, each scored as if the router did not have it."""

from dataclasses import dataclass

import numpy as np

from handrail.agents.routing.scorer import Scorer, Vector

_SAMPLE = 200
_SHARE_OF_GAP = 0.28  # how far from a typical unknown request towards a typical example
_CLEARANCE = 0.05  # the least distance above nine in ten unknown requests


@dataclass(frozen=True)
class Threshold:
    level: float
    spread: float

    def rescale(self, raw: Vector) -> Vector:
        """Scores from 0 to 1 that mean the same in every router: 0.5 is the threshold."""
        return np.asarray(0.5 + np.tanh((raw - self.level) / self.spread) / 2)


def choose_threshold(scorer: Scorer) -> Threshold:
    is_unknown = scorer.labels == len(scorer.routes)
    known = _best_scores(scorer, np.flatnonzero(~is_unknown[: scorer.given]).tolist())
    unknown = _best_scores(scorer, np.flatnonzero(is_unknown).tolist()) or [0.0]
    typical, high = np.quantile(unknown, [0.5, 0.9])
    gap = np.median(known) - typical
    level = max(typical + _SHARE_OF_GAP * gap, high + _CLEARANCE)
    return Threshold(float(level), float(max(gap, 0.3) / 2))


def _best_scores(scorer: Scorer, rows: list[int]) -> list[float]:
    evenly_spaced = np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLE)).astype(int)
    return [float(scorer.score_held_out(rows[at]).max()) for at in evenly_spaced]
