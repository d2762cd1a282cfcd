"""A coordinator's agents and rules, as the driver sees them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Protocol, runtime_checkable

from handrail.approval.rulebook import Rulebook
from handrail.protocol.budget import Budget
from handrail.protocol.errors import InputError, ToolError
from handrail.protocol.history import HistoryLimit
from handrail.protocol.policies import Escalate, Policy, Retry
from handrail.protocol.proposals import Write
from handrail.protocol.results import BranchResult
from handrail.protocol.state import Run
from handrail.runtime.agent import BaseAgent
from handrail.runtime.tools import Tool

Aggregate = Callable[[list[BranchResult]], Any]


@runtime_checkable
class NestedTeam(Protocol):
    """A coordinator that is listed as an agent."""

    name: str
    capabilities: list[str]
    _team: Team

    def can_handle(self, task_type: str) -> bool: ...


Member = BaseAgent | NestedTeam


class SetupError(ToolError):
    """The code no longer has what a run needs. The run waits until that is mended."""


@dataclass(frozen=True, slots=True)
class Team:
    agents: dict[str, Member]
    max_handoff_depth: int
    history_limit: HistoryLimit
    max_parallel: int
    expires_in: float
    on_failure: Policy | None
    timeout: float | None
    aggregate: Aggregate | None
    own_budget: Budget | None
    """Set only if it was given: the default must not hold back a team inside a larger run."""
    rules: Rulebook | None = None
    """`None` if it was given no approval rules, which is not the same as an empty list of them."""
    ruled: tuple[tuple[str, ...], ...] = field(init=False)
    """The path of this team, if it has rules, and of each team below it that has."""

    def __post_init__(self) -> None:
        policies = [getattr(agent, "on_failure", None) for agent in self.agents.values()]
        for policy in (self.on_failure, *policies):
            while isinstance(policy, Retry):
                policy = policy.then
            if isinstance(policy, Escalate) and policy.to is not None and policy.to not in self.agents:
                raise InputError(f"Cannot escalate: {self.no_such_agent(policy.to)}")
        for agent in self.agents.values():
            if isinstance(agent, BaseAgent):
                agent.check_team(self.agents)
        ruled = [(name, *path) for name, team in self._nested().items() for path in team.ruled]
        if self.rules is not None:
            self.rules.check_tools(self.write_tools())
            ruled.insert(0, ())
        object.__setattr__(self, "ruled", tuple(ruled))

    def _nested(self) -> dict[str, Team]:
        return {
            name: member._team for name, member in self.agents.items() if not isinstance(member, BaseAgent)
        }

    def write_tools(self) -> set[str]:
        """The names of all that its agents, and the teams below it, could propose or undo with."""
        tools: list[Tool] = [tool for agent in self.agents.values() for tool in getattr(agent, "tools", ())]
        tools += [tool.undo for tool in tools if isinstance(tool.undo, Tool)]
        below = (team.write_tools() for team in self._nested().values())
        return {tool.name for tool in tools if tool.writes}.union(*below)

    def capable(self, task_type: str) -> list[Member]:
        """Best first: the one with the fewest capabilities is the specialist, and ties go by listed order."""
        found = [agent for agent in self.agents.values() if agent.can_handle(task_type)]
        return sorted(found, key=lambda agent: len(agent.capabilities))

    def first(self) -> Member:
        return next(iter(self.agents.values()))

    def routes_every_message(self) -> bool:
        """Whether each message of a thread goes to the first agent, rather than to the one that answered last."""
        return bool(getattr(self.first(), "_routes_every_message", False))

    def stand_in(self, failed: Member, task_type: str | None, tried: Iterable[str]) -> Member | None:
        """The next agent for the run's task type if the failed one takes that, or else for one of its own."""
        types = [task_type] if task_type is not None and failed.can_handle(task_type) else failed.capabilities
        candidates = (agent for kind in types for agent in self.capable(kind))
        return next((agent for agent in candidates if agent.name not in (failed.name, *tried)), None)

    def no_such_agent(self, name: object) -> str:
        return f"There is no agent named {name!r}. The agents are: {', '.join(self.agents)}."

    def no_route(self, task_type: str) -> str:
        known = (f"{name} ({', '.join(map(str, a.capabilities))})" for name, a in self.agents.items())
        return f"No agent can handle the task type {task_type!r}. The agents are: {'; '.join(known)}."

    def member(self, name: str) -> Member:
        if name not in self.agents:
            raise SetupError(self.no_such_agent(name))
        return self.agents[name]

    def below(self, path: tuple[str, ...]) -> Team:
        team = self
        for name in path:
            member = team.member(name)
            if isinstance(member, BaseAgent):
                raise SetupError(f"{name} is no longer a coordinator.")
            team = member._team
        return team

    def tool_of(self, agent: str, name: str) -> Tool:
        tools: tuple[Tool, ...] = getattr(self.member(agent), "tools", ())
        for tool in tools:
            if tool.name == name and tool.writes:
                return tool
        raise SetupError(f"{agent} was not given a write tool named {name}.")

    def tool_for(self, run: Run, write: Write) -> Tool:
        """The tool that sends a recorded write, from today's code."""
        if write.undoes:
            original = self.tool_for(run, run.writes[write.undoes])
            if not isinstance(original.undo, Tool) or original.undo.name != write.tool:
                raise SetupError(f"{original.name} no longer has the undo {write.tool}.")
            return original.undo
        proposal = run.proposal_of(write.id)
        return self.below(run.owners[write.id].team).tool_of(proposal.agent, write.tool)


def as_seconds(span: timedelta | float) -> float:
    seconds = span.total_seconds() if isinstance(span, timedelta) else span
    if not isinstance(seconds, int | float) or not (math.isfinite(seconds) and 0 <= seconds <= 1e10):
        raise InputError(f"{span!r} is not a length of time: give a timedelta or seconds, up to 300 years.")
    return float(seconds)


def by_name(agents: Iterable[Member]) -> dict[str, Member]:
    found: dict[str, Member] = {}
    for agent in agents:
        if not isinstance(agent, BaseAgent) and not isinstance(agent, NestedTeam):
            raise InputError(f"{agent!r} is not an agent: list instances of BaseAgent or Coordinator.")
        if agent.name in found:
            raise InputError(f"Two agents are named {agent.name!r}.")
        found[agent.name] = agent
    if not found:
        raise InputError("A coordinator needs at least one agent.")
    return found
