"""Lets a model that can read a whole syllabus find the topics that code did not, and checks them against the file."""

from pydantic import BaseModel, Field

from handrail import Model, ModelError
from handrail.apps.study.goal import Item
from handrail.apps.study.plan import MAX_TASKS, Title
from handrail.apps.study.timetable import USUAL_SITTING
from handrail.apps.study.words import title_key

_INSTRUCTIONS = (
    "List the topics that this syllabus says the course teaches, in order, each as a short exact quotation. "
    "Leave out people, places, books, grading and rules. If it names no topics, give an empty list."
)


class _Topics(BaseModel):
    topics: list[Title] = Field(max_length=MAX_TASKS)


def quote_topics(model: Model, text: str) -> list[Item]:
    """A topic that is not in the text, word for word, is left out."""
    messages = [{"role": "system", "content": _INSTRUCTIONS}, {"role": "user", "content": text}]
    try:
        quoted = model.ask(messages, _Topics, repairs=0).topics
    except ModelError:
        return []  # the student is asked instead
    source = f" {title_key(text)} "
    found = {title_key(topic): topic for topic in quoted if f" {title_key(topic)} " in source}
    return [Item(title=topic, hours=USUAL_SITTING) for topic in found.values()] if len(found) > 1 else []
