"""What became of a gated call, in words for the model that made it."""

from handrail.protocol.report import RunResult


def not_written(run: RunResult) -> str:
    """Why a run that has ended sent nothing."""
    if not run.proposals:
        if run.error:
            return f"Nothing has happened: the call was refused. {run.error}"
        return f"Nothing has happened: the call was {run.status}."
    proposal = run.proposals[-1]
    decision, error = proposal.decision, proposal.writes[0].error
    if proposal.state == "rejected" and decision:
        how = "denied by a rule" if decision.via == "rule" else f"rejected by {decision.by}"
        return f"Nothing has happened: proposal {proposal.id} was {how}. {decision.reason}".strip()
    if proposal.state == "expired":
        return f"Nothing has happened: proposal {proposal.id} expired before anyone approved it."
    if error:
        return f"Nothing has happened: proposal {proposal.id} was approved, but then refused. {error}"
    return f"Nothing has happened: proposal {proposal.id} was cancelled."
