"""What a router decides about one request."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Verdict:
    """`routes` is empty for an unknown request, and has several routes for a mixed one.

    `scores` has every route's score from 0 to 1, best first. `parts` has, for a mixed request, the words that
    belong to each route. `unsure` marks a close call, whichever way it went.
    """

    routes: list[str]
    scores: dict[str, float]
    reason: str
    parts: dict[str, str] = field(default_factory=dict)
    unsure: bool = False
