"""The sections that a model is given to read."""

import itertools
import math
from typing import NamedTuple

from handrail.apps.support.english.question import Part
from handrail.apps.support.evidence.findings import Finding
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
    score_gap: float  # a section that ranks this far below the best is not worth reading


_HOSTED = _Allowance(sections=8, words_each=1000, words=6000, score_gap=math.inf)
# On two cores a local model reads some 15 words a second.
_LOCAL = _Allowance(sections=3, words_each=120, words=240, score_gap=7)
_LEAST_WORDS = 40


def sources_for(kit: Kit, case: Case) -> list[Source]:
    """The best sections for each question of the ticket, and for each search of the reviewer, in turn."""
    allowance = _LOCAL if kit.model.provider == "local" else _HOSTED
    searches = [
        action.arguments["query"] for action in case.actions if action.by == "reviewer" and action.valid
    ]
    rankings = [
        [finding for finding in ranked if finding.score > ranked[0].score - allowance.score_gap]
        for ranked in kit.findings(case, also=searches).values()
    ]
    sections: dict[tuple[str, str], Finding] = {}
    for finding in filter(None, itertools.chain.from_iterable(itertools.zip_longest(*rankings))):
        sections.setdefault((finding.passage.doc, finding.passage.whole), finding)

    sources = []
    room = allowance.words
    for finding in list(sections.values())[: allowance.sections]:
        if room < _LEAST_WORDS:
            break
        words = min(room, allowance.words_each)
        quoted = replies.quote_section(finding, words, words, every_row=True)
        sources.append(Source(finding, f"{replies.title_of(finding)}\n{replies.lines_of(quoted)}"))
        room -= replies.words_in(quoted)
    return sources
