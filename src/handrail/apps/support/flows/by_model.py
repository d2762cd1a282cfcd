"""A capable model reads the sections and decides the outcome. Code checks whatever it says.

The model names a source by its number and words a claim. Code finds the quote, checks the claim against it,
and adds the steps and restrictions of that section in the page's own words.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from typing import Any, NamedTuple

from handrail import BudgetExceeded
from handrail.agents.reflection import Defect
from handrail.apps.support.claims import MAX_CLAIM_CHARACTERS
from handrail.apps.support.documents.passages import excerpts
from handrail.apps.support.documents.pieces import has_steps
from handrail.apps.support.english.words import terms
from handrail.apps.support.evidence.decision import WORTH_QUOTING
from handrail.apps.support.evidence.findings import Finding
from handrail.apps.support.evidence.rivals import may_disagree, separate_cases
from handrail.apps.support.flows import prompts, replies
from handrail.apps.support.flows.case import Case, Decider, Kit
from handrail.apps.support.flows.sources import Source, sources_for
from handrail.apps.support.schema import Answer, Citation, Claim
from handrail.apps.support.tools import NO_CITATION, NOT_CHECKED

_MAX_TOKENS = 800
_EXCERPTS_CITED = 3
_LEAST_QUOTE_WORDS = 30
# Nothing can check a bare yes or no against a source.
_VERDICT = re.compile(r"\A\W*(?:yes|no)\s*[,.!:;]\s*(?=\w)", re.IGNORECASE)
# The customer never sees the prompt's numbering, and the claim check would take it for an invented figure.
_NUMBERS = r"\[\d+\](?:(?:,| and|, and)? ?\[\d+\])*"
_NAMED_SOURCES = re.compile(rf"\b(?:the )?source(s?) {_NUMBERS}", re.IGNORECASE)
_ATTRIBUTION = re.compile(rf",? ?\baccording to (?:the )?sources? {_NUMBERS},?", re.IGNORECASE)
_FOOTNOTES = re.compile(rf" {_NUMBERS}(?=[.,;]|\Z)")


class _Cited(NamedTuple):
    """A claim of the model's, and the evidence that it named, if that exists."""

    claim: Claim
    finding: Finding | None


def draft(kit: Kit, case: Case, feedback: str = "", kept: Sequence[Claim] = (), **settings: Any) -> Answer:
    """`kept` are claims of an earlier draft, which stay if this one is an answer and leaves their page out."""
    sources = sources_for(kit, case)
    is_brief = kit.model.provider == "local"
    shape = prompts.brief_draft(len(kit.finder.parts(case.ticket))) if is_brief else prompts.Draft
    drafted = kit.model.ask(
        prompts.prompt(case, sources, feedback), shape, max_tokens=_MAX_TOKENS, **settings
    )
    if drafted.outcome == "no_policy":
        return replies.compose("no_policy", [])

    written = dict.fromkeys((_tidy(claim.text), claim.source) for claim in drafted.claims)
    numbered = {number: source.finding for number, source in enumerate(sources, 1)}
    cited = [
        _Cited(_checked(kit, text, numbered.get(number)), numbered.get(number)) for text, number in written
    ]
    claims = [one.claim for one in cited]
    if drafted.outcome == "clarify":
        question = " ".join(drafted.question.split()) or "Could you say a little more about your case?"
        return replies.compose("clarify", claims, question=question)
    if drafted.outcome == "conflict" and _is_a_conflict(cited):
        return replies.compose("conflict", claims)
    return _answer(kit, case, _still_wanted(kept, cited, sources) + cited, sources, is_brief)


def review(kit: Kit, case: Case, answer: Answer) -> list[Defect]:
    """What the claim check found, and what the model finds when it is shown the draft and that check."""
    prompt = prompts.prompt(case, sources_for(kit, case), prompts.to_review(answer))
    verdict = kit.model.ask(prompt, prompts.Review, max_tokens=_MAX_TOKENS)
    found = checks_failed(answer)
    if verdict.verdict != "good":
        found.append(Defect(kind=verdict.verdict, detail=verdict.finding))
    arguments = {"query": verdict.search}
    if found and verdict.search and case.admit("reviewer", "search", arguments, ["search"]).valid:
        with suppress(BudgetExceeded):  # the draft can be revised all the same
            case.add(kit.search(**arguments))
    return found


def revise(kit: Kit, case: Case, answer: Answer, defects: list[Defect]) -> Answer:
    # Told of a question that it left out, a model may answer that one alone.
    only_incomplete = all(defect.kind == "unanswered" for defect in defects)
    kept = [claim for claim in answer.claims if only_incomplete and claim.supported and not claim.quoted]
    return draft(kit, case, prompts.to_revise(answer, defects), kept)


def checks_failed(answer: Answer) -> list[Defect]:
    """What code can see to be wrong. A claim that the budget left unchecked is not known to be."""
    found = [
        Defect(
            kind="missing_citation" if claim.problem == NO_CITATION else "unsupported_claim",
            detail=claim.problem,
            index=index,
        )
        for index, claim in enumerate(answer.claims)
        if not claim.supported and claim.problem != NOT_CHECKED
    ]
    return found + [Defect(kind="unanswered", detail=part) for part in answer.not_covered]


def _checked(kit: Kit, text: str, finding: Finding | None) -> Claim:
    if finding is None:
        return Claim(text=text, problem=NO_CITATION)
    citation = Citation(doc=finding.passage.doc, quote=_quote_for(text, finding))
    try:
        verdict = kit.check_claim(text, citation.doc, citation.quote)
    except BudgetExceeded:
        return Claim(text=text, citations=[citation], problem=NOT_CHECKED)
    return Claim(text=text, citations=[citation], supported=verdict.supported, problem=verdict.reason)


def _quote_for(claim: str, finding: Finding) -> str:
    """The stretch of the section, or else the restriction, that has most of the claim's words."""
    section = finding.passage.whole
    candidates = {one.quote: one.reading for one in excerpts(finding.passage.widened())}
    candidates |= {sentence: sentence for sentence in finding.passage.restrictions}
    uncovered = set(terms(claim))
    chosen: list[str] = []
    while len(chosen) < _EXCERPTS_CITED:
        shared = {quote: uncovered & set(terms(reading)) for quote, reading in candidates.items()}
        best = max(shared, key=lambda quote: (len(shared[quote]), -len(quote)))
        if not chosen and best not in section:
            return best
        # One word more is no reason to cite another sentence, which could lend it to a wrong claim.
        if chosen and (len(shared[best]) < 2 or best not in section):
            break
        chosen.append(best)
        uncovered -= shared[best]
    return section[min(map(section.index, chosen)) : max(section.index(one) + len(one) for one in chosen)]


def _is_a_conflict(sides: Sequence[_Cited]) -> bool:
    """That the pages disagree is a claim too. It needs two sides that stand, differ, and cover the same case."""
    standing = [
        (claim.text, finding)
        for claim, finding in sides
        if finding and (claim.supported or claim.problem == NOT_CHECKED)
    ]
    return any(
        may_disagree(one, other) and not separate_cases(first, second)
        for (one, first), (other, second) in combinations(standing, 2)
    )


def _still_wanted(kept: Sequence[Claim], cited: Sequence[_Cited], sources: Sequence[Source]) -> list[_Cited]:
    """The earlier claims on sections that the new draft does not speak of."""
    left_out = [source.finding for source in sources if all(source.finding != one.finding for one in cited)]
    return [
        _Cited(claim, finding)
        for claim in kept
        for finding in left_out
        if claim.citations[0].doc == finding.passage.doc and claim.citations[0].quote in finding.passage.whole
    ]


def _answer(kit: Kit, case: Case, cited: list[_Cited], sources: Sequence[Source], is_brief: bool) -> Answer:
    """It is marked unsure if no section that the model chose seems to answer the whole question."""
    findings = [one.finding for one in cited if one.finding]
    unsure = bool(findings) and all(one.chance < WORTH_QUOTING or one.misses_something for one in findings)
    parts = kit.finder.parts(case.ticket)
    answered = {source.part for source in sources if source.finding in findings}
    not_covered = [part.asked for part in parts if len(parts) > 1 and part not in answered]
    claims = _completed(cited, is_brief)
    return replies.compose("answer", claims, not_covered=not_covered, unsure=unsure)


def _completed(cited: Sequence[_Cited], is_brief: bool) -> list[Claim]:
    """After the claims on each section come its restrictions, and its own words where the claims fall short.

    They always may if the model was held to a brief draft.
    """
    room = replies.MAX_WORDS - len(replies.DOUBT.split()) - replies.words_in([one.claim for one in cited])
    sections = list(dict.fromkeys(one.finding for one in cited))
    limit = max(room, 0) // len(sections)
    aim = min(limit, replies.AIM_WORDS // len(sections))
    claims: list[Claim] = []
    for finding in sections:
        own = [one.claim for one in cited if one.finding == finding]
        claims += own
        if finding is None:
            continue
        added = replies.restrictions_on(finding)
        needs_steps = finding.part.asks_how and has_steps(finding.passage.whole)
        falls_short = is_brief or needs_steps or not all(claim.supported for claim in own)
        if falls_short and limit >= _LEAST_QUOTE_WORDS:
            added = replies.quote_section(finding, aim, limit)
        claims += replies.not_yet_said(added, claims)
    return claims


def _tidy(text: str) -> str:
    text = _VERDICT.sub("", " ".join(text.split()))
    text = _NAMED_SOURCES.sub(r"the page\1", _ATTRIBUTION.sub("", text))
    text = _FOOTNOTES.sub("", text).strip()[:MAX_CLAIM_CHARACTERS]
    return text[:1].upper() + text[1:]


BY_MODEL = Decider(draft, review, revise)
