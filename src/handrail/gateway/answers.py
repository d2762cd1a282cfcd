"""What a client is told of its write. Each answer is read by a model, so it says in words what to do next."""

from mcp import MCPError

from handrail.gateway.caller import Json
from handrail.gateway.catalogue import Offer
from handrail.protocol.data import digest_of, encode
from handrail.protocol.proposals import Write
from handrail.protocol.report import RunResult
from handrail.protocol.status import UNFINISHED, TaskStatus
from handrail.runtime.gate_outcomes import not_written
from handrail.text.display import local_time

_STALE_SECONDS = 600.0
"""A caller who is given an outcome older than this may have meant a new call, and is told so."""
_CALL_AGAIN = (
    "Call this tool again with exactly the same arguments to get the outcome. That will not send it twice."
)


def error(text: str) -> Json:
    return {"content": [{"type": "text", "text": text}], "isError": True}


def is_outcome(run: RunResult) -> bool:
    """Whether the answer to it is the last word. Being told "waiting" or "unknown" is not."""
    return run.status not in UNFINISHED and not run.waiting_for


def is_settled(run: RunResult) -> bool:
    """Whether there is no use in holding the call any longer."""
    return run.status not in UNFINISHED or any(isinstance(wait, Write) for wait in run.waiting_for)


def answer_to(run: RunResult, offer: Offer, arguments: Json, called_at: float) -> Json:
    """Raises the server's own `MCPError`, if that was its answer."""
    if not is_outcome(run):
        return error(f"{_why_not_yet(run)} {_CALL_AGAIN}")
    write = run.writes[-1] if run.writes else None
    if write is None or write.state not in ("written", "unknown"):
        return error(not_written(run))
    result = _servers_answer(write, offer)
    remarks = []
    if digest_of(write.arguments) != digest_of(arguments):
        remarks.append(f"A person edited this call. It was sent with: {encode(write.arguments).decode()}")
    if write.last_sent_at and called_at - write.last_sent_at > _STALE_SECONDS:
        remarks.append(
            f"This is the outcome of your identical call, which was sent at {local_time(write.last_sent_at)}. "
            "Nothing was sent now. To do it once more, call again."
        )
    return result | {"content": [*result["content"], *({"type": "text", "text": text} for text in remarks)]}


def _servers_answer(write: Write, offer: Offer) -> Json:
    receipt = write.receipt if isinstance(write.receipt, dict) else {}
    if isinstance(receipt.get("content"), list):
        return receipt
    if write.state == "unknown" and "error" in receipt:
        raise MCPError(**receipt["error"])
    if write.state == "unknown":
        return error(
            f"It is unknown whether this call had any effect, and it will not be sent again. {write.error}"
        )
    text = "This call has happened, and must not be made again. The server's own result was lost."
    # A client refuses a success that lacks the structured content which the tool promised.
    return error(text) | {"isError": bool(offer.spec.get("outputSchema"))}


def _why_not_yet(run: RunResult) -> str:
    for wait in run.waiting_for:
        if not isinstance(wait, Write):
            return f"Nothing has happened yet: proposal {wait.id} is waiting for a person's approval in Handrail."
        if wait.state == "unknown":
            return (
                f"It is unknown whether this call happened ({wait.error or 'it was interrupted'}). "
                f"It will not be sent again until a person has checked, and resolved write {wait.id} in Handrail."
            )
        return f"Nothing has happened: write {wait.id} was stopped ({wait.error}), and waits for a person."
    if any(write.state == "unknown" for write in run.writes):
        return f"Proposal {run.proposals[-1].id} was approved and sent, and the server has not answered yet."
    if run.status is TaskStatus.WAITING or run.error:
        return f"Nothing has happened yet: run {run.run_id} has stopped, and waits for a person. {run.error}"
    if run.proposals and run.proposals[-1].state == "approved":
        return f"Nothing has happened yet: proposal {run.proposals[-1].id} is approved, and waits for its server."
    return f"Nothing has happened yet: run {run.run_id} is waiting to be proposed for approval in Handrail."
