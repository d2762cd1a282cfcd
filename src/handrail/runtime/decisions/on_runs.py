"""Decisions that set a waiting or stopped run going again, or end it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from handrail.concurrency.pace import Pace
from handrail.journal import background
from handrail.protocol import events as e
from handrail.protocol.budget import Budget, checked_budget
from handrail.protocol.data import to_json
from handrail.protocol.errors import DecisionError, InputError
from handrail.protocol.proposals import Proposal, Question, Write
from handrail.protocol.state import Phase, Run
from handrail.protocol.status import UNFINISHED
from handrail.runtime.decisions.base import Decision, listed
from handrail.runtime.proposals import not_found, the_only, write_of
from handrail.runtime.run_log import RunLog
from handrail.runtime.team import Team


@dataclass
class Answer(Decision):
    text: str
    message_id: str | None = None

    def event(self, run: Run, team: Team) -> e.Answered:
        if not isinstance(self.text, str) or not self.text.strip():
            raise InputError("The answer is empty.")
        question = _open_question(run, self.subject)
        return e.Answered(question.id, to_json(self.text, "answer"), self.message_id, **self.signature)


@dataclass
class Resolve(Decision):
    happened: bool
    receipt: Any
    sent_at: float | None

    async def take(self, pace: Pace, log: RunLog, team: Team) -> None:
        """The write's own lock is held meanwhile. A sender that is still alive has it, and may yet succeed."""
        release = await background.claim(pace, log.journal, self.subject)
        if release is None:
            raise DecisionError(f"Write {self.subject} is being sent right now. Wait for its outcome.")
        try:
            await log.refresh(pace)
            await super().take(pace, log, team)
        finally:
            await background.call(pace, log.journal, release)

    def event(self, run: Run, team: Team) -> e.Resolved:
        if type(self.happened) is not bool:
            raise InputError(f"`happened` must be True or False, not {self.happened!r}.")
        write = write_of(run, self.subject)
        if write.state != "unknown":
            raise DecisionError(f"Write {write.id} is {write.state}. Only an unknown write can be resolved.")
        if self.sent_at not in (None, write.last_sent_at):
            raise DecisionError(
                f"Write {write.id} has been sent again since you looked. Check the destination again."
            )
        # To say that it did not happen is to have it sent, so that takes whoever approving it took.
        quorum = run.proposal_of(write.id).quorum(write.not_happened)
        partial = not self.happened and self.leaves_unmet(quorum, f"Write {write.id} stays unknown")
        receipt = to_json(self.receipt, "receipt")
        return e.Resolved(write.id, self.happened, receipt, partial, **self.signature)


@dataclass
class Resume(Decision):
    budget: Budget | None
    skip: bool | Iterable[str]
    retry: Iterable[str] | None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.skip = self.skip if isinstance(self.skip, bool) else listed(self.skip) or []
        self.retry = listed(self.retry)

    def check_still_as_seen(self, run: Run) -> None:
        super().check_still_as_seen(run)
        seen = self.signed.get("seen")
        # Without `retry`, everything that has stopped is set going, so the person must have seen all of it.
        if seen is not None and self.retry is None and run.last_stop > seen:
            raise DecisionError(
                f"Something else in run {run.id} has stopped since you were shown it. Look at it again."
            )

    def event(self, run: Run, team: Team) -> e.Resumed | None:
        budget = None if self.budget is None else checked_budget(self.budget)
        stopped = _stopped_writes(run)
        skipped = self._skipped([write.id for write in stopped if write.error and write.state != "unknown"])
        if not set(self.retry or ()) <= {write.id for write in stopped}:
            names = ", ".join(write.id for write in stopped) or "none"
            raise DecisionError(f"Only a stopped write can be tried again. This run has: {names}.")
        phases = {branch.phase for branch in run.main.stopped.values()}
        tops_up = budget is not None and (run.status in UNFINISHED or Phase.OUT_OF_BUDGET in phases)
        if tops_up or phases & {Phase.STUCK, Phase.HALTED}:
            return e.Resumed(budget, skipped, listed(self.retry), **self.signature)
        return None

    def _skipped(self, refused: list[str]) -> list[str]:
        if self.skip is False:
            return []
        skipped = refused if self.skip is True else list(self.skip)
        if (self.skip and not skipped) or not set(skipped) <= set(refused):
            names = ", ".join(refused) or "none"
            raise DecisionError(f"Only a refused write can be skipped. This run has: {names}.")
        return skipped


@dataclass
class Cancel(Decision):
    def event(self, run: Run, team: Team) -> e.Cancelled | None:
        return e.Cancelled(**self.signature) if run.status in UNFINISHED else None


def _stopped_writes(run: Run) -> list[Write]:
    """For each branch that is stuck, the write at which it is."""
    return [
        branch.waits_on.writes[branch.settled_writes]
        for branch in run.main.stopped.values()
        if branch.phase is Phase.STUCK and isinstance(branch.waits_on, Proposal)
    ]


def _open_question(run: Run, question_id: str) -> Question:
    if question_id == run.id and run.questions:
        unanswered = [question.id for question in run.questions.values() if question.answer is None]
        question_id = the_only(unanswered or list(run.questions)[-1:], "questions")
    question = run.questions.get(question_id) or not_found("question", question_id, run.questions)
    if question.answer is not None:
        raise DecisionError(f"Question {question.id} was already answered.")
    if run.owners[question.id].phase is not Phase.PERSON:
        raise DecisionError(f"Question {question.id} was cancelled with its run.")
    return question
