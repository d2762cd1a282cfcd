"""Decides, in code, what the evidence allows: to answer, to ask, to report a conflict, or nothing."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from handrail.apps.support.documents.finder import is_opposite
from handrail.apps.support.documents.pieces import has_steps
from handrail.apps.support.documents.restrictions import names_a_plan
from handrail.apps.support.english.question import Part, specifics
from handrail.apps.support.english.words import stem, terms
from handrail.apps.support.evidence.conditions import open_condition, separate_conditions
from handrail.apps.support.evidence.findings import Finding, by_relevance
from handrail.apps.support.evidence.rivals import contradict_outright, differ, separate_cases
from handrail.apps.support.schema import Outcome

_CANDIDATES = 6
_LEADING = 4  # how many of the best excerpts may be the answer
# By the chance that an excerpt answers:
_SURE = 0.75  # below this, the reply says that it is unsure
_ANSWERS = 0.5  # from here, a second section is worth quoting too
RIVALS = 0.4  # from here it can contradict the best, as a missed conflict costs more than a needless one
WORTH_QUOTING = 0.35
_HOPELESS = 0.1  # below this, it is not even worth a question to the customer
# By the search's score:
_CLOSE_SCORE = 3.5  # a passage within this of the first is about as good
_SHARPNESS = 0.44  # turns scores into the odds of being the right section
_SURE_SHARE = 0.65  # of those odds, which the quoted sections must have between them
_FOUND = 38.0  # from here, even a very short question has found its page
_AMBIGUOUS = {1: (2, 5.5), 2: (3, 5.0), 3: (3, 4.0)}  # by topic words: how many pages must fit, within what
# By the logit of an excerpt's relevance:
_CLOSE = 3.0  # an excerpt within this of the most relevant is about as good
_IRRELEVANT = -6.0
_RELATED = 0.6  # the likeness from which a passage is taken to have a word of the question


@dataclass(frozen=True)
class Decision:
    """`findings` are the best answer to each part, or the sides.

    `runner_up` is another section that answers a single question nearly as well.
    """

    outcome: Outcome
    findings: list[Finding] = field(default_factory=list)
    runner_up: Finding | None = None
    unsure: bool = False
    question: str = ""
    not_covered: list[str] = field(default_factory=list)


def decide(evidence: Mapping[Part, Sequence[Finding]]) -> Decision:
    """Of a mixed ticket's outcomes, a conflict comes first, then an answer, then a question."""
    decisions = {
        part: _decide_part(part, findings, len(evidence) == 1) for part, findings in evidence.items()
    }
    order = ["conflict", "answer", "clarify", "no_policy"]
    chosen = min(decisions.values(), key=lambda decision: order.index(decision.outcome))
    if chosen.outcome == "no_policy" or len(decisions) == 1:
        return chosen
    shown = [one for one in decisions.values() if one is chosen or one.outcome == chosen.outcome == "answer"]
    return replace(
        chosen,
        findings=[finding for decision in shown for finding in decision.findings],
        runner_up=None,
        unsure=any(decision.unsure for decision in shown),
        not_covered=[part.asked for part, decision in decisions.items() if decision not in shown],
    )


def either(options: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(options[:-1]), options[-1]]))


def _decide_part(part: Part, ranked: Sequence[Finding], is_alone: bool) -> Decision:
    if part.is_vague:
        return Decision("clarify", question="Which product, policy or problem do you mean?")
    leading = [finding for finding in ranked if finding.score > ranked[0].score - _CLOSE_SCORE][:_LEADING]
    if all(finding.chance < _HOPELESS for finding in leading):
        return _no_answer(leading)
    if is_alone and (topics := _competing_topics(part, ranked)):
        return Decision("clarify", question=f"Which do you mean: {either(topics)}?")
    best = next((finding for finding in leading if finding.chance >= WORTH_QUOTING), None)
    if best is None:
        return _no_answer(leading)

    best = next((other for other in leading if _is_picked(other, best)), best)
    if part.asks_how and not part.wants:  # two ways to do a thing are no conflict
        return _answer(_procedure_for(best, ranked), leading, ranked)
    if dispute := _dispute(best, ranked):
        return dispute
    if condition := open_condition(best):
        return Decision("clarify", [best], question=f'Is this true in your case: "{condition}"?')
    return _answer(best, leading, ranked)


def _no_answer(leading: Sequence[Finding]) -> Decision:
    """The customer may have another name for the same thing, so a near miss is shown, as doubtful."""
    if leading and leading[0].is_a_near_miss:
        return Decision("answer", [leading[0]], unsure=True)
    return Decision("no_policy")


def _dispute(best: Finding, ranked: Sequence[Finding]) -> Decision | None:
    """A conflict, or a question to the customer, if another excerpt gives a different answer."""
    for other in by_relevance(ranked)[:_CANDIDATES]:
        is_rival = not _overlap(other, best) and other.relevance > _IRRELEVANT and _on_topic(other, best)
        if not is_rival or not differ(best, other) or _its_page_agrees(other, best, ranked):
            continue
        if decision := _between(best, other):
            return decision
    return None


def _its_page_agrees(rival: Finding, best: Finding, ranked: Sequence[Finding]) -> bool:
    """Whether the rival's own page gives the best one's figure in a section that fits the question better."""
    return rival.passage.doc != best.passage.doc and any(
        other.passage.doc == rival.passage.doc
        and other.score > rival.score
        and any(figure.equals(mine) for figure in other.figures for mine in best.figures)
        for other in ranked
    )


def _procedure_for(best: Finding, ranked: Sequence[Finding]) -> Finding:
    """The best section if it has steps; or, if it only introduces others, the best of those that has."""
    for other in (best, *ranked):
        is_inside = other.passage.doc == best.passage.doc and other.passage.heading.startswith(
            best.passage.heading
        )
        if is_inside and has_steps(other.passage.whole):
            return other
    return best


def _answer(best: Finding, leading: Sequence[Finding], ranked: Sequence[Finding]) -> Decision:
    """It is unsure if the section may not answer at all, or if several others fit about as well."""
    elsewhere = (other for other in leading if other.passage.whole != best.passage.whole)
    likely = (other for other in elsewhere if other.chance >= _ANSWERS)
    runner_up = next((other for other in likely if not is_opposite(other.part, other.passage)), None)
    runner_up = _plan_needed(best, ranked) or runner_up
    rivals = [
        other for other in ranked if other in (best, runner_up) or not is_opposite(other.part, other.passage)
    ]
    odds = {other.passage.whole: math.exp(_SHARPNESS * other.score) for other in reversed(rivals)}
    share = sum(odds[one.passage.whole] for one in (best, runner_up) if one) / sum(odds.values())
    unsure = best.chance < _SURE or best.misses_something or share < _SURE_SHARE
    return Decision("answer", [best], runner_up, unsure)


def _plan_needed(best: Finding, ranked: Sequence[Finding]) -> Finding | None:
    """If the customer names their plan and the best section names none: a page on the same thing that does."""
    if not names_a_plan(best.part.with_context) or any(map(names_a_plan, best.passage.restrictions)):
        return None
    topic = {stem(word) for word in best.part.topic if not names_a_plan(word)}
    for other in ranked:
        title = other.passage.heading.split(" > ")[0]
        if topic & set(terms(title)) and any(map(names_a_plan, other.passage.restrictions)):
            return other
    return None


def _on_topic(other: Finding, best: Finding) -> bool:
    """A far less relevant excerpt is no rival if it also lacks a word that the question turns on."""
    lacks = any(match < 0.5 and best.matches[word] == 1 for word, match in other.matches.items())
    likely = other.chance >= RIVALS or (other.chance >= _HOPELESS and separate_cases(best, other) is not None)
    return likely and not (lacks and other.relevance < best.relevance - _CLOSE)


def _overlap(one: Finding, other: Finding) -> bool:
    return one.excerpt.quote in other.excerpt.quote or other.excerpt.quote in one.excerpt.quote


def _is_picked(one: Finding, other: Finding) -> bool:
    """Whether the two cover different cases, and the ticket names the first one's alone."""
    asked = set(terms(one.part.with_context))
    mine, theirs = (set(terms(phrase)) for phrase in separate_cases(one, other) or ("", ""))
    return bool(asked & (mine - theirs)) and not asked & (theirs - mine)


def _between(best: Finding, rival: Finding) -> Decision | None:
    """What two different answers amount to; nothing, if the question itself picks the first."""
    sides = [best, rival]
    asked = set(map(stem, specifics(best.part.with_context)))
    if named := separate_cases(best, rival):
        if _is_picked(best, rival) or best.part.is_yes_or_no:
            return None
        return Decision("clarify", sides, question=f"Which do you mean: {either(named)}?")
    if best.passage.doc != rival.passage.doc:
        if best.part.is_yes_or_no and (conditions := separate_conditions(best, rival)):
            if best.part.context:
                return None  # both can hold, and the customer has already told their case
            options = either([f'"{condition}"' for condition in conditions])
            return Decision("clarify", sides, question=f"Which is true in your case: {options}?")
        return Decision("conflict", sides)
    # Within one document, a second figure is more often another rule than a contradiction.
    picked = asked & (set(terms(best.text)) - set(terms(rival.text)))
    if not picked and best.passage != rival.passage and contradict_outright(best, rival):
        return Decision("conflict", sides)
    return None


def _competing_topics(part: Part, ranked: Sequence[Finding]) -> list[str]:
    """The titles of the documents that a very short question fits about equally, if there are several."""
    topic_words = len(specifics(part.with_context))
    if topic_words not in _AMBIGUOUS or (part.asks_how and topic_words > 2) or ranked[0].score >= _FOUND:
        return []
    pages, gap = _AMBIGUOUS[topic_words]
    close = [finding for finding in ranked if finding.score > ranked[0].score - gap]
    fitting = [finding for finding in close if min(finding.matches.values(), default=0) > _RELATED]
    titles = list(dict.fromkeys(finding.passage.heading.split(" > ")[0] for finding in fitting))
    return titles[:4] if len(titles) >= pages else []
