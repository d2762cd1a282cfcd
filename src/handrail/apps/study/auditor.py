"""The agent that reports procrastination and drift."""

from dataclasses import asdict
from datetime import date

from handrail import AgentResult, BaseAgent, HandoffContext, HandoffRequest, TaskStatus, note
from handrail.apps.study.audit import Audit
from handrail.apps.study.records import StudyRecords


class Auditor(BaseAgent):
    """Notes its `audit`, so that it can be shown before any rescheduling is proposed."""

    def __init__(self, records: StudyRecords) -> None:
        super().__init__("auditor", ["audit"], "Finds procrastination and drift.", [records.audit_tasks])
        self._records = records

    def handle(self, context: HandoffContext) -> AgentResult:
        audit: Audit = self._records.audit_tasks(date.today())
        note("audit", audit)
        lines = [audit.summary, *(finding.headline for finding in audit.findings), *audit.remarks]
        output = {"text": "\n".join(lines), "audit": asdict(audit)}
        if not audit.behind:
            return AgentResult(TaskStatus.COMPLETED, output)
        request = HandoffRequest("planner", "some tasks are overdue", {"catch_up": True})
        return AgentResult(TaskStatus.HANDED_OFF, output, handoff_request=request)
