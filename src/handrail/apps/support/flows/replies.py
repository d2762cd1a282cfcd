"""Puts a reply together, whoever decided it: the quoted sections, and the text that the customer reads."""

from collections.abc import Sequence
from itertools import groupby

from handrail.apps.support.documents.pieces import Piece, readable
from handrail.apps.support.documents.restrictions import names_a_plan
from handrail.apps.support.evidence.findings import Finding
from handrail.apps.support.evidence.selection import select, steps_left_out
from handrail.apps.support.schema import Answer, Citation, Claim, Outcome

AIM_WORDS = 100
"""How long a reply should be. Only steps, and the very text that answers, may take it further."""
MAX_WORDS = 280
DOUBT = "I am not sure that this answers your question. It is the closest that the documents have."
_RESTRICTIONS = 2


def quote_section(finding: Finding, aim: int, limit: int, every_row: bool = False) -> list[Claim]:
    """The page's restrictions, and then the section's own words. A quote needs no check."""
    restrictions = restrictions_on(finding)
    taken = words_in(restrictions)
    chosen = select(finding, aim - taken, max(limit - taken, limit // 2), every_row)
    blocks = [list(block) for _, block in groupby(chosen, key=lambda piece: piece.block)]
    quoted = [_quote_block(finding.passage.doc, block) for block in blocks]
    if missing := steps_left_out(finding, chosen):
        quoted[-1].text += f"\n(The page has {missing} more steps.)"
    return not_yet_said(restrictions, quoted) + quoted


def restrictions_on(finding: Finding) -> list[Claim]:
    """Whom the section is for. A plan comes before a role, since it is the harder one to come by."""
    stated = sorted(finding.passage.restrictions, key=lambda sentence: not names_a_plan(sentence))
    return [
        Claim(
            text=readable(sentence.strip("*_ ")).removeprefix("- "),
            citations=[Citation(doc=finding.passage.doc, quote=sentence)],
            supported=True,
            quoted=True,
        )
        for sentence in stated[:_RESTRICTIONS]
    ]


def quote_excerpt(finding: Finding) -> Claim:
    citation = Citation(doc=finding.passage.doc, quote=finding.excerpt.quote)
    return Claim(text=finding.excerpt.reading, citations=[citation], supported=True, quoted=True)


def not_yet_said(claims: Sequence[Claim], said: Sequence[Claim]) -> list[Claim]:
    text = _squeezed(" ".join(claim.text for claim in said if claim.supported))
    return [claim for claim in claims if _squeezed(claim.text) not in text]


def words_in(claims: Sequence[Claim]) -> int:
    return sum(len(claim.text.split()) for claim in claims)


def title_of(finding: Finding) -> str:
    """The page and the section, without the headings between."""
    headings = finding.passage.heading.split(" > ")
    return " > ".join(dict.fromkeys([headings[0], headings[-1]]))


def lines_of(claims: Sequence[Claim]) -> str:
    return "\n".join(claim.text if claim.supported else f"[Unsupported: {claim.text}]" for claim in claims)


def compose(
    outcome: Outcome,
    claims: list[Claim],
    body: str = "",
    question: str = "",
    not_covered: Sequence[str] = (),
    unsure: bool = False,
) -> Answer:
    """`body` is the text of an `answer`, if that is more than its claims in order."""
    if outcome == "answer":
        text = body or lines_of(claims)
    elif outcome == "conflict":
        text = " ".join(["The documents disagree.", *map(_side, claims)])
    else:
        text = question or "The documents do not cover this."
    if unsure:
        text = f"{DOUBT}\n\n{text}"
    text += "".join(f'\nNot answered: "{part}"' for part in not_covered)
    return Answer(
        outcome=outcome,
        text=text,
        claims=claims,
        question=question,
        not_covered=list(not_covered),
        unsure=unsure,
    )


def _side(claim: Claim) -> str:
    return f'{claim.citations[0].doc} says: "{claim.text}"' if claim.supported else lines_of([claim])


def _quote_block(doc: str, block: list[Piece]) -> Claim:
    citations = [Citation(doc=doc, quote=piece.quote) for piece in block]
    return Claim(
        text="\n".join(piece.text for piece in block), citations=citations, supported=True, quoted=True
    )


def _squeezed(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
