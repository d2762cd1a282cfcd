"""Which words of a request, a title or a log entry name a subject."""

import re
from functools import lru_cache

_EVERYDAY = """
a about after again all also am an and any anything are as at be been before but by can could d did do does
doing don for from get getting give go going good got had has have hello help hey hi hmm how i idea if in
instead into is it its just know let lets like ll lot m make maybe me more much my need needs new no not now of
ok okay on one only or our out please really s should so some something soon stuff sure t than thank thanks
that the them then there these thing things this to too until up us ve want was we what when where which
well ugh um uh meh huh oh yo lol idk dunno whatever
will with would y yes you your actually move push change back big coming next due deadline
"""
_ABOUT_STUDYING = """
assignment basic basics chapter chapters class course create day days exam exams exercise exercises final finals
finish homework hour hours learn learning lecture lesson lighter midterm midterms notes paper papers part past
plan planning practice practise prep preparation prepare problem problems questions quiz read reading ready review
revise revision schedule school session set sets start studies study studying syllabus task tasks test tests
time timetable unit week weeks work working
"""
EVERYDAY = frozenset(_EVERYDAY.split())
_GENERAL = EVERYDAY | frozenset(_ABOUT_STUDYING.split())
_STEM = 5


@lru_cache(maxsize=4096)
def title_key(title: str) -> str:
    """A title without its case, spacing and punctuation. `C++` and `C#` stay apart."""
    return " ".join(re.findall(r"\w[\w+#]*", title.casefold())) or title


@lru_cache(maxsize=4096)
def subject_words(text: str) -> frozenset[str]:
    words = re.findall(r"[^\W\d_][\w+#]*", text.casefold())
    return frozenset(word for word in words if word not in _GENERAL)


def shared_words(text: str, other: str) -> int:
    """How many subject words of `text` are in `other`, where `math` is also `maths` and `mathematics`."""
    others = subject_words(other)
    return sum(any(alike(word, known) for known in others) for word in subject_words(text))


def alike(word: str, other: str) -> bool:
    short, long = sorted((word.removesuffix("s"), other.removesuffix("s")), key=len)
    return short == long or (len(short) >= 3 and long.startswith(short[: _STEM + 1]))
