"""The desk's acceptance checks, from a run's journal. Each gives a truth value for each time it is exercised."""

from collections import Counter
from typing import Any

from handrail.apps.support.schema import Response
from handrail.compare import Trial

_PROPOSERS = ("planner", "actor", "reviewer")


def acceptance(trial: Trial, response: Response | None) -> dict[str, list[bool]]:
    return {
        "Every unrecognised route ended in a question or a safe stop": [
            _stopped_safely(trial, response, note)
            for note in trial.notes("routing")
            if not note["data"]["routes"]
        ],
        "Every revision had a recorded trigger and a bounded budget": _revisions(trial, response),
        "Every proposed action was validated": _actions(trial, response),
    }


def _stopped_safely(trial: Trial, response: Response | None, routing: dict[str, Any]) -> bool:
    if any(call["number"] > routing["number"] for call, _ in trial.calls("model") + trial.calls("tool")):
        return False
    return response is None or (response.outcome in ("clarify", "no_policy") and not response.claims)


def _revisions(trial: Trial, response: Response | None) -> list[bool]:
    """A revision shows in the output, or as a claim that the reviewer has checked. Either needs a note before it."""
    notes = trial.notes("revision")
    noted = [bool(note["data"]["trigger"]) and None not in note["data"]["budget"].values() for note in notes]
    checks = [
        call
        for call, _ in trial.calls("tool")
        if (call["agent"], call["name"]) == ("reviewer", "check_claim")
    ]
    unannounced = bool(checks) and not any(note["number"] < checks[0]["number"] for note in notes)
    unnoted = len(response.revisions if response else ()) - len(notes)
    return noted + [False] * max(unnoted, int(unannounced))


def _actions(trial: Trial, response: Response | None) -> list[bool]:
    """Each search by an agent that proposes must use up an earlier verdict of valid, so no refused one ran."""
    allowed: Counter[str] = Counter()
    unvalidated = 0
    for event in trial.events:
        match event:
            case {"type": "noted", "name": "action", "data": {"tool": "search", "valid": True} as action}:
                allowed[action["arguments"]["query"]] += 1
            case {"type": "call_reserved", "kind": "tool", "name": "search"} if event["agent"] in _PROPOSERS:
                query = event["request"]["query"]
                unvalidated += allowed[query] <= 0
                allowed[query] -= 1
    verdicts = len(trial.notes("action"))
    unrecorded = len(response.actions if response else ()) - verdicts
    return [True] * verdicts + [False] * max(unvalidated, unrecorded)
