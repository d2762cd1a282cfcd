"""Choosing what follows a failed turn, by the agent's policy or else its coordinator's."""

import time
from typing import Any

from handrail.protocol import events as e
from handrail.protocol.policies import Policy, Retry, Skip
from handrail.protocol.results import TaskStatus
from handrail.protocol.state import Branch, Run
from handrail.runtime.agent import BaseAgent
from handrail.runtime.team import Team

_FAIL = e.Finish(TaskStatus.FAILED)


def failed_turn(
    run: Run, branch: Branch, team: Team, error: str, seconds: float = 0.0, output: Any = None
) -> e.TurnFailed:
    step = _next_step(run, branch, team, error)
    return e.TurnFailed(branch.id, branch.agent, seconds, error, step, output)


def _next_step(run: Run, branch: Branch, team: Team, error: str) -> e.Finish | e.TryAgain | e.Replace | e.Ask:
    agent = team.member(branch.agent)
    policy: Policy | None = team.on_failure
    if isinstance(agent, BaseAgent):
        policy, may_repeat = agent.on_failure or policy, True
    else:
        # A nested team starts from its beginning, so it would propose again what it has written.
        may_repeat = not branch.children[0].has_written
    retries = branch.retries
    while isinstance(policy, Retry):
        if may_repeat and retries < policy.times:
            return e.TryAgain(time.time() + min(policy.delay * 2.0 ** min(retries, 64), policy.max_delay))
        retries, policy = retries - policy.times, policy.then
    if policy is None:
        return _FAIL
    if isinstance(policy, Skip):
        other = team.stand_in(agent, branch.task_type, branch.failed_agents) if may_repeat else None
        return e.Replace(other.name, "skip") if other else e.Finish(TaskStatus.FAILED, skipped=True)
    if policy.to is not None:
        return (
            _FAIL if policy.to in (branch.agent, *branch.failed_agents) else e.Replace(policy.to, "escalate")
        )
    if branch.tree is not run.main:
        return e.Finish(TaskStatus.FAILED, f"{error} (execute() inside a turn cannot escalate to a person.)")
    caution = "" if may_repeat else " It has already made writes, and may propose them again."
    return e.Ask(f"{branch.agent} failed: {error}\nAnswer to have it try again, or cancel the run.{caution}")
