"""The router."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from handrail.agents.routing.verdict import Verdict

if TYPE_CHECKING:
    from handrail.agents.routing.classifier import Classifier


class Router:
    """Picks routes for a request from examples of each, and says when it does not know."""

    def __init__(self, routes: Mapping[str, Sequence[str]], unknown: Sequence[str] = ()) -> None:
        self._routes = {name: list(examples) for name, examples in routes.items()}
        self._unknown = list(unknown)
        self._classifier: Classifier | None = None
        self._preparing = threading.Lock()

    def classify(self, text: str) -> Verdict:
        with self._preparing:
            if self._classifier is None:
                from handrail.agents.routing.classifier import Classifier

                self._classifier = Classifier(self._routes, self._unknown)
        return self._classifier.classify(text)
