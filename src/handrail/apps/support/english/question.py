"""What a ticket asks: its separate questions, what each is about, and the kind of answer it wants."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from handrail.apps.support.english.words import FILLER, sentences, stem, words

MAX_PARTS = 3
_GENERIC = """
    able advice again allow already amount answer anymore apply around ask away back bad broken come cost
    deadline detail eligible else error explain far find fine fix get give go going good got happen hello help hey
    hi info information issue keep kind know last let like limit long make matter maximum mean minimum need new
    no not now number often okay ok old once one option out over permit policy possible problem put qualify
    question quickly really regards requirement right rule say see somebody soon sort still stuff take tell
    thank thing time trouble try two use want way work wrong yes yet
"""
_GENERIC_STEMS = frozenset(map(stem, _GENERIC.split()))
_AUXILIARY = r"(?:can|could|do|does|did|is|are|am|was|will|would|may|must|should|have|has)"
_ASKING = rf"(?:how|what|when|where|which|who|why|{_AUXILIARY})"
_SECOND_QUESTION = re.compile(rf",? (?:and|also|plus),? (?:also,? )?(?={_ASKING} )", re.IGNORECASE)
_SECOND_STATEMENT = re.compile(r",? (?:and|also|plus),? (?:also |now )?(?=(?:I|we|my|our)\b)", re.IGNORECASE)
_REPLY = re.compile(r"\W*(?:\w+: *)?(?:yes|no)\b", re.IGNORECASE)
_POINTS_AWAY = re.compile(  # not the "it" of "is it possible to"
    r"\b(?:it(?!(?: \w+){1,2} to\b)|them|they)\b|\b(?:this|that|these|those|one)\W*$", re.IGNORECASE
)
_WANTS = {
    "time": r"how (?:long|soon|quickly|often|old|far in advance)|how much (?:notice|time)"
    r"|how many (?:business |working )?(?:hours|days|weeks|months|years)",
    "amount": r"how (?:many|much|big|large)|^what\b.*\b(?:price|cost|percentage|limit|maximum|minimum)\b",
}


@dataclass(frozen=True)
class Part:
    """One thing that is asked. `text` is `asked` with the statements that give it context."""

    asked: str
    text: str

    @property
    def topic(self) -> list[str]:
        """The words that say what the question itself is about, or else those of its context."""
        named = specifics(self.text)
        return [word for word in specifics(self.asked) if word in named] or named

    @property
    def is_question(self) -> bool:
        return _is_question(self.asked) and bool(specifics(self.asked))

    @property
    def is_yes_or_no(self) -> bool:
        return bool(re.match(rf"\W*{_AUXILIARY}\b", self.asked, re.IGNORECASE))

    @property
    def wants(self) -> str:
        """The kind of number asked for: "time", "amount", or "" for none."""
        return next((kind for kind, cue in _WANTS.items() if re.search(cue, self.asked, re.IGNORECASE)), "")

    @property
    def is_vague(self) -> bool:
        """It names no topic, or has one word and a pronoun with nothing to point to."""
        named = len(specifics(self.text))
        return named == 0 or (named == 1 and bool(_POINTS_AWAY.search(self.asked)))


def specifics(text: str) -> list[str]:
    """The words that would not fit in just any question."""
    return list(dict.fromkeys(w for w in words(text) if w not in FILLER and stem(w) not in _GENERIC_STEMS))


def without(names: Collection[str], text: str) -> str:
    """The text less these names, which would make every passage seem relevant; unless they are its topic."""
    shorter = re.sub(
        r"\s*(\w+)(?:['\u2019]s)?", lambda word: "" if word[1].casefold() in names else word[0], text
    )
    return " ".join((shorter if specifics(shorter) else text).split())


def with_reply(ticket: str, question: str, reply: str) -> str:
    """The ticket, with the customer's reply to a clarifying question. A yes or no needs that question."""
    reply = reply.strip()[:1000]
    return f"{ticket}\n{question} {reply}" if _REPLY.match(reply) else f"{ticket}\n{reply.rstrip('?.')}."


def split_ticket(ticket: str, house_names: Collection[str] = ()) -> list[Part]:
    """The ticket's questions; or, if it asks nothing in particular, its complaints."""
    lines = [line for block in ticket.split("\n") for line in sentences(block)] or [ticket]
    asked = [
        line
        for line, following in zip(lines, [*lines[1:], ""], strict=True)
        if _is_question(line) and not _REPLY.match(following)  # one with its reply is history
    ]
    questions = [part for line in asked for part in _SECOND_QUESTION.split(line) if specifics(part)]
    told = [line for line in lines if line not in asked]
    complaints = [part for line in told for part in _SECOND_STATEMENT.split(line) if specifics(part)]
    separate = questions or ([] if any(Part(line, line).wants for line in asked) else complaints)
    if len(separate) > 1 and not any(_POINTS_AWAY.search(part) for part in separate[1:]):
        return [Part(part, without(house_names, part)) for part in _at_most(separate)]
    return [Part(" ".join(asked) or ticket, without(house_names, ticket))]


def _is_question(line: str) -> bool:
    return line.endswith("?") or (line[-1:].isalnum() and bool(re.match(rf"{_ASKING} ", line, re.I)))


def _at_most(parts: list[str]) -> list[str]:
    return [*parts[: MAX_PARTS - 1], " ".join(parts[MAX_PARTS - 1 :])] if len(parts) > MAX_PARTS else parts
