"""An event in a few words. Long values are cut short here, and are whole in the event itself."""

from typing import Any

from handrail.protocol.attachments import separated
from handrail.text.display import as_text, clipped, counted

Event = dict[str, Any]
BRIEF = 200
"""The most characters of one value that a sentence holds."""


def actor(event: Event) -> str:
    """The agent, or the person and the means that they used."""
    if "via" in event:
        return f"{event['by']} ({event['via']})"
    return event.get("agent") or event.get("by") or ""


def reply(call: Event, settled: Event) -> str:
    """What came of a call."""
    if failure := settled.get("failure"):
        return f"raised {failure['name']}: {failure['message']}"
    result: Any = settled.get("result")
    if call["kind"] == "model":
        said = result.get("tool_calls") or result.get("text", "")
        return f"{result.get('model') or call['name']} replied: {_brief(said)}"
    return f"returned {_brief(result)}"


def sentence(event: Event) -> str:
    match event:
        case {"type": "run_started"}:
            return f"started: {_brief(event['task'])}" + _after(event.get("error"))
        case {"type": "nested_run_started", "start": start}:
            return f"started {start['app']} inside its turn: {_brief(start['task'])}"
        case {"type": "team_entered"}:
            return "takes the task for a nested coordinator"
        case {"type": "claimed"}:
            return "a process took the run up"
        case {"type": "abandoned"}:
            return "left for another process to take up" + _after(event.get("reason"))
        case {"type": "call_reserved", "kind": "model"}:
            return f"asks {event['name']}" + _after(_brief(event.get("request") or ""))
        case {"type": "call_reserved"}:
            return f"calls {event['name']} {_brief(event.get('request', {}))}"
        case {"type": "noted"}:
            return f"noted {event['name']}: {_brief(event.get('data'))}"
        case {"type": "turn_ended", "output": output}:
            return f"{_next(event['next'])}; output: {_brief(output)}"
        case {"type": "turn_ended"}:
            return _next(event["next"])
        case {"type": "turn_failed", "next": {"type": "finish", "skipped": True}}:
            return f"failed: {event['error']}; its branch is dropped"
        case {"type": "turn_failed", "next": {"type": "finish"}}:
            return f"failed: {event['error']}"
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
        case {"type": "joined"}:
            earlier = sum(end - start for start, end in event["shown"])
            return f"took its turn in the thread, with {counted(earlier, 'item')} of history"
        case {"type": "summarised"}:
            return f"summed up {counted(event['items'], 'item')} of history: {_brief(event['text'])}"
        case {"type": "withdrawn"}:
            return f"withdrew {event['proposal']}"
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
            retried = f", trying {', '.join(event['retry'])} again" if event.get("retry") else ""
            return f"resumed{' with a new budget' if 'budget' in event else ''}{skipped}{retried}"
        case {"type": "cancelled"}:
            return "cancelled the run"
        case {"type": "undo_proposed"}:
            return f"asked for an undo: {_next(event['proposal'])}"
    return str(event["type"]).replace("_", " ")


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
    return clipped(as_text(separated(value)[0]), BRIEF)


def _after(detail: object) -> str:
    return f": {detail}" if detail else ""
