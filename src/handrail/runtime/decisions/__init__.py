"""A person's decisions. Each is a value that makes one event of the latest state, or raises to say why it cannot.

A decision may read the state and today's tools. It sends nothing and starts no turn: the fold moves the run, and the
driver does whatever work that leaves.
"""

from handrail.runtime.decisions.base import Decision, Signed
from handrail.runtime.decisions.on_proposals import Approve, Edit, Reject, Undo
from handrail.runtime.decisions.on_runs import Answer, Cancel, Resolve, Resume

__all__ = ["Answer", "Approve", "Cancel", "Decision", "Edit", "Reject", "Resolve", "Resume", "Signed", "Undo"]
