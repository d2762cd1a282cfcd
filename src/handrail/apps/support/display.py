"""A response as lines for a person to read."""

from handrail.apps.support.documents.passages import plain
from handrail.apps.support.schema import Claim, Response


def describe(output: object) -> list[str]:
    """`output` is a `Response`, or the output of a run."""
    response = Response.model_validate(output)
    cited = [line for claim in response.claims for line in _citations(claim)]
    lines = []
    if routing := response.routing:
        lines += [f"Route: {' + '.join(routing.routes) or 'unknown'} ({routing.reason})", ""]
    if response.outcome == "answer":
        lines += _answer(response)
    elif response.outcome == "conflict":
        lines += ["The documents disagree:", *cited]
    else:
        lines += [response.question or response.text, *cited]

    notes = [f"Not answered: {part}" for part in response.not_covered]
    for revision in response.revisions:
        if revision.after is not None:
            kinds = dict.fromkeys(defect.kind.replace("_", " ") for defect in revision.trigger)
            notes.append(f"Revised after review: {', '.join(kinds)}.")
    notes += [f"Refused {action.tool}: {action.reason}" for action in response.actions if not action.valid]
    if response.stopped:
        notes.append(f"Cut short. {response.stopped}")
    if response.resolution:
        notes.append(f"Reply from staff: {response.resolution}")
    return [*lines, "", *notes] if notes else lines


def _answer(response: Response) -> list[str]:
    """The reply, and under it its pages. The page's own words are shown where a model has reworded them."""
    text = response.text.partition("\nNot answered: ")[0]
    for claim in response.claims:
        text = text.replace(f"[Unsupported: {claim.text}]", _marked(claim))
    sources = [line for claim in response.claims if not claim.quoted for line in _citations(claim)]
    docs = dict.fromkeys(cited.doc for claim in response.claims for cited in claim.citations)
    return [*text.split("\n"), "", f"From {', '.join(docs) or 'no document'}", *dict.fromkeys(sources)]


def _marked(claim: Claim) -> str:
    return claim.text if claim.supported else f"UNSUPPORTED ({claim.problem}): {claim.text}"


def _citations(claim: Claim) -> list[str]:
    return [f'  {cited.doc}: "{plain(cited.quote)}"' for cited in claim.citations]
