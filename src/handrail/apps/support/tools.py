"""The desk's two tools. Each use of either is charged to the run as a tool call."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from handrail import InputError, Tool, tool
from handrail.apps.support.claims import ClaimChecker, Verdict
from handrail.apps.support.documents.finder import Finder
from handrail.apps.support.documents.index import Index
from handrail.apps.support.documents.passages import Passage, excerpts
from handrail.apps.support.english.question import specifics
from handrail.apps.support.english.words import stem, terms, words

MAX_QUESTION_CHARACTERS = 4000
NO_CITATION = "it cites nothing that exists"
NOT_CHECKED = "the budget ran out before it was checked"
_HOLDERS = 3  # a quote that stands in more sections than this says the same in the others

Query = Annotated[str, Field(pattern=r"[\w\p{N}]", max_length=4 * MAX_QUESTION_CHARACTERS)]


def search_tool(finder: Finder) -> Tool:
    @tool
    def search(query: Query, within: Sequence[str] = ()) -> list[Passage]:
        """The passages that best match the query."""
        return finder.search(query, within)

    return search


def check_tool(index: Index) -> Tool:
    @tool
    def check_claim(claim: str, doc: str, quote: str) -> Verdict:
        """Whether the document exists, the quote is in it, and it supports the claim."""
        passages = [passage for passage in index.passages if passage.doc == doc]
        if not passages:
            return Verdict(False, 0.0, NO_CITATION)
        sections = dict.fromkeys(passage.widened() for passage in passages)
        holders = [section for section in sections if quote.strip() and quote in section.text][:_HOLDERS]
        if not holders:
            return Verdict(False, 0.0, f"the quote is not in {doc}")
        return max((_check(claim, quote, passage) for passage in holders), key=lambda verdict: verdict.score)

    return check_claim


def _check(claim: str, quote: str, passage: Passage) -> Verdict:
    evidence = _evidence(passage, quote)
    # Entailment overlooks a swapped subject, as when a claim about guests cites the row for members.
    opening = specifics(" ".join(words(claim)[:2]))
    only_elsewhere = set(terms(passage.reading())) - set(terms(evidence))
    if opening and stem(opening[0]) in only_elsewhere:
        return Verdict(False, 0.0, f'the quote is not about "{opening[0]}"')
    return ClaimChecker().check(claim, evidence)


def _evidence(passage: Passage, quote: str) -> str:
    """The sentences that the quote touches. The rest of the passage could lend words to a wrong claim."""
    touched = [found for found in excerpts(passage) if found.quote in quote]
    touched = touched or [found for found in excerpts(passage) if quote in found.quote]
    readings = dict.fromkeys(found.reading for found in touched) or [passage.reading()]
    return "\n\n".join([*readings, passage.heading])


def check_question(question: str) -> str:
    if not any(map(str.isalnum, question)):
        raise InputError("The question is empty.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise InputError(f"A question can have at most {MAX_QUESTION_CHARACTERS:,} characters. Shorten it.")
    return question.strip()
