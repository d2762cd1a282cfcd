"""The sections that a model is given to read."""

import itertools
import math
from typing import NamedTuple

from handrail.apps.support.english.question import Part
from handrail.apps.support.evidence.decision import RIVALS
from handrail.apps.support.evidence.findings import Finding
from handrail.apps.support.evidence.rivals import differ
from handrail.apps.support.flows import replies
from handrail.apps.support.flows.case import Case, Kit


class Source(NamedTuple):
    """`text` is what the model sees of the finding's section."""

    finding: Finding
    text: str

    @property
    def part(self) -> Part:
        return self.finding.part


class _Allowance(NamedTuple):
    sections: int
    words_each: int
    words: int
    score_gap: float  # how far below the best a section may rank


_HOSTED = _Allowance(sections=8, words_each=1000, words=6000, score_gap=math.inf)
# On two cores a local model reads some 15 words a second.
_LOCAL = _Allowance(sections=3, words_each=120, words=300, score_gap=7)
_LEAST_WORDS = 40


def sources_for(kit: Kit, case: Case) -> list[Source]:
    """The best sections for the ticket, and then one more for each search that the reviewer made.

    That one comes last, because a model that revises a draft goes on citing the numbers that it first saw.
    """
    allowance = _LOCAL if kit.model.provider == "local" else _HOSTED
    sources = []
    room = allowance.words
    for finding in _best_sections(kit, case, allowance)[: allowance.sections]:
        if room < _LEAST_WORDS:
            break
        sources.append(_source(finding, min(room, allowance.words_each)))
        room -= len(sources[-1].text.split())

    for action in case.actions:
        if action.by == "reviewer" and action.valid:
            shown = {_section_of(source.finding) for source in sources}
            found = _best_sections(
                kit, Case(question=action.arguments["query"], passages=case.passages), allowance
            )
            new = [finding for finding in found if _section_of(finding) not in shown]
            sources += [_source(finding, allowance.words_each) for finding in new[:1]]
    return sources


def _best_sections(kit: Kit, case: Case, allowance: _Allowance) -> list[Finding]:
    """The best finding of each section, for each question of the ticket in turn."""
    rankings = [_worth_reading(ranked, allowance) for ranked in kit.findings(case).values()]
    sections: dict[tuple[str, str], Finding] = {}
    for finding in filter(None, itertools.chain.from_iterable(itertools.zip_longest(*rankings))):
        sections.setdefault(_section_of(finding), finding)
    return list(sections.values())


def _worth_reading(ranked: list[Finding], allowance: _Allowance) -> list[Finding]:
    """Those that rank near the best, and any other that seems to contradict it."""
    return [
        finding
        for finding in ranked
        if finding.score > ranked[0].score - allowance.score_gap
        or (finding.chance >= RIVALS and differ(ranked[0], finding))
    ]


def _section_of(finding: Finding) -> tuple[str, str]:
    return finding.passage.doc, finding.passage.whole


def _source(finding: Finding, words: int) -> Source:
    quoted = replies.quote_section(finding, words, words, every_row=True)
    return Source(finding, f"{replies.title_of(finding)}\n{replies.lines_of(quoted)}")
