"""Changes a brief as the student's words ask: wholly, or not at all."""

from datetime import date

from handrail import Model
from handrail.apps.study.availability import Availability
from handrail.apps.study.brief import Brief, Gap
from handrail.apps.study.goal import Goal
from handrail.apps.study.layout import lay_out_brief
from handrail.apps.study.records import Listed
from handrail.apps.study.when.dates import Unclear
from handrail.apps.study.wishes.changes import Change
from handrail.apps.study.wishes.editing import Editor
from handrail.apps.study.wishes.understanding import understand

_WHAT_SHOULD_CHANGE = (
    "The plan is as it was. What should change? "
    "You can say 'no weekends', 'by Friday', 'drop task 2' or 'make it lighter', or 'nothing'."
)


def revise(
    brief: Brief,
    words: str,
    listed: list[Listed],
    today: date,
    model: Model,
    flags: Availability | None = None,
) -> Brief:
    """A changed copy of the brief, or else a copy as it was with a question for the student.

    `flags` is the availability that the command's options give.
    """
    changed = brief.model_copy(deep=True)
    changed.availability = changed.availability.combined_with(flags or Availability())
    understood = understand(words, changed.goals, today, model)
    doubt = understood.doubt
    try:
        _make(understood.changes or understood.guess, changed, brief, listed, today)
    except Unclear as problem:
        doubt, understood.guess = doubt or str(problem), []
    if not doubt:
        changed.news += [f"I took {remark!r} for a remark." for remark in understood.ignored]
        return changed
    question = Gap(about="change", question=f"{doubt} {_WHAT_SHOULD_CHANGE}")
    if understood.guess:
        question.question = f"{doubt} Is this it? {' '.join(changed.news)} Say yes, or say it another way."
        question.guess = changed
    return brief.model_copy(update={"gaps": [question], "news": []})


def _make(changes: list[Change], brief: Brief, before: Brief, listed: list[Listed], today: date) -> None:
    editor = Editor(brief, today)
    brief.news = [editor.make(change) for change in changes]
    moves_all = brief.availability != before.availability
    affected = [goal for goal in brief.goals if _is_affected(goal, before, moves_all, today)]
    brief.goals = affected or brief.newest_goals
    lay_out_brief(brief.model_copy(deep=True), listed, today)  # to learn now if it leaves no day to study


def _is_affected(goal: Goal, before: Brief, moves_all: bool, today: date) -> bool:
    """Of the goals on the list, a change leaves alone those that it is not about, and those that are over."""
    if not goal.listed or not before.is_whole_list or goal not in before.goals:
        return True
    return moves_all and (goal.ends or today) >= today
