"""A message that leans on an earlier one, rewritten so that it can be searched for alone."""

import re
from collections.abc import Sequence

from handrail.apps.support.english.meaning import similarity
from handrail.apps.support.english.question import POINTS_AWAY, REPLY, is_question, specifics
from handrail.apps.support.english.words import sentences, stem

_SAME_AGAIN = re.compile(r"\W*(?:(?:and|ok|okay|so|but),? )*(?:(?:what|how) about|and)\s+", re.IGNORECASE)
_MOST_WORDS = 3  # with more words of its own, a message says what its "it" stands for
_SAME_KIND = 0.5  # how alike two words are if one can take the other's place, as "annual" and "monthly"
_MESSAGES_BACK = 6


def subject_of(messages: Sequence[str]) -> str:
    """What the customer last asked, whole, given their messages with the oldest first."""
    subject = ""
    for message in messages[-_MESSAGES_BACK:]:
        subject = on_its_own(message, subject) if specifics(message) else subject
    return subject


def follows_up(message: str) -> bool:
    opening = _SAME_AGAIN.match(message)
    if opening and not is_question(message[opening.end() :].rstrip("?")):
        return True
    named = len(specifics(message))
    return named <= _MOST_WORDS and bool(POINTS_AWAY.search(message) or (not named and is_question(message)))


def on_its_own(message: str, earlier: str) -> str:
    if not (earlier and follows_up(message)):
        return message
    opening = _SAME_AGAIN.match(message)
    if opening and not is_question(rest := message[opening.end() :].rstrip("?.! ")):
        return _asked_again(earlier, rest)
    return f"{message.rstrip('?.! ')} ({' '.join(specifics(_question_in(earlier))[:8])})?"


def with_reply(ticket: str, question: str, reply: str) -> str:
    """The ticket, with the customer's reply to a clarifying question. A yes or no needs that question."""
    reply = reply.strip()[:1000]
    if REPLY.match(reply):
        return f"{ticket}\n{question} {reply}"
    if is_question(reply) and not follows_up(reply):
        return reply  # they have asked something else instead
    if ticket.endswith("?"):
        return f"{ticket[:-1]} ({reply.rstrip('?.')})?"
    return f"{ticket}\n{reply.rstrip('?.')}."


def _question_in(ticket: str) -> str:
    """Its last question, if that names its own subject; or else all of it."""
    asked = [line for line in sentences(ticket) if is_question(line) and not follows_up(line)]
    return asked[-1] if asked else ticket


def _asked_again(earlier: str, case: str) -> str:
    """The earlier question about another case: "What about annual ones?" replaces "monthly"."""
    question = _question_in(earlier).rstrip("?.! ")
    old = {stem(word): word for word in specifics(question)}
    new = [word for word in specifics(case) if stem(word) not in old]
    rivals = [word for word in old.values() if word not in specifics(case)]
    if new and rivals:
        likeness = {word: _likeness(word, question, new[0], case) for word in rivals}
        replaced = max(likeness, key=likeness.__getitem__)
        if likeness[replaced] >= _SAME_KIND:
            return re.sub(rf"\b{re.escape(replaced)}\b", " ".join(new), question, flags=re.IGNORECASE) + "?"
    return f"{question} {case}?"


def _likeness(old: str, question: str, new: str, case: str) -> float:
    """Two names, such as those of plans, are of a kind whatever they mean."""
    both_names = f" {old.capitalize()}" in question and new.capitalize() in case
    return both_names + similarity(old, new)
