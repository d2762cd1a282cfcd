"""From scores to a verdict."""

import re
from collections.abc import Mapping, Sequence

from handrail.agents.routing.scorer import Scorer
from handrail.agents.routing.threshold import choose_threshold
from handrail.agents.routing.verdict import Verdict

_JOINT = re.compile(
    r"(?:[,;.?!]\s+|\s+(?=(?:and|also|plus|then|but)\s))(?:(?:and|also|plus|then|but),?\s+)*", re.I
)


class Classifier:
    def __init__(self, routes: Mapping[str, Sequence[str]], unknown: Sequence[str]) -> None:
        self._scorer = Scorer(routes, unknown)
        self._threshold = choose_threshold(self._scorer)

    def classify(self, text: str) -> Verdict:
        (scores,) = self._score([text])
        best, score = next(iter(scores.items()))
        for joint in list(_JOINT.finditer(text))[:4]:
            parts = [text[: joint.start()], text[joint.end() :]]
            tops = dict(next(iter(part.items())) for part in self._score(parts))
            if len(tops) == 2 and min(tops.values()) > max(0.7, score - 0.1):
                reason = "a mixed request: " + ", ".join(f"{name} {top:.2f}" for name, top in tops.items())
                return Verdict(list(tops), scores, reason, dict(zip(tops, parts, strict=True)))
        if score < 0.5:
            return Verdict([], scores, f"no route reaches 0.50; the closest is {best} at {score:.2f}")
        return Verdict([best], scores, f"{best} scores {score:.2f}")

    def _score(self, texts: Sequence[str]) -> list[dict[str, float]]:
        scaled = [self._threshold.rescale(raw).tolist() for raw in self._scorer.score(texts)]
        return [
            dict(sorted(zip(self._scorer.routes, row, strict=True), key=lambda x: -x[1])) for row in scaled
        ]
