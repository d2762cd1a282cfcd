"""Scores a run of the desk from its journal alone."""

from collections import defaultdict
from collections.abc import Mapping

from handrail.apps.support.lab.checks import acceptance
from handrail.apps.support.lab.gold import Gold
from handrail.apps.support.lab.judge import Judge
from handrail.apps.support.lab.revisions import examine
from handrail.apps.support.schema import Response
from handrail.compare import Case, Score, Trial


def against_gold(case: Case, trial: Trial) -> Score:
    """The gold outcome, sources and phrases, and no claim that its quote does not bear out."""
    if trial.output is None or trial.status == "failed":
        return Score(False, checks=acceptance(trial, None))
    response = Response.model_validate(trial.output)
    judge = Judge(case.task, Gold.model_validate(case.expected), _passages(trial))
    judgement = judge(response)
    return Score(
        correct=not judgement.failure,
        failure=judgement.failure,
        citations=len(response.claims),
        supported=len(response.claims) - judgement.unsupported,
        revisions=[examine(revision, judge) for revision in response.revisions],
        checks=acceptance(trial, response),
        answer=response.text,
    )


def _passages(trial: Trial) -> dict[str, list[Mapping[str, str]]]:
    found: dict[str, list[Mapping[str, str]]] = defaultdict(list)
    for call, settled in trial.calls("tool"):
        if call["name"] == "search":
            for passage in settled.get("result") or ():
                found[passage["doc"]].append(passage)
    return found
