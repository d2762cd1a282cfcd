"""The stages that flows are made of. Each takes a case one step further."""

from concurrent.futures import ThreadPoolExecutor

from handrail import bind, note
from handrail.agents.reflection import reflect
from handrail.apps.support.english.question import split_ticket
from handrail.apps.support.evidence.decision import either
from handrail.apps.support.flows.by_code import BY_CODE
from handrail.apps.support.flows.by_model import checks_failed
from handrail.apps.support.flows.case import Case, Kit
from handrail.apps.support.schema import Answer, Routing

_RETRY_TEMPERATURE = 0.8


def route(kit: Kit, case: Case) -> None:
    """Choose where to search. An unknown route asks if the ticket is unclear, and otherwise stops."""
    routes = kit.routes()
    verdict = routes.router.classify(case.ticket)
    case.routing = Routing(routes=verdict.routes, scores=verdict.scores, reason=verdict.reason)
    named = [name for name in routes.docs if case.question.casefold().rstrip(".").endswith(name.casefold())]
    if case.clarifications and named:
        case.routing = Routing(routes=named, scores=verdict.scores, reason="The customer named it.")
    note("routing", case.routing)
    if case.routing.routes:
        return
    topics = either(list(routes.docs))
    if not case.clarifications and (verdict.unsure or split_ticket(case.ticket)[0].is_vague):
        question = f"Is this about {topics}? Please say a little more."
        case.answer = Answer(outcome="clarify", text=question, question=question)
    else:
        text = f"This does not seem to be about {topics}, so no document was searched."
        case.answer = Answer(outcome="no_policy", text=text)


def search(kit: Kit, case: Case) -> None:
    """One search of everything; or, after routing, one of each route's documents, at the same time."""
    if case.routing is None:
        case.add(kit.search(case.ticket))
        return
    docs = kit.routes().docs
    with ThreadPoolExecutor() as pool:
        searches = [pool.submit(bind(kit.search.call), case.ticket, docs[r]) for r in case.routing.routes]
    # A failed search comes last, so that what the others found is kept if the budget ran out.
    for finished in sorted(searches, key=lambda future: future.exception() is not None):
        case.add(finished.result())


def draft(kit: Kit, case: Case) -> None:
    if case.answer is None:
        if case.passages is None:  # a model that searched nothing has not shown that there is no policy
            search(kit, case)
        case.answer = kit.decider.draft(kit, case)


def reflect_on_draft(kit: Kit, case: Case) -> None:
    if case.answer is not None:
        reflection = reflect(
            case.answer,
            review=lambda answer: kit.decider.review(kit, case, answer),
            revise=lambda answer, found: kit.decider.revise(kit, case, answer, found),
            max_revisions=kit.max_revisions,
        )
        case.answer, case.stopped = reflection.draft, reflection.stopped
        case.revisions += reflection.revisions


def retry(kit: Kit, case: Case) -> None:
    """Draft afresh, with no feedback, until a draft passes its checks or the tries run out. Keep the best."""
    if case.answer is None:
        return
    drafts = [case.answer]
    case.drafts.append(case.answer)
    # Code would only give the same draft again.
    while kit.decider is not BY_CODE and checks_failed(case.answer) and len(drafts) < kit.tries:
        drafts.append(kit.decider.draft(kit, case, temperature=_RETRY_TEMPERATURE, seed=len(drafts)))
        case.drafts.append(drafts[-1])
        case.answer = min(drafts, key=_faults)


def _faults(answer: Answer) -> int:
    """A claim that the budget left unchecked is no defect, but must not win over a checked one."""
    return len(checks_failed(answer)) + 2 * sum(not claim.supported for claim in answer.claims)
