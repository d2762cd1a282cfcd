"""A run's events in words, for the terminal and the inbox. The text is raw: whoever shows it escapes it."""

from dataclasses import dataclass
from typing import Any

from handrail.text.display import as_text, clipped, counted

Event = dict[str, Any]


@dataclass(frozen=True)
class Step:
    number: int
    at: float
    who: str
    what: str
    tokens: str = ""
    seconds: float | None = None


class Narrator:
    """Give it one run's events in order. It remembers the calls, to name them when they settle."""

    def __init__(self) -> None:
        self._calls: dict[int, Event] = {}

    def tell(self, event: Event) -> Step:
        who = event.get("agent") or ""
        if "by" in event:
            who = f"{event['by']} ({event['via']})"
        if event["type"] == "call_reserved":
            self._calls[event["call"]] = event
        if event["type"] == "call_settled":
            return self._settled(event)
        return Step(event["number"], event["at"], who, _what(event), seconds=event.get("seconds"))

    def _settled(self, event: Event) -> Step:
        call = self._calls.pop(event["call"], {"agent": "", "name": "a call", "at": event["at"]})
        result: Any = event.get("result")
        if failure := event.get("failure"):
            what = f"{call['name']} raised {failure['name']}: {failure['message']}"
        elif call.get("kind") == "model":
            reply = result.get("tool_calls") or result.get("text", "")
            what = f"{result.get('model') or call['name']} replied: {_brief(reply)}"
        else:
            what = f"{call['name']} returned {_brief(result)}"
        tokens = "{} in, {} out".format(*event["tokens"]) if event.get("tokens") else ""
        return Step(event["number"], event["at"], call["agent"], what, tokens, event["at"] - call["at"])


def _what(event: Event) -> str:
    match event:
        case {"type": "run_started"}:
            return f"started: {_brief(event['task'])}" + _after(event.get("error"))
        case {"type": "nested_run_started", "start": start}:
            return f"started {start['app']} inside its turn: {_brief(start['task'])}"
        case {"type": "team_entered"}:
            return "takes the task for a nested coordinator"
        case {"type": "claimed"}:
            return "a process took the run up"
        case {"type": "call_reserved", "kind": "model"}:
            return f"asks {event['name']}"
        case {"type": "call_reserved"}:
            return f"calls {event['name']} {_brief(event.get('request', {}))}"
        case {"type": "noted"}:
            return f"noted {event['name']}: {_brief(event.get('data'))}"
        case {"type": "turn_ended"}:
            return _next(event["next"]) + (
                f"; output: {_brief(event['output'])}" if "output" in event else ""
            )
        case {"type": "turn_failed", "next": {"type": "finish"} as step}:
            return f"failed: {event['error']}" + ("; its branch is dropped" if step.get("skipped") else "")
        case {"type": "turn_failed"}:
            return f"failed: {event['error']}; {_next(event['next'])}"
        case {"type": "aggregated"}:
            return f"aggregated: {event['status']}" + _after(event.get("error"))
        case {"type": "halted"}:
            return f"stopped: {event['error']}"
        case {"type": "write_started"}:
            return f"sending {event['write']}"
        case {"type": "write_ended"}:
            detail = event.get("error") or ("receipt" in event and _brief(event["receipt"]))
            found = ", by its lookup" if event.get("source") == "lookup" else ""
            return f"{event['write']} {event['state'].replace('_', ' ')}{found}{_after(detail)}"
        case {"type": "expired"}:
            return f"{event['proposal']} expired"
        case {"type": "referred"}:
            return f"the rules put {event['proposal']} to people" + _after(" ".join(event.get("notes", ())))
    return _decision(event)


def _decision(event: Event) -> str:
    match event:
        case {"type": "approved"}:
            only = f", only {', '.join(event['only'])}" if "only" in event else ""
            return f"approved {event['proposal']} (digest {event['digest'][:12]}){only}{_more_needed(event)}"
        case {"type": "rejected"}:
            return f"rejected {event['proposal']}" + _after(event.get("reason"))
        case {"type": "edited"}:
            return f"edited {event['proposal']} into {event['replacement']['id']}"
        case {"type": "answered"}:
            return f"answered {event['question']}: {_brief(event['text'])}"
        case {"type": "resolved"}:
            outcome = "happened" if event["happened"] else "did not happen"
            return f"says that {event['write']} {outcome}{_more_needed(event)}"
        case {"type": "resumed"}:
            skipped = f", skipping {', '.join(event['skip'])}" if "skip" in event else ""
            return f"resumed{' with a new budget' if 'budget' in event else ''}{skipped}"
        case {"type": "undo_proposed"}:
            return f"asked for an undo: {_next(event['proposal'])}"
    return str(event["type"])


def _more_needed(event: Event) -> str:
    return "; more people are needed" if event.get("partial") else ""


def _next(step: Event) -> str:
    match step:
        case {"type": "hand_off"}:
            return f"handed off to {step['to']}" + _after(step["reason"])
        case {"type": "fan_out"}:
            targets = (f"{request['to']} ({request['reason']})" for request in step["requests"])
            return f"fanned out to {_brief(', '.join(targets))}"
        case {"type": "propose"}:
            return f"proposed {counted(len(step['writes']), 'write')} as {step['id']}"
        case {"type": "ask"}:
            return f"asked a person: {_brief(step['question'])}"
        case {"type": "try_again"}:
            return "will try again"
        case {"type": "replace"}:
            return f"{'skipped' if step['policy'] == 'skip' else 'escalated'} to {step['to']}"
    return f"{step['status']}{_after(step.get('error'))}"


def _brief(value: Any) -> str:
    return clipped(as_text(value), 200)


def _after(detail: object) -> str:
    return f": {detail}" if detail else ""
