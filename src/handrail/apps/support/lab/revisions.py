"""Whether a revision helped."""

from typing import Literal

from handrail.agents.reflection import Defect, Revision
from handrail.apps.support.lab.judge import JUDGE, Judge, Judgement
from handrail.apps.support.schema import Answer
from handrail.compare import Revised


def examine(revision: Revision[Answer], judge: Judge) -> Revised:
    trigger = "; ".join(map(_in_words, revision.trigger))
    before, after = revision.before, revision.after
    if after is None:
        return Revised(trigger, before.text, None, "same", "it was cut short", JUDGE)
    return Revised(trigger, before.text, after.text, *_effect(judge(before), judge(after)), JUDGE)


def _in_words(defect: Defect) -> str:
    named = defect.kind if defect.index is None else f"{defect.kind} at {defect.index}"
    return f"{named}: {defect.detail}" if defect.detail else named


def _effect(before: Judgement, after: Judgement) -> tuple[Literal["better", "same", "worse"], str]:
    """Dropping what was asked is worse, however much better supported the rest is."""
    lacked, lacks = ({item for _, item in judgement.missed} for judgement in (before, after))
    unsupported = f"unsupported claims went from {before.unsupported} to {after.unsupported}"
    if dropped := lacks - lacked:
        return "worse", f"it dropped what was asked ({', '.join(sorted(dropped))})"
    if after.unsupported != before.unsupported:
        return ("worse" if after.unsupported > before.unsupported else "better"), unsupported
    if gained := lacked - lacks:
        return "better", f"it gained what was asked ({', '.join(sorted(gained))})"
    return "same", f"it is still wrong ({after.failure})" if after.failure else "it was already right"
