"""The stages that flows are made of. Each takes a case one step further."""

from concurrent.futures import ThreadPoolExecutor

from handrail import bind, note
from handrail.agents.reflection import reflect
from handrail.apps.support.english.question import split_ticket
from handrail.apps.support.evidence.decision import Decision, either
from handrail.apps.support.flows.case import Case, Kit
from handrail.apps.support.flows.drafting import write
from handrail.apps.support.flows.review import defects, review, revise
from handrail.apps.support.schema import Answer, Routing

_RETRY_TEMPERATURE = 0.8


def route(kit: Kit, case: Case) -> None:
    """Choose where to search. An unknown route asks if the ticket is unclear, and otherwise stops."""
    routes = kit.routes()
    verdict = routes.router.classify(case.question)
    case.routing = Routing(routes=verdict.routes, scores=verdict.scores, reason=verdict.reason)
    named = [name for name in routes.docs if case.question.casefold().rstrip(".").endswith(name.casefold())]
    if case.clarifications and named:
        case.routing = Routing(routes=named, scores=verdict.scores, reason="The customer named it.")
    note("routing", case.routing)
    if case.routing.routes:
        return
    topics = either(list(routes.docs))
    if not case.clarifications and (verdict.unsure or split_ticket(case.question)[0].is_vague):
        question = f"Is this about {topics}? Please say a little more."
        case.answer = Answer(outcome="clarify", text=question, question=question)
    else:
        text = f"This does not seem to be about {topics}, so no document was searched."
        case.answer = Answer(outcome="no_policy", text=text)


def search(kit: Kit, case: Case) -> None:
    """One search of everything; or, after routing, one of each route's documents, at the same time."""
    if case.routing is None:
        case.add(kit.search(case.question))
        return
    docs = kit.routes().docs
    with ThreadPoolExecutor() as pool:
        searches = [pool.submit(bind(kit.search.call), case.question, docs[r]) for r in case.routing.routes]
    # A failed search comes last, so that what the others found is kept if the budget ran out.
    for finished in sorted(searches, key=lambda future: future.exception() is not None):
        case.add(finished.result())


def draft(kit: Kit, case: Case) -> None:
    if case.answer is None:
        if case.passages is None:  # a model that searched nothing has not shown that there is no policy
            search(kit, case)
        case.answer = write(kit, case.question, kit.decide(case))


def reflect_on_draft(kit: Kit, case: Case) -> None:
    if case.answer is not None:
        reflection = reflect(
            case.answer,
            review=lambda answer: review(kit, case, answer),
            revise=lambda answer, found: revise(kit, case, answer, found),
            max_revisions=kit.max_revisions,
        )
        case.answer, case.stopped = reflection.draft, reflection.stopped
        case.revisions += reflection.revisions


def retry(kit: Kit, case: Case) -> None:
    """Draft afresh, with no feedback, until a draft passes its checks or the tries run out. Keep the best."""
    if case.answer is None:
        return
    decision = kit.decide(case)
    drafts = [case.answer]
    case.drafts.append(case.answer)
    while defects(case.answer, decision) and len(drafts) < kit.tries:
        drafts.append(write(kit, case.question, decision, temperature=_RETRY_TEMPERATURE, seed=len(drafts)))
        case.drafts.append(drafts[-1])
        case.answer = min(drafts, key=lambda answer: _faults(answer, decision))


def _faults(answer: Answer, decision: Decision) -> int:
    """A claim that the budget left unchecked is no defect, but must not win over a checked one."""
    return len(defects(answer, decision)) + 2 * sum(not claim.supported for claim in answer.claims)
