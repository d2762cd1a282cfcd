"""The reviewer: is every claim supported, does every citation exist, and is the question answered?"""

from contextlib import suppress

from handrail import BudgetExceeded
from handrail.agents.reflection import Defect
from handrail.apps.support.english.quantities import quantities
from handrail.apps.support.english.question import specifics
from handrail.apps.support.evidence.decision import Decision
from handrail.apps.support.flows.case import Case, Kit
from handrail.apps.support.flows.drafting import NOT_CHECKED, compose, write
from handrail.apps.support.schema import Answer, Claim
from handrail.apps.support.tools import NO_CITATION


def review(kit: Kit, case: Case, answer: Answer) -> list[Defect]:
    """Search once more, then list what is wrong with the answer in the light of all the evidence."""
    arguments = {"query": _second_query(case, answer)}
    may_change = answer.outcome in ("answer", "no_policy")
    if may_change and case.admit("reviewer", "search", arguments, ["search"]).valid:
        with suppress(BudgetExceeded):  # the claims can be reviewed all the same
            case.add(kit.search(**arguments))
    decision = kit.decide(case)
    if decision.outcome != answer.outcome:
        return [Defect(kind="wrong_outcome", detail=f"The evidence now points to {decision.outcome}.")]
    return defects(answer, decision)


def defects(answer: Answer, decision: Decision) -> list[Defect]:
    if answer.outcome != "answer":
        return []
    found = [
        Defect(
            kind="missing_citation" if claim.problem == NO_CITATION else "unsupported_claim",
            detail=claim.problem,
            index=index,
        )
        for index, claim in enumerate(answer.claims)
        if not claim.supported and claim.problem != NOT_CHECKED
    ]
    for best in decision.findings:
        quotes = {source.excerpt.quote for source in decision.sources if source.part == best.part}
        claims = [claim for claim in answer.claims if any(cited.quote in quotes for cited in claim.citations)]
        needs_number = best.part.wants and quantities(best.excerpt.reading)
        if not claims or (needs_number and not any(quantities(claim.text) for claim in claims)):
            found.append(Defect(kind="unanswered", detail=best.part.asked))
    return found


def revise(kit: Kit, case: Case, answer: Answer, found: list[Defect]) -> Answer:
    """Draft again with the reviewer's findings. Claims that passed are kept."""
    decision = kit.decide(case)
    if decision.outcome != answer.outcome:
        return write(kit, case.question, decision)
    kept = [claim for claim in answer.claims if claim.supported]
    advice = " ".join(dict.fromkeys(_advice(defect, answer.claims) for defect in found))
    revised = write(kit, case.question, decision, f"{advice} Keep to the exact words of the source.")
    # A draft that repeats a claim which passed, or fails where that one passed, adds nothing.
    cited = [claim.citations for claim in kept]
    new = [claim for claim in revised.claims if claim.supported or claim.citations not in cited]
    return compose(decision, list({claim.text: claim for claim in [*kept, *new]}.values()))


def _advice(defect: Defect, claims: list[Claim]) -> str:
    # The rejected words are left out: a small model repeats whatever it is shown.
    if defect.index is None:
        return f"Your last reply did not answer: {defect.detail}"
    return f"A claim in your last reply was rejected: {claims[defect.index].problem}."


def _second_query(case: Case, answer: Answer) -> str:
    """What went unanswered; else the cited words, which find a page that says otherwise; else keywords."""
    quotes = [citation.quote for claim in answer.claims for citation in claim.citations]
    return " ".join(answer.not_covered or quotes[:1] or specifics(case.question))
