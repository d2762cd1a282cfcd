"""Teams of agents that act on real systems."""

from handrail.agents.agent import Agent
from handrail.agents.agent.guards import SendBack, Stop
from handrail.agents.plans import validate_plan
from handrail.agents.routing.router import Router
from handrail.models.attachments import attachment
from handrail.models.base import Model
from handrail.models.function import FunctionModel
from handrail.models.hosted import HostedModel
from handrail.models.messages import ModelRequest, Reply
from handrail.models.names import load_model
from handrail.models.streaming import stream_text
from handrail.protocol.budget import Budget
from handrail.protocol.context import HandoffContext, Outcome
from handrail.protocol.errors import (
    BudgetExceeded,
    DecisionError,
    HandrailError,
    InputError,
    ModelError,
    NotFound,
    PassingFault,
    Revoked,
    StoreError,
    ToolError,
    WriteNotSent,
    WriteRefused,
)
from handrail.protocol.interfaces import bind
from handrail.protocol.policies import Escalate, Retry, Skip
from handrail.protocol.proposals import Proposal, Question, Write
from handrail.protocol.report import RunResult
from handrail.protocol.results import AgentResult, BranchResult, HandoffRequest, TaskStatus
from handrail.runtime.agent import BaseAgent
from handrail.runtime.attempt import note, remaining_budget
from handrail.runtime.coordinator import Coordinator
from handrail.runtime.gate import Gate
from handrail.runtime.signatures import FromRun
from handrail.runtime.thread import Thread
from handrail.runtime.threads.withdrawing import waiting_proposals, withdraw
from handrail.runtime.tools import Tool, tool

__all__ = [
    "Agent",
    "AgentResult",
    "BaseAgent",
    "BranchResult",
    "Budget",
    "BudgetExceeded",
    "Coordinator",
    "DecisionError",
    "Escalate",
    "FromRun",
    "FunctionModel",
    "Gate",
    "HandoffContext",
    "HandoffRequest",
    "HandrailError",
    "HostedModel",
    "InputError",
    "Model",
    "ModelError",
    "ModelRequest",
    "NotFound",
    "Outcome",
    "PassingFault",
    "Proposal",
    "Question",
    "Reply",
    "Retry",
    "Revoked",
    "Router",
    "RunResult",
    "SendBack",
    "Skip",
    "Stop",
    "StoreError",
    "TaskStatus",
    "Thread",
    "Tool",
    "ToolError",
    "Write",
    "WriteNotSent",
    "WriteRefused",
    "attachment",
    "bind",
    "load_model",
    "note",
    "remaining_budget",
    "stream_text",
    "tool",
    "validate_plan",
    "waiting_proposals",
    "withdraw",
]
