"""What a ticket asks: its separate questions, what each is about, and the kind of answer it wants."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from handrail.apps.support.english.words import FILLER, sentences, stem, words

MAX_PARTS = 3
_GENERIC = """
    able advice again allow already amount answer anymore apply around ask away back bad between broken come
    cost deadline detail difference eligible else error explain far find fine fix get give go going good got
    happen hello help hey hi info information issue keep kind know last let like limit long make matter
    maximum mean minimum need new no not now number often okay ok old once one option out over permit policy
    possible problem put qualify question quickly really regards requirement right rule say see somebody soon
    sort step still stuff take tell thank thing time trouble try turn two use versus vs want way work wrong
    yes yet
"""
_GENERIC_STEMS = frozenset(map(stem, _GENERIC.split()))
_AUXILIARY = r"(?:can|could|do|does|did|is|are|am|was|will|would|may|must|should|have|has)"
_ASKING = rf"(?:how|what|when|where|which|who|why|{_AUXILIARY})"
_SECOND_QUESTION = re.compile(rf",? (?:and|also|plus),? (?:also,? )?(?={_ASKING} )", re.IGNORECASE)
_SECOND_STATEMENT = re.compile(r",? (?:and|also|plus),? (?:also |now )?(?=(?:I|we|my|our)\b)", re.IGNORECASE)
REPLY = re.compile(r"\W*(?:\w+: *)?(?:yes|no)\b", re.IGNORECASE)
POINTS_AWAY = re.compile(  # not the "it" of "is it possible to"
    r"\b(?:it(?! possible|(?: \w+){1,2} to\b)|them|they)\b|\b(?:this|that) (?:can|is|be|work|up)\b|"
    r"\b(?:this|that|these|those|one)\W*$",
    re.IGNORECASE,
)
_REQUEST = re.compile(
    r"\W*(?:please\b|let me know|(?:I|we)(?:['\u2019]m| am| was| are)? wonder)", re.IGNORECASE
)
_GREETING = re.compile(
    r"\A\W*(?:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening|day))\b(?: \w+){0,2}? ?[,.!:\n]\s*",
    re.IGNORECASE,
)
_SIGN_OFF = re.compile(
    r"(?<=[.!?\n])\s*(?:\w+ )?(?:thanks|thank you|regards|cheers|sincerely)\b[^?]{0,80}\Z", re.IGNORECASE
)
_HOW_TO = re.compile(
    r"\bhow (?:do|can|could|would|should|to)\b|\b(?:steps|instructions|(?:want|need|like) to)\b", re.I
)
_WANTS = {
    "time": r"how (?:long|soon|quickly|often|old|far in advance)|how much (?:notice|time)"
    r"|how many (?:business |working )?(?:hours|days|weeks|months|years)",
    "amount": r"how (?:many|much|big|large)|^what\b.*\b(?:price|cost|percentage|limit|maximum|minimum)\b",
}


@dataclass(frozen=True)
class Part:
    """One thing that is asked. `asked` is in the customer's words, and `text` is what is looked for.

    `context` has the ticket's statements, which may say what the question is about, or may be small talk.
    `foreign` has the question's words that no document uses.
    """

    asked: str
    text: str
    context: tuple[str, ...] = ()
    foreign: tuple[str, ...] = ()

    @property
    def with_context(self) -> str:
        return " ".join([*self.context, self.text])

    @property
    def stands_alone(self) -> bool:
        """Whether the question can be understood without the rest of the ticket."""
        return len(specifics(self.text)) >= 2 and not POINTS_AWAY.search(self.text)

    @property
    def asks_how(self) -> bool:
        return bool(_HOW_TO.search(self.asked))

    @property
    def topic(self) -> list[str]:
        """The words that say what the question itself is about, or else those of its context."""
        named = specifics(self.text)
        return [word for word in specifics(self.asked) if word in named] or named

    @property
    def is_question(self) -> bool:
        return is_question(self.asked) and bool(specifics(self.asked))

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
        return named == 0 or (named == 1 and bool(POINTS_AWAY.search(self.asked)))


def specifics(text: str) -> list[str]:
    """The words that would not fit in just any question."""
    return list(dict.fromkeys(w for w in words(text) if w not in FILLER and stem(w) not in _GENERIC_STEMS))


def without(names: Collection[str], text: str) -> str:
    """The text less these names, which would make every passage seem relevant; unless they are its topic."""
    shorter = re.sub(
        r"\s*(\w+)(?:['\u2019]s)?", lambda word: "" if word[1].casefold() in names else word[0], text
    )
    return " ".join((shorter if specifics(shorter) else text).split())


def split_ticket(ticket: str) -> list[Part]:
    """The ticket's questions; or, if it asks nothing in particular, its complaints."""
    ticket = _SIGN_OFF.sub("", _GREETING.sub("", ticket)).strip() or ticket
    lines = [line for block in ticket.split("\n") for line in sentences(block)] or [ticket]
    asked = [
        line
        for line, following in zip(lines, [*lines[1:], ""], strict=True)
        if is_question(line) and not REPLY.match(following)  # one with its reply is history
    ]
    told = [line for line in lines if line not in asked]
    statements = tuple(part for line in told for part in _SECOND_STATEMENT.split(line) if specifics(part))
    separate = [part for line in asked for part in _SECOND_QUESTION.split(line) if specifics(part)]
    if len(told) == 1 and not separate and not any(Part(line, line).wants for line in asked):
        separate = list(statements)  # "I was charged twice and I cannot sign in."
    if len(separate) > 1 and not any(POINTS_AWAY.search(part) for part in separate[1:]):
        return [Part(part, part) for part in _at_most(separate)]
    if not asked and len(statements) <= 1:
        return [Part(ticket, ticket)]
    return [Part(" ".join(asked) or ticket, " ".join(asked), statements)]


def is_question(line: str) -> bool:
    unmarked = line[-1:].isalnum() and re.match(rf"{_ASKING} ", line, re.IGNORECASE)
    return line.endswith("?") or bool(unmarked or _REQUEST.match(line))


def _at_most(parts: list[str]) -> list[str]:
    return [*parts[: MAX_PARTS - 1], " ".join(parts[MAX_PARTS - 1 :])] if len(parts) > MAX_PARTS else parts
