"""How a router does on labelled requests. Right means exactly the labelled set of routes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from handrail.agents.routing.files import Labelled
from handrail.agents.routing.router import Router


@dataclass
class Confusion:
    """The requests that were labelled `expected` and routed to `got`. An empty list is "unknown"."""

    expected: list[str]
    got: list[str]
    requests: list[dict[str, str]] = field(default_factory=list)  # each one's place, text and reason


@dataclass
class Evaluation:
    in_scope: int = 0
    right: int = 0
    refused: int = 0
    misrouted: int = 0
    out_of_scope: int = 0
    out_of_scope_refused: int = 0
    also_examples: int = 0  # requests that the router has as examples, which flatter the figures
    confusions: list[Confusion] = field(default_factory=list)  # the most frequent first


def evaluate(router: Router, requests: Sequence[Labelled]) -> Evaluation:
    examples = {text.casefold() for texts in (*router.routes.values(), router.unknown) for text in texts}
    result = Evaluation()
    confusions: dict[tuple[tuple[str, ...], ...], Confusion] = {}
    for request in requests:
        verdict = router.classify(request.text)
        expected, got = sorted(request.routes), sorted(verdict.routes)
        result.also_examples += request.text.casefold() in examples
        if expected:
            result.in_scope += 1
            result.right += got == expected
            result.refused += not got
            result.misrouted += bool(got) and got != expected
        else:
            result.out_of_scope += 1
            result.out_of_scope_refused += not got
        if got != expected:
            confusion = confusions.setdefault((tuple(expected), tuple(got)), Confusion(expected, got))
            confusion.requests.append(
                {"place": request.place, "text": request.text, "reason": verdict.reason}
            )
    result.confusions = sorted(confusions.values(), key=lambda confusion: -len(confusion.requests))
    return result
