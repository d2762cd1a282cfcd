"""What is done about the calls in one reply.

Every read runs. The turn can then end in one way only: with all the writes as one proposal, or else with all the
delegations, or else with the first handoff. A call that is passed over gets a result that says so.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from handrail.agents.agent.conversation import Call, Conversation
from handrail.agents.agent.menu import Choice, Menu
from handrail.concurrency.pace import Pace
from handrail.models.messages import Reply
from handrail.protocol.context import HandoffContext
from handrail.protocol.data import to_json
from handrail.protocol.errors import BudgetExceeded, Revoked, StoreError, ToolError
from handrail.protocol.results import AgentResult, HandoffRequest, TaskStatus, WriteRequest
from handrail.runtime.tools import Tool
from handrail.text.failures import describe

Request = WriteRequest | HandoffRequest


class Step:
    def __init__(self, menu: Menu, talk: Conversation, reply: Reply) -> None:
        self._menu, self._talk, self._reply = menu, talk, reply
        self.problem: str | None = None
        """Why a call was invalid, if one was."""

    async def take(self, pace: Pace) -> AgentResult | None:
        """The end of the turn, or `None` if the model is to go on."""
        endings: list[tuple[Call, Any]] = []
        for call, given in zip(self._talk.add_reply(self._reply), self._reply.tool_calls, strict=True):
            try:
                choice = self._choice(call["name"], given)
                if choice.tool and choice.kind == "read":
                    choice.tool.signature.validate_supplied(call["arguments"])
                    self._talk.add_result(call, await _read(pace, choice.tool, call["arguments"]))
                else:
                    endings.append((call, self._request(choice, call["arguments"])))
            except ToolError as error:
                self.problem = str(error)
                self._talk.add_result(call, f"Error: {error}")
        if self.problem:
            for call, _ in endings:
                self._talk.add_result(call, "Not done, because another call was invalid. Make it again.")
            return None
        return self._end(endings) if endings else None

    def _choice(self, name: str, given: Call) -> Choice:
        if not given.get("name"):
            raise ToolError("That is not valid JSON for an action.")
        if name not in self._menu.choices:
            yours = ", ".join(self._menu.choices) or "none"
            raise ToolError(f"{self._talk.agent} has no tool named {name}. Its tools are: {yours}.")
        if not isinstance(given.get("arguments") or {}, dict):
            raise ToolError(f"The arguments for {name} must be a JSON object.")
        return self._menu.choices[name]

    def _request(self, choice: Choice, arguments: dict[str, Any]) -> Request:
        if choice.tool:
            write = choice.tool.propose(**arguments)
            if self._talk.just_wrote(write):
                raise ToolError(f"This {choice.target} is already done. Do not repeat it.")
            return write
        if choice.kind == "handoff":
            return HandoffRequest(choice.target, str(arguments.get("reason") or "no reason given"))
        task = arguments.get("task")
        if not isinstance(task, str) or not task.strip():
            raise ToolError(f"Say in `task` what {choice.target} should do.")
        return HandoffRequest(choice.target, task, filter=partial(_give_task, task))

    def _end(self, endings: list[tuple[Call, Any]]) -> AgentResult:
        kinds = [self._menu.kind_of(call["name"]) for call, _ in endings]
        first = next(kind for kind in ("write", "delegate", "handoff") if kind in kinds)
        chosen = [ending for ending, kind in zip(endings, kinds, strict=True) if kind == first]
        if first == "handoff":
            return self._hand_off(*chosen[0], passed_over=chosen[1:])
        for (call, _), kind in zip(endings, kinds, strict=True):
            if kind != first:
                waited_for = chosen[0][0]["name"]
                self._talk.add_result(call, f"Not done: {waited_for} came first. Call it again if need be.")
        pause: Callable[..., AgentResult] = AgentResult.fan_out
        if first == "write":
            pause = partial(AgentResult.propose, reason=self._reply.text.strip())
        return pause(*(request for _, request in chosen), then=self._talk.agent)

    def _hand_off(
        self, call: Call, request: HandoffRequest, passed_over: list[tuple[Call, Any]]
    ) -> AgentResult:
        target = request.target_agent
        self._talk.add_result(call, f"Handed over. From here on you are {target}.")
        for other, unmet in passed_over:
            self._talk.add_result(other, f"Not done: only one handoff is possible, and it went to {target}.")
            request.reason += f" (also asked for, and not done: {unmet.target_agent})"
        return AgentResult(TaskStatus.HANDED_OFF, handoff_request=request)


async def _read(pace: Pace, tool: Tool, arguments: dict[str, Any]) -> Any:
    """A tool's failure is news for the model. The run's own limits end the turn."""
    try:
        return to_json(await tool._use(pace, arguments), f"The result of {tool.name}")
    except (BudgetExceeded, Revoked, StoreError):
        raise
    except Exception as error:
        return f"Error: {describe(error)}"


def _give_task(task: str, context: HandoffContext) -> None:
    context.task_description = task
