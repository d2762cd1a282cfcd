"""The agent that says what is on today."""

from dataclasses import asdict
from datetime import date

from handrail import AgentResult, BaseAgent, HandoffContext, TaskStatus
from handrail.apps.study.agenda import Day
from handrail.apps.study.records import StudyRecords


class Diary(BaseAgent):
    def __init__(self, records: StudyRecords) -> None:
        super().__init__(
            "diary", ["today"], "Lists the day's sessions and what is overdue.", [records.read_day]
        )
        self._records = records

    def handle(self, context: HandoffContext) -> AgentResult:
        day: Day = self._records.read_day(date.today())
        return AgentResult(TaskStatus.COMPLETED, {"text": "\n".join(day.describe()), "today": asdict(day)})
