"""Decides, in code, what the evidence allows: to answer, to ask, to report a conflict, or nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from handrail.apps.support.documents.passages import Passage, joined
from handrail.apps.support.english.question import Part, specifics
from handrail.apps.support.english.words import stem, terms
from handrail.apps.support.evidence.conditions import open_condition, separate_conditions
from handrail.apps.support.evidence.findings import Finding, weigh
from handrail.apps.support.evidence.rivals import contradict_outright, differ, separate_cases
from handrail.apps.support.schema import Outcome

_CANDIDATES = 6
_ANSWERS = 0.5  # the chance from which an excerpt is taken to answer
_RIVALS = 0.4  # the same for its rival, as a missed conflict costs more than a needless one
_HOPELESS = 0.1  # below this, it is not even worth a question to the customer
# In logits of relevance:
_CLOSE = 3.0  # an excerpt within this of the most relevant is about as good
_SURE = 5.0  # from here, even a very short question has found its page
_IRRELEVANT = -6.0
_AMBIGUOUS_FROM = {1: 2, 2: 2, 3: 3}  # by a question's number of topic words, how many pages must fit it


@dataclass(frozen=True)
class Decision:
    """`findings` are the best answer to each part, or the sides. `sources` are what a draft may cite."""

    outcome: Outcome
    findings: list[Finding] = field(default_factory=list)
    sources: list[Finding] = field(default_factory=list)
    question: str = ""
    not_covered: list[str] = field(default_factory=list)


def decide(parts: Sequence[Part], passages: Sequence[Passage]) -> Decision:
    """Of a mixed ticket's outcomes, a conflict comes first, then an answer, then a question."""
    decisions = [_decide_part(part, passages) for part in parts]
    order = ["conflict", "answer", "clarify", "no_policy"]
    chosen = min(decisions, key=lambda decision: order.index(decision.outcome))
    if chosen.outcome == "no_policy":
        return chosen
    shown = [d for d in decisions if d is chosen or d.outcome == chosen.outcome == "answer"]
    sources_each = 2 if len(shown) == 1 else 1
    return replace(
        chosen,
        findings=[finding for decision in shown for finding in decision.findings],
        sources=[source for decision in shown for source in decision.sources[:sources_each]],
        not_covered=[part.asked for part, d in zip(parts, decisions, strict=True) if d not in shown],
    )


def either(options: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(options[:-1]), options[-1]]))


def _decide_part(part: Part, passages: Sequence[Passage]) -> Decision:
    if part.is_vague:
        return Decision("clarify", question="Which product, policy or problem do you mean?")
    findings = weigh(part, passages)[:_CANDIDATES]
    close = [finding for finding in findings if finding.relevance > findings[0].relevance - _CLOSE]
    best = max(close[:3], key=lambda finding: finding.chance, default=None)
    if best is None or best.chance < _HOPELESS:
        return Decision("no_policy")
    if topics := _competing_topics(part, close):
        return Decision("clarify", question=f"Which do you mean: {either(topics)}?")
    if best.chance < _ANSWERS:
        return Decision("no_policy")

    best = next((other for other in close if _is_picked(other, best)), best)
    others = [other for other in findings if not _overlap(other, best) and other.relevance > _IRRELEVANT]
    rivals = [other for other in others if _on_topic(other, best) and differ(best, other)]
    disputes = [decision for rival in rivals if (decision := _between(best, rival))]
    if disputes:
        return disputes[0]
    if condition := open_condition(best):
        return Decision("clarify", [best], question=f'Is this true in your case: "{condition}"?')
    agreeing = [other for other in others if other not in rivals or best.part.is_yes_or_no]
    return Decision("answer", [best], _sources(best, [other for other in agreeing if other in close]))


def _sources(best: Finding, others: list[Finding]) -> list[Finding]:
    """The best excerpt, with its neighbour if that is relevant too; then the others that answer."""
    first = best
    for other in others:
        if other.passage == best.passage and (both := joined(best.passage, best.excerpt, other.excerpt)):
            first = replace(best, excerpt=both)
    return [first, *(other for other in others if not _overlap(other, first) and other.chance >= _ANSWERS)]


def _on_topic(other: Finding, best: Finding) -> bool:
    """A far less relevant excerpt is no rival if it also lacks a word that the question turns on."""
    lacks = any(match < 0.5 and best.matches[word] == 1 for word, match in other.matches.items())
    likely = other.chance >= _RIVALS or (
        other.chance >= _HOPELESS and separate_cases(best, other) is not None
    )
    return likely and not (lacks and other.relevance < best.relevance - _CLOSE)


def _overlap(one: Finding, other: Finding) -> bool:
    return one.excerpt.quote in other.excerpt.quote or other.excerpt.quote in one.excerpt.quote


def _is_picked(one: Finding, other: Finding) -> bool:
    """Whether the two cover different cases, and the ticket names the first one's alone."""
    asked = set(terms(one.part.text))
    mine, theirs = (set(terms(phrase)) for phrase in separate_cases(one, other) or ("", ""))
    return bool(asked & (mine - theirs)) and not asked & (theirs - mine)


def _between(best: Finding, rival: Finding) -> Decision | None:
    """What two different answers amount to; nothing, if the question itself picks the first."""
    sides = [best, rival]
    asked = set(map(stem, specifics(best.part.text)))
    if named := separate_cases(best, rival):
        if _is_picked(best, rival) or best.part.is_yes_or_no:
            return None
        return Decision("clarify", sides, question=f"Which do you mean: {either(named)}?")
    if best.passage.doc != rival.passage.doc:
        if best.part.is_yes_or_no and (conditions := separate_conditions(best, rival)):
            options = either([f'"{condition}"' for condition in conditions])
            return Decision("clarify", sides, question=f"Which is true in your case: {options}?")
        return Decision("conflict", sides)
    # Within one document, a second figure is more often another rule than a contradiction.
    picked = asked & (set(terms(best.text)) - set(terms(rival.text)))
    if not picked and best.passage != rival.passage and contradict_outright(best, rival):
        return Decision("conflict", sides)
    return None


def _competing_topics(part: Part, close: list[Finding]) -> list[str]:
    """The titles of the documents that a very short question fits about equally, if there are several."""
    fitting = [finding for finding in close if min(finding.matches.values(), default=0) > 0.6]
    titles = list(dict.fromkeys(finding.passage.heading.split(" > ")[0] for finding in fitting))
    enough = _AMBIGUOUS_FROM.get(len(specifics(part.text)))
    return titles[:4] if enough and len(titles) >= enough and close[0].relevance < _SURE else []
