"""From a request to a verdict, with no chat model.

It reasons in margins, which are 0 at the router's threshold. A verdict shows them as scores from 0 to 1.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from handrail.agents.routing.mixed import split
from handrail.agents.routing.neighbours import Vector
from handrail.agents.routing.scorer import Reading, Scorer
from handrail.agents.routing.threshold import choose_threshold
from handrail.agents.routing.verdict import Verdict

_MAX_CHARACTERS = 4000
_CLOSE = 0.4  # a margin this near to the threshold, or to the runner-up, is a close call


class Classifier:
    def __init__(self, routes: Mapping[str, Sequence[str]], unknown: Sequence[str]) -> None:
        self._scorer = Scorer(routes, unknown)
        self._threshold = choose_threshold(self._scorer)
        self._routes = list(routes)

    def classify(self, text: str) -> Verdict:
        text = text.strip()[:_MAX_CHARACTERS]
        if not re.search(r"\w", text):
            return Verdict([], dict.fromkeys(self._routes, 0.0), "the request has no words")
        (whole,) = self._read([text])
        parts = split(whole, self._read, self._scorer.centres)
        return self._mixed(whole, parts) if len({part.best for part in parts}) > 1 else self._single(whole)

    def _single(self, whole: Reading) -> Verdict:
        scores = self._shown(whole.scores)
        best, *others = scores
        if whole.top < 0:
            reason = f"no route reaches the threshold of 0.50; the closest is {best} at {scores[best]:.2f}"
            return Verdict([], scores, reason, unsure=whole.top > -_CLOSE)
        reason = f"{best} scores {scores[best]:.2f}, over the threshold of 0.50"
        if others:
            reason += f"; next is {others[0]} at {scores[others[0]]:.2f}"
        contested = int((whole.scores > whole.top - _CLOSE).sum()) > 1
        return Verdict([best], scores, reason, unsure=contested or whole.top < _CLOSE)

    def _mixed(self, whole: Reading, parts: list[Reading]) -> Verdict:
        margins, words = whole.scores.copy(), dict[str, list[str]]()
        for part in parts:
            margins[part.best] = max(margins[part.best], part.top)
            words.setdefault(self._routes[part.best], []).append(part.text)
        scores = self._shown(margins)
        reason = "a mixed request: " + ", ".join(f"{route} scores {scores[route]:.2f}" for route in words)
        return Verdict(list(words), scores, reason, {route: " ".join(said) for route, said in words.items()})

    def _read(self, texts: Sequence[str]) -> list[Reading]:
        readings = self._scorer.read(texts)
        return [reading._replace(scores=self._threshold.margins(reading.scores)) for reading in readings]

    def _shown(self, margins: Vector) -> dict[str, float]:
        """Each route's score, best first. A margin of 0 becomes 0.5."""
        scores = (0.5 + np.tanh(margins) / 2).tolist()
        return {self._routes[at]: round(scores[at], 4) for at in np.argsort(-margins, kind="stable").tolist()}
