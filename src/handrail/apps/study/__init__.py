"""The study supervisor: it plans a student's work, and audits how that is going."""

from handrail.apps.study.plan import StudyTask, SyllabusPlan
from handrail.apps.study.team import supervisor

__all__ = ["StudyTask", "SyllabusPlan", "supervisor"]
